"""What all typed inputs share: names, and Arrow arrays as batches."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import pyarrow as pa

from ...columns.names import Names
from ...core.arrow import from_arrow, is_list
from ...core.cells import Cells
from ...errors import CellError, Place
from ...scan.batch import Batch, ReadBatch
from ..input import Input, Misfit, ReadRequest, ReadTask, is_reordered

_FEWEST_ROWS = 1 << 11
_MOST_ROWS = 1 << 17


class TypedInput(Input):
    batch_cells = 1 << 20  # so that a batch's codes stay in cache

    def __init__(self, name: str, names: Sequence[str], request: ReadRequest) -> None:
        self.source = name
        self._block_size = request.block_size
        self._own_names = list(names)
        if request.reading.columns and request.reading.header:
            renamed = request.rename(names)
            if isinstance(renamed, Misfit):
                raise Place(name).error(*renamed)
            names, self.reordered = renamed, is_reordered(names, renamed)
        self.names = Names(names, name, is_text=False)

    def note_schema(self, schema: pa.Schema) -> None:
        fields = list(zip(self.names.names, schema, strict=True))
        index = _index_names(schema)
        self.list_columns = [name for name, field in fields if is_list(field.type)]
        self.index_columns = [name for name, field in fields if field.name in index]

    def batch_rows(self, positions: Sequence[int]) -> int:
        if self._block_size:
            return max(self._block_size // (8 * len(positions)), 1)
        return min(max(self.batch_cells // len(positions), _FEWEST_ROWS), _MOST_ROWS)

    def batch(self, columns: Iterable[pa.Array], positions: Sequence[int], first: int, rows: int) -> Batch:
        converted = []
        for column, position in zip(columns, positions, strict=True):
            try:
                converted.append(self.cells_of(column))
            except CellError as error:
                raise error.in_column(self.names.names[position]).placed(Place(self.source)) from None
        return Batch(self.source, converted, range(first + 1, first + rows + 1), "row")

    def cells_of(self, column: pa.Array) -> Cells:
        return from_arrow(column)

    def positions_in(self, names: Sequence[str], positions: Sequence[int]) -> list[int]:
        """Where a later table of a stream has these columns of the first."""
        own = Names(names, self.source, is_text=False)
        return own.positions([self._own_names[position] for position in positions])

    def sliced(self, table: pa.Table | pa.RecordBatch, positions: Sequence[int], first: int) -> Iterator[ReadTask]:
        """Tasks for an Arrow table or record batch that has `first` rows before it."""
        step = self.batch_rows(positions)

        def read(batch: pa.RecordBatch, first: int) -> list[ReadBatch]:
            return [ReadBatch(self.batch(batch.columns, positions, first, len(batch)))]

        # Not `pa.table`, which in pyarrow 18 crashes on string views.
        whole = table if isinstance(table, pa.Table) else pa.Table.from_batches([table])
        chosen = whole.select(self.positions_in(table.schema.names, positions))
        lead = 0 if first else lead_rows(step)
        for batch in chosen[:lead].to_batches() + chosen[lead:].to_batches(step):
            yield partial(read, batch, first)
            first += len(batch)


def _index_names(schema: pa.Schema) -> list[str | dict]:
    return (schema.pandas_metadata or {}).get("index_columns", [])


def without_index(schema: pa.Schema) -> pa.Schema:
    """Without the column in which Arrow keeps a pandas index that has no name."""
    fields = [field for field in schema if not re.fullmatch(r"__index_level_\d+__", field.name)]
    return pa.schema(fields, schema.metadata)


def lead_rows(step: int) -> int:
    """The rows of the first batch, which runs alone and meets only new values."""
    return step // 6
