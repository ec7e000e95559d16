"""An iterator of dicts as an input."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, count, islice
from typing import Any

import pyarrow as pa

from ...core.arrow import single_chunk
from ...core.nesting import value_at
from ...errors import CellError, Place
from ...scan.batch import Batch, ReadBatch
from ..input import ReadRequest, ReadTask
from ..typed.values import arrow_or_objects, cells_of_column
from .fields import RecordsInput

NAME = "the records"
_FIRST_RECORDS = 1000
_BATCH_ROWS = 1 << 13


class GeneratorInput(RecordsInput):
    recognised = "records"

    def __init__(self, records: Iterator[Mapping], request: ReadRequest) -> None:
        own = map(_copied, records, count(1))
        head = list(islice(own, _FIRST_RECORDS))
        self._records = chain(head, own)
        self._block_size = request.block_size
        self.take_first_records(NAME, head, request)

    def tasks(self, positions: Sequence[int], has_label: bool) -> Iterator[ReadTask]:
        names = [self.names.names[position] for position in positions]
        step = max(self._block_size // (8 * len(names)), 1) if self._block_size else _BATCH_ROWS
        first = 1
        while records := list(islice(self._records, step)):
            yield partial(self._read, records, names, range(first, first + len(records)))
            first += len(records)

    def _read(self, records: list[dict], names: Sequence[str], numbers: range) -> list[ReadBatch]:
        for record, number in zip(records, numbers, strict=True) if not self._takes_new_fields else ():
            self.check_fields(record, Place(NAME, number, "record"))
        columns = []
        for name in names:
            is_plain = "." not in name and isinstance(next(iter(records[0]), ""), str)
            values = [each.get(name) for each in records] if is_plain else [value_at(each, name) for each in records]
            column = arrow_or_objects(values)
            try:
                columns.append(cells_of_column(single_chunk(column) if isinstance(column, pa.ChunkedArray) else column))
            except CellError as error:
                raise error.in_column(name).placed(Place(NAME, numbers[error.index], "record")) from None
        batch = Batch(NAME, columns, numbers, "record")
        return [ReadBatch(batch, found=self.found_in(batch, names))]

    def close(self) -> None:
        """What was given stays the caller's."""


def _copied(record: Mapping, number: int) -> dict:
    """A generator may fill one dict again and again, and the lists and dicts within it."""
    if not isinstance(record, dict | Mapping):
        raise Place(NAME, number, "record").error(f"it is a {type(record).__name__}, where the first was a dict")
    own = dict(record)
    return own if _CONTAINERS.isdisjoint(map(type, own.values())) else _deep_copy(own)


_CONTAINERS = frozenset([dict, list, set])


def _deep_copy(value: Any) -> Any:
    """Several times as quick as the standard library's."""
    if type(value) is dict:
        return {key: _deep_copy(own) for key, own in value.items()}
    return list(map(_deep_copy, value)) if type(value) in _CONTAINERS else value
