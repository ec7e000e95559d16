"""Gathers the rows of a side file into a table with one row for each key."""

from bisect import bisect_right
from collections.abc import Container, Sequence

import numpy as np

from ..columns.base import InputColumn
from ..columns.joined import KeyParts, SideTable, key_texts
from ..core.cells import Cells, Integers, Lists, Texts, first, pointers_of
from ..core.dictionary import Dictionary
from ..core.items import USUAL_SEPARATOR, rows_like_lists
from ..core.values.index import first_of_equals
from ..core.values.missing import MissingWords
from ..errors import Advice, CellError, InputError, Place, listed, quoted
from ..scan.batch import Batch
from ..spec import Section

_Copied = Texts | Lists  # cells that no longer lie in a batch's buffer
_ONCE = Advice(
    "a join needs each once, unless all its columns in use are taken as lists, as by {multi_hot}, {text} or {lists}"
)
_FEW_LISTS = 5  # so many tags may look like lists by chance


class SideRows:
    """Batches have the columns `keys`, and then `names`. Those among `as_written` are not normalised."""

    def __init__(
        self, source: str, keys: Sequence[str], names: Sequence[str], reading: Section, as_written: Container[str]
    ) -> None:
        self._source = source
        self._keys = keys
        self._names = [*keys, *names]
        self._reading = reading
        cleaner = InputColumn("", MissingWords(reading.missing, reading.decimal), None)
        self._cleaners = [cleaner.as_written if name in as_written else cleaner for name in self._names]
        self._columns: list[list[_Copied]] = [[] for _ in self._names]
        self._places: list[Batch] = []  # without cells
        self._starts = [0]

    def add(self, batch: Batch) -> None:
        """A row without a key matches nothing, and is left out."""
        columns = [self._clean(batch, at) for at in range(len(self._names))]
        rows = np.flatnonzero(np.all([cells.texts().lengths() > 0 for cells in columns[: len(self._keys)]], axis=0))
        for kept, cells in zip(self._columns, columns, strict=True):
            chosen = cells.take(rows)
            kept.append(Lists.joined([chosen]) if isinstance(chosen, Lists) else Texts.joined([chosen.texts()]))
        lines = batch.lines if len(rows) == batch.rows else np.asarray(batch.lines)[rows]
        self._places.append(Batch(batch.source, [], lines, batch.unit))
        self._starts.append(self._starts[-1] + len(rows))

    def _clean(self, batch: Batch, column: int) -> Cells:
        try:
            cells = self._cleaners[column].read(batch.columns[column])
            return key_texts(cells, self._names[column]) if column < len(self._keys) else cells
        except CellError as error:
            raise error.in_column(self._names[column]).placed(batch.place(error.index)) from None

    def _place(self, row: int) -> Place:
        number = bisect_right(self._starts, row) - 1
        return self._places[number].place(row - self._starts[number])

    def table(self, names: Sequence[str], exact_names: bool, lists_allowed: bool) -> SideTable:
        if not self._starts[-1]:
            raise InputError("the file to join has no rows", self._source)
        whole = list(map(_whole, self._columns))
        parts = [cells.texts() for cells in whole[: len(self._keys)]]
        coded = [self._coded(part, name) for part, name in zip(parts, self._keys, strict=True)]
        groups = coded[0][1]
        for values, codes in coded[1:]:
            groups = Dictionary().add(Integers(groups.astype(np.int64) * len(values) + codes))
        firsts = _first_rows(groups)
        columns = whole[len(parts) :]
        repeats = len(firsts) < len(groups)
        doubts = {}
        if repeats:
            if not lists_allowed:
                raise self._repeat_error(parts, firsts[groups])
            doubts = {
                name: own for name, cells in zip(names, columns, strict=True) if (own := self._doubt(name, cells))
            }
            columns = [_grouped(cells, groups) for cells in columns]
        by_name = dict(zip(names, map(_with_empty_last, columns), strict=True))
        keys, key_parts = coded[0][0], None
        if len(parts) > 1:
            keys = Integers(np.arange(len(firsts))).texts()
            key_parts = KeyParts([values for values, _ in coded], [codes[firsts] for _, codes in coded])
        table = SideTable(keys, by_name, exact_names, self._reading, repeats, parts=key_parts)
        table.doubts = doubts
        return table

    def _doubt(self, name: str, cells: _Copied) -> InputError | None:
        """Among tags, a few may look like lists. If many do, they may be lists, in a table that repeats a key."""
        lists = Lists.of_cells(cells)
        if lists.unsplit is None:
            return None
        items = lists.items.texts()
        whole = np.flatnonzero(lists.unsplit & (items.lengths() > 0))
        alike = rows_like_lists(items.take(whole))
        if len(alike) <= min(len(whole) / 2, max(len(whole) / 10, _FEW_LISTS)):
            return None
        item = whole[alike[0]]
        cause = f"column {quoted(name)}: a key has many rows, and many cells are like {quoted(items[item])}"
        split = Advice("pass {item_separator} {0!r}", USUAL_SEPARATOR)
        several = split if USUAL_SEPARATOR in items[item] else Advice("give each key one row")
        advice = Advice("{0} if those are several items, or pass {item_separator} none if one", several)
        return self._place(int(lists.pointers.searchsorted(item, "right")) - 1).error(cause, advice)

    def _coded(self, cells: Texts, name: str) -> tuple[Texts, np.ndarray]:
        """The distinct values in order of appearance, and each cell's among them. Two files may spell one otherwise."""
        codes = Dictionary().add(cells.without_origins())
        distinct = cells.take(_first_rows(codes))
        try:
            equals = first_of_equals(distinct)
        except CellError as error:
            raise error.in_column(name).placed(Place(self._source)) from None
        if (equals != np.arange(len(equals))).any():
            equal_codes = equals[codes]
            codes = Dictionary().add(Integers(equal_codes))
            distinct = distinct.take(equal_codes[_first_rows(codes)])
        return Texts.joined([distinct]), codes

    def _repeat_error(self, parts: Sequence[Texts], first_rows: np.ndarray) -> InputError:
        row = first(first_rows != np.arange(len(first_rows))) or 0
        earlier, later = (listed([part[at] for part in parts]) for at in (first_rows[row], row))
        names = quoted(",".join(self._keys))
        cause = (
            f"the key {later} occurs twice in {names}"
            if earlier == later
            else f"{earlier} and {later} are one key of {names}"
        )
        return self._place(row).error(cause, _ONCE)


def _first_rows(codes: np.ndarray) -> np.ndarray:
    """Of codes that were given in order of appearance."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def _whole(batches: Sequence[_Copied]) -> _Copied:
    if any(isinstance(cells, Lists) for cells in batches):
        return Lists.joined(list(map(Lists.of_cells, batches)))
    return Texts.joined([cells.texts() for cells in batches])


def _grouped(cells: _Copied, groups: np.ndarray) -> Lists:
    return Lists.of_cells(cells).take(np.argsort(groups, kind="stable")).grouped(pointers_of(np.bincount(groups)))


def _with_empty_last(cells: _Copied) -> _Copied:
    """The last cell is for the rows that match no key."""
    if isinstance(cells, Lists):
        return Lists.joined([cells, Lists(np.zeros(2, np.int64), Texts.of([]))])
    return Texts.joined([cells, Texts.of([""])])
