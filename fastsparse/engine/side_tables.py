"""Loads the side table of a join."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

import numpy as np

from ..columns.base import InputColumn
from ..columns.joined import SideTable
from ..columns.names import Names
from ..core.cells import Cells, Lists, Texts, pointers_of
from ..core.cells import first as first_true
from ..core.dictionary import Dictionary
from ..core.values.index import first_of_equals
from ..core.values.missing import MissingWords
from ..errors import Advice, CellError, InputError, Place, quoted
from ..model.model import OWN_READING_OPTIONS, join_reading
from ..read.input import ReadRequest
from ..read.sources import STDIN, Source, list_sources
from ..scan.batch import Batch
from ..spec import Section, Spec

INPUT_FOLDER = "{input_folder}"
_Copied = Texts | Lists  # cells that no longer lie in a batch's buffer


def join_path(join: Section, sources: Sequence[Source]) -> str:
    if not join.file.startswith(INPUT_FOLDER):
        return join.file
    location = sources[0].location
    if location is None or location == STDIN:
        raise InputError(
            f"{quoted(join.file)} lies beside the input, which is not a file", advice=Advice("name it with {join}")
        )
    return (os.path.dirname(location) or ".") + join.file.removeprefix(INPUT_FOLDER)


@contextmanager
def _explained() -> Iterator[None]:
    """The flags that a reading error suggests would go to the main file."""
    try:
        yield
    except InputError as error:
        if not error.advice or error.advice.options.isdisjoint(OWN_READING_OPTIONS):
            raise
        example = 'join = [{ file = "...", key = "id", columns = ["id", "name"] }]'
        advice = Advice("{0}. A joined file takes such options from a {spec} file: {1}", error.advice, example)
        raise error.place.error(error.cause, advice) from None


class SideFile:
    """An opened side file."""

    def __init__(self, spec: Spec, join: Section, sources: Sequence[Source]) -> None:
        reading = join_reading(spec, join)
        self.key = join.get("side_key", join.key)
        self._cleaner = InputColumn("", MissingWords(reading.missing, reading.decimal), None)
        files = list_sources(join_path(join, sources))
        with ExitStack() as opened, _explained():
            request = ReadRequest(reading, [self.key])
            self._inputs = [opened.enter_context(closing(file.open(request))) for file in files]
            own = self._inputs[0].names
            key_position = own.position(self.key)
            opened.pop_all()
        prefix = join.get("prefix", "")
        self._own_names = {prefix + name: name for at, name in enumerate(own.names) if at != key_position}
        self.names = Names(list(self._own_names), own.source)
        self.list_columns = [prefix + name for name in self._inputs[0].list_columns]

    def load(self, wanted: Sequence[str], exact_names: bool) -> SideTable:
        names = [self.key, *(self._own_names[self.names.names[at]] for at in self.names.positions(wanted))]
        seen = Dictionary()
        keys = []
        columns: list[list[_Copied]] = [[] for _ in wanted]
        for batch in self._batches(names):
            key_cells, *others = (self._clean(batch, at, name) for at, name in enumerate(names))
            own_keys, rows = self._new_keys(batch, key_cells, seen)
            keys.append(Texts.joined([own_keys]))
            for column, cells in zip(columns, others, strict=True):
                column.append(_copied(cells.take(rows)))
        if not len(seen):
            raise InputError("the file to join has no rows", self.names.source)
        whole_columns = dict(zip(wanted, map(_with_empty_last, columns), strict=True))
        all_keys = Texts.joined(keys)
        self._refuse_equal_keys(all_keys)
        return SideTable(all_keys, whole_columns, exact_names)

    def _batches(self, names: Sequence[str]) -> Iterator[Batch]:
        for opened in self._inputs:
            for task in opened.tasks(opened.names.positions(names), has_label=True):
                for read in task():
                    if read.batch.rows:
                        yield read.batch
                    if read.fault:
                        raise read.fault

    def _clean(self, batch: Batch, column: int, name: str) -> Cells:
        try:
            return self._cleaner.read(batch.columns[column])
        except CellError as error:
            raise error.in_column(name).placed(batch.place(error.index)) from None

    def _new_keys(self, batch: Batch, cells: Cells, seen: Dictionary) -> tuple[Texts, np.ndarray]:
        """The batch's keys, and the rows that have them. A row without a key matches nothing."""
        try:
            texts = cells.texts()
        except CellError as error:
            raise error.in_column(self.key).placed(batch.place(0)) from None
        rows = np.flatnonzero(texts.lengths())
        keys = texts.take(rows)
        next_codes = np.arange(len(seen), len(seen) + len(rows))
        if (repeat := first_true(seen.add(keys.without_origins()) != next_codes)) is not None:
            cause = f"the key {quoted(keys[repeat])} occurs twice in {quoted(self.key)}"
            raise batch.place(rows[repeat]).error(cause, Advice("a join needs each once"))
        return keys, rows

    def _refuse_equal_keys(self, keys: Texts) -> None:
        """A typed file and another can spell one key in two ways."""
        try:
            firsts = first_of_equals(keys)
        except CellError as error:
            raise error.in_column(self.key).placed(Place(self.names.source)) from None
        if (repeat := first_true(firsts != np.arange(len(keys)))) is not None:
            both = f"{quoted(keys[firsts[repeat]])} and {quoted(keys[repeat])}"
            raise InputError(
                f"{both} are one key of {quoted(self.key)}", self.names.source, advice=Advice("a join needs each once")
            )

    def close(self) -> None:
        for opened in self._inputs:
            opened.close()


def _copied(cells: Cells) -> _Copied:
    if isinstance(cells, Lists):
        return Lists(cells.pointers, Texts.joined([cells.items.texts()]))
    return Texts.joined([cells.texts()])


def _with_empty_last(batches: Sequence[_Copied]) -> _Copied:
    """One column. Its last cell is for the rows that match no key."""
    lists = [cells for cells in batches if isinstance(cells, Lists)]
    if not lists:
        return Texts.joined([*(cells.texts() for cells in batches), Texts.of([""])])
    if len(lists) < len(batches):
        raise InputError("a joined column holds lists in some of its files, and single values in others")
    lengths = np.concatenate([*(np.diff(cells.pointers) for cells in lists), [0]])
    return Lists(pointers_of(lengths), Texts.joined([cells.items.texts() for cells in lists]))
