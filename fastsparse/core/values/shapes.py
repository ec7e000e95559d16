"""Applies a rule for one cell to many, by running it once for each shape.

A cell's shape is its text with the digits that carry its value turned into ones: `0025.30` and `0099.10` both have the
shape `0011.10`. A column has few shapes, however many values it has, and a shape shows all of a spelling.
"""

import re
from collections.abc import Callable

import numpy as np

from ...errors import CellError
from ...kernels import shapes as kernels
from ..cells import Texts, as_bytes
from ..dictionary import Dictionary
from ..origins import Cell
from ..scratch import Scratch
from .written import Time, read_value

_SIFTED = Scratch()


def sifted(cells: Texts, most_digits: int) -> tuple[Texts, bool]:
    """Fewer cells that show the same spelling, and whether a word was left out.

    Integers of up to `most_digits` digits give way to one of each length.
    """
    rows = _SIFTED.get(len(cells), np.int64)
    seen = np.zeros(2, np.int64)
    found = kernels.sift(*cells.bare(), most_digits, rows, seen)
    has_words, lengths = seen.tolist()
    integers = Texts.of("1".ljust(size, "0")[:size] for size in range(lengths.bit_length()) if lengths >> size & 1)
    return Texts.joined([cells.take(rows[:found]), integers]) if found else integers, bool(has_words)


def masked(cells: Texts) -> tuple[np.ndarray, Texts]:
    """The positions of the cells that may be numbers, times or constants, and their shapes. The others are words."""
    rows = np.empty(len(cells), np.int64)
    offsets = np.empty(len(cells) + 1, np.int64)
    data = np.empty(int(np.minimum(cells.lengths(), kernels.LONGEST_VALUE).sum()), np.uint8)
    found = kernels.mask_digits(*cells.bare(), rows, data, offsets)
    origins = None if cells.origins is None else cells.origins[rows[:found]]
    return rows[:found], Texts.between(data, offsets[: found + 1], origins)


class Shapes:
    """The distinct shapes of some cells. Cell `rows[i]` has the shape `distinct[codes[i]]`."""

    def __init__(self, cells: Texts) -> None:
        self.cells = cells
        self.rows, shapes = masked(cells)
        dictionary = Dictionary()
        self.codes = dictionary.add(shapes)
        self.distinct = dictionary.values().cells()

    def has_words(self) -> bool:
        return len(self.rows) < len(self.cells) or any(read_value(*shape) is None for shape in self.distinct)

    def judged(self, judge: Callable[[Cell], int], for_words: int) -> np.ndarray:
        """A small number for each cell, from a function of its shape."""
        verdicts = np.full(len(self.cells), for_words, np.int8)
        verdicts[self.rows] = np.array([judge(shape) for shape in self.distinct], np.int8)[self.codes]
        return verdicts

    def rewritten(self, rewrite: Callable[[Cell], str]) -> Texts:
        """The cells in other spellings, without origins. Words stay. `rewrite` may raise a CellError."""
        changes = {}
        for code, shape in enumerate(self.distinct):
            try:
                changes[code] = rewrite(shape)
            except CellError as error:
                raise error.at(self.rows[np.argmax(self.codes == code)]) from None
        changes = {code: new for code, new in changes.items() if new != self.distinct[code][0]}
        if not changes:
            return self.cells.without_origins()

        order = np.argsort(self.codes.astype(np.min_scalar_type(len(self.distinct))), kind="stable")
        bounds = np.searchsorted(self.codes[order], np.arange(len(self.distinct) + 1))
        parts = [self.cells.without_origins()]
        places = np.arange(len(self.cells))
        size = len(self.cells)
        for code, new in changes.items():
            rows = self.rows[order[bounds[code] : bounds[code + 1]]]
            alike = self.cells.take(rows)
            if _keeps_digits(self.distinct[code], new):
                parts.append(_with_digits_of(alike, self.distinct[code][0], new))
            else:
                parts.append(_one_by_one(alike, rewrite))
            places[rows] = np.arange(size, size + len(rows))
            size += len(rows)
        return Texts.joined(parts).take(places)


def _keeps_digits(shape: Cell, new: str) -> bool:
    """Only moving a time to another offset changes the digits of a value."""
    before = read_value(*shape)
    after = read_value(new, shape[1])
    return not isinstance(before, Time) or not isinstance(after, Time) or (before.offset or 0) == (after.offset or 0)


def _with_digits_of(cells: Texts, shape: str, new: str) -> Texts:
    """Fills the ones of a new shape with the digits that these cells, all of one shape, have in their place."""
    carrying = re.match(r"[^eE:]*(:[^Z+-]*)?", shape)  # up to an exponent or an offset
    sources = np.flatnonzero(as_bytes(carrying[0] if carrying else shape) == kernels.ONE)
    targets = np.flatnonzero(as_bytes(new) == kernels.ONE)[: len(sources)]
    data, starts, _ = cells.bare()
    filled = np.tile(as_bytes(new), (len(cells), 1))
    filled[:, targets] = data[starts[:, None] + sources]
    return Texts.between(filled.ravel(), np.arange(len(cells) + 1) * len(new))


def _one_by_one(cells: Texts, rewrite: Callable[[Cell], str]) -> Texts:
    distinct = Dictionary()
    codes = distinct.add(cells)
    return Texts.of(map(rewrite, distinct.values().cells())).take(codes)
