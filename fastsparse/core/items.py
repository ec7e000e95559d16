"""Finds the items of cells that hold several: between separators, or in a list as a program prints it."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..errors import Advice, CellError, quoted
from ..kernels import lists, text
from .cells import Cells, Lists, Texts, as_bytes, first
from .cleaning import clean
from .scratch import Scratch
from .values.missing import MissingWords
from .weighted import read_maps, unsplit_name, with_numbers

USUAL_SEPARATOR = "|"
NO_SEPARATOR = "none"
LIST_ENDINGS = ("]", "}", ")")
_EMPTY_LISTS = ("set()", "character(0)", "integer(0)", "numeric(0)")
_IS_ENDING = np.isin(np.arange(256), list(map(ord, LIST_ENDINGS)))
_IS_DIGIT = np.isin(np.arange(256), list(b"-0123456789"))
_STYLES = {"spaced": lists.SPACED, "unspaced": lists.UNSPACED, "of_r": lists.OF_R}
_ITEMS = Scratch()
_SEVERAL_OR_ONE = "pass {item_separator} {0!r} if those are several items, or {item_separator} {1!r} if one"
_UNNEST = Advice(
    "give the column as real lists, in JSON Lines, Parquet or a frame, where {multi_hot} COLUMN.FIELD takes a field of "
    "each; or give a dict of numbers to {weighted}; or pass {item_separator} none to take each cell as one item"
)


class SeparatorEvidence(NamedTuple):
    """What some cells show of how their column writes lists. Each text is an example, or empty."""

    has_usual: bool = False
    example: str = ""  # a cell that is no list, with another likely separator
    spaced: str = ""
    unspaced: str = ""
    of_r: str = ""
    range_of_r: str = ""
    unsplit: str = ""  # a weighted name that seems to hold another item

    def merged(self, other: "SeparatorEvidence") -> "SeparatorEvidence":
        examples = (own or theirs for own, theirs in zip(self[1:], other[1:], strict=True))
        return SeparatorEvidence(self.has_usual or other.has_usual, *examples)

    def doubt(self) -> tuple[str, Advice] | None:
        """Why the column can be read in two ways, if it can."""
        if self.example and not self.has_usual:
            advice = Advice(_SEVERAL_OR_ONE, ";" if ";" in self.example else ",", USUAL_SEPARATOR)
            return f"no cell has a {USUAL_SEPARATOR!r}, but some are like {quoted(self.example)}", advice
        if self.unsplit:
            advice = Advice(
                _SEVERAL_OR_ONE, next((mark for mark in ";," if mark in self.unsplit), " "), USUAL_SEPARATOR
            )
            return f"the name {quoted(self.unsplit)} seems to hold another item and its number", advice
        for cell, writer, beside in ((self.spaced, "numpy", self.unspaced), (self.range_of_r, "R", self.of_r)):
            if cell and beside:
                cause = f"beside {quoted(beside)}, {quoted(cell)} may be one item, or several as {writer} prints them"
                return cause, Advice("write the lists as JSON, or with {0!r} between the items", USUAL_SEPARATOR)
        return None


class ListForm(NamedTuple):
    """How the cells of a column hold their items."""

    separator: str | None = None
    is_weighted: bool = False


PASSAGES = ListForm(NO_SEPARATOR)  # of text: a cell is one passage, or a list of them. No run of words spans two


class ItemFinder:
    """Without a separator, it reads printed lists and splits other cells at the usual one, gathering evidence."""

    def __init__(self, form: ListForm, needs_evidence: bool = False) -> None:
        self._needs_evidence = needs_evidence
        self._separator = form.separator
        self._is_weighted = form.is_weighted
        self._has_usual = False
        self._examples: dict[str, str] = {}

    @property
    def evidence(self) -> SeparatorEvidence:
        return SeparatorEvidence(self._has_usual, **self._examples)

    def clean_items_of(self, cells: Cells, missing: MissingWords) -> Lists:
        """For clean cells. The items may lie in this thread's scratch. Weighted ones have Floats as their values."""
        lists = self.items_of(cells)
        if self._is_weighted:
            lists = with_numbers(lists, missing)
            if self._needs_evidence and self._separator is None and isinstance(lists.items, Texts):
                self._examples.update({"unsplit": name} if (name := unsplit_name(lists.items)) else {})
            return lists
        try:
            return lists if lists is cells else lists.with_items(missing.cleaned(lists.items))
        except CellError as error:
            raise lists.error_in_item(error) from None

    def items_of(self, cells: Cells) -> Lists:
        """Likewise, but the items still need cleaning, and parting from their numbers."""
        if not isinstance(cells, Lists):
            return self._items_of_texts(cells.texts())
        if not self._is_weighted and (refusal := cells.map_error()):
            raise refusal
        if cells.unsplit is None:
            return cells
        items = cells.items.texts()
        whole = np.flatnonzero(cells.unsplit)
        singly = Lists(np.arange(len(items) + 1), items, values=cells.values)
        try:
            return singly.replaced(whole, self._items_of_texts(items.take(whole))).grouped(cells.pointers)
        except CellError as error:
            raise cells.error_in_item(error.at(whole[error.index])) from None

    def _items_of_texts(self, texts: Texts) -> Lists:
        if self._separator == NO_SEPARATOR:
            return Lists(np.arange(len(texts) + 1), texts)
        if self._separator is not None:
            return _split(texts, self._separator)
        if not self._is_weighted:
            return self._lists_or_split(texts)
        return _beside(read_maps(texts), texts, self._lists_or_split)

    def _lists_or_split(self, texts: Texts) -> Lists:
        return _beside(self._printed_lists(texts), texts, self._split_as_usual)

    def _split_as_usual(self, texts: Texts) -> Lists:
        found = _split(texts, USUAL_SEPARATOR)
        if not self._needs_evidence:
            return found
        sizes = np.diff(found.pointers)
        if sizes.max(initial=0) > 1:
            self._has_usual = True
        elif not self._has_usual and "example" not in self._examples and (example := self._with_other_separator(texts)):
            self._examples["example"] = example
        if "range_of_r" not in self._examples and (example := _range_of_r(texts, sizes)):
            self._examples["range_of_r"] = example
        return found

    def _with_other_separator(self, texts: Texts) -> str:
        """A cell that may have one. A comma within a weight is its decimal or thousands mark."""
        data, offsets = texts.packed()
        is_mark = data == ord(",")
        if self._is_weighted and is_mark.any():
            is_digit = _IS_DIGIT[data]
            is_mark[1:-1] &= ~(is_digit[:-2] & is_digit[2:])
        place = first(is_mark | (data == ord(";")))
        return "" if place is None else texts[int(offsets.searchsorted(place, "right")) - 1]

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


def _beside(printed: tuple[Lists, np.ndarray], texts: Texts, read_others: Callable[[Texts], Lists]) -> Lists:
    """All the cells as lists, given those at some rows."""
    found, rows = printed
    if not len(rows):
        return read_others(texts)
    if len(rows) == len(texts):
        return found
    is_found = np.zeros(len(texts), bool)
    is_found[rows] = True
    return read_others(texts.blanked(is_found)).replaced(rows, found)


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
