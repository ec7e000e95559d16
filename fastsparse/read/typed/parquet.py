"""Parquet files, by row groups."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, overload

import numpy as np
import pyarrow as pa

from ...core.arrow import from_arrow
from ...core.cells import Cells
from ...core.csr import translate_codes
from ...core.dictionary import Dictionaries
from ...files.locations import is_uri
from ...scan.batch import Batch, Lines, ReadBatch
from ..bytes import ByteSource
from ..input import Position, ReadRequest, ReadTask
from .nested import cells_at
from .parquet_pages import IndexedColumn, may_be_indexed, read_indexed
from .tables import Leaf, TypedInput, without_index

if TYPE_CHECKING:
    import pyarrow.parquet as pq

_ROWS_WORTH_INDEXING = 1 << 12

_INDEXED_BYTES = 64 << 20  # of the pages and indices that a thread may hold; Arrow streams any further columns


class _GroupColumns(Sequence[Cells]):
    """Some rows of a row group. An indexed column becomes cells only if they are asked for."""

    def __init__(self, columns: Sequence[IndexedColumn | Cells], rows: slice) -> None:
        self.columns = columns
        self.rows = rows

    def __len__(self) -> int:
        return len(self.columns)

    @overload
    def __getitem__(self, number: int) -> Cells: ...
    @overload
    def __getitem__(self, number: slice) -> "_GroupColumns": ...
    def __getitem__(self, number: int | slice) -> "Cells | _GroupColumns":
        if isinstance(number, slice):
            return _GroupColumns(self.columns[number], self.rows)
        column = self.columns[number]
        return column.cells(self.rows) if isinstance(column, IndexedColumn) else column


class _GroupBatch(Batch):
    """The batches of a row group share `translations`, so that each dictionary is looked up once."""

    def __init__(self, source: str, columns: _GroupColumns, lines: Lines, translations: dict[int, np.ndarray]) -> None:
        super().__init__(source, columns, lines, "row")
        self._columns = columns
        self._translations = translations

    def typed_columns(self) -> Sequence[Cells]:
        return [column.values if isinstance(column, IndexedColumn) else column for column in self._columns.columns]

    def encode(self, dictionaries: Dictionaries, columns: np.ndarray, tables: np.ndarray, codes: np.ndarray) -> None:
        for number, table, out in zip(columns.tolist(), tables.tolist(), codes, strict=True):
            column = self._columns.columns[number]
            if not isinstance(column, IndexedColumn):
                dictionaries.encode_cells([(table, column)], out[None])
                continue
            if number not in self._translations:
                self._translations[number] = np.empty(len(column.values), np.int32)
                dictionaries.encode_cells([(table, column.values)], self._translations[number][None])
            translate_codes(column.indices[self._columns.rows], self._translations[number], out)


class ParquetInput(TypedInput):
    batch_cells = 1 << 21  # each batch from Arrow brings its dictionaries anew

    def __init__(self, data: ByteSource, location: str | None, request: ReadRequest) -> None:
        """`location` is that of the bytes themselves, if they have one."""
        import pyarrow.parquet as pq

        self.data = data
        with data.errors():
            # Arrow's own file reads without the GIL, and from several threads at once.
            is_local = location is not None and not is_uri(location)
            self._file = pa.OSFile(os.fsencode(str(location))) if is_local else pa.PythonFile(data.as_file(), "r")
            self.metadata = pq.read_metadata(self._file)
            schema = pq.ParquetFile(self._file, metadata=self.metadata).schema_arrow
        self._groups = range(self.metadata.num_row_groups)
        schema = without_index(schema)
        self.recognised = ", ".join([*data.layers, "Parquet"])
        self.take_schema(data.name, schema, request)
        leaves = [self.metadata.schema.column(number) for number in range(self.metadata.num_columns)]
        kinds = dict(zip(schema.names, schema.types, strict=True))
        self._indexable = {
            leaf.name: (number, leaf)
            for number, leaf in enumerate(leaves if request.reading.reader != "pyarrow" else [])
            if leaf.path == leaf.name and leaf.name in kinds and may_be_indexed(leaf, kinds[leaf.name])
        }
        is_from_arrow = b"ARROW:schema" in (self.metadata.metadata or {})
        int96 = [leaf.path for leaf in leaves if leaf.physical_type == "INT96" and not is_from_arrow]
        self._int96 = {path.replace(".list.element", "") for path in int96}
        self._paths = {leaf.path for leaf in leaves}
        self._text = {field.name for field in schema if field.type in (pa.string(), pa.large_string())}

    def restrict(self, start: int, stop: int, exact_start: int | None, first_line: int | None) -> Position:
        if not self.data.is_plain:
            return super().restrict(start, stop, exact_start, first_line)
        size = self._file.size()
        count = self.metadata.num_row_groups
        self._groups = range(start * count // size, stop * count // size)
        return Position()

    def tasks(self, positions: Sequence[int], has_label: bool) -> Iterator[ReadTask]:
        first = 0
        for group in range(self.metadata.num_row_groups):
            if group in self._groups:
                yield partial(self._read_group, group, positions, first)
            first += self.metadata.row_group(group).num_rows
        if self.data.owned and not isinstance(self._file, pa.PythonFile):
            self.close()

    def _read_group(self, group: int, positions: Sequence[int], first: int) -> Iterator[ReadBatch]:
        about = self.metadata.row_group(group)
        size = sum(about.column(number).total_compressed_size for number in range(about.num_columns))
        indexed = self._read_indexed(about, positions)
        others = [position for position in positions if position not in indexed]
        step = self.batch_rows(positions)
        translations: dict[int, np.ndarray] = {}
        start = 0
        for rest in self._read_with_arrow(group, others, first, step):
            rows = slice(start, start + rest.rows)
            if indexed:
                columns = indexed | dict(zip(others, rest.columns, strict=True))
                in_order = _GroupColumns([columns[position] for position in positions], rows)
                rest = _GroupBatch(self.source, in_order, rest.lines, translations)
            yield ReadBatch(rest, nbytes=size * rest.rows // about.num_rows)
            start = rows.stop

    def _read_indexed(self, about: "pq.RowGroupMetaData", positions: Sequence[int]) -> dict[int, IndexedColumn]:
        """Those of the columns that can be read so, by position."""
        found = {}
        room = _INDEXED_BYTES if about.num_rows >= _ROWS_WORTH_INDEXING else 0
        for position in positions:
            if self.leaves[position].root not in self._indexable:
                continue
            number, leaf = self._indexable[self.leaves[position].root]
            chunk = about.column(number)
            needed = 4 * about.num_rows + max(chunk.total_uncompressed_size, chunk.total_compressed_size)
            if needed <= room and (column := read_indexed(self._file, leaf, chunk, about.num_rows)):
                found[position] = column
                room -= column.indices.nbytes + chunk.data_page_offset - chunk.dictionary_page_offset
        return found

    def _read_with_arrow(self, group: int, positions: Sequence[int], first: int, step: int) -> Iterator[Batch]:
        import pyarrow.parquet as pq

        leaves = [self.leaves[position] for position in positions]
        # A field of a struct can be read alone. One within a list has another path in the file.
        wanted = list(dict.fromkeys(leaf.path if leaf.path in self._paths else leaf.root for leaf in leaves))
        about = self.metadata.row_group(group)
        if not wanted:
            for start in range(0, about.num_rows, step):
                yield self.batch([], [], first + start, min(step, about.num_rows - start))
            return
        stored = [about.column(number) for number in range(about.num_columns)]
        # Text that the file holds as indices into a dictionary is kept so. Other text is longer than any index.
        coded = [
            column.path_in_schema
            for column in stored
            if column.path_in_schema in self._text
            and column.has_dictionary_page
            and column.total_uncompressed_size < 5 * about.num_rows + (1 << 20)
        ]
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
            record_batches = file.iter_batches(step, [group], wanted, use_threads=False)
        end = first + about.num_rows
        while first < end:
            with self.data.errors():
                record_batch = next(record_batches, None)
                # Arrow passes over a page whose header is damaged, and then ends early without a word.
                if record_batch is None or first + len(record_batch) > end:
                    raise pa.ArrowInvalid(
                        f"row group {group + 1} does not hold the {about.num_rows} rows that it states"
                    )
                record_batch.validate(full=True)
            yield self.batch((record_batch.column(leaf.root) for leaf in leaves), positions, first, len(record_batch))
            first += len(record_batch)

    def cells_of(self, root: pa.Array, leaf: Leaf) -> Cells:
        return cells_at(root, leaf.keys, _in_utc if leaf.path in self._int96 else from_arrow)

    def close(self) -> None:
        self.data.close()


def _in_utc(times: pa.Array) -> Cells:
    """Spark, Hive and Impala write INT96 times in UTC, without saying so. Arrow's writers say what they mean."""
    is_naive = pa.types.is_timestamp(times.type) and not times.type.tz
    return from_arrow(times.view(pa.timestamp("us", "UTC")) if is_naive else times)
