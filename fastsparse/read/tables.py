"""Typed inputs, and the files among them: Parquet and Arrow."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from ..core.arrow import from_arrow, is_list
from ..core.cells import Cells
from ..errors import CellError, InputError, quoted
from ..locations import is_uri
from ..names import Names
from ..scan.batch import Batch
from .bytes import ByteSource
from .input import Input, Part, Request, is_reordered

_FEWEST_ROWS, _MOST_ROWS = 1 << 11, 1 << 17


class TypedBatch(Batch):
    unit = "row"


class TypedInput(Input):
    batch_cells = 1 << 20  # so that a batch's codes stay in cache

    def __init__(self, name: str, names: Sequence[str], request: Request) -> None:
        self.source, self._block_size, self._own_names = name, request.block_size, list(names)
        if request.reading.columns and request.reading.header:
            renamed = request.rename(names)
            if isinstance(renamed, str):
                raise InputError(renamed, name)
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

    def batch(self, columns: Iterable[Any], positions: Sequence[int], first: int, rows: int) -> Batch:
        converted = []
        for column, position in zip(columns, positions, strict=True):
            try:
                converted.append(self.cells_of(column))
            except CellError as error:
                raise InputError(f"column {quoted(self.names.names[position])}: {error}", self.source) from None
        return TypedBatch(self.source, rows, converted, lambda: range(first + 1, first + rows + 1))

    def cells_of(self, column: Any) -> Cells:
        return from_arrow(column)

    def positions_in(self, names: Sequence[str], positions: Sequence[int]) -> list[int]:
        """Where a later table of a stream has these columns of the first."""
        own = Names(names, self.source, is_text=False)
        return own.positions([self._own_names[position] for position in positions])

    def sliced(self, table: Any, positions: Sequence[int], first: int) -> Iterator[Part]:
        """Parts of an Arrow table or record batch that has `first` rows before it."""
        step = self.batch_rows(positions)

        def part(piece: pa.RecordBatch, first: int) -> list[Batch]:
            return [self.batch(piece.columns, positions, first, len(piece))]

        chosen = pa.table(table).select(self.positions_in(table.schema.names, positions))
        lead = 0 if first else lead_rows(step)
        for piece in chosen[:lead].to_batches() + chosen[lead:].to_batches(step):
            yield partial(part, piece, first)
            first += len(piece)


def _index_names(schema: pa.Schema) -> list[object]:
    return (schema.pandas_metadata or {}).get("index_columns", [])


def without_index(schema: pa.Schema) -> pa.Schema:
    """Without the column in which Arrow keeps a pandas index that has no name."""
    fields = [field for field in schema if not re.fullmatch(r"__index_level_\d+__", field.name)]
    return pa.schema(fields, schema.metadata)


class ParquetInput(TypedInput):
    recognised = "Parquet"
    batch_cells = 1 << 21  # each batch brings its dictionaries anew

    def __init__(self, data: ByteSource, request: Request) -> None:
        import pyarrow.parquet as pq

        self.data = data
        with data.errors():
            # Arrow's own file reads without the GIL, and from several threads at once.
            local = data.owned and not is_uri(data.name)
            self._file = pa.OSFile(os.fsencode(data.name)) if local else pa.PythonFile(data.raw, "r")
            self.metadata = pq.read_metadata(self._file)
            schema = pq.ParquetFile(self._file, metadata=self.metadata).schema_arrow
        self._groups = range(self.metadata.num_row_groups)
        schema = without_index(schema)
        super().__init__(data.name, schema.names, request)
        self.note_schema(schema)
        leaves = (self.metadata.schema.column(number) for number in range(self.metadata.num_columns))
        self._int96 = {leaf.path for leaf in leaves if leaf.physical_type == "INT96"}
        self._text = {field.name for field in schema if field.type in (pa.string(), pa.large_string())}

    def restrict(self, start: int, stop: int, exact_start: int | None, first_line: int | None) -> tuple[int, int]:
        size, count = self._file.size(), self.metadata.num_row_groups
        self._groups = range(start * count // size, stop * count // size)
        return 0, 0

    def parts(self, positions: Sequence[int], has_label: bool) -> Iterator[Part]:
        first = 0
        for group in range(self.metadata.num_row_groups):
            if group in self._groups:
                yield partial(self._read_group, group, positions, first)
            first += self.metadata.row_group(group).num_rows
        if self.data.owned and not isinstance(self._file, pa.PythonFile):
            self.close()

    def _read_group(self, group: int, positions: Sequence[int], first: int) -> Iterator[Batch]:
        import pyarrow.parquet as pq

        wanted, about = [self._own_names[position] for position in positions], self.metadata.row_group(group)
        stored = [about.column(number) for number in range(about.num_columns)]
        # Text that the file holds as indices into a dictionary is kept so. Other text is longer than any index.
        coded = [
            column.path_in_schema
            for column in stored
            if column.path_in_schema in self._text
            and column.has_dictionary_page
            and column.total_uncompressed_size < 5 * about.num_rows + (1 << 20)
        ]
        size = sum(column.total_compressed_size for column in stored)
        with self.data.errors():
            file = pq.ParquetFile(
                self._file,
                metadata=self.metadata,
                read_dictionary=coded,
                buffer_size=1 << 20,
                pre_buffer=False,
                coerce_int96_timestamp_unit="us",  # nanoseconds overflow after 2262
                page_checksum_verification=True,
            )
            pieces = file.iter_batches(self.batch_rows(positions), [group], wanted, use_threads=False)
        while True:
            with self.data.errors():
                if (piece := next(pieces, None)) is None:
                    return
                piece.validate(full=True)
            batch = self.batch((self._column(piece, name) for name in wanted), positions, first, len(piece))
            batch.size, first = size * len(piece) // about.num_rows, first + len(piece)
            yield batch

    def _column(self, piece: pa.RecordBatch, name: str) -> pa.Array:
        """Spark, Hive and Impala write INT96 times in UTC, without saying so."""
        column = piece.column(name)
        return column.view(pa.timestamp("us", "UTC")) if name in self._int96 and not column.type.tz else column

    def close(self) -> None:
        self.data.close()


class ArrowFileInput(TypedInput):
    recognised = "Arrow"

    def __init__(self, data: ByteSource, request: Request) -> None:
        self.data = data
        with data.errors():
            self._reader = (pa.ipc.open_file if data.format == "arrow" else pa.ipc.open_stream)(data.stream)
        schema = without_index(self._reader.schema)
        super().__init__(data.name, schema.names, request)
        self.note_schema(schema)

    def _pieces(self) -> Iterator[pa.RecordBatch]:
        reader = self._reader
        pieces = map(reader.get_batch, range(reader.num_record_batches)) if self.data.format == "arrow" else reader
        with self.data.errors():
            for piece in pieces:
                piece.validate(full=True)  # its offsets are about to reach a kernel
                yield piece
        self.close()

    def parts(self, positions: Sequence[int], has_label: bool) -> Iterator[Part]:
        first = 0
        for piece in self._pieces():
            yield from self.sliced(piece, positions, first)
            first += len(piece)

    def close(self) -> None:
        self.data.close()


def lead_rows(step: int) -> int:
    """The rows of the first batch, which runs alone and meets only new values."""
    return step // 6
