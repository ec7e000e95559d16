"""Tables in memory: frames, records, columns and streams of batches."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from ..core.arrow import NOT_UTF8, first_invalid_utf8, from_arrow, is_list, to_arrow
from ..core.cells import Cells, Lists, Texts, pointers_of
from ..errors import CellError, InputError
from ..locations import reading_errors
from ..scan.batch import Batch
from ..scan.columns import LIST_TYPES, is_columns, kinds_in, spell
from .input import Part, Request
from .tables import TypedInput, lead_rows

NAME = "the table"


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
            if not all(isinstance(record, Mapping) for record in table):
                raise InputError("a list of records must hold nothing but dicts", NAME)
            names = list(dict.fromkeys(name for record in table for name in record))
            self._columns, names = [[record.get(name) for record in table] for name in names], list(map(str, names))
        elif isinstance(table, Mapping):
            if not is_columns(table):
                raise InputError("a dict must hold a sequence for each column; one record goes in a list", NAME)
            names, self._columns = list(map(str, table)), list(table.values())
        elif isinstance(table, np.ndarray) and table.ndim == 2:
            names, self._columns = request.reading.columns or list(map(str, range(table.shape[1]))), list(table.T)
        else:
            with reading_errors(NAME):
                schema, self._tables = _arrow_stream(table)
            names = schema.names
        super().__init__(NAME, names, request)
        if self._columns is None:
            self.note_lists(schema)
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

    def parts(self, positions: Sequence[int], has_label: bool) -> Iterator[Part]:
        if self._columns is None:
            yield from self.sliced(self._tables, positions)
            return
        columns = [_to_arrow(self._columns[position]) for position in positions]
        rows, step = len(columns[0]), self.batch_rows(positions)
        edges = {0, rows, *range(lead_rows(step), rows, step)}
        for column in columns:
            if isinstance(column, pa.ChunkedArray):  # cut where its chunks end, so that none is copied
                edges.update(np.cumsum([len(chunk) for chunk in column.chunks]).tolist())

        def part(start: int, stop: int) -> list[Batch]:
            pieces = (column[start:stop] for column in columns)
            arrays = (next(filter(len, each.chunks)) if isinstance(each, pa.ChunkedArray) else each for each in pieces)
            return [self.batch(arrays, positions, start, stop - start)]

        for start, stop in pairwise(sorted(edges)):
            yield partial(part, start, stop)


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
        columns = (_to_arrow(column) for _, column in item.items())
        arrays = [to_arrow(_spelled(column)) if isinstance(column, list) else column for column in columns]
        return pa.table(arrays, list(map(str, item.columns)))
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
    return isinstance(first, LIST_TYPES)


def _to_arrow(column: Any) -> Any:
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
    if is_list(array.type) and all(issubclass(kind, LIST_TYPES) for kind in kinds_in(values)):
        values = list(chain.from_iterable(value for value in values if value is not None))
    is_naive = {value.tzinfo is None for value in values if isinstance(value, datetime)}
    return array if len(kinds_in(values)) <= 1 and len(is_naive) <= 1 else list(column)


def _from_objects(values: list[Any]) -> Cells:
    if not any(isinstance(value, LIST_TYPES) for value in values):
        return _spelled(values)
    if any(isinstance(value, str) and value.strip() for value in values):
        raise CellError(0, "it holds both lists and text; make every cell one or the other")
    lists = [value if isinstance(value, LIST_TYPES) else [value] for value in values]
    return Lists(pointers_of(np.array(list(map(len, lists)))), _spelled(list(chain(*lists))))


def _spelled(values: list[Any]) -> Texts:
    cells = [spell(value) for value in values]
    try:
        return Texts.of((text for text, _ in cells), typed=any(typed for _, typed in cells))
    except UnicodeError:
        raise CellError(0, "it holds text with a lone surrogate, which is not Unicode") from None
