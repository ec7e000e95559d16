"""For each row, every way to take one item from each of several columns."""

from collections.abc import Callable, Sequence

import numpy as np

from ..errors import Advice, CellError
from .cells import first, pointers_of, take_ragged
from .ragged import Ragged

MOST_IN_A_ROW = 1 << 20


def combinations(
    columns: Sequence[np.ndarray | Ragged], combine: Callable[[Sequence[np.ndarray]], np.ndarray]
) -> Ragged:
    """A column has one item for each row, or several. A combination's value is the product of its items' values.

    `combine` is given each column's item for all combinations, and makes one number of each.
    """
    lists = {at: column for at, column in enumerate(columns) if isinstance(column, Ragged)}
    sizes = _sizes(list(lists.values()))
    if len(lists) == 1:  # the usual case, in which each item makes one combination
        [only] = lists.values()
        return only.with_items(
            combine([own.items if isinstance(own, Ragged) else own.repeat(sizes) for own in columns])
        )
    rows = np.flatnonzero(sizes)  # that of each combination so far
    places: dict[int, np.ndarray] = {}  # likewise its item in each of the lists
    for at, column in lists.items():
        pointers, chosen = take_ragged(column.pointers, rows)
        repeats = np.diff(pointers)
        rows = rows.repeat(repeats)
        places = {earlier: own.repeat(repeats) for earlier, own in places.items()} | {at: chosen}
    items = [
        column.items.take(places[at]) if isinstance(column, Ragged) else column.take(rows)
        for at, column in enumerate(columns)
    ]
    factors = [column.values.take(places[at]) for at, column in lists.items() if column.values is not None]
    with np.errstate(over="ignore", invalid="ignore"):  # whoever stores the values refuses those that are not finite
        return Ragged(pointers_of(sizes), combine(items), np.multiply.reduce(factors) if factors else None)


def _sizes(lists: Sequence[Ragged]) -> np.ndarray:
    sizes = np.multiply.reduce([column.lengths() for column in lists], dtype=np.float64)
    if (row := first(sizes > MOST_IN_A_ROW)) is not None:
        cause = f"the lists of this row make {sizes[row]:,.0f} combinations, and a cross takes up to {MOST_IN_A_ROW:,}"
        raise CellError(row, cause, Advice("cross fewer lists, or shorten them"))
    return sizes.astype(np.int64)
