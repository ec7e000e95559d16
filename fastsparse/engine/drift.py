"""The commonest values that training did not see.

A value is named if it has a thousandth of its feature's unknown cells. So a cluster's range need only list those with
half that share of its own, however many unknown values it has.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from ..core.cells import Texts
from ..model.features.feature import MISSING

MOST_NAMED = 5
_NAMED_SHARE = 1000
_LISTED_SHARE = 2 * _NAMED_SHARE
_LONGEST_NAME = 100


def least_listed(total: int) -> int:
    return max(-(-total // _LISTED_SHARE), 1)


def listed_values(values: Texts, counts: np.ndarray, least: int) -> dict[str, int]:
    chosen = np.flatnonzero(counts >= least)
    names = (value or MISSING for value in values.take(chosen).tolist())
    return dict(zip(names, counts[chosen].tolist(), strict=True))


def by_frequency(listed: Mapping[str, int]) -> list[tuple[str, int]]:
    return sorted(listed.items(), key=lambda pair: (-pair[1], pair[0]))


def commonest(listed: Mapping[str, int], total: int) -> list[list[str | int]]:
    """As a file stores them: pairs of a value and its count."""
    named = (pair for pair in by_frequency(listed)[:MOST_NAMED] if pair[1] * _NAMED_SHARE >= total)
    return [[value[:_LONGEST_NAME], count] for value, count in named]


def added_up(lists: Sequence[Mapping[str, int]]) -> dict[str, int]:
    totals = Counter[str]()
    for listed in lists:
        totals.update(listed)
    return dict(totals)


def doubtful_values(lists: Sequence[Mapping[str, int]], totals: Sequence[int]) -> list[str]:
    """Those that may be among the commonest, and that some range may have had without listing them."""
    least = added_up(lists)
    unlisted = [least_listed(total) - 1 for total in totals]
    ruled_out = added_up([dict.fromkeys(listed, most) for listed, most in zip(lists, unlisted, strict=True)])
    to_beat = max(sum(totals) / _NAMED_SHARE, [0, *sorted(least.values())[-MOST_NAMED:]][-MOST_NAMED:][0])
    slack = sum(unlisted)
    return [value for value in least if (more := slack - ruled_out[value]) and least[value] + more >= to_beat]
