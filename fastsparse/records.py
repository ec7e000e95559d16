"""Encodes records one at a time, which for a few of them is much quicker than a scan."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from .errors import CellError, InputError, quoted
from .model import Model
from .names import Names


class RecordReader:
    def __init__(self, model: Model) -> None:
        self._columns = model.columns(model.features)
        self._inputs = list(dict.fromkeys(column.input for column in self._columns.values()))
        places = {name: at for at, name in enumerate(self._inputs)}
        readers = {name: (column.read_one, places[column.input]) for name, column in self._columns.items()}
        # For each feature: itself, its offset, and how to read each of its columns from a record's values.
        self._steps = [
            (feature, offset, [readers[name] for name in feature.columns])
            for feature, offset in zip(model.features, model.offsets, strict=False)
        ]

    def _values_of(self, record: Mapping, number: int) -> list[Any]:
        if type(record) is dict:  # a defaultdict would invent the missing ones
            with suppress(KeyError):
                return [record[name] for name in self._inputs]
        names = Names(list(map(str, record)), f"record {number}", is_text=False)
        values = list(record.values())
        return [values[position] for position in names.positions(self._inputs)]

    def columns_of(self, records: Sequence[Mapping]) -> dict[str, tuple]:
        """The values that the features need, as a table for a scan."""
        rows = [self._values_of(record, number) for number, record in enumerate(records, 1)]
        return dict(zip(self._inputs, zip(*rows, strict=True), strict=True))

    def append_row(self, record: Mapping, number: int, indices: list[int], data: list[float]) -> None:
        values = self._values_of(record, number)
        for feature, offset, readers in self._steps:
            try:
                entries = feature.encode_one([read(values[at]) for read, at in readers], self._columns)
            except (CellError, UnicodeError) as error:
                raise InputError(f"column {quoted(feature.name)}: {error}", None, number, "record") from None
            for column, value in entries:
                indices.append(offset + column)
                data.append(value)
