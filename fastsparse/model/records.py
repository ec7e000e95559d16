"""Encodes records one at a time, which for a few of them is much quicker than a scan."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..columns.names import Names
from ..errors import CellError, Place, quoted
from .model import Model

Record = Mapping[str, Any]


class RecordReader:
    """For records that have the same joined columns themselves: those of `model.supplied`."""

    def __init__(self, model: Model) -> None:
        self._columns = model.columns(model.features)
        self._input_names = list(dict.fromkeys(column.input for column in self._columns.values()))
        positions = {name: at for at, name in enumerate(self._input_names)}
        readers = {name: (column.read_one, positions[column.input]) for name, column in self._columns.items()}
        # For each feature: itself, its offset, and how to read each of its columns from a record's values.
        self._steps = [
            (feature, offset, [readers[name] for name in feature.columns])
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
        return [values[position] for position in names.positions(self._input_names)]

    def columns_of(self, records: Sequence[Record], first_number: int = 1) -> dict[str, Sequence[Any]]:
        """The values that the features need, as a table for a scan."""
        rows = [self._values_of(record, number) for number, record in enumerate(records, first_number)]
        return dict(zip(self._input_names, zip(*rows, strict=True), strict=True))

    def append_row(self, record: Record, number: int, indices: list[int], data: list[float]) -> None:
        values = self._values_of(record, number)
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
