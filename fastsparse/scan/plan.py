"""What to take from each batch.

A feature asks for streams: functions from a column's cells to an array. While a column has few distinct cells, the
scan stores only their codes, and each function runs once per distinct cell. Past that, functions run on every cell
and their results are stored, so that memory does not follow the rows.
"""

import threading
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..core.cells import Cells, Floats, Lists, Timestamps, pointers_of, take_ragged
from ..core.dictionary import Dictionaries
from ..core.parallel import scratch
from ..errors import CellError, InputError, quoted
from ..kernels import table
from ..kernels.native import address
from .batch import Batch, LineNumbers
from .columns import Column
from .spill import Handle, Spill

MEMO_CELLS, MEMO_BYTES = 1 << 18, 16 << 20
EXPANDED_BYTES = 8 << 20  # of the joined or dictionary-coded text that one chunk's rows stand for


class Ragged:
    """Several items for each cell."""

    def __init__(self, pointers: np.ndarray, items: np.ndarray) -> None:
        self.pointers, self.items = pointers, items

    def __len__(self) -> int:
        return len(self.pointers) - 1

    def __getitem__(self, index: np.ndarray | slice) -> "Ragged":
        pointers, chosen = take_ragged(self.pointers, index)
        return Ragged(pointers, self.items[chosen])

    @property
    def nbytes(self) -> int:
        return self.pointers.nbytes + self.items.nbytes


Values = np.ndarray | Ragged


class Stream:
    """A function of the clean cells of a named column, which is made from the input column numbered `column`.

    Without a function, a cell's value is its code. A function that returns None only looks at the cells.
    """

    def __init__(
        self,
        column: int,
        name: str,
        function: Callable[[Cells], Values | None] | None,
        per_cell: bool = False,
    ) -> None:
        self.column = column
        self.name = name
        self.function = function
        self.per_cell = per_cell  # it runs on every cell, even where they have codes
        self.memo: list[Values] = []


class Chunk(NamedTuple):
    """The stored form of a batch."""

    rows: int
    packed: Handle  # the codes of the coded columns, end to end
    widths: np.ndarray  # for each input column the bytes a code takes, or 0 if it was not coded
    places: np.ndarray  # where each column's codes start in `packed`, and where the last end
    direct: dict[Stream, tuple[Handle, ...]]
    source: str
    unit: str
    lines: range | tuple[Handle, Handle]  # the arrays of LineNumbers


class Plan:
    """Collects the features' streams, then records batches from any number of threads."""

    def __init__(self, columns: Mapping[str, Column], inputs: Sequence[str], spill: Spill) -> None:
        self.columns = columns
        self.spill = spill
        self.rows = 0
        self.first_row: InputError | None = None  # only its place matters
        self.dictionaries = Dictionaries(len(inputs))
        self._numbers = {name: number for number, name in enumerate(inputs)}
        self._always_coded = np.zeros(len(inputs), bool)
        self._memoised = np.zeros(len(inputs), bool)
        self._memo_sizes = np.zeros(len(inputs), np.int64)
        self._memo_bytes = np.zeros(len(inputs), np.int64)
        self._functions: dict[int, list[Stream]] = {}
        self._lock = threading.Lock()

    def codes(self, name: str) -> Stream:
        """A code for every distinct cell of an input column, however many there are."""
        stream = Stream(self._numbers[name], name, None)
        self._always_coded[stream.column] = True
        return stream

    def derive(self, name: str, function: Callable[[Cells], Values], per_cell: bool = False) -> Stream:
        """A stream of a function of the column's clean cells. `per_cell` is for one not worth remembering."""
        return self._add(name, function, per_cell)

    def observe(self, name: str, function: Callable[[Cells], None]) -> None:
        """Has the function see each of the column's distinct clean cells at least once. It may raise a CellError."""
        self._add(name, function, per_cell=False)

    def _add(self, name: str, function: Callable[[Cells], Values | None], per_cell: bool) -> Stream:
        stream = Stream(self._numbers[self.columns[name].input], name, function, per_cell)
        self._memoised[stream.column] |= not per_cell
        self._functions.setdefault(stream.column, []).append(stream)
        return stream

    def record(self, batch: Batch) -> list[Chunk]:
        """Stores a batch, or raises the error of its earliest bad row."""
        chunks = [self._record(part) for part in self._in_bounded_parts(batch)] if batch.rows else []
        if batch.fault:
            raise batch.fault
        return chunks

    def _in_bounded_parts(self, batch: Batch) -> list[Batch]:
        """A short key can stand for a long joined cell, and all later work on a chunk follows what it stands for."""
        found = []
        for name in self._expanding_names(batch):
            column = self.columns[name]
            try:
                sizes = column.expanded_sizes(batch.cells(self._numbers[column.input]), EXPANDED_BYTES)
            except CellError:
                continue  # recording the batch reports it
            found += [] if sizes is None else [sizes]
        if not found:
            return [batch]
        parts = np.cumsum(np.maximum.reduce(found)) // EXPANDED_BYTES
        edges = [0, *(np.flatnonzero(np.diff(parts)) + 1).tolist(), batch.rows]
        return [batch.between(start, stop, len(self._numbers)) for start, stop in pairwise(edges)]

    def _expanding_names(self, batch: Batch) -> set[str]:
        names = {stream.name for streams in self._functions.values() for stream in streams}
        return names if batch.kinds() else {name for name in names if self.columns[name].input != name}

    def _record(self, batch: Batch) -> Chunk:
        if self.first_row is None:  # no other thread has started yet
            self.first_row = batch.error(0, "")
        self.rows += batch.rows
        memoised = self._memoised.copy()
        for number, cells in enumerate(batch.kinds()):
            if isinstance(cells, Lists) and self._always_coded[number]:
                name = quoted(list(self._numbers)[number])
                raise batch.error(0, f"column {name}: {Lists.ONLY_MULTI_HOT}")
            if isinstance(cells, Floats | Timestamps | Lists):
                memoised[number] = False
        coded = self._always_coded | memoised
        columns = np.flatnonzero(coded)
        codes = scratch("codes", len(columns) * batch.rows, np.int32).reshape(len(columns), batch.rows)
        if len(columns):
            batch.encode(self.dictionaries, columns, codes)
        sizes = self.dictionaries.sizes()
        for column in np.flatnonzero(memoised & (sizes > self._memo_sizes)).tolist():
            memoised[column] = self._extend_memo(column)
        direct = self._store_direct(batch, memoised)

        widths = (coded * (1 + (sizes > 1 << 8) + 2 * (sizes > 1 << 16))).astype(np.uint8)
        places = pointers_of((widths.astype(np.int64) * batch.rows + 7) & -8)
        packed = scratch("packed", places[-1])
        table.narrow(codes, batch.rows, widths[columns].astype(np.int64), places[columns], address(packed))
        lines = self._store_lines(batch.lines())
        return Chunk(batch.rows, self.spill.put(packed), widths, places, direct, batch.source, batch.unit, lines)

    def _store_direct(self, batch: Batch, memoised: np.ndarray) -> dict[Stream, tuple[Handle, ...]]:
        """Runs on the batch's cells each function that the memo does not cover."""
        direct = {}
        faults = []
        for column, streams in self._functions.items():
            clean: dict[str, Cells] = {}
            for stream in streams:
                if stream.per_cell or not memoised[column]:
                    try:
                        values = self._run(stream, batch.cells(column), clean)
                    except CellError as error:
                        faults.append(self._earliest(stream, batch.cells(column), error))
                        continue
                    if values is not None:
                        direct[stream] = self._store(values)
        if faults:
            fault = min(faults, key=lambda error: error.index)
            raise batch.error(fault.index, str(fault))
        return direct

    def _run(self, stream: Stream, cells: Cells, clean: dict[str, Cells]) -> Values | None:
        """`clean` holds the named columns that other streams have made from the same cells."""
        assert stream.function is not None
        try:
            if stream.name not in clean:
                clean[stream.name] = self.columns[stream.name].read(cells)
            return stream.function(clean[stream.name])
        except CellError as error:
            raise CellError(error.index, f"column {quoted(stream.name)}: {error}") from None

    def _earliest(self, stream: Stream, cells: Cells, error: CellError) -> CellError:
        """A function checks one thing at a time, so the cells before its error may fail a later check."""
        while error.index:
            try:
                self._run(stream, cells.take(slice(error.index)), {})
            except CellError as earlier:
                error = earlier
            else:
                break
        return error

    def _extend_memo(self, column: int) -> bool:
        """Runs the column's functions on its new cells. Returns False if the memo no longer covers them."""
        with self._lock:
            if not self._memoised[column]:
                return False
            new = self.dictionaries.values(column, self._memo_sizes[column])
            if not len(new):
                return True
            streams = [stream for stream in self._functions[column] if not stream.per_cell]
            clean: dict[str, Cells] = {}
            try:
                results = [self._run(stream, new, clean) for stream in streams]
            except CellError:
                # Every batch now checks its own cells, which gives the error its line.
                self._memoised[column] = False
                return False
            for stream, values in zip(streams, results, strict=True):
                if values is not None:
                    stream.memo.append(values)
                    self._memo_bytes[column] += values.nbytes
            self._memo_sizes[column] += len(new)
            share = max(1, len(self._functions) // 8)  # a wide file shares eight columns' budget
            full = self._memo_sizes[column] > MEMO_CELLS // share or new.ends[-1] > MEMO_BYTES // share
            full |= self._memo_sizes[column] > max(MEMO_CELLS // 8, 0.98 * self.rows)  # hardly a cell repeats
            is_heavy = self._memo_bytes[column] > 4 * MEMO_BYTES + 256 * self._memo_sizes[column]
            self._memoised[column] = (self._always_coded[column] or not full) and not is_heavy
            return True

    def _store(self, values: Values) -> tuple[Handle, ...]:
        arrays = (values.pointers, values.items) if isinstance(values, Ragged) else (values,)
        return tuple(map(self.spill.put, arrays))

    def _store_lines(self, lines: Sequence[int]) -> range | tuple[Handle, Handle]:
        if isinstance(lines, range):
            return lines
        runs = LineNumbers.of(np.asarray(lines))
        return self.spill.put(runs.starts), self.spill.put(runs.lines)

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
