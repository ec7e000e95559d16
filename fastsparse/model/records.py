"""Encodes records one at a time, which for a few of them is much quicker than a scan."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..columns.names import Names, lies_within, loose
from ..core.nesting import Shape, value_at, values_at
from ..errors import CellError, Place, quoted
from .model import Model

Record = Mapping[str, Any]


class RecordReader:
    """For records that have the same joined columns themselves: those of `model.supplied`."""

    def __init__(self, model: Model) -> None:
        self._allows_absent = bool(model.spec.allow_absent)
        self._columns = model.columns(model.features)
        self._input_names = model.inputs_of(model.features)
        self.loose_names = frozenset(map(loose, self._input_names))
        self._gathered = {column.input: column for column in self._columns.values() if column.gatherer}
        positions = {name: at for at, name in enumerate([*self._input_names, *self._gathered])}
        # For each feature: itself, its offset, and how to read each of its columns from a record's values.
        self._steps = [
            (feature, offset, [(column.read_one, positions[column.input]) for column in feature.readers(self._columns)])
            for feature, offset in zip(model.features, model.offsets, strict=False)
        ]

    def _values_of(self, record: Record, number: int) -> list[Any]:
        if type(record) is dict:  # a defaultdict would invent the missing ones
            try:
                return [record[name] for name in self._input_names]
            except KeyError:
                pass  # a name may be spelled another way
        names = Names(list(map(str, record)), f"record {number}", is_text=False)
        values = list(record.values())
        others = [name for name in self._input_names if name not in names and not names.resembles(name)]
        found = {name: self._nested_value(record, name, number) for name in others}
        positions = iter(names.positions([name for name in self._input_names if name not in found]))
        return [found[name] if name in found else values[next(positions)] for name in self._input_names]

    def _nested_value(self, record: Record, name: str, number: int) -> object:
        """As at the top level, the record must have the field. None in place of a parent stands for all of its own."""
        value = value_at(record, name)
        if value is not None and not (type(value) is list and any(item is None for item in value)):
            return value
        shape = Shape([record])
        names = Names(list(shape.columns()), f"record {number}", is_text=False)
        position = names.find(name)
        try:
            [value] = values_at([record], name if position is None else names.names[position], not self._allows_absent)
        except CellError as error:
            raise error.in_column(name).placed(Place(None, number, "record")) from None
        if position is None and not self._allows_absent and not lies_within(name, shape.empty_columns()):
            names.position(name)
        return value

    def inputs_of(self, record: Record, number: int) -> dict[str, Any]:
        """The values that the features need."""
        return dict(zip(self._input_names, self._values_of(record, number), strict=True))

    def columns_of(self, records: Sequence[Record]) -> dict[str, Sequence[Any]]:
        """Likewise, as a table."""
        rows = [self._values_of(record, number) for number, record in enumerate(records, 1)]
        return dict(zip(self._input_names, zip(*rows, strict=True), strict=True))

    def _gather(self, values: Sequence[object], number: int) -> list[object]:
        by_name = dict(zip(self._input_names, values, strict=True))
        try:
            return [column.gathered_one(by_name.__getitem__) for column in self._gathered.values()]
        except CellError as error:
            raise error.placed(Place(None, number, "record")) from None

    def append_row(self, record: Record, number: int, indices: list[int], data: list[float]) -> None:
        values = self._values_of(record, number)
        if self._gathered:
            values += self._gather(values, number)
        for feature, offset, readers in self._steps:
            try:
                entries = feature.encode_record([read(values[at]) for read, at in readers], self._columns)
            except CellError as error:
                raise error.in_column(feature.name).placed(Place(None, number, "record")) from None
            except UnicodeError as error:
                raise Place(None, number, "record").error(f"column {quoted(feature.name)}: {error}") from None
            for column, value in entries:
                indices.append(offset + column)
                data.append(value)
