"""Copies some rows of a matrix, with their labels, weights and kept columns."""

from collections.abc import Iterator, Sequence
from types import EllipsisType

import numpy as np

from ..store.format import About
from ..store.parts import Part, RowRange
from .batches import RowFinder, in_small_ranges
from .row_arrays import RowArrays

_Rows = slice | Sequence[int] | Sequence[bool] | np.ndarray
RowChoice = _Rows | tuple[_Rows, EllipsisType | slice]  # scikit-learn indexes by `[rows, ...]`


def about_some_rows(about: About) -> About:
    """Which rows the counts came from is not known, unless there were none."""

    def known(counts: Sequence[int | None]) -> list[int | None]:
        return [0 if count == 0 else None for count in counts]

    unknown = known(about.get("unknown", ()))
    own = About(unknown=unknown, unmatched=known(about.get("unmatched", ())), kept=about.get("kept", {}))
    if "group" in about:
        own["group"] = about["group"]
    if "unseen_gaps" in about:
        own["unseen_gaps"] = about["unseen_gaps"]
    return own


def chosen_rows(parts: Sequence[Part], choice: RowChoice, arrays: RowArrays) -> Part:
    numbers = _row_numbers(choice, sum(part.shape[0] for part in parts))
    is_ascending = not np.any(numbers[1:] < numbers[:-1])
    order = numbers.argsort(kind="stable")  # which takes one pass if they are in order
    pieces = [arrays.taken(arrays.stacked([own]), within) for own, within in _ranges_with(parts, numbers[order])]
    ascending = arrays.stacked([RowRange(piece, 0, piece.shape[0]) for piece in pieces])
    return ascending if is_ascending else arrays.taken(ascending, np.argsort(order))


def _row_numbers(choice: RowChoice, rows: int) -> np.ndarray:
    if isinstance(choice, tuple):
        if len(choice) != 2 or not (
            choice[1] is Ellipsis or (isinstance(choice[1], slice) and choice[1] == slice(None))
        ):
            raise IndexError("a Dataset is sliced by rows alone; slice its X for columns")
        choice = choice[0]
    if isinstance(choice, slice):
        return np.arange(*choice.indices(rows))
    given = np.asarray(choice)
    if given.ndim != 1 or (len(given) and given.dtype.kind not in "biu"):
        raise IndexError("a Dataset takes a slice, a list of row numbers, or a boolean for each row")
    if given.dtype == bool:
        if len(given) != rows:
            raise IndexError(f"there are {len(given):,} booleans for {rows:,} rows")
        return np.flatnonzero(given)
    if len(given) and not -rows <= int(given.min()) <= int(given.max()) < rows:
        raise IndexError(f"a row number is out of range for {rows:,} rows")
    return given.astype(np.int64) % max(rows, 1)


def _ranges_with(parts: Sequence[Part], numbers: np.ndarray) -> Iterator[tuple[RowRange, np.ndarray]]:
    """Ranges of a few megabytes that hold these ascending rows, each with their places in it. At least one."""
    if not len(numbers):
        yield RowRange(parts[0], 0, 0), numbers
        return
    first = int(numbers[0])
    for row_range in in_small_ranges(RowFinder(parts).ranges(first, int(numbers[-1]) + 1)):
        end = first + row_range.stop - row_range.start
        within = numbers[numbers.searchsorted(first) : numbers.searchsorted(end)] - first
        if len(within):
            yield row_range, within
        first = end
