"""Decides for one input column whether its streams run on distinct cells or on every row."""

from collections.abc import Mapping

from ..columns.base import Column
from ..core.cells import Cells, Texts
from ..errors import CellError
from .spill import Handle, Spill
from .streams import Stream

MEMO_CELLS = 1 << 18
MEMO_BYTES = 16 << 20


class ColumnStreams:
    """The streams that read one input column, and how far their memo has come."""

    def __init__(self, columns: Mapping[str, Column]) -> None:
        self._columns = columns
        self.streams: list[Stream] = []
        self.has_memo = False  # whether new distinct cells still go into the memo
        self.remembered = 0  # distinct cells
        self._result_bytes = 0

    def add(self, stream: Stream) -> None:
        self.streams.append(stream)
        self.has_memo |= not stream.per_row

    def remember(self, new: Texts) -> bool:
        """Extends the memo. After a bad cell it is given up, so that each batch checks its own and finds the line."""
        clean: dict[Column, Cells] = {}
        try:
            for stream in self.streams:
                if not stream.per_row:
                    self._result_bytes += stream.remember(self._clean(stream, new, clean))
        except CellError:
            self.has_memo = False
            return False
        self.remembered += len(new)
        return True

    def stop_if_full(self, cell_bytes: int, rows: int, share: int, is_coded_anyway: bool) -> None:
        """Ends the memo where it no longer pays. The column has one in `share` of the budget."""
        is_large = self.remembered > MEMO_CELLS // share or cell_bytes > MEMO_BYTES // share
        hardly_repeats = self.remembered > max(MEMO_CELLS // 8, 0.98 * rows)
        has_heavy_results = self._result_bytes > 4 * MEMO_BYTES + 256 * self.remembered
        if has_heavy_results or ((is_large or hardly_repeats) and not is_coded_anyway):
            self.has_memo = False

    def record(
        self, cells: Cells, are_remembered: bool, spill: Spill
    ) -> tuple[dict[Stream, tuple[Handle, ...]], list[CellError]]:
        """Runs each stream that the memo does not cover on the cells of some rows. Returns results and faults."""
        clean: dict[Column, Cells] = {}
        results = {}
        faults = []
        for stream in self.streams:
            if stream.per_row or not are_remembered:
                try:
                    results[stream] = stream.record(self._clean(stream, cells, clean), spill)
                except CellError as error:
                    faults.append(self._earliest(stream, cells, error).in_column(stream.name))
        return results, faults

    def _clean(self, stream: Stream, cells: Cells, known: dict[Column, Cells]) -> Cells:
        column = self._columns[stream.name].as_written if stream.as_written else self._columns[stream.name]
        if column not in known:
            known[column] = column.read(cells)
        return known[column]

    def _earliest(self, stream: Stream, cells: Cells, error: CellError) -> CellError:
        """A function checks one thing at a time, so the cells before its error may fail a later check."""
        while error.index:
            try:
                stream.record(self._clean(stream, cells.take(slice(error.index)), {}), Spill(None))
            except CellError as earlier:
                error = earlier
            else:
                break
        return error
