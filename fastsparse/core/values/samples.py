"""Collects what the cells of a column show of its spelling."""

import threading
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...kernels.table import NO_INTEGER
from .. import origins
from ..cells import Cells, Coded, Integers, Texts
from ..dictionary import Dictionary
from ..json_arrays import Json
from ..numbers import are_floats, parse_floats
from ..origins import Cell
from .keys import exact_key
from .precision import Precision
from .shapes import Shapes, masked, sifted
from .written import read_value

_MOST_SHAPES_AMONG_WORDS = 200  # with more, these are ids of which some look like numbers by chance
_FLOAT_DIGITS = 15  # a float keeps any number of this many


class Samples(NamedTuple):
    """What some cells show of their column's spelling."""

    shapes: frozenset[Cell] = frozenset()
    has_words: bool = False
    text_precision: Precision = Precision()
    typed_precision: Precision = Precision()
    beyond_float: bool = False  # some number has digits that a float would lose
    are_ids: bool = False  # see _MOST_SHAPES_AMONG_WORDS; nothing else is known then

    def merged(self, other: "Samples") -> "Samples":
        shapes = self.shapes | other.shapes
        has_words = self.has_words or other.has_words
        if self.are_ids or other.are_ids or (has_words and len(shapes) > _MOST_SHAPES_AMONG_WORDS):
            return Samples(has_words=True, are_ids=True)
        text = self.text_precision.merged(other.text_precision)
        typed = self.typed_precision.merged(other.typed_precision)
        return Samples(shapes, has_words, text, typed, self.beyond_float or other.beyond_float)

    def to_json(self) -> list[object]:
        return [sorted(self.shapes), *self[1:]]

    @classmethod
    def from_json(cls, stored: Json) -> "Samples":
        shapes, has_words, text, typed, *flags = stored
        return cls(frozenset(map(tuple, shapes)), has_words, Precision(*text), Precision(*typed), *flags)


class Sampler:
    """Collects the samples of one column, from any number of threads."""

    def __init__(self) -> None:
        self.samples = Samples()
        self._shapes = Dictionary()
        self._shapes_taken = 0
        self._lock = threading.Lock()

    def add(self, cells: Cells) -> None:
        if self.samples.are_ids:
            return
        texts = self._telling(cells)
        has_words = False
        if texts.origins is None:
            texts, has_words = sifted(texts, _plain_digits(self.samples.text_precision))
        if not len(texts) and has_words <= self.samples.has_words:
            return
        rows, shapes = masked(texts)
        self._shapes.add(shapes)
        found = self._with_numbers(Samples(has_words=has_words or len(rows) < len(texts)), texts.take(rows))
        with self._lock:
            new = self._shapes.values(self._shapes_taken).cells()
            self._shapes_taken += len(new)
            values = frozenset(shape for shape in new if read_value(*shape) is not None)
            found = found._replace(shapes=values, has_words=found.has_words or len(values) < len(new))
            self.samples = self.samples.merged(found)

    def _telling(self, cells: Cells) -> Texts:
        """The cells, or fewer that show as much."""
        if isinstance(cells, Coded):
            return cells.compact().values
        if isinstance(cells, Integers) and len(present := cells.values[cells.values != NO_INTEGER]):
            sizes = np.abs(present)
            if sizes.max() < 10 ** _plain_digits(self.samples.typed_precision):
                return Integers(np.array([cells.values.min(), present.min(), sizes.min(), sizes.max()])).texts()
        return cells.texts()

    def _with_numbers(self, found: Samples, cells: Texts) -> Samples:
        long = (cells.lengths() > _FLOAT_DIGITS) & ~are_floats(cells) & (not self.samples.beyond_float)
        is_typed = cells.all_origins() >= origins.FIRST_TYPED
        known = self.samples.typed_precision if is_typed.any() else self.samples.text_precision
        if known.is_double() and not long.any():
            return found
        numbers = parse_floats(cells)
        long &= np.isfinite(numbers)
        beyond_float = bool(long.any()) and not _are_spelled_by(cells.take(long), numbers[long])
        text = Precision.of(numbers[~is_typed])
        typed = Precision.of(numbers[is_typed])
        return found._replace(text_precision=text, typed_precision=typed, beyond_float=beyond_float)


class ShapeCodes:
    """Numbers the shapes of the cells that a sampler sees, so that some of its rows can be sampled afterwards."""

    def __init__(self, sampler: Sampler) -> None:
        self._sampler = sampler
        self._shapes = Dictionary()

    def of(self, cells: Cells) -> np.ndarray:
        """0 for a word."""
        if self._sampler.samples.are_ids:
            return np.zeros(len(cells), np.uint8)
        rows, shapes = masked(cells.texts())
        codes = np.zeros(len(cells), np.int32)
        codes[rows] = self._shapes.add(shapes) + 1
        return codes.astype(np.min_scalar_type(len(self._shapes)))

    def samples_of(self, all_codes: Iterable[np.ndarray]) -> Samples:
        """Whether the column held float32 is a fact of its type, and so still comes from all cells."""
        if self._sampler.samples.are_ids:
            return self._sampler.samples
        is_seen = np.zeros(len(self._shapes) + 1, bool)
        for codes in all_codes:
            is_seen[codes] = True
        shapes = self._shapes.values().take(is_seen[1:]).cells()
        values = frozenset(shape for shape in shapes if read_value(*shape) is not None)
        return self._sampler.samples._replace(shapes=values, has_words=bool(is_seen[0]) or len(values) < len(shapes))


def _plain_digits(known: Precision) -> int:
    """The most digits of an integer that cannot show anything new of its column's precision."""
    return _FLOAT_DIGITS if known.is_double() else 7


def _are_spelled_by(cells: Texts, numbers: np.ndarray) -> bool:
    from ..arrow import spell_floats

    keys = Dictionary()
    own, as_floats = (keys.add(Shapes(each).rewritten(exact_key)) for each in (cells, spell_floats(numbers)))
    return bool(((own == as_floats) | (numbers == 0)).all())
