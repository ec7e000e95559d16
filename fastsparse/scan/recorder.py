"""Turns batches of cells into codes and stream results, and spills them for the later passes."""

import threading
from collections.abc import Callable, Hashable, Mapping
from itertools import pairwise

import numpy as np

from ..columns.base import Column
from ..core.cells import Cells, Floats, Integers, Lists, Texts, Timestamps, pointers_of
from ..core.dictionary import Dictionaries
from ..core.ragged import Ragged
from ..core.scratch import Scratch
from ..errors import CellError, Place
from ..kernels import table
from .batch import Batch
from .memo import ColumnStreams
from .rows import SpilledBatch, SpilledLines
from .spill import Handle, Spill
from .streams import ArrayStream, CodeStream, Observer, RaggedStream, Stream

EXPANDED_BYTES = 8 << 20  # of the joined or dictionary-coded text that one spilled batch stands for
_LIST_EXPANSION = 4  # the arrays for a list's items are several times the size of its text
_CODES = Scratch()
_PACKED = Scratch()


class Recorder:
    """Learners first ask it for streams. Then it records batches, from any number of threads.

    `columns` has each named column, and `input_names` the input columns that they are made from, in a batch's order.
    """

    def __init__(self, columns: Mapping[str, Column], input_names: list[str], spill: Spill) -> None:
        self.columns = columns
        self.spill = spill
        self.dictionaries = Dictionaries(len(input_names))
        self.rows = 0
        self.first_place: Place | None = None  # of the first row
        self._input_names = input_names
        self._numbers = {name: number for number, name in enumerate(input_names)}
        self._needs_codes = np.zeros(len(input_names), bool)
        self._streams: dict[int, ColumnStreams] = {}
        self._remembering = threading.Lock()

    def codes(self, name: str) -> CodeStream:
        """A code for every distinct cell of an input column, as it is before cleaning."""
        self._needs_codes[self._numbers[name]] = True
        return CodeStream(self._numbers[name], self.dictionaries)

    def numbers(self, name: str, function: Callable[[Cells], np.ndarray]) -> ArrayStream:
        """A number for each of a column's clean cells. The function may raise a CellError, as may those below."""
        stream = ArrayStream(self._input_of(name), name, function)
        self._add(stream)
        return stream

    def lists(
        self, name: str, function: Callable[[Cells], Ragged], per_row: bool = False, as_written: bool = False
    ) -> RaggedStream:
        """Several numbers for each cell. `per_row` is for a function whose results are not worth remembering."""
        stream = RaggedStream(self._input_of(name), name, function, per_row)
        self._add(stream, as_written)
        return stream

    def observe(self, name: str, look: Callable[[Cells], None], as_written: bool = False) -> None:
        """Has a function see each of a column's distinct clean cells at least once."""
        self._add(Observer(self._input_of(name), name, look), as_written)

    def _input_of(self, name: str) -> int:
        return self._numbers[self.columns[name].input]

    def _add(self, stream: Stream, as_written: bool = False) -> None:
        stream.as_written = as_written
        self._streams.setdefault(stream.column, ColumnStreams(self.columns)).add(stream)

    def record(self, batch: Batch) -> list[SpilledBatch]:
        """Spills a batch, or raises the error of its earliest bad row."""
        return [self._record(bounded) for bounded in self._bounded(batch)] if batch.rows else []

    def _bounded(self, batch: Batch) -> list[Batch]:
        """A short key can stand for a long joined cell, and all later work on a batch follows what it stands for."""
        names = {stream.name for own in self._streams.values() for stream in own.streams}
        typed = batch.typed_columns()
        inputs = [name for name in names if self.columns[name].input == name]
        names -= {name for name in inputs if not typed or isinstance(typed[self._numbers[name]], Integers)}
        all_sizes = []
        for name in names:
            try:
                sizes = self.columns[name].expanded_sizes(batch.columns[self._input_of(name)], EXPANDED_BYTES)
            except CellError:
                continue  # recording the batch reports it
            all_sizes += [] if sizes is None else [sizes]
        for number, own in self._streams.items():
            splits_each_row = not own.has_memo and any(isinstance(stream, RaggedStream) for stream in own.streams)
            if splits_each_row and isinstance(cells := batch.columns[number], Texts):
                all_sizes.append(_LIST_EXPANSION * cells.lengths())
        if not all_sizes:
            return [batch]
        shares = np.cumsum(np.maximum.reduce(all_sizes)) // EXPANDED_BYTES
        edges = [0, *(np.flatnonzero(np.diff(shares)) + 1).tolist(), batch.rows]
        return [batch.between(start, stop) for start, stop in pairwise(edges)]

    def _record(self, batch: Batch) -> SpilledBatch:
        if self.first_place is None:  # no other thread has started yet
            self.first_place = batch.place(0)
        self.rows += batch.rows
        with_memo = self._columns_with_memo(batch)
        is_coded = self._needs_codes.copy()
        is_coded[with_memo] = True
        coded = np.flatnonzero(is_coded)
        codes = _CODES.get(len(coded) * batch.rows, np.int32).reshape(len(coded), batch.rows)
        if len(coded):
            batch.encode(self.dictionaries, coded, coded, codes)
        sizes = self.dictionaries.sizes()
        remembered = {column for column in with_memo if self._remember(column, sizes[column])}
        results = self._run_streams(batch, remembered)

        widths = (is_coded * (1 + (sizes > 1 << 8) + 2 * (sizes > 1 << 16))).astype(np.uint8)
        starts = pointers_of((widths.astype(np.int64) * batch.rows + 7) & -8)
        packed = _PACKED.get(starts[-1])
        table.narrow(codes, batch.rows, widths[coded].astype(np.int64), starts[coded], packed)
        lines = SpilledLines(batch, self.spill)
        return SpilledBatch(batch.rows, self.spill.put(packed), widths, starts, results, lines, self.spill)

    def _columns_with_memo(self, batch: Batch) -> list[int]:
        """Not those whose cells would have to be spelled out to get codes, or cannot get any."""
        unsuited = set()
        for number, cells in enumerate(batch.typed_columns()):
            if isinstance(cells, Lists) and self._needs_codes[number]:
                error = cells.refusal().in_column(self._input_names[number])
                raise error.placed(batch.place(error.index))
            if isinstance(cells, Floats | Timestamps | Lists):
                unsuited.add(number)
        return [column for column, own in self._streams.items() if own.has_memo and column not in unsuited]

    def _remember(self, column: int, distinct: int) -> bool:
        """Brings a column's memo up to its first `distinct` codes. Returns False if it no longer grows."""
        own = self._streams[column]
        if distinct <= own.remembered:
            return True
        with self._remembering:
            if not own.has_memo:
                return False
            new = self.dictionaries.values(column, own.remembered)
            if not len(new):
                return True
            if not own.remember(new):
                return False
            share = max(1, len(self._streams) // 8)  # a wide file shares eight columns' budget
            own.stop_if_full(int(new.ends[-1]), self.rows, share, self._needs_codes[column])
            return True

    def _run_streams(self, batch: Batch, remembered: set[int]) -> dict[Hashable, tuple[Handle, ...]]:
        results: dict[Hashable, tuple[Handle, ...]] = {}
        faults = []
        for column, own in self._streams.items():
            if column not in remembered or any(stream.per_row for stream in own.streams):
                own_results, own_faults = own.record(batch.columns[column], column in remembered, self.spill)
                results.update(own_results.items())
                faults += own_faults
        if faults:
            fault = min(faults, key=lambda error: error.index)
            raise fault.placed(batch.place(fault.index))
        return results
