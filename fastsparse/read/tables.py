"""Typed inputs: Parquet and Arrow files, and tables in memory."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from ..core.arrow import from_arrow, is_list
from ..core.cells import Cells, Lists, Texts, pointers_of
from ..errors import CellError, InputError, quoted
from ..locations import is_uri
from ..names import Names
from ..scan.batch import Batch
from ..scan.columns import spell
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

    def note_lists(self, schema: pa.Schema) -> None:
        self.list_columns = [name for name, field in zip(self.names.names, schema, strict=True) if is_list(field.type)]

    def batch_rows(self, positions: Sequence[int]) -> int:
        if self._block_size:
            return max(self._block_size // (8 * len(positions)), 1)
        return min(max(self.batch_cells // len(positions), _FEWEST_ROWS), _MOST_ROWS)

    def batch(self, columns: Iterable[Any], positions: Sequence[int], first: int, rows: int) -> Batch:
        converted = []
        for column, position in zip(columns, positions, strict=True):
            try:
                converted.append(from_arrow(column) if isinstance(column, pa.Array) else _from_objects(column))
            except CellError as error:
                raise InputError(f"column {quoted(self.names.names[position])}: {error}", self.source) from None
        return TypedBatch(self.source, rows, converted, lambda: range(first + 1, first + rows + 1))

    def sliced(self, tables: Iterable[Any], positions: Sequence[int], first: int = 0) -> Iterator[Part]:
        """Parts of Arrow tables or record batches, whose columns are matched by name."""
        step = self.batch_rows(positions)

        def part(piece: pa.RecordBatch, first: int) -> list[Batch]:
            return [self.batch(piece.columns, positions, first, len(piece))]

        for table in tables:
            own = Names(table.schema.names, self.source, is_text=False)
            chosen = pa.table(table).select(own.positions([self._own_names[position] for position in positions]))
            lead = 0 if first else _lead(step)
            for piece in chosen[:lead].to_batches() + chosen[lead:].to_batches(step):
                yield partial(part, piece, first)
                first += len(piece)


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
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        schema = pa.schema([field for field in schema if not (field.name in index and field.name.startswith("__"))])
        super().__init__(data.name, schema.names, request)
        self.note_lists(schema)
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
                self._file, metadata=self.metadata, read_dictionary=coded, buffer_size=1 << 20, pre_buffer=False
            )
            pieces = file.iter_batches(self.batch_rows(positions), [group], wanted, use_threads=False)
        while True:
            with self.data.errors():
                if (piece := next(pieces, None)) is None:
                    return
                piece.validate(full=True)
            batch = self.batch(map(piece.column, wanted), positions, first, len(piece))
            batch.size, first = size * len(piece) // about.num_rows, first + len(piece)
            yield batch

    def close(self) -> None:
        self.data.close()


class ArrowFileInput(TypedInput):
    recognised = "Arrow"

    def __init__(self, data: ByteSource, request: Request) -> None:
        self.data = data
        with data.errors():
            self._reader = (pa.ipc.open_file if data.format == "arrow" else pa.ipc.open_stream)(data.stream)
        super().__init__(data.name, self._reader.schema.names, request)
        self.note_lists(self._reader.schema)

    def _pieces(self) -> Iterator[pa.RecordBatch]:
        reader = self._reader
        pieces = map(reader.get_batch, range(reader.num_record_batches)) if self.data.format == "arrow" else reader
        with self.data.errors():
            for piece in pieces:
                piece.validate(full=True)  # its offsets are about to reach a kernel
                yield piece
        self.close()

    def parts(self, positions: Sequence[int], has_label: bool) -> Iterator[Part]:
        return self.sliced(self._pieces(), positions)

    def close(self) -> None:
        self.data.close()


class TableInput(TypedInput):
    """A pandas frame, a list of records, a dict of columns, or whatever gives Arrow batches."""

    recognised = "a table"

    def __init__(self, table: Any, request: Request) -> None:
        self._columns: list[Any] | None = None
        self._tables: Iterable[Any] = ()
        pandas = sys.modules.get("pandas")
        if pandas and isinstance(table, pandas.DataFrame):
            names, self._columns = list(map(str, table.columns)), [column for _, column in table.items()]
        elif isinstance(table, list | tuple):
            names = list(dict.fromkeys(name for record in table for name in record))
            self._columns, names = [[record.get(name) for record in table] for name in names], list(map(str, names))
        elif isinstance(table, Mapping):
            names, self._columns = list(map(str, table)), list(table.values())
        elif isinstance(table, np.ndarray) and table.ndim == 2:
            names, self._columns = request.reading.columns or list(map(str, range(table.shape[1]))), list(table.T)
        else:
            schema, self._tables = _arrow_stream(table)
            names = schema.names
        super().__init__("the table", names, request)
        if self._columns is None:
            self.note_lists(schema)
        elif len(self._columns) != len(names) or len(set(map(len, self._columns))) > 1:
            raise InputError("the columns differ in length, or in number from their names", self.source)
        else:
            named = zip(self.names.names, self._columns, strict=True)
            self.list_columns = [name for name, column in named if _holds_lists(column)]

    def parts(self, positions: Sequence[int], has_label: bool) -> Iterator[Part]:
        if self._columns is None:
            yield from self.sliced(self._tables, positions)
            return
        columns = [_to_arrow(self._columns[position]) for position in positions]
        rows, step = len(columns[0]), self.batch_rows(positions)
        edges = {0, rows, *range(_lead(step), rows, step)}
        for column in columns:
            if isinstance(column, pa.ChunkedArray):  # cut where its chunks end, so that none is copied
                edges.update(np.cumsum([len(chunk) for chunk in column.chunks]).tolist())

        def part(start: int, stop: int) -> list[Batch]:
            pieces = (column[start:stop] for column in columns)
            arrays = (next(filter(len, each.chunks)) if isinstance(each, pa.ChunkedArray) else each for each in pieces)
            return [self.batch(arrays, positions, start, stop - start)]

        for start, stop in pairwise(sorted(edges)):
            yield partial(part, start, stop)


def _lead(step: int) -> int:
    """The rows of the first batch, which runs alone and meets only new values."""
    return step // 6


def _arrow_stream(source: Any) -> tuple[pa.Schema, Iterable[Any]]:
    if hasattr(source, "collect_batches"):  # a polars LazyFrame
        source = iter(source.collect_batches())
    if isinstance(source, pa.Table | pa.RecordBatch):
        return source.schema, [source]
    if hasattr(source, "__arrow_c_stream__") and len(getattr(source, "shape", (0, 0))) == 2:
        reader = pa.RecordBatchReader.from_stream(source)
        return reader.schema, reader
    if isinstance(source, Iterator):
        tables = (_one_table(item) for item in source)
        first = next(tables, None)
        return (pa.schema([]), []) if first is None else (first.schema, chain([first], tables))
    raise InputError(f"a {type(source).__name__} is not an input; give paths, a table, records or record batches")


def _one_table(item: Any) -> pa.Table:
    if hasattr(item, "iloc"):
        return pa.Table.from_pandas(item, preserve_index=False)
    if not hasattr(item, "__arrow_c_stream__"):
        raise InputError(f"a stream must yield tables or record batches, not a {type(item).__name__}")
    return pa.table(item)


def _holds_lists(column: Any) -> bool:
    dtype = getattr(column, "dtype", object)
    if hasattr(dtype, "pyarrow_dtype") or hasattr(column, "type"):
        return is_list(getattr(dtype, "pyarrow_dtype", None) or column.type)
    if dtype is not object and dtype != np.dtype(object):
        return False
    first = next((value for value in column if value is not None and value is not np.nan), None)
    return isinstance(first, list | tuple | set | np.ndarray)


def _to_arrow(column: Any) -> Any:
    """An Arrow array, or Python objects if they are of several types."""
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column
    if "interval" in str(getattr(getattr(getattr(column, "cat", None), "categories", column), "dtype", "")):
        column = column.map(str, na_action="ignore")  # as pandas.cut gives
    try:
        array = pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeError, TypeError):
        return list(column)
    from_objects = getattr(column, "dtype", np.dtype(object)) == np.dtype(object)
    if (
        from_objects
        and pa.types.is_floating(array.type)
        and not all(type(value) is float or value is None for value in column)
    ):
        return list(column)  # Arrow would widen a float32, and read True as 1
    return array


def _from_objects(values: list[Any]) -> Cells:
    if any(isinstance(value, list | tuple | set | np.ndarray) for value in values):
        lists = [value if isinstance(value, list | tuple | set | np.ndarray) else [value] for value in values]
        return Lists(pointers_of(np.array(list(map(len, lists)))), _spelled(list(chain(*lists))))
    return _spelled(values)


def _spelled(values: list[Any]) -> Texts:
    cells = [spell(value) for value in values]
    try:
        return Texts.of((text for text, _ in cells), typed=any(typed for _, typed in cells))
    except UnicodeError:
        raise CellError(0, "it holds text with a lone surrogate, which is not Unicode") from None
