"""Finds the items of cells that hold several: between separators, or in a list as a program prints it."""

from typing import NamedTuple

import numpy as np

from ..errors import Advice, CellError, quoted
from ..kernels import lists, text
from .cells import Cells, Lists, Texts, as_bytes, first
from .cleaning import clean
from .scratch import Scratch

USUAL_SEPARATOR = "|"
LIST_ENDINGS = ("]", "}", ")")
_EMPTY_LISTS = ("set()", "character(0)", "integer(0)", "numeric(0)")
_IS_ENDING = np.isin(np.arange(256), list(map(ord, LIST_ENDINGS)))
_ITEMS = Scratch()


class SeparatorEvidence(NamedTuple):
    """What the cells that are no lists show of their separator."""

    has_usual: bool = False
    example: str = ""  # a cell with another likely one

    def merged(self, other: "SeparatorEvidence") -> "SeparatorEvidence":
        return SeparatorEvidence(self.has_usual or other.has_usual, self.example or other.example)


class ItemFinder:
    """Without a separator, it reads printed lists and splits other cells at the usual one, gathering evidence."""

    def __init__(self, separator: str | None) -> None:
        self._separator = separator
        self._has_usual = False
        self._example = ""

    @property
    def evidence(self) -> SeparatorEvidence:
        return SeparatorEvidence(self._has_usual, self._example)

    def items_of(self, cells: Cells) -> Lists:
        """For clean cells. The items still need cleaning, and may lie in this thread's scratch."""
        if not isinstance(cells, Lists):
            return self._items_of_texts(cells.texts())
        items = cells.items.texts()
        whole = np.flatnonzero(cells.unsplit) if cells.unsplit is not None else np.empty(0, np.intp)
        try:
            parts = Lists.of_singles(items).replaced(whole, self._items_of_texts(items.take(whole)))
        except CellError as error:
            raise cells.error_in_item(error.at(whole[error.index])) from None
        return Lists(parts.pointers[cells.pointers], parts.items)

    def _items_of_texts(self, texts: Texts) -> Lists:
        if self._separator is not None:
            return _split(texts, self._separator)
        printed, rows = _printed_lists(texts)
        if not len(rows):
            return self._split_as_usual(texts)
        if len(rows) == len(texts):
            return printed
        is_printed = np.zeros(len(texts), bool)
        is_printed[rows] = True
        return self._split_as_usual(texts.blanked(is_printed)).replaced(rows, printed)

    def _split_as_usual(self, texts: Texts) -> Lists:
        found = _split(texts, USUAL_SEPARATOR)
        if np.diff(found.pointers).max(initial=0) > 1:
            self._has_usual = True
        elif not self._has_usual and not self._example:
            data, offsets = texts.packed()
            if (position := first((data == ord(",")) | (data == ord(";")))) is not None:
                self._example = texts[int(offsets.searchsorted(position, "right")) - 1]
        return found


def _split(cells: Texts, separator: str) -> Lists:
    joint = as_bytes(separator)
    room = len(cells) + int(cells.lengths().sum()) // len(joint)
    pointers = np.empty(len(cells) + 1, np.int64)
    starts, ends = _ITEMS.get(2 * room, np.int64).reshape(2, -1)
    found = text.split_items(*cells.bare(), joint, pointers, starts, ends)
    origins = None if cells.origins is None else np.repeat(cells.origins, np.diff(pointers))
    return Lists(pointers, Texts(cells.data, starts[:found], ends[:found], origins=origins))


def _printed_lists(texts: Texts) -> tuple[Lists, np.ndarray]:
    """The lists among the cells, and which cells those are."""
    rows = np.flatnonzero(texts.lengths())
    rows = rows[_IS_ENDING[texts.data[texts.ends[rows] - 1]]]
    if not len(rows):
        return Lists.of_singles(texts.take(rows)), rows
    cells = clean(texts.take(rows), _EMPTY_LISTS)
    size = int(cells.lengths().sum())
    kinds = np.empty(len(rows), np.uint8)
    pointers = np.empty(len(rows) + 1, np.int64)
    data = np.empty(size, np.uint8)
    offsets = np.empty(size + 1, np.int64)
    count = lists.read_lists(*cells.bare(), kinds, pointers, data, offsets)
    if (index := first(kinds == lists.SHORTENED)) is not None:
        cause = f"the list {quoted(cells[index])} has lost items to a `...`"
        raise CellError(rows[index], cause, Advice("write the column again as lists, or as Parquet"))
    chosen = np.flatnonzero((kinds == lists.LIST) | (cells.lengths() == 0))
    return Lists(np.append(pointers[chosen], count), Texts.between(data, offsets[: count + 1])), rows[chosen]
