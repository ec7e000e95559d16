"""Tables in memory: frames, records, columns and streams of batches."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pyarrow as pa

from ...core.arrow import NOT_UTF8, first_invalid_utf8, from_arrow, is_list
from ...core.cells import Cells, Lists, Texts, pointers_of
from ...core.values.scalars import LIST_TYPES, is_list_value, spell_all
from ...errors import Advice, CellError, InputError
from ...files.locations import reading_errors
from ...scan.batch import ReadBatch
from ..input import ReadRequest, ReadTask
from .objects import NAME, check_columns, is_row
from .tables import TypedInput, lead_rows, without_index

if TYPE_CHECKING:
    import pandas as pd

_Table: TypeAlias = "pa.Table | pa.RecordBatch | pd.DataFrame"
_Column: TypeAlias = "pa.Array | pa.ChunkedArray | pd.Series | np.ndarray | Sequence[Any]"


class TableInput(TypedInput):
    """A pandas frame, a list of records, a dict of columns, or whatever gives Arrow batches."""

    recognised = "a table"

    def __init__(self, table: Any, request: ReadRequest) -> None:
        self._tables: Iterable[_Table] = ()
        self._columns: list[_Column] | None = None
        if found := _named_columns(table, request.reading.columns):
            names, self._columns = found
        else:
            with reading_errors(NAME):
                schema, self._tables = _arrow_stream(table)
            schema = without_index(schema)
            names = schema.names
        super().__init__(NAME, names, request)
        if self._columns is None:
            self.note_schema(schema)
        elif len(self._columns) != len(names) or len(set(map(len, self._columns))) > 1:
            raise InputError("the columns differ in length, or in number from their names", self.source)
        else:
            named = zip(self.names.names, self._columns, strict=True)
            self.list_columns = [name for name, column in named if _holds_lists(column)]

    def cells_of(self, column: Any) -> Cells:
        cells = from_arrow(column) if isinstance(column, pa.Array) else _from_objects(column)
        if isinstance(cells, Texts) and cells.span is not None and first_invalid_utf8(cells.span) is not None:
            raise CellError(0, NOT_UTF8)
        return cells

    def tasks(self, positions: Sequence[int], has_label: bool) -> Iterator[ReadTask]:
        if self._columns is not None:
            yield from self._tasks_of_columns([self._columns[position] for position in positions], positions, 0)
            return
        first = 0
        for table in self._tables:
            if hasattr(table, "iloc"):
                own = self.positions_in(list(map(str, table.columns)), positions)
                yield from self._tasks_of_columns([table.iloc[:, at] for at in own], positions, first)
            else:
                yield from self.sliced(table, positions, first)
            first += len(table)

    def _tasks_of_columns(self, given: list[_Column], positions: Sequence[int], first: int) -> Iterator[ReadTask]:
        columns = list(map(_to_arrow, given))
        rows = len(columns[0])
        step = self.batch_rows(positions)
        edges = {0, rows, *range(lead_rows(step), rows, step)}
        for column in columns:
            if isinstance(column, pa.ChunkedArray):  # cut where its chunks end, so that none is copied
                edges.update(np.cumsum([len(chunk) for chunk in column.chunks]).tolist())

        def read(start: int, stop: int) -> list[ReadBatch]:
            slices = (column[start:stop] for column in columns)
            arrays = (next(filter(len, each.chunks)) if isinstance(each, pa.ChunkedArray) else each for each in slices)
            return [ReadBatch(self.batch(arrays, positions, first + start, stop - start))]

        for start, stop in pairwise(sorted(edges)):
            yield partial(read, start, stop)

    def close(self) -> None:
        """What was given stays the caller's."""


def _named_columns(table: Any, given_names: Sequence[str] | None) -> tuple[Sequence[str], list[_Column]] | None:
    """The names and columns of a table that is all in memory and is not Arrow's."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(table, pandas.DataFrame):
        return list(map(str, table.columns)), [column for _, column in table.items()]
    if isinstance(table, list | tuple) and is_row(table[0]):
        if not all(is_row(row) and len(row) == len(table[0]) for row in table):
            raise InputError("a list of rows must hold nothing but rows of one length", NAME)
        return given_names or list(map(str, range(len(table[0])))), list(zip(*table, strict=True))
    if isinstance(table, list | tuple):
        if not all(isinstance(record, Mapping) for record in table):
            raise InputError("a list of records must hold nothing but dicts", NAME)
        keys = list(dict.fromkeys(key for record in table for key in record))
        return list(map(str, keys)), [[record.get(key) for record in table] for key in keys]
    if isinstance(table, Mapping):
        check_columns(table)
        return list(map(str, table)), list(table.values())
    if isinstance(table, np.ndarray) and table.ndim == 2:
        return given_names or list(map(str, range(table.shape[1]))), list(table.T)
    return None


def _arrow_stream(source: Any) -> tuple[pa.Schema, Iterable[_Table]]:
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
        return (pa.schema([]), []) if first is None else (_schema_of(first), chain([first], tables))
    raise InputError(
        f"a {type(source).__name__} is not an input", advice=Advice("give paths, a table, records or record batches")
    )


def _one_table(item: Any) -> _Table:
    if hasattr(item, "iloc") or isinstance(item, pa.Table | pa.RecordBatch):
        return item
    if not hasattr(item, "__arrow_c_stream__"):
        raise InputError(f"a stream must yield tables or record batches, not a {type(item).__name__}")
    return pa.table(item)


def _schema_of(table: _Table) -> pa.Schema:
    """Of a pandas frame: its names, and which columns hold lists."""
    if not hasattr(table, "iloc"):
        return table.schema
    columns = table.items()
    return pa.schema([(str(name), pa.list_(pa.null()) if _holds_lists(own) else pa.null()) for name, own in columns])


def _holds_lists(column: Any) -> bool:
    dtype = getattr(column, "dtype", object)
    if hasattr(dtype, "pyarrow_dtype") or hasattr(column, "type"):
        return is_list(getattr(dtype, "pyarrow_dtype", None) or column.type)
    if dtype is not object and dtype != np.dtype(object):
        return False
    first = next((value for value in column if value is not None and value is not np.nan), None)
    return is_list_value(first)


def _to_arrow(column: Any) -> pa.Array | pa.ChunkedArray | list[Any]:
    """An Arrow array, or else Python objects, where Arrow would force one type's meaning on another."""
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column
    dtype = getattr(column, "dtype", np.dtype(object))
    if str(getattr(getattr(dtype, "categories", None), "dtype", dtype)).startswith(("interval", "period")):
        column = column.map(str, na_action="ignore")
    try:
        array = pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeError, TypeError):
        return list(column)
    if dtype != np.dtype(object) or pa.types.is_string(array.type) or pa.types.is_integer(array.type):
        return array
    values = [value for value in column if not isinstance(value, float) or value == value]
    if is_list(array.type) and all(issubclass(kind, LIST_TYPES) for kind in _types_in(values)):
        values = list(chain.from_iterable(value for value in values if value is not None))
    # Arrow would move times into one zone, and cut off the nanoseconds that pandas' own have.
    zones = {value.tzinfo for value in values if isinstance(value, datetime)}
    has_nanoseconds = bool(zones) and any(getattr(value, "nanosecond", 0) for value in values)
    is_uniform = len(_types_in(values)) <= 1 and len(zones) <= 1 and not has_nanoseconds
    return array if is_uniform and not pa.types.is_time(array.type) else list(column)


def _types_in(values: Iterable[Any]) -> set[type]:
    return {kind for kind in set(map(type, values)) if kind.__name__ not in ("NoneType", "NaTType", "NAType")}


def _from_objects(values: list[Any]) -> Cells:
    if not any(map(is_list_value, values)):
        return spell_all(values)
    if any(isinstance(value, str) and value.strip() for value in values):
        raise CellError(0, "it holds both lists and text", Advice("make every cell one or the other"))
    lists = [value if is_list_value(value) else [value] for value in values]
    return Lists(pointers_of(np.array(list(map(len, lists)))), spell_all(chain(*lists)))
