"""Columns of a side table, found by a key."""

from collections.abc import Mapping

import numpy as np

from ..core.cells import Cells, Lists, Texts, pointers_of
from ..core.lazy import lazy
from ..core.origins import Cell
from ..core.values.index import Index
from ..core.values.missing import MissingWords
from ..core.values.spelling import Spelling
from .base import Column, Derived, RecordCell


class SideTable:
    """The clean columns of a joined file, by key. Each has a last, empty cell for a key with no match.

    With `exact_names`, the training input may have had a column whose name is loosely one of these.
    With `exact_keys`, text finds a key only by its spelling, as in format version 1.
    """

    def __init__(
        self, keys: Texts, columns: Mapping[str, Texts | Lists], exact_names: bool, exact_keys: bool = False
    ) -> None:
        self.keys = Index(keys, exact_text=exact_keys)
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
