"""Columns that a file's path holds, as Hive, Spark and pyarrow write them: `country=de/part-0.parquet`."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ..columns.names import Names, loose
from ..core.cells import Coded, Texts
from ..core.nesting import Shape
from ..errors import InputError, quoted
from ..files.locations import is_uri
from ..scan.batch import ExtendedBatch, ReadBatch
from .input import Input, Position, ReadRequest, ReadTask
from .listing import with_slashes

_NULL = "__HIVE_DEFAULT_PARTITION__"


class Partition(NamedTuple):
    """The `shown` keys are columns like any other. The rest lie above the input, and are read only if asked for."""

    values: dict[str, str]
    shown: frozenset[str]


def values_in(path: str) -> dict[str, str]:
    """By the folders of a path."""
    if "=" not in path:
        return {}
    from urllib.parse import unquote

    folders = with_slashes(path.partition("?")[0].split("/", 3)[-1] if is_uri(path) else path).split("/")[:-1]
    pairs = (folder.partition("=") for folder in folders)
    decoded = partial(unquote, errors="surrogateescape")
    return {decoded(key): "" if value == _NULL else decoded(value) for key, mark, value in pairs if key and mark}


class PartitionedInput(Input):
    """A file's own columns, then those of its path. Where both have a name, the file's wins."""

    def __init__(self, own: Input, partition: Partition) -> None:
        self._own = own
        self._values = partition.values
        self._shown = set(map(loose, partition.shown))
        self.list_columns = own.list_columns
        self.index_columns = own.index_columns
        self.dropped = own.dropped
        self.reordered = own.reordered
        self.has_records = own.has_records
        if own.has_records:
            self.shape = own.shape
        self.recognised = own.recognised + (", in partitions" if partition.shown else "")
        self._name_columns()

    def _name_columns(self) -> None:
        own = self._own.names
        self._keys = [key for key in self._values if loose(key) in self._shown and not own.resembles(key)]
        self.names = Names([*own.names, *self._keys], own.source, own.is_text) if own.names else own
        self.assumed = self._own.assumed

    def admit(self, needed: Sequence[str], optional: Sequence[str] = ()) -> None:
        self._shown.update(map(loose, [*needed, *optional]))
        self._own.admit(without_keys(needed, self._values))
        self._name_columns()

    def add_fields_to(self, shape: Shape, names: Sequence[str] | None) -> None:
        self._own.add_fields_to(shape, names)

    def watch(self, request: ReadRequest, names: Sequence[str]) -> None:
        self._own.watch(request, names)

    def tasks(self, positions: Sequence[int], has_label: bool) -> Iterator[ReadTask]:
        count = len(self._own.names.names)
        own = [position for position in positions if position < count]
        if len(own) == len(positions):
            return self._own.tasks(positions, has_label)
        numbers = iter(range(len(own)))
        places = [
            next(numbers) if position < count else self._cell(self._keys[position - count]) for position in positions
        ]

        def read(task: ReadTask) -> Iterator[ReadBatch]:
            for each in task():
                index = np.zeros(each.batch.rows, np.uint8)
                own_or_one = [Coded(index, place) if isinstance(place, Texts) else place for place in places]
                yield each._replace(batch=ExtendedBatch(each.batch, own_or_one))

        return (partial(read, task) for task in self._own.tasks(own or [0], has_label))  # one, to count the rows

    def _cell(self, key: str) -> Texts:
        try:
            return Texts.of([self._values[key]])
        except UnicodeError:
            raise InputError(f"the path's value for {quoted(key)} is not UTF-8", self.names.source) from None

    def restrict(self, start: int, stop: int, exact_start: int | None, first_line: int | None) -> Position:
        position = self._own.restrict(start, stop, exact_start, first_line)
        self.excluded = self._own.excluded
        return position

    def reached(self) -> Position:
        return self._own.reached()

    def close(self) -> None:
        self._own.close()


def without_keys(names: Sequence[str], values: Mapping[str, str]) -> list[str]:
    keys = set(map(loose, values))
    return [name for name in names if loose(name) not in keys]
