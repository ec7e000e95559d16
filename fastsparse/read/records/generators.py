"""An iterator of dicts as an input."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, count, islice
from typing import Any

from ...core.nesting import Shape, values_at
from ...errors import CellError, InputError, Place, listed
from ...scan.batch import Batch, ReadBatch
from ..input import ReadRequest, ReadTask
from ..typed.values import cells_of_values
from .fields import RecordsInput, may_hold

NAME = "the records"
_FIRST_RECORDS = 1000
_BATCH_ROWS = 1 << 13


class GeneratorInput(RecordsInput):
    recognised = "records"

    def __init__(self, records: Iterator[Mapping], request: ReadRequest, known: int = _FIRST_RECORDS) -> None:
        """Its columns are those of the first `known` records."""
        own = map(_copied, records, count(1))
        head = list(islice(own, known))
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
        self._check_chosen(records, numbers)
        columns = []
        for name in names:
            is_plain = "." not in name and isinstance(next(iter(records[0]), ""), str)
            try:
                own = (
                    [each.get(name) for each in records]
                    if is_plain
                    else values_at(records, name, self.needs_objects(name))
                )
                columns.append(cells_of_values(own))
            except CellError as error:
                raise error.in_column(name).placed(Place(NAME, numbers[error.index], "record")) from None
        batch = Batch(NAME, columns, numbers, "record")
        for name in self.late:
            self.check_late(records, name, batch)
        lacking = self.lacking_in(batch, names, records.__getitem__)
        return [ReadBatch(batch, found=self.found_in(batch, names, lambda _: records), lacking=lacking)]

    def _check_chosen(self, records: list[dict], numbers: range) -> None:
        if not (chosen := self.chosen):
            return
        keys = {key for key in set().union(*records) if may_hold(str(key), chosen.parents)}
        parts = [{key: own for key, own in record.items() if key in keys} for record in records]
        with suppress(InputError):  # all at once is quicker, but does not tell which record it was
            chosen.check(Shape(parts, self.maps).columns(), Place(NAME))
            return
        for part, number in zip(parts, numbers, strict=True):
            chosen.check(Shape([part], self.maps).columns(), Place(NAME, number, "record"))

    def close(self) -> None:
        """What was given stays the caller's."""


def records_of_rows(rows: Iterator[Any], names: Sequence[str]) -> Iterator[dict]:
    for number, row in enumerate(rows, 1):
        if not isinstance(row, Sequence) or isinstance(row, str | bytes) or len(row) != len(names):
            raise Place(NAME, number, "record").error(f"it is not a row with a value for each of {listed(names)}")
        yield dict(zip(names, row, strict=True))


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
