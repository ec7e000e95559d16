"""Copies some rows of a matrix, with their labels and kept columns."""

from collections.abc import Iterable, Iterator, Sequence
from types import EllipsisType

import numpy as np

from ..store.format import About
from ..store.parts import CSR, Part, RowRange, stacked
from ..store.texts import joined_kept, kept_rows
from .batches import RowFinder, in_small_ranges

_Rows = slice | Sequence[int] | Sequence[bool] | np.ndarray
RowChoice = _Rows | tuple[_Rows, EllipsisType | slice]  # scikit-learn indexes by `[rows, ...]`


def about_some_rows(about: About) -> About:
    """Which rows the counts came from is not known, unless there were none."""

    def known(counts: Sequence[int | None]) -> list[int | None]:
        return [0 if count == 0 else None for count in counts]

    unknown = known(about.get("unknown", ()))
    return About(unknown=unknown, unmatched=known(about.get("unmatched", ())), kept=about.get("kept", {}))


def chosen_rows(parts: Sequence[Part], choice: RowChoice, kept: Iterable[str], source: str | None) -> Part:
    numbers = _row_numbers(choice, sum(part.shape[0] for part in parts))
    is_ascending = not np.any(numbers[1:] < numbers[:-1])
    order = numbers.argsort(kind="stable")  # which takes one pass if they are in order
    beside = ["y"] if parts[0].has("y") else []
    pieces = []
    texts: dict[str, list[np.ndarray]] = {member: [] for member in kept}
    for row_range, within in _ranges_with(parts, numbers[order]):
        pieces.append(_taken(stacked([row_range], beside), within, beside))
        for member, arrays in texts.items():
            arrays.append(kept_rows(row_range.part, member, row_range.start, row_range.stop, source)[within])
    whole = stacked([RowRange(piece, 0, piece.shape[0]) for piece in pieces], beside)
    arrays_by_name = {name: whole.array(name) for name in (*CSR, *beside)}
    arrays_by_name |= {member: joined_kept(arrays) for member, arrays in texts.items()}
    ascending = Part(arrays_by_name, whole.shape)
    return ascending if is_ascending else _taken(ascending, np.argsort(order), [*beside, *texts])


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


def _taken(part: Part, rows: np.ndarray, beside: Sequence[str]) -> Part:
    matrix = part.matrix()[rows]
    arrays = {name: getattr(matrix, name) for name in CSR} | {name: part.array(name)[rows] for name in beside}
    return Part(arrays, matrix.shape)
