"""What to take from each batch.

A feature asks for streams: functions from a column's cells to an array. While a column has few distinct cells, the
scan stores only their codes, and each function runs once per distinct cell. Past that, functions run on every cell
and their results are stored, so that memory does not follow the rows.
"""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..core.cells import Cells, Floats, Lists, Timestamps, pointers_of, take_ragged
from ..core.dictionary import Dictionaries
from ..core.parallel import scratch
from ..errors import CellError, InputError, quoted
from ..kernels import table
from ..kernels.native import address
from .batch import Batch
from .columns import Column
from .spill import Handle, Spill

MEMO_CELLS, MEMO_BYTES = 1 << 18, 16 << 20


class Ragged:
    """Several items for each cell."""

    def __init__(self, pointers: np.ndarray, items: np.ndarray) -> None:
        self.pointers, self.items = pointers, items

    def __len__(self) -> int:
        return len(self.pointers) - 1

    def __getitem__(self, index: np.ndarray | slice) -> "Ragged":
        pointers, chosen = take_ragged(self.pointers, index)
        return Ragged(pointers, self.items[chosen])


Values = np.ndarray | Ragged


class Stream:
    """A function of one input column. Without a function, a cell's value is its code."""

    def __init__(self, column: int, name: str, function: Callable[[Cells], Values] | None, per_cell: bool) -> None:
        self.column, self.name, self.function, self.per_cell = column, name, function, per_cell
        self.memo: list[Values] = []

    def __call__(self, cells: Cells) -> Values:
        assert self.function is not None
        try:
            return self.function(cells)
        except CellError as error:
            raise CellError(error.index, f"column {quoted(self.name)}: {error}") from None


class Chunk(NamedTuple):
    """The stored form of a batch."""

    rows: int
    packed: Handle  # the codes of the coded columns, end to end
    widths: np.ndarray  # for each input column the bytes a code takes, or 0 if it was not coded
    direct: dict[Stream, tuple[Handle, ...]]
    source: str
    unit: str
    lines: range | Handle | None


def places_of(widths: np.ndarray, rows: int) -> np.ndarray:
    """Where each column's codes start in a chunk, and where the last end."""
    return pointers_of((widths.astype(np.int64) * rows + 7) & -8)


class Plan:
    """Collects the features' streams, then records batches from any number of threads."""

    def __init__(self, columns: Mapping[str, Column], inputs: Sequence[str], spill: Spill) -> None:
        self.columns, self.spill = columns, spill
        self.keep_lines = False  # whether an error may arise after the scan, and need its line
        self.first_row: InputError | None = None  # only its place matters
        self.dictionaries = Dictionaries(len(inputs))
        self.typed, self._memo_typed = np.zeros(len(inputs), bool), np.zeros(len(inputs), bool)
        self._numbers = {name: number for number, name in enumerate(inputs)}
        self._always_coded, self._memoised = np.zeros(len(inputs), bool), np.zeros(len(inputs), bool)
        self._memo_sizes = np.zeros(len(inputs), np.int64)
        self._functions: dict[int, list[Stream]] = {}
        self._lock, self.rows = threading.Lock(), 0

    def codes(self, name: str) -> Stream:
        """A code for every distinct cell of an input column, however many there are."""
        stream = Stream(self._numbers[name], name, None, False)
        self._always_coded[stream.column] = True
        return stream

    def derive(self, name: str, function: Callable[[Cells], Values], per_cell: bool = False) -> Stream:
        """A stream of a function of the column's clean cells. `per_cell` is for one too cheap to remember."""
        column = self.columns[name]
        stream = Stream(self._numbers[column.input], name, lambda cells: function(column.read(cells)), per_cell)
        self._memoised[stream.column] |= not per_cell
        self._functions.setdefault(stream.column, []).append(stream)
        return stream

    def check(self, name: str, function: Callable[[Cells], None]) -> None:
        """Has the function see the column's clean cells, so that it may raise a CellError."""

        def checked(cells: Cells) -> Values:
            function(cells)
            return np.empty(0)

        self.derive(name, checked)

    def record(self, batch: Batch) -> Chunk | None:
        """Stores a batch, or raises the error of its earliest bad row."""
        chunk = self._record(batch) if batch.rows else None
        if batch.fault:
            raise batch.fault
        return chunk

    def _record(self, batch: Batch) -> Chunk:
        if self.first_row is None:  # no other thread has started yet
            self._memo_typed[: len(batch.kinds())] = [cells.typed for cells in batch.kinds()]
            self.first_row = batch.error(0, "")
        self.rows += batch.rows
        memoised, faults = self._memoised.copy(), list[CellError]()
        typed = np.zeros(len(memoised), bool)
        for number, cells in enumerate(batch.kinds()):
            typed[number] = cells.typed
            if isinstance(cells, Lists) and self._always_coded[number]:
                name = quoted(list(self._numbers)[number])
                raise batch.error(0, f"column {name}: {Lists.ONLY_MULTI_HOT}")
            if isinstance(cells, Floats | Timestamps | Lists):
                memoised[number] = False
        self.typed[typed] = True
        memoised &= typed == self._memo_typed  # the same text may mean something else as a typed number
        coded = self._always_coded | memoised
        columns = np.flatnonzero(coded)
        codes = scratch("codes", len(columns) * batch.rows, np.int32).reshape(len(columns), batch.rows)
        if len(columns):
            batch.encode(self.dictionaries, columns, codes)
        sizes = self.dictionaries.sizes()
        for column in np.flatnonzero(memoised & (sizes > self._memo_sizes)).tolist():
            memoised[column] = self._extend_memo(column)

        direct = {}
        for column, streams in self._functions.items():
            for stream in streams:
                if stream.per_cell or not memoised[column]:
                    try:
                        direct[stream] = self._store(stream(batch.cells(column)))
                    except CellError as error:
                        faults.append(_earliest(stream, batch.cells(column), error))
        if faults:
            fault = min(faults, key=lambda error: error.index)
            raise batch.error(fault.index, str(fault))

        widths = (coded * (1 + (sizes > 1 << 8) + 2 * (sizes > 1 << 16))).astype(np.uint8)
        places = places_of(widths, batch.rows)
        packed = scratch("packed", places[-1])
        table.narrow(codes, batch.rows, widths[columns].astype(np.int64), places[columns], address(packed))
        lines = batch.lines() if self.keep_lines else None
        kept = self.spill.put(lines) if isinstance(lines, np.ndarray) else lines
        return Chunk(batch.rows, self.spill.put(packed), widths, direct, batch.source, batch.unit, kept)  # type: ignore[arg-type]

    def _extend_memo(self, column: int) -> bool:
        """Runs the column's functions on its new cells. Returns False if the memo no longer covers them."""
        with self._lock:
            if not self._memoised[column]:
                return False
            new = self.dictionaries.values(column, self._memo_sizes[column])
            if not len(new):
                return True
            new.typed = bool(self._memo_typed[column])
            streams = [stream for stream in self._functions[column] if not stream.per_cell]
            try:
                results = [stream(new) for stream in streams]
            except CellError:
                # Every batch now checks its own cells, which gives the error its line.
                self._memoised[column] = False
                return False
            for stream, values in zip(streams, results, strict=True):
                stream.memo.append(values)
            self._memo_sizes[column] += len(new)
            share = max(1, len(self._functions) // 8)  # a wide file shares eight columns' budget
            full = self._memo_sizes[column] > MEMO_CELLS // share or new.ends[-1] > MEMO_BYTES // share
            full |= self._memo_sizes[column] > max(MEMO_CELLS // 8, 0.98 * self.rows)  # hardly a cell repeats
            self._memoised[column] = self._always_coded[column] or not full
            return True

    def _store(self, values: Values) -> tuple[Handle, ...]:
        arrays = (values.pointers, values.items) if isinstance(values, Ragged) else (values,)
        return tuple(map(self.spill.put, arrays))

    def memo(self, stream: Stream) -> Values | None:
        """After the scan: the stream's value for each code, or None if no code has one."""
        if stream.function is None:
            return np.arange(self.dictionaries.sizes()[stream.column], dtype=np.int32)
        parts = stream.memo
        if len(parts) > 1 and isinstance(parts[0], Ragged):
            lengths = np.concatenate([np.diff(part.pointers) for part in parts])  # type: ignore[union-attr]
            stream.memo = [Ragged(pointers_of(lengths), np.concatenate([part.items for part in parts]))]  # type: ignore[union-attr]
        elif len(parts) > 1:
            stream.memo = [np.concatenate(parts)]  # type: ignore[arg-type]
        return stream.memo[0] if parts else None


def _earliest(stream: Stream, cells: Cells, error: CellError) -> CellError:
    """A function checks one thing at a time, so the cells before its error may fail a later check."""
    while error.index:
        try:
            stream(cells.take(slice(error.index)))
        except CellError as earlier:
            error = earlier
        else:
            break
    return error
