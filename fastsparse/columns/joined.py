"""Columns of a side table, found by a key."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ..core.cells import Cells, Integers, Lists, Texts, pointers_of
from ..core.dictionary import Dictionary
from ..core.lazy import lazy
from ..core.origins import Cell
from ..core.values.index import Index
from ..core.values.missing import MissingWords
from ..core.values.spelling import Spelling
from ..errors import CellError
from .base import Column, Derived, InputColumn, RecordCell, single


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
    """

    def __init__(
        self,
        keys: Texts,
        columns: Mapping[str, Texts | Lists],
        exact_names: bool,
        exact_keys: bool = False,
        parts: KeyParts | None = None,
    ) -> None:
        self.keys = Index(keys, exact_text=exact_keys)
        self.parts = parts
        self.columns = columns
        self.exact_names = exact_names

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
                codes.append(index.find(part.read(part.gathered(cells_of)).texts()))
            except CellError as error:
                raise error.in_column(name) from None
        rows = self._key.rows(codes)
        return Integers(rows).blanked(rows < 0)

    def of_record(self, value_of: Callable[[str], object]) -> int | None:
        cells = (single(part.read_one(part.gathered_one(value_of))) for part in self.parts.values())
        return self._key.row_by_codes.get(tuple(map(Index.find_one, self._key.indexes, cells)))


def key_of_several(name: str, parts: Mapping[str, Column], key: KeyParts) -> Column:
    """`name` must be no other column's."""
    column = InputColumn(name, MissingWords((), "."), None)
    column.gatherer = _RowFinder(parts, key)
    return column


class Joined(Derived):
    def __init__(
        self, key: Column, table: SideTable, name: str, missing: MissingWords, spelling: Spelling | None
    ) -> None:
        super().__init__(key, missing, spelling)
        self._table = table
        self._cells = table.columns[name]

    def compute(self, cells: Cells) -> Cells:
        return self._cells.take(self._table.keys.find(cells.texts()))

    def compute_one(self, cell: Cell) -> RecordCell:
        row = self._table.keys.find_one(cell)
        if isinstance(self._cells, Lists):
            return self._cells.take([row])
        return self._cells.cell(row)

    def expanded_sizes(self, cells: Cells, limit: int) -> np.ndarray | None:
        if self._table.largest_row * len(cells) <= limit:
            return super().expanded_sizes(cells, limit)
        return self._table.row_sizes[self._table.keys.find(self.parent.read(cells).texts())]
