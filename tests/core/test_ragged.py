"""Merging the items of rows, against plain Python."""

from collections import Counter

import numpy as np
import pytest

from fastsparse.core.cells import pointers_of
from fastsparse.core.ragged import Ragged


@pytest.mark.parametrize("longest", [0, 1, 5, 64, 65, 9000])
@pytest.mark.parametrize("highest", [3, 1000, 2**31 - 1])
@pytest.mark.parametrize("adds_up, has_values", [(False, False), (True, False), (True, True)])
def test_merged_rows_have_each_item_once_and_in_order(longest, highest, adds_up, has_values):
    random = np.random.default_rng(longest)
    pointers = pointers_of(np.append(random.integers(0, longest + 1, 3 if longest > 65 else 200), [longest, 0]))
    items = random.integers(0, highest + 1, pointers[-1]).astype(np.int32)
    items[random.random(len(items)) < 0.1] = -1
    values = random.integers(-2, 3, len(items)).astype(float) if has_values else np.ones(len(items))
    merged = Ragged(pointers, items.copy(), values if has_values else None).merged(adds_up)
    for row in range(len(pointers) - 1):
        totals = Counter()
        for at in range(pointers[row], pointers[row + 1]):
            totals[items[at]] += values[at]
        expected = sorted((item, total if adds_up else 1) for item, total in totals.items() if item >= 0 and total)
        own = merged[np.array([row])]
        assert list(zip(own.items, own.all_values(), strict=True)) == expected
