"""Columns of a side table, found by a key."""

import copy
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ..core.cells import Cells, Integers, Lists, Texts, pointers_of
from ..core.dictionary import Dictionary
from ..core.lazy import lazy
from ..core.origins import Cell
from ..core.values.index import Index
from ..core.values.missing import MissingWords
from ..core.values.spelling import Spelling
from ..errors import Advice, CellError, InputError, quoted
from ..spec import Section
from .base import Column, Derived, InputColumn, RecordCell

VALUE_OPTIONS = ("missing", "decimal", "thousands")  # the reading options that still bear on a cell once it is read


class ListKeyError(CellError):
    """It names the key, and not the joined column that was being made."""

    def __init__(self, index: int, key: str) -> None:
        advice = Advice("give each of its items a row of its own, as pandas' `explode` does")
        super().__init__(index, f"column {quoted(key)}: it holds lists, and a join needs one key in a row", advice)

    def in_column(self, name: str) -> CellError:
        return self


def key_texts(cells: Cells, name: str) -> Texts:
    if isinstance(cells, Lists):
        raise ListKeyError(cells.first_list(), name)
    return cells.texts()


def _key_cell(cell: RecordCell, name: str) -> Cell:
    if not isinstance(cell, tuple):
        raise ListKeyError(0, name)
    return cell


class KeyParts:
    """A key of several columns: each one's distinct values, and for each row of the table its position among them."""

    def __init__(self, values: Sequence[Texts], codes: Sequence[np.ndarray]) -> None:
        self.indexes = list(map(Index, values))
        self.codes = codes

    def __reduce__(self) -> tuple:
        return KeyParts, ([index.values for index in self.indexes], self.codes)

    @lazy
    def _prefixes(self) -> list[Dictionary]:
        """They number the distinct pairs, then triples and so on. The last one's numbers are the rows."""
        prefixes = [Dictionary() for _ in self.codes[1:]]
        self._folded(self.codes, [prefix.add for prefix in prefixes])
        return prefixes

    def _folded(self, codes: Sequence[np.ndarray], steps: Sequence[Callable[[Cells], np.ndarray]]) -> np.ndarray:
        found = codes[0]
        for own, index, step in zip(codes[1:], self.indexes[1:], steps, strict=True):
            found = step(Integers(np.where((found < 0) | (own < 0), -1, found.astype(np.int64) * len(index) + own)))
        return found

    def rows(self, codes: Sequence[np.ndarray]) -> np.ndarray:
        """-1 for a key that the table lacks."""
        return self._folded(codes, [prefix.find for prefix in self._prefixes])

    @lazy
    def row_by_codes(self) -> dict[tuple[int, ...], int]:
        return {key: row for row, key in enumerate(zip(*(own.tolist() for own in self.codes), strict=True))}


class SideTable:
    """The clean columns of a joined file, by key. Each has a last, empty cell for a key with no match.

    With `exact_names`, the training input may have had a column whose name is loosely one of these.
    With `exact_keys`, text finds a key only by its spelling, as in format version 1.
    With `parts`, the keys are only the rows' numbers.
    `reading` has the `VALUE_OPTIONS` of its file, which the flags of a later input must not change.
    With `has_item_rows`, a key had many rows in training, so a cell is one item unless a separator is given.
    """

    def __init__(
        self,
        keys: Texts,
        columns: Mapping[str, Texts | Lists],
        exact_names: bool,
        reading: Section,
        has_item_rows: bool,
        exact_keys: bool = False,
        parts: KeyParts | None = None,
    ) -> None:
        self.keys = Index(keys, exact_text=exact_keys)
        self.parts = parts
        self.columns = columns
        self.exact_names = exact_names
        self.reading = Section({word: getattr(reading, word) for word in VALUE_OPTIONS})
        self.has_item_rows = has_item_rows
        self.doubts: dict[str, InputError] = {}  # for the columns whose cells do not look like single items

    def in_place_of(self, trained: "SideTable") -> "SideTable":
        """Its cells must give items as training's did, however many rows its keys have."""
        if self is trained:
            return self
        other = copy.copy(self)
        other.has_item_rows = trained.has_item_rows
        other.doubts = {}
        return other

    def single_items(self, name: str) -> Lists:
        """A column in which the cell of each row is one item."""
        if name in self.doubts:
            raise self.doubts[name]
        cells = self.columns[name]
        lists = Lists.of_cells(cells)
        return Lists(lists.pointers, lists.items, values=lists.values)

    @lazy
    def row_sizes(self) -> np.ndarray:
        """About the bytes of each row."""
        sizes = np.zeros(len(self.keys) + 1, np.int64)
        for cells in self.columns.values():
            if isinstance(cells, Lists):
                sizes += np.diff(pointers_of(cells.items.texts().lengths() + 1)[cells.pointers])
            else:
                sizes += cells.lengths()
        return sizes

    @lazy
    def largest_row(self) -> int:
        return int(self.row_sizes.max())


class _RowFinder:
    """Gathers a key's columns into the number of the side table's row, which is missing if there is none."""

    def __init__(self, parts: Mapping[str, Column], key: KeyParts) -> None:
        self.parts = parts
        self._key = key

    def of_cells(self, cells_of: Callable[[str], Cells]) -> Cells:
        codes = []
        for (name, part), index in zip(self.parts.items(), self._key.indexes, strict=True):
            try:
                codes.append(index.find(key_texts(part.read(part.gathered(cells_of)), name)))
            except CellError as error:
                raise error.in_column(name) from None
        rows = self._key.rows(codes)
        return Integers(rows).blanked(rows < 0)

    def of_record(self, value_of: Callable[[str], object]) -> int | None:
        cells = (_key_cell(part.read_one(part.gathered_one(value_of)), name) for name, part in self.parts.items())
        return self._key.row_by_codes.get(tuple(map(Index.find_one, self._key.indexes, cells)))


def key_of_several(name: str, parts: Mapping[str, Column], key: KeyParts) -> Column:
    """`name` must be no other column's."""
    column = InputColumn(name, MissingWords((), "."), None)
    column.gatherer = _RowFinder(parts, key)
    return column


class Joined(Derived):
    def __init__(
        self, key: Column, table: SideTable, cells: Texts | Lists, missing: MissingWords, spelling: Spelling | None
    ) -> None:
        super().__init__(key, missing, spelling)
        self._table = table
        self._cells = cells
        self._as_written = self

    def normalised(self) -> "Joined":
        """For a column whose cells the table has as they were written."""
        cells = InputColumn("", MissingWords((), "."), None).read(self._cells)
        assert isinstance(cells, Texts | Lists)
        other = Joined(self.parent, self._table, cells, self.missing, self.spelling)
        other._as_written = self
        return other

    @property
    def as_written(self) -> Column:
        return self._as_written

    def compute(self, cells: Cells) -> Cells:
        return self._cells.take(self._table.keys.find(key_texts(cells, self.parent.input)))

    def read_one(self, value: object) -> RecordCell:
        return self.compute_one(_key_cell(self.parent.read_one(value), self.parent.input))

    def compute_one(self, cell: Cell) -> RecordCell:
        row = self._table.keys.find_one(cell)
        if isinstance(self._cells, Lists):
            return self._cells.take([row])
        return self._cells.cell(row)

    def expanded_sizes(self, cells: Cells, limit: int) -> np.ndarray | None:
        if self._table.largest_row * len(cells) <= limit:
            return super().expanded_sizes(cells, limit)
        return self._table.row_sizes[self._table.keys.find(self.parent.read(cells).texts())]
