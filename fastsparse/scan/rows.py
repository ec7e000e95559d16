"""The scanned rows, as the passes after the scan see them."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import accumulate
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ..core.csr import count_codes
from ..core.lazy import lazy
from ..core.ragged import Ragged
from ..errors import CellError, FastsparseError, Place
from .batch import Batch
from .spill import Handle, Spill
from .streams import Values, ValueStream

Mapped = TypeVar("Mapped")
_CODE_DTYPES = {1: np.uint8, 2: np.uint16, 4: np.int32}


class SpilledLines:
    """Where each row of a batch is in the input. If some lines start no row, it keeps a bit for each line."""

    def __init__(self, batch: Batch, spill: Spill) -> None:
        self._first = batch.place(0)
        self._spill = spill
        self._bits: Handle | None = None
        if isinstance(batch.lines, np.ndarray):
            starts_row = np.zeros(batch.lines[-1] - batch.lines[0] + 1, bool)
            starts_row[batch.lines - batch.lines[0]] = True
            self._bits = spill.put(np.packbits(starts_row))

    def place(self, row: int) -> Place:
        further = row if self._bits is None else int(np.flatnonzero(np.unpackbits(self._spill.get(self._bits)))[row])
        return self._first._replace(line=(self._first.line or 0) + further)


class SpilledBatch(NamedTuple):
    rows: int
    codes: Handle  # those of the coded columns, end to end
    code_widths: np.ndarray  # for each input column the bytes that a code takes, or 0 if it was not coded
    code_starts: np.ndarray  # where each column's codes start, and where the last end
    results: Mapping[Hashable, tuple[Handle, ...]]  # of each stream that ran on every row
    lines: SpilledLines
    spill: Spill


class BatchView:
    """A spilled batch, or some of its rows. `first_row` is the number that the batch's first row has in the input."""

    def __init__(self, batch: SpilledBatch, first_row: int, chosen: np.ndarray | None = None) -> None:
        self.batch = batch
        self.first_row = first_row
        self.rows = batch.rows if chosen is None else len(chosen)
        self.is_whole = self.rows == batch.rows
        self._chosen = None if chosen is None or self.is_whole else batch.spill.put(chosen.astype(np.int32))

    def chosen(self) -> np.ndarray:
        """The positions of its rows in the batch."""
        return np.arange(self.rows) if self._chosen is None else self.batch.spill.get(self._chosen)

    def row_numbers(self) -> np.ndarray:
        """Those of its rows in the input."""
        return self.first_row + self.chosen().astype(np.int64)

    def where(self, index: np.ndarray | slice) -> "BatchView":
        return BatchView(self.batch, self.first_row, self.chosen()[index])

    def codes(self, column: int) -> np.ndarray:
        width = int(self.batch.code_widths[column])
        start = int(self.batch.code_starts[column])
        codes = self.batch.spill.get(self.batch.codes, start, start + width * self.batch.rows).view(_CODE_DTYPES[width])
        return codes if self.is_whole else codes[self.chosen()]

    def recorded(self, stream: ValueStream[Values]) -> Values | None:
        """The stream's value for each row, or None if the rows have codes into its memo."""
        if stream not in self.batch.results:
            return None
        values = stream.recorded([self.batch.spill.get(handle) for handle in self.batch.results[stream]])
        return values if self.is_whole else values[self.chosen()]

    def values(self, stream: ValueStream[Values]) -> Values:
        """The stream's value for each row."""
        values = self.recorded(stream)
        return _taken(stream.memo(), self.codes(stream.column)) if values is None else values

    def place(self, row: int) -> Place:
        return self.batch.lines.place(int(self.chosen()[row]))

    @contextmanager
    def placing_errors(self) -> Iterator[None]:
        try:
            yield
        except CellError as error:
            raise error.placed(self.place(error.index)) from None


def _taken(values: Values, codes: np.ndarray) -> Values:
    return values[codes] if isinstance(values, Ragged) else values.take(codes, mode="clip")


class CodeError(FastsparseError):
    """A bad value that shows only after the scan. `RowSet.placing_errors` finds a row that has its code."""

    def __init__(self, stream: ValueStream[Values], error: CellError) -> None:
        super().__init__(error.cause, error.advice)
        self._codes_in: Callable[[BatchView], np.ndarray | Ragged] = lambda view: view.values(stream)
        self.code = error.index

    def row_in(self, view: BatchView) -> int | None:
        codes = self._codes_in(view)
        hits = np.flatnonzero((codes.items if isinstance(codes, Ragged) else codes) == self.code)
        if not len(hits):
            return None
        return int(codes.pointers.searchsorted(hits[0], "right")) - 1 if isinstance(codes, Ragged) else int(hits[0])


class RowSet:
    """Some of the scanned rows, in the input's order. `is_complete` says that they are all of them.

    If they are a sample, `weight_factors` gives for each row of a view the number of rows that it stands for.
    """

    def __init__(
        self,
        views: Sequence[BatchView],
        is_complete: bool = False,
        weight_factors: Callable[[BatchView], np.ndarray] | None = None,
    ) -> None:
        self.weight_factors = weight_factors
        self.views = [view for view in views if view.rows]
        self.is_complete = is_complete
        self.count = sum(view.rows for view in views)

    @classmethod
    def of_batches(cls, batches: Sequence[SpilledBatch], first_row: int) -> "RowSet":
        first_rows = accumulate((batch.rows for batch in batches), initial=first_row)
        return cls(list(map(BatchView, batches, first_rows)), is_complete=True)

    @lazy
    def _starts(self) -> np.ndarray:
        return np.cumsum([0] + [view.rows for view in self.views])

    def between(self, start: int, stop: int) -> "RowSet":
        views = []
        for number in range(self._starts.searchsorted(start, "right") - 1, self._starts.searchsorted(stop)):
            first = self._starts[number]
            views.append(self.views[number].where(slice(max(start - first, 0), stop - first)))
        return RowSet(views)

    def distinct(self, stream: ValueStream[Values]) -> Iterator[Values]:
        """Each of the stream's values in these rows at least once, a few at a time."""
        return (values for values, _ in self._occurrences(stream, needs_counts=not self.is_complete))

    def counted(self, stream: ValueStream[Values]) -> Iterator[tuple[Values, np.ndarray | None]]:
        """The stream's values, a few at a time, with the number of rows that have each: None for one row each."""
        return self._occurrences(stream, needs_counts=True)

    def _occurrences(
        self, stream: ValueStream[Values], needs_counts: bool
    ) -> Iterator[tuple[Values, np.ndarray | None]]:
        coded = []
        for view in self.views:
            values = view.recorded(stream)
            if values is None:
                coded.append(view)
            else:
                yield values, None
        if not coded:
            return
        memo = stream.memo()
        if not needs_counts:
            yield memo, None
            return
        counts = np.zeros(len(memo), np.int64)
        for view in coded:
            count_codes(view.codes(stream.column), len(memo), counts)
        yield (memo, counts) if counts.all() else (memo[counts > 0], counts[counts > 0])

    @contextmanager
    def placing_errors(self) -> Iterator[None]:
        try:
            yield
        except CodeError as error:
            places = (view.place(row) for view in self.views if (row := error.row_in(view)) is not None)
            raise next(places, Place()).error(error.cause, error.advice) from None


class StreamMap(Generic[Values, Mapped]):
    """A function of a stream's values. It runs once on the memo, for all the batches that have codes."""

    def __init__(self, stream: ValueStream[Values], function: Callable[[Values], Mapped]) -> None:
        self.stream: ValueStream[Values] = stream
        self._function: Callable[[Values], Mapped] = function

    @lazy
    def of_memo(self) -> Mapped:
        return self._function(self.stream.memo())

    def __call__(self, view: BatchView) -> tuple[np.ndarray | None, Mapped]:
        """The rows' codes and the result for each code, or None and the result for each row."""
        values = view.recorded(self.stream)
        return (view.codes(self.stream.column), self.of_memo) if values is None else (None, self._function(values))


def row_values(
    stream: ValueStream[Values], function: Callable[[Values], np.ndarray]
) -> Callable[[BatchView], np.ndarray]:
    """Gives a view's rows one element each, by a function of the stream's values."""
    mapped = StreamMap(stream, function)

    def of_view(view: BatchView) -> np.ndarray:
        codes, results = mapped(view)
        return results if codes is None else results.take(codes, mode="clip")

    return of_view
