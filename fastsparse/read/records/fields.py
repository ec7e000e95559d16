"""The columns of an input of records. Any record may lack a field, and a field may first come at any row."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ...columns.names import Names, lies_within, loose
from ...core.cells import Cells, Lists, pointers_of
from ...core.nesting import Shape, keys_for, value_at
from ...errors import Advice, InputError, quoted
from ...scan.batch import Batch, Presence
from ...spec.checks import MAX_COLUMNS
from ..input import Chosen, Input, Late, ReadRequest


class RecordsInput(Input):
    """It starts with the fields of the first records, and takes on trust any other that is asked for."""

    has_records = True
    chosen: Chosen | None = None

    def take_first_records(self, source: str, records: Sequence[Mapping], request: ReadRequest) -> None:
        self.shape = request.shape or Shape(records, request.maps)
        self.maps = request.maps
        columns = self.shape.columns()
        if len(columns) > MAX_COLUMNS:
            raise InputError(f"there are more than {MAX_COLUMNS:,} fields, which is the limit", source)
        self._has_rows = bool(records)
        self._is_like = request.inherited is not None
        self._allows_absent = bool(request.reading.allow_absent)
        self.assumed: dict[str, Presence] = {}
        self._parents: dict[str, str] = {}  # at serving, of the nested ones, until a record shows more than a null
        self.late: dict[str, Late] = {}
        self._joined: dict[str, str] = {}  # each one's name in the records
        # With a record, it has a column to count its rows by, or it would pass for an empty file.
        self.names = Names(list(columns) or ["(no fields)"] if records else [], source, is_text=False)
        self.list_columns = [name for name, is_list in columns.items() if is_list]

    def admit(self, needed: Sequence[str], optional: Sequence[str] = ()) -> None:
        new = [name for name in needed if not self.names.resembles(name) and not self.names.within(name)]
        if new and self._has_rows:
            nulls = self.shape.empty_columns() if self._is_like else []
            for name in new:
                null = next((null for null in nulls if lies_within(name, [null])), None)
                self.assumed[name] = Presence.PARENT_IS_NULL if null else Presence.ABSENT
                if self._is_like and "." in name:
                    self._parents[name] = null or name.rpartition(".")[0]
            self.names = Names([*self.names.names, *new], self.names.source, is_text=False)

    def watch(self, request: ReadRequest, names: Sequence[str]) -> None:
        self.chosen = request.chosen if request.chosen and not request.chosen.has_all_records else None
        self.late = dict(request.late or {})
        own_names = {name: self.names.names[at] for name in names if (at := self.names.find(name)) is not None}
        self._joined = {name: own_names[name] for name in request.joined if name in own_names}
        for name, own in own_names.items():
            if own != name:
                cause = f"after {quoted(own)} of the first records was taken for it"
                self.late[name] = Late(cause, Advice("spell it in one way in all records"))

    def needs_objects(self, name: str) -> bool:
        """Whether a parent that holds a single value is an error. Flat records may have `price` and `price.unit`."""
        return "." in name and not self._allows_absent and name not in (self.shape.fields or {})

    def found_in(
        self, batch: Batch, names: Sequence[str], records_with: Callable[[str], Sequence[Mapping]]
    ) -> dict[str, Presence]:
        """See `ReadBatch.found`. `records_with` gives the batch's records, or none if none can hold that name."""
        found = {}
        for at, name in enumerate(names if batch.rows else ()):
            if name in self.assumed and has_values(batch.columns[at]):
                found[name] = Presence.FOUND
            elif parent := self._parents.get(name):
                if any(_is_value(value_at(record, parent)) for record in records_with(parent)):
                    found[name] = Presence.PARENT_LACKS_IT
        for name in found:
            self._parents.pop(name, None)
        return found

    @property
    def watched(self) -> list[str]:
        """The names that are looked at though they are not in use."""
        return [*self.late, *self._parents.values()]

    def lacking_in(
        self, batch: Batch, names: Sequence[str], record_at: Callable[[int], Mapping]
    ) -> dict[str, np.ndarray]:
        """See `ReadBatch.lacking`. A record whose value is null has the key."""
        lacking = {}
        for name, own in self._joined.items():
            cells = batch.columns[names.index(own)]
            gaps = np.flatnonzero(_sizes(cells) == 0).tolist()
            lacking[name] = np.array([row for row in gaps if own not in record_at(row)], np.int64)
        return lacking

    def check_late(self, records: Sequence[Mapping], name: str, batch: Batch) -> None:
        for row, record in enumerate(records):
            if ("." in name or name in record) and _is_value(value_at(record, name)):
                cause, advice = self.late[name]
                raise batch.place(row).error(f"the field {quoted(name)} first comes here, {cause}", advice)


def may_hold(key: str, names: Sequence[str] | None) -> bool:
    """Whether a top-level key may hold one of these names, or a field of one. None stands for all."""
    if names is None:
        return True
    return lies_within(key, names) or any(loose(key) == loose(own) for name in names for own in keys_for(name))


def has_values(cells: Cells) -> bool:
    return bool(_sizes(cells).any())


def _sizes(cells: Cells) -> np.ndarray:
    """The bytes of each cell's text."""
    if isinstance(cells, Lists):
        return np.diff(pointers_of(cells.items.texts().lengths())[cells.pointers])
    return cells.texts().lengths()


def _is_value(value: object) -> bool:
    return any(map(_is_value, value)) if isinstance(value, list) else value is not None
