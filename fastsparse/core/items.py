"""Finds the items of cells that hold several: between separators, or in a list as a program prints it."""

import re
from typing import NamedTuple

import numpy as np

from ..errors import Advice, CellError, quoted
from ..kernels import lists, text
from .cells import Cells, Lists, Texts, as_bytes, first
from .cleaning import clean
from .scratch import Scratch

USUAL_SEPARATOR = "|"
NO_SEPARATOR = "none"
LIST_ENDINGS = ("]", "}", ")")
_EMPTY_LISTS = ("set()", "character(0)", "integer(0)", "numeric(0)")
_IS_ENDING = np.isin(np.arange(256), list(map(ord, LIST_ENDINGS)))
_IS_DIGIT = np.isin(np.arange(256), list(b"-0123456789"))
_STYLES = {"spaced": lists.SPACED, "unspaced": lists.UNSPACED, "of_r": lists.OF_R}
_ITEMS = Scratch()
_UNNEST = Advice(
    "give the column as real lists, in JSON Lines, Parquet or a frame, where {multi_hot} COLUMN.FIELD takes a field of "
    "each; or pass {item_separator} none to take each cell as one item"
)


class SeparatorEvidence(NamedTuple):
    """What some cells show of how their column writes lists. Each text is an example, or empty."""

    has_usual: bool = False
    example: str = ""  # a cell that is no list, with another likely separator
    spaced: str = ""
    unspaced: str = ""
    of_r: str = ""
    range_of_r: str = ""

    def merged(self, other: "SeparatorEvidence") -> "SeparatorEvidence":
        examples = (own or theirs for own, theirs in zip(self[1:], other[1:], strict=True))
        return SeparatorEvidence(self.has_usual or other.has_usual, *examples)

    def doubt(self) -> tuple[str, Advice] | None:
        """Why the column can be read in two ways, if it can."""
        if self.example and not self.has_usual:
            template = "pass {item_separator} {0!r} if those are several items, or {item_separator} {1!r} if one"
            advice = Advice(template, ";" if ";" in self.example else ",", USUAL_SEPARATOR)
            return f"no cell has a {USUAL_SEPARATOR!r}, but some are like {quoted(self.example)}", advice
        for cell, writer, beside in ((self.spaced, "numpy", self.unspaced), (self.range_of_r, "R", self.of_r)):
            if cell and beside:
                cause = f"beside {quoted(beside)}, {quoted(cell)} may be one item, or several as {writer} prints them"
                return cause, Advice("write the lists as JSON, or with {0!r} between the items", USUAL_SEPARATOR)
        return None


class ItemFinder:
    """Without a separator, it reads printed lists and splits other cells at the usual one, gathering evidence."""

    def __init__(self, separator: str | None, needs_evidence: bool = False) -> None:
        self._needs_evidence = needs_evidence
        self._separator = separator
        self._has_usual = False
        self._examples: dict[str, str] = {}

    @property
    def evidence(self) -> SeparatorEvidence:
        return SeparatorEvidence(self._has_usual, **self._examples)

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
        if self._separator == NO_SEPARATOR:
            return Lists(np.arange(len(texts) + 1), texts)
        if self._separator is not None:
            return _split(texts, self._separator)
        printed, rows = self._printed_lists(texts)
        if not len(rows):
            return self._split_as_usual(texts)
        if len(rows) == len(texts):
            return printed
        is_printed = np.zeros(len(texts), bool)
        is_printed[rows] = True
        return self._split_as_usual(texts.blanked(is_printed)).replaced(rows, printed)

    def _split_as_usual(self, texts: Texts) -> Lists:
        found = _split(texts, USUAL_SEPARATOR)
        if not self._needs_evidence:
            return found
        sizes = np.diff(found.pointers)
        if sizes.max(initial=0) > 1:
            self._has_usual = True
        elif not self._has_usual and "example" not in self._examples and len(rows := _rows_with(texts, ",;")):
            self._examples["example"] = texts[rows[0]]
        if "range_of_r" not in self._examples and (example := _range_of_r(texts, sizes)):
            self._examples["range_of_r"] = example
        return found

    def _printed_lists(self, texts: Texts) -> tuple[Lists, np.ndarray]:
        """The lists among the cells, and which cells those are."""
        printed, rows, kinds = _read_lists(texts)
        if (index := first((kinds == lists.SHORTENED) | (kinds == lists.NESTED))) is not None:
            cell = quoted(texts[rows[index]])
            if kinds[index] == lists.NESTED:
                raise CellError(rows[index], f"{cell} is a dict, or a list of dicts or lists", _UNNEST)
            advice = Advice("write the column again as lists, or as Parquet")
            raise CellError(rows[index], f"the list {cell} has lost items to a `...`", advice)
        for name, kind in _STYLES.items():
            if (index := first(kinds == kind)) is not None:
                self._examples.setdefault(name, texts[rows[index]])
        return printed, rows


def rows_like_lists(texts: Texts) -> np.ndarray:
    """The cells that are not one item as they stand, unless a separator is given."""
    return np.union1d(_rows_with(texts, USUAL_SEPARATOR), _read_lists(texts)[1])


def _rows_with(texts: Texts, marks: str) -> np.ndarray:
    """In order, and each as often as it has one."""
    data, offsets = texts.packed()
    found = np.logical_or.reduce([data == ord(mark) for mark in marks])
    return offsets.searchsorted(np.flatnonzero(found), "right") - 1


def _range_of_r(texts: Texts, sizes: np.ndarray) -> str:
    """A cell such as `1:3`, among those of one item."""
    rows = np.flatnonzero((sizes == 1) & (texts.lengths() >= 3))
    rows = rows[_IS_DIGIT[texts.data[texts.starts[rows] + texts.gap]] & _IS_DIGIT[texts.data[texts.ends[rows] - 1]]]
    cells = (texts[row] for row in rows[_rows_with(texts.take(rows), ":")])
    return next((cell for cell in cells if re.fullmatch(r"-?(0|[1-9]\d*):-?(0|[1-9]\d*)", cell)), "")


def _split(cells: Texts, separator: str) -> Lists:
    joint = as_bytes(separator)
    room = len(cells) + int(cells.lengths().sum()) // len(joint)
    pointers = np.empty(len(cells) + 1, np.int64)
    starts, ends = _ITEMS.get(2 * room, np.int64).reshape(2, -1)
    found = text.split_items(*cells.bare(), joint, pointers, starts, ends)
    origins = None if cells.origins is None else np.repeat(cells.origins, np.diff(pointers))
    return Lists(pointers, Texts(cells.data, starts[:found], ends[:found], origins=origins))


def _read_lists(texts: Texts) -> tuple[Lists, np.ndarray, np.ndarray]:
    """The lists among the cells, which cells those are, and their kinds. One that cannot be read has no items."""
    rows = np.flatnonzero(texts.lengths())
    rows = rows[_IS_ENDING[texts.data[texts.ends[rows] - 1]]]
    if not len(rows):
        return Lists.of_singles(texts.take(rows)), rows, np.empty(0, np.uint8)
    cells = clean(texts.take(rows), _EMPTY_LISTS)
    size = int(cells.lengths().sum())
    kinds = np.empty(len(rows), np.uint8)
    pointers = np.empty(len(rows) + 1, np.int64)
    data = np.empty(size, np.uint8)
    offsets = np.empty(size + 1, np.int64)
    count = lists.read_lists(*cells.bare(), kinds, pointers, data, offsets)
    chosen = np.flatnonzero((kinds != lists.PLAIN) | (cells.lengths() == 0))
    items = Texts.between(data, offsets[: count + 1])
    return Lists(np.append(pointers[chosen], count), items), rows[chosen], kinds[chosen]
