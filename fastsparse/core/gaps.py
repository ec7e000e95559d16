"""The words that programs write for a missing number or time. In a category they are values like any other."""

import numpy as np

from .cells import Cells, Coded, Texts
from .dictionary import Dictionary

GAP_WORDS = ("NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NaT", "NULL", "null", "None", "\\N")
_LONGEST = max(map(len, GAP_WORDS))
_IS_INITIAL = np.isin(np.arange(256), [ord(word[0]) for word in GAP_WORDS])


def are_gap_words(cells: Cells) -> np.ndarray:
    """For clean cells."""
    if isinstance(cells, Coded):
        return are_gap_words(cells.values)[cells.index]
    if not isinstance(cells, Texts) or not len(cells.data):
        return np.zeros(len(cells), bool)
    found = cells.lengths() <= _LONGEST
    if found.any():
        found &= _IS_INITIAL.take(cells.data.take(cells.starts + cells.gap, mode="clip"))
    if found.any():
        words = Dictionary()
        words.add(Texts.of(GAP_WORDS))
        found[found] = words.find(cells.take(found).without_origins()) >= 0
    return found


def without_gap_words(cells: Cells) -> Cells:
    found = are_gap_words(cells)
    return cells.texts().blanked(found) if found.any() else cells
