"""Encodes a small table in one go, without the dictionaries, threads and spill of a scan."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.cells import Cells
from ..core.csr import ColumnMap, CsrLayout, Matrix, MemorySink, count_entries, matrix_of
from ..kernels.layout import AS_NUMBER
from ..kernels.runtime.descriptors import Descriptor, Field
from ..model.features.feature import AnyFeature
from ..model.model import Model
from .drift import by_frequency

Unknown = dict[str, dict[str, int]]  # for each feature that met some, the unknown values with their rows


class Served(NamedTuple):
    matrix: Matrix
    unseen_gaps: Mapping[int, np.ndarray]  # see `model.codes.Entries`
    unknown: Unknown  # if it was asked for


class EachRow(NamedTuple):
    """An input column that has a value for each row. Any other input has one value, which all rows share."""

    values: Any


def unknown_by_name(features: Sequence[AnyFeature], counts: Sequence[Mapping[str, int]]) -> Unknown:
    """The commonest values first."""
    unknown: dict[str, Counter[str]] = {}
    for feature, own in zip(features, counts, strict=True):
        if own:
            unknown[feature.name] = unknown.get(feature.name, Counter()) | Counter(own)
    return {name: dict(by_frequency(own)) for name, own in unknown.items()}


class DirectEncoder:
    """For inputs that have the joined columns of `model.supplied` themselves. A bad cell raises a bare CellError."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._columns = model.columns(model.features)
        self._inputs = [frozenset(model.inputs_of([feature])) for feature in model.features]

    def encode(self, inputs: Mapping[str, Any], rows: int, lists_unknown: bool) -> Served:
        """Features whose inputs are all shared are encoded once, as for one record."""
        model = self._model
        varying = {name for name, value in inputs.items() if isinstance(value, EachRow)}
        table = _Table(inputs, rows)
        described: list[tuple[Field, ...]] = []
        shared: list[tuple[int, float]] = []  # the entries of the features since the last that varies
        unseen_gaps = {}
        unknown = []
        for at, (feature, offset) in enumerate(zip(model.features, model.offsets, strict=False)):
            columns = feature.readers(self._columns)
            if varying.isdisjoint(self._inputs[at]):
                cells = [column.read_one(column.gathered_one(inputs.__getitem__)) for column in columns]
                entries = feature.encode_record(cells, self._columns)
                shared += ((offset + column, value) for column, value in entries)
                if not lists_unknown and (entries or feature.code_form != AS_NUMBER):
                    continue
                own = [column.read(column.gathered(table.first_of)) for column in columns]
                found = feature.encode_cells(own, self._columns)
            else:
                own = [column.read(column.gathered(table.cells_of)) for column in columns]
                found = feature.encode_cells(own, self._columns)
                described += [*_for_all_rows(shared, rows), found.fields(None, offset)]
                shared = []
            repeats = rows // len(own[0])
            if found.unknown is not None and feature.code_form == AS_NUMBER:
                unseen_gaps[at] = found.unknown.repeat(repeats)
            if lists_unknown:
                values = [] if found.unknown is None else feature.unknown_among(own, found, self._columns)
                unknown.append({value: count * repeats for value, count in Counter(values).items()})
        matrix = self._matrix(Descriptor.of([*described, *_for_all_rows(shared, rows, not described)]), rows)
        return Served(matrix, unseen_gaps, unknown_by_name(model.features, unknown) if lists_unknown else {})

    def _matrix(self, features: Descriptor, rows: int) -> Matrix:
        layout = CsrLayout([rows], [count_entries(features, rows)], self._model.width, self._model.dtype)
        sink = MemorySink(layout.sizes)
        layout.begin(sink)
        layout.fill(sink, 0, features, self._model.layout)
        return matrix_of(sink.arrays, layout.shape)


def _for_all_rows(
    entries: Sequence[tuple[int, float]], rows: int, even_if_none: bool = False
) -> list[tuple[Field, ...]]:
    """Describes the same entries in every row. A map's columns are int32, so those far apart take several."""
    described: list[tuple[Field, ...]] = []
    while entries or (even_if_none and not described):
        offset = entries[0][0] if entries else 0
        near = [(column - offset, value) for column, value in entries if column - offset < 2**31]
        values = None if all(value == 1 for _, value in near) else np.array([value for _, value in near])
        same = ColumnMap(np.array([column for column, _ in near]), np.array([0, len(near)]), values)
        described.append(same.fields(np.zeros(rows, np.uint8), offset))
        entries = entries[len(near) :]
    return described


class _Table:
    """The inputs as cells, each made once."""

    def __init__(self, inputs: Mapping[str, Any], rows: int) -> None:
        self._inputs = inputs
        self._rows = rows
        self._cells: dict[str, Cells] = {}

    def first_of(self, name: str) -> Cells:
        """A shared value as one cell."""
        return _as_cells([self._inputs[name]])

    def cells_of(self, name: str) -> Cells:
        if name not in self._cells:
            given = self._inputs[name]
            is_shared = not isinstance(given, EachRow)
            self._cells[name] = (
                self.first_of(name).take(np.zeros(self._rows, np.intp)) if is_shared else _as_cells(given.values)
            )
        return self._cells[name]


def _as_cells(values: Any) -> Cells:
    from ..read.typed.values import cells_of_values  # a single record needs no Arrow

    return cells_of_values(values)
