"""`Encoding.transform`: chooses the quickest way for what it is given.

A few records go one by one, more of them and candidates through a `DirectEncoder`, and anything else through a scan.
"""

from collections.abc import Mapping, Sequence, Set
from typing import Any, NamedTuple

import numpy as np

from ..columns.base import InputColumn
from ..columns.names import LooseNames, Names, loose
from ..core import csr
from ..core.lazy import lazy
from ..core.nesting import keys_for, splits_of
from ..core.values.objects import as_map
from ..errors import Advice, CellError, InputError, Place, counted, quoted
from ..kernels.layout import AS_NUMBER
from ..model.model import Model
from ..model.records import Record, RecordReader
from ..read.sources import Data, list_sources
from ..read.typed.objects import check_columns, is_columns
from ..spec import Spec
from ..spec.build_options import BuildOptions
from ..store.format import gap_member
from .build import BuildRequest
from .direct import DirectEncoder, EachRow, Served, unknown_by_name
from .drift import added_up, by_frequency
from .driver import run_build
from .local import LocalExecutor
from .progress import Progress

_MOST_KEY_SETS = 1000
_FEW_RECORDS = 20  # up to here, one record at a time beats making columns of them
_MOST_DIRECT_ROWS = 10_000  # from here on a scan gains by working on distinct values
_SINGLE_TYPES = frozenset([str, int, float, bool, type(None)])


class Wanted(NamedTuple):
    """What a caller needs beside the matrix."""

    gaps: bool = False
    unknown: bool = False


class _Readers(NamedTuple):
    of_records: RecordReader
    direct: DirectEncoder


class Server:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._readers: dict[frozenset[str], _Readers] = {}
        self._readers_by_keys: dict[tuple, _Readers] = {}

    def serve(self, data: Data, shared: Record | None, wanted: Wanted) -> Served:
        """`shared` has values that hold for every row."""
        if shared is not None:
            return self._with_shared(data, shared, wanted)
        if isinstance(data, Mapping):
            if self._has_candidates(data):
                varying = {key: own for key, own in data.items() if _is_column(own) and not self._is_map(key, own)}
                return self._candidates(varying, data, wanted)
            if self._is_record(data):
                return self._records([data], wanted)
        if isinstance(data, list | tuple) and all(isinstance(record, Mapping) for record in data):
            return self._records(data, wanted)
        return _scanned(data, self._features_only, wanted)

    # What was given

    @lazy
    def _keys_in_use(self) -> frozenset[str]:
        joined = (name for table in self._model.side_tables for name in table.columns)
        return _loose_keys([*self._model.inputs_of(self._model.features), *joined])

    @lazy
    def _keys_of_singles(self) -> frozenset[str]:
        """Those in which one record cannot have a list."""
        model = self._model
        names: list[str] = []
        for feature in model.features:
            for name in feature.columns:
                column = model.column(name)
                if name not in feature.list_columns:
                    names.append(name)
                if name not in feature.list_columns or not isinstance(column, InputColumn):
                    names += column.read_inputs
        return _loose_keys(names)

    def _has_candidates(self, data: Mapping) -> bool:
        """Whether it has single values, and lists where a record has none."""
        if _SINGLE_TYPES.issuperset(map(type, data.values())):
            return False
        lists = (key for key, own in data.items() if _is_column(own) and loose(str(key)) in self._keys_of_singles)
        sets = (
            key for key, own in data.items() if isinstance(own, Set) and loose(str(key)) not in self._keys_of_singles
        )
        has_singles = not is_columns(data) or self._has_nested_values(data) or any(True for _ in sets)
        return has_singles and any(True for _ in lists)

    @lazy
    def _keys_of_maps(self) -> LooseNames:
        return LooseNames(self._model.spec.columns_of("weighted"))

    def _is_map(self, key: object, value: object) -> bool:
        """A dict, or pairs of a name and a number. Pairs of texts may be the lists of several rows."""
        if key not in self._keys_of_maps or not isinstance(value, Mapping | list | tuple):
            return False
        entries = as_map(value)
        return entries is not None and (
            isinstance(value, Mapping) or not any(isinstance(own, str) for own in entries[1])
        )

    def _has_nested_values(self, data: Mapping) -> bool:
        roots = {key for name in self._model.inputs_of(self._model.features) for key, _ in splits_of(name)}
        return any((key in roots and isinstance(own, Mapping)) or self._is_map(key, own) for key, own in data.items())

    def _is_record(self, data: Mapping) -> bool:
        """Rather than a dict of columns."""
        if not is_columns(data) or self._has_nested_values(data):
            return True
        if all(len(feature.list_columns) == len(feature.columns) for feature in self._model.features):
            if all(isinstance(value, list) and all(isinstance(item, str) for item in value) for value in data.values()):
                raise InputError(
                    "this dict could be one record or columns", advice=Advice("pass a list of records, or a table")
                )
        return False

    def _with_shared(self, data: Any, shared: Record, wanted: Wanted) -> Served:
        names = getattr(data, "column_names", getattr(data, "columns", None))
        is_records = isinstance(data, list | tuple) and all(isinstance(record, Mapping) for record in data)
        if not isinstance(shared, Mapping) or not (is_records or isinstance(data, Mapping) or names is not None):
            raise InputError("`shared` takes a dict, and goes with records, a dict of columns or a table")
        keys = set().union(*data) if is_records else data if names is None else names
        if both := set(map(loose, map(str, keys))).intersection(map(loose, map(str, shared)), self._keys_in_use):
            raise InputError(f"{quoted(min(both))} is both in `shared` and among the rows' own columns")
        if is_records:
            return self._records([{**shared, **record} for record in data], wanted)
        varying = {key: data[key] for key in keys if _is_column(data[key])}
        return self._candidates(varying, {**shared, **(data if names is None else varying)}, wanted)

    def _candidates(self, varying: Mapping, record: Record, wanted: Wanted) -> Served:
        """`varying` has those values of the record that are columns."""
        in_use = {key: own for key, own in varying.items() if loose(str(key)) in self._keys_in_use}
        rows = _common_length(in_use or varying)
        check_columns(in_use)
        readers = self._readers_for(record)
        if not rows or not set(map(loose, map(str, in_use))) <= readers.of_records.loose_names:  # nested, or not used
            columns = {key: own.to_pylist() if hasattr(own, "to_pylist") else list(own) for key, own in in_use.items()}
            return self._records(
                [{**record, **{key: columns[key][row] for key in columns}} for row in range(rows)], wanted
            )
        inputs = readers.of_records.inputs_of({**record, **{key: EachRow(own) for key, own in in_use.items()}}, 1)
        return self._table(readers, inputs, rows, wanted)

    # The ways

    def _readers_for(self, record: Mapping) -> _Readers:
        """Records differ in which of the joined columns they have themselves."""
        keys = tuple(record) if self._model.side_tables else ()
        if (readers := self._readers_by_keys.get(keys)) is None:
            supplied = self._model.joined_among(Names(list(map(str, keys)), "the record", is_text=False))
            if supplied not in self._readers:
                model = self._model.supplying(supplied)
                self._readers[supplied] = _Readers(RecordReader(model), DirectEncoder(model))
            readers = self._readers[supplied]
            if len(self._readers_by_keys) < _MOST_KEY_SETS:
                self._readers_by_keys[keys] = readers
        return readers

    @lazy
    def _is_direct(self) -> bool:
        return all(feature.encodes_directly() for feature in self._model.features)

    @lazy
    def _may_have_unseen_gaps(self) -> bool:
        return any(each.code_form == AS_NUMBER and each.missing_column() is None for each in self._model.features)

    def _records(self, records: Sequence[Record], wanted: Wanted) -> Served:
        if len(records) > _FEW_RECORDS and len(all_readers := set(map(self._readers_for, records))) == 1:
            readers = all_readers.pop()
            inputs = {name: EachRow(column) for name, column in readers.of_records.columns_of(records).items()}
            return self._table(readers, inputs, len(records), wanted)
        needs_more = wanted.unknown or (wanted.gaps and self._may_have_unseen_gaps)
        if not records or (self._is_direct and not needs_more):
            return Served(self._one_by_one(records), {}, {})
        return _stacked([self._as_single_row(record, number, wanted) for number, record in enumerate(records, 1)])

    def _one_by_one(self, records: Sequence[Record]) -> csr.Matrix:
        model = self._model
        indices: list[int] = []
        data: list[float] = []
        indptr = [0]
        for number, record in enumerate(records, 1):
            self._readers_for(record).of_records.append_row(record, number, indices, data)
            indptr.append(len(indices))
        index = csr.index_dtype(model.width)
        arrays = np.array(data, model.dtype), np.array(indices, index), np.array(indptr, index)
        if model.layout.has_grown:
            model.layout.place(np.array(indptr[1:], np.int64), arrays[1], arrays[0])
        return csr.csr_matrix(*arrays, (len(records), model.width))

    def _as_single_row(self, record: Record, number: int, wanted: Wanted) -> Served:
        readers = self._readers_for(record)
        inputs = readers.of_records.inputs_of(record, number)
        try:
            return self._table(readers, inputs, 1, wanted)
        except InputError as error:
            raise Place(None, number, "record").error(error.cause, error.advice) from None

    def _table(self, readers: _Readers, inputs: Mapping[str, Any], rows: int, wanted: Wanted) -> Served:
        if self._is_direct and rows <= _MOST_DIRECT_ROWS:
            try:
                return readers.direct.encode(inputs, rows, wanted.unknown)
            except (CellError, UnicodeError):
                pass  # a scan finds the first bad cell, and says where it is
        table = {name: own.values if isinstance(own, EachRow) else [own] * rows for name, own in inputs.items()}
        return _scanned(table, self._for_records, wanted)

    @lazy
    def _features_only(self) -> Model:
        model = self._model
        spec = model.spec.updated(ignore=[learner.name for learner in model.row_learners()])
        return model.under(spec.inherited(), model.side_tables)

    @lazy
    def _for_records(self) -> Model:
        """Records have names, and no positions."""
        return self._model.under(self._features_only.spec.updated(header=False), self._model.side_tables)


def _loose_keys(names: Sequence[str]) -> frozenset[str]:
    return frozenset(loose(key) for name in names for key in keys_for(name))


def _is_column(value: object) -> bool:
    """A set has no order, so it is one value."""
    if type(value) in _SINGLE_TYPES or isinstance(value, str | bytes | bytearray | Mapping | Set):
        return False
    return hasattr(value, "__len__") and len(getattr(value, "shape", (0,))) > 0


def _common_length(columns: Mapping) -> int:
    by_length = {len(column): str(key) for key, column in columns.items()}
    if len(by_length) > 1:
        lengths = " and ".join(f"{quoted(key)} has {counted(size, 'value')}" for size, key in by_length.items())
        advice = Advice("each list is a column; give one that all rows have in `shared`")
        raise InputError(lengths, advice=advice)
    return next(iter(by_length), 1)


def _scanned(data: Data, model: Model, wanted: Wanted) -> Served:
    sources = list_sources(data, model.spec.member)
    request = BuildRequest(sources, Spec(), model, BuildOptions(), allow_empty=True, lists_all_unknown=wanted.unknown)
    result = run_build(request, LocalExecutor, Progress())
    written = result.matrices[0]
    unseen_gaps = {at: written.arrays[gap_member(at)] for at in written.unseen_gaps}
    unknown = unknown_by_name(model.features, written.unknown_values) if wanted.unknown else {}
    return Served(result.first_matrix(), unseen_gaps, unknown)


def _stacked(rows: Sequence[Served]) -> Served:
    """Of one row each."""
    if len(rows) == 1:
        return rows[0]
    import scipy.sparse

    with_gaps = {at for row in rows for at in row.unseen_gaps}
    names = dict.fromkeys(name for row in rows for name in row.unknown)
    return Served(
        scipy.sparse.vstack([row.matrix for row in rows], format="csr"),
        {at: np.array([at in row.unseen_gaps for row in rows]) for at in with_gaps},
        {name: dict(by_frequency(added_up([row.unknown.get(name, {}) for row in rows]))) for name in names},
    )
