"""Tables in memory: frames, records, columns and streams of batches."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pyarrow as pa

from ...columns.names import Names, lies_within, loose
from ...core.cells import Cells
from ...core.nesting import LeafPath, Shape, splits_of, values_at
from ...core.values.objects import cells_of_objects
from ...core.values.scalars import is_list_value
from ...errors import Advice, InputError, Place
from ...files.locations import reading_errors
from ...scan.batch import ReadBatch
from ..input import ReadRequest, ReadTask
from ..records.fields import may_hold
from .nested import cells_at, leaves_of
from .objects import NAME, check_columns, is_named_row, is_row
from .tables import Leaf, TypedInput, lead_rows, without_index
from .values import arrow_or_objects, cells_of_column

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
        self._may_hold_dicts: dict[str, _Column] = {}
        self._is_like = request.inherited is not None
        self._allows_absent = bool(request.reading.allow_absent)
        if found := _named_columns(table, request.reading.columns):
            roots, self._columns = found
            if len(self._columns) != len(roots) or len(set(map(len, self._columns))) > 1:
                raise InputError("the columns differ in length, or in number from their names", NAME)
            self._take_objects(roots, self._columns, request)
            return
        with reading_errors(NAME):
            first, self._tables = _arrow_stream(table)
        if isinstance(first, pa.Schema):
            self.take_schema(NAME, without_index(first), request)
        else:
            self._take_objects(list(map(str, first.columns)), [column for _, column in first.items()], request)

    def _take_objects(self, roots: Sequence[str], columns: Sequence[_Column], request: ReadRequest) -> None:
        asked_within = {loose(key) for name in request.expected for key, _ in splits_of(name)}
        paths = (
            _leaves_in(column, loose(root) in asked_within, is_map=root in request.maps)
            for root, column in zip(roots, columns, strict=True)
        )
        self.take_columns(NAME, roots, paths, request)
        self._may_hold_dicts = {
            root: column for root, column in zip(roots, columns, strict=True) if _arrow_type(column) is None
        }

    def admit(self, needed: Sequence[str], optional: Sequence[str] = ()) -> None:
        """At serving, a field that no row has is missing if its parent is None throughout."""
        for name in needed if self._is_like else ():
            for key, rest in splits_of(name):
                column = self._may_hold_dicts.get(self.roots.get(key, ""))
                if column is None or self.names.resembles(name):
                    continue
                if self._allows_absent or lies_within(name, Shape({key: own} for own in column).empty_columns()):
                    self.names = Names([*self.names.names, name], NAME, is_text=False)
                    self.leaves.append(Leaf(self.roots[key], (rest,)))

    def cells_of(self, root: Any, leaf: Leaf) -> Cells:
        if leaf.keys and isinstance(root, list):
            return cells_of_objects(values_at(root, ".".join(leaf.keys), not self._allows_absent))
        return cells_at(root, leaf.keys, cells_of_column)

    def tasks(self, positions: Sequence[int], has_label: bool) -> Iterator[ReadTask]:
        if self._columns is not None:
            own = self.roots_in(list(self.roots.values()), positions)
            yield from self._tasks_of_columns([self._columns[at] for at in own], positions, 0)
            return
        first = 0
        for table in self._tables:
            self._check_fields(table, first)
            if hasattr(table, "iloc"):
                own = self.roots_in(list(map(str, table.columns)), positions)
                yield from self._tasks_of_columns([table.iloc[:, at] for at in own], positions, first)
            else:
                yield from self.sliced(table, positions, first)
            first += len(table)

    def _check_fields(self, table: _Table, first: int) -> None:
        """Each table of a stream has fields of its own."""
        if not self.chosen or not first:
            return
        is_frame = hasattr(table, "iloc")
        columns = table.items() if is_frame else zip(table.schema.names, table.columns, strict=True)
        for root, column in columns:
            if may_hold(str(root), self.chosen.parents):
                names = (".".join([str(root), *leaf.keys]) for leaf in _leaves_in(column, is_asked_within=True))
                self.chosen.check(dict.fromkeys(names, False), Place(NAME, first + 1, "row"))

    def _tasks_of_columns(self, given: list[_Column], positions: Sequence[int], first: int) -> Iterator[ReadTask]:
        columns = [
            list(column) if self.leaves[position].keys and _arrow_type(column) is None else arrow_or_objects(column)
            for column, position in zip(given, positions, strict=True)
        ]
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
        own = table[0].keys() if is_named_row(table[0]) else range(len(table[0]))
        return given_names or list(map(str, own)), list(zip(*table, strict=True))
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


def _arrow_stream(source: Any) -> tuple["pa.Schema | pd.DataFrame", Iterable[_Table]]:
    """What shows the columns, and the tables."""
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
        if first is None:
            return pa.schema([]), []
        return first if hasattr(first, "iloc") else first.schema, chain([first], tables)
    raise InputError(
        f"a {type(source).__name__} is not an input", advice=Advice("give paths, a table, records or record batches")
    )


def _one_table(item: Any) -> _Table:
    if hasattr(item, "iloc") or isinstance(item, pa.Table | pa.RecordBatch):
        return item
    if not hasattr(item, "__arrow_c_stream__"):
        raise InputError(f"a stream must yield dicts, tables or record batches, not a {type(item).__name__}")
    return pa.table(item)


def _arrow_type(column: Any) -> pa.DataType | None:
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column.type
    return getattr(getattr(column, "dtype", None), "pyarrow_dtype", None)


def _leaves_in(column: Any, is_asked_within: bool, is_map: bool = False) -> list[LeafPath]:
    """Unless a field of it is asked for, its first value tells whether all of them need a look."""
    if (kind := _arrow_type(column)) is not None:
        return leaves_of(kind)
    dtype = getattr(column, "dtype", object)
    if (dtype is not object and dtype != np.dtype(object)) or (is_map and not is_asked_within):
        return [LeafPath((), False)]
    values = (value for value in column if value is not None and value is not np.nan)
    first = next(values, None)
    is_list = is_list_value(first)
    if is_list_value(first):
        items = (item for value in chain([first], values) if is_list_value(value) for item in value)
        first = next((item for item in items if item is not None), None)
    return Shape(column).leaves() if is_asked_within or isinstance(first, Mapping) else [LeafPath((), is_list)]
