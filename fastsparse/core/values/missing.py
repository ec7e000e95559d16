"""The cells that a user lists as standing for a missing value."""

import copy
from collections.abc import Sequence

import numpy as np

from .. import origins
from ..cells import Cells, Floats, Integers, Lists, Texts, Timestamps
from ..cleaning import clean, clean_text
from ..dictionary import Dictionary
from ..numbers import are_floats, parse_floats
from ..origins import Cell
from ..thousands import without_thousands
from .keys import loose_key
from .shapes import Shapes
from .written import GAP, Number, Time, padding_of, read_value


class MissingWords:
    """Cleans cells, and empties those that equal a word: `-999` stands for `-999.0` too, but `7` not for `007`.

    Without `by_value`, text must be spelled exactly as a word is, which is how format version 1 was trained.
    """

    normalises = True

    def __init__(self, words: Sequence[str], decimal: str, thousands: str | None = None, by_value: bool = True) -> None:
        self._thousands = thousands
        self.words = tuple(map(clean_text, words))
        self.decimal = decimal
        self.text_origin = origins.of_text(decimal)
        values = {word: read_value(word, self.text_origin) for word in self.words}
        spelled = [word for word, value in values.items() if value not in (None, GAP)]
        self._for_typed = {loose_key((word, self.text_origin)) for word in spelled}
        unpadded = [word for word in spelled if by_value and not padding_of(word).leading]
        self._for_text = {loose_key((word, self.text_origin)) for word in unpadded}
        self._has_times = any(isinstance(value, Time) for value in values.values())
        numbers = [word for word, value in values.items() if isinstance(value, Number) or value in ("inf", "-inf")]
        self._numbers = [float(word.replace(",", ".")) for word in numbers]
        with np.errstate(over="ignore"):
            singles = [float(np.float32(number)) for number in self._numbers if not number.is_integer()]
        self._floats = self._numbers + singles  # a record holds a float32 with all its digits

    def without_normalising(self) -> "MissingWords":
        other = copy.copy(self)
        other.normalises = False
        return other

    def cleaned(self, cells: Cells) -> Cells:
        """Any cells but Lists. Text gets the origin that says what its decimal mark is."""
        if isinstance(cells, Floats):
            return cells.blanked(np.isin(cells.values, self._floats)) if self._floats else cells
        if isinstance(cells, Integers):
            whole = [int(key) for key in self._for_typed if key.lstrip("-").isdigit() and abs(int(key)) < 2**63]
            return cells.blanked(np.isin(cells.values, whole)) if whole else cells
        if isinstance(cells, Timestamps) and not self._has_times:
            return cells
        texts = clean(cells, self.words, self.normalises)
        if self.text_origin != origins.TEXT:
            texts = texts.with_origins(np.maximum(texts.all_origins(), self.text_origin))
        if self._for_text or (self._for_typed and texts.origins is not None):
            return texts.blanked(self._are_missing(texts))
        return texts

    def as_numbers(self, cells: Cells) -> Cells:
        """Clean cells for a reader of numbers. A category keeps its thousands marks."""
        if self._thousands is None or isinstance(cells, Lists):
            return cells
        return self.cleaned(without_thousands(cells, self._thousands, self.decimal))

    def _are_missing(self, texts: Texts) -> np.ndarray:
        shapes = Shapes(texts)
        keys = shapes.rewritten(loose_key)
        is_typed = texts.all_origins() >= origins.FIRST_TYPED
        is_padded = shapes.judged(lambda shape: padding_of(shape[0]).leading > 0, for_words=True).view(bool)
        missing = np.where(is_typed, _among(keys, self._for_typed), _among(keys, self._for_text) & ~is_padded)
        if (floats := are_floats(texts)).any():
            numbers = parse_floats(texts)
            missing |= floats & np.isin(numbers, self._floats) & np.isfinite(numbers)
        return missing

    def cleaned_one(self, cell: Cell) -> Cell:
        text = clean_text(cell[0], self.words, self.normalises)
        origin = cell[1] or self.text_origin
        if not self._for_typed:
            return text, origin
        keys = self._for_typed if origin >= origins.FIRST_TYPED else self._for_text
        if keys and loose_key((text, origin)) in keys:
            is_missing = origin >= origins.FIRST_TYPED or not padding_of(text).leading
        else:
            is_missing = origin == origins.FLOAT and bool(self._floats and text) and float(text) in self._floats
        return ("" if is_missing else text), origin


def _among(keys: Texts, chosen: set[str]) -> np.ndarray:
    known = Dictionary()
    known.add(Texts.of(chosen))
    return known.find(keys) >= 0
