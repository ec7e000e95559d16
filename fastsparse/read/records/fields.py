"""The columns of an input of records. Any record may lack a field, and a field may first come at any row."""

from collections.abc import Mapping, Sequence

from ...columns.names import Names
from ...core.cells import Cells, Lists
from ...core.nesting import Shape, splits_of
from ...errors import Advice, InputError, Place, quoted
from ...scan.batch import Batch
from ...spec.checks import MAX_COLUMNS
from ..input import Input, ReadRequest


class RecordsInput(Input):
    """It starts with the fields of the first records, and takes on trust any other that is asked for."""

    has_records = True
    _takes_new_fields = True

    def take_first_records(self, source: str, records: Sequence[Mapping], request: ReadRequest) -> None:
        self.shape = request.shape or Shape(records)
        self._columns = self.shape.columns()
        if len(self._columns) > MAX_COLUMNS:
            raise InputError(f"there are more than {MAX_COLUMNS:,} fields, which is the limit", source)
        self._has_rows = bool(records)
        self._is_like = request.inherited is not None
        self.assumed: set[str] = set()
        # With a record, it has a column to count its rows by, or it would pass for an empty file.
        self.names = Names(list(self._columns) or ["(no fields)"] if records else [], source, is_text=False)
        self.list_columns = [name for name, is_list in self._columns.items() if is_list]

    def admit(self, needed: Sequence[str], optional: Sequence[str] = ()) -> None:
        new = [name for name in needed if not self.names.resembles(name) and not self.names.within(name)]
        if new and self._has_rows:
            # At serving, an object that lacks a field is no sign of a misspelt name.
            tops = self.shape.fields or {}
            self.assumed.update(
                name for name in new if not (self._is_like and any(key in tops for key, _ in splits_of(name)))
            )
            self.names = Names([*self.names.names, *new], self.names.source, is_text=False)

    def refuse_new_fields(self) -> None:
        self._takes_new_fields = False

    def found_in(self, batch: Batch, names: Sequence[str]) -> list[str]:
        """The assumed columns that have a value here."""
        doubtful = [(at, name) for at, name in enumerate(names) if name in self.assumed and batch.rows]
        return [name for at, name in doubtful if _has_values(batch.columns[at])]

    def check_fields(self, record: Mapping, place: Place) -> None:
        """For `refuse_new_fields`."""
        for name, is_list in Shape([record]).columns().items():
            is_known = name in self.names or self.names.within(name)
            if not is_known or (is_list and self._columns.get(name) is False):
                cause = f"the {'list' if is_list else 'field'} {quoted(name)} first comes here"
                cause += ", after the features were chosen from the first records of a stream"
                raise place.error(cause, Advice("name the features, as with {one_hot}, or give a file"))


def _has_values(cells: Cells) -> bool:
    return bool((cells.items if isinstance(cells, Lists) else cells).texts().lengths().any())
