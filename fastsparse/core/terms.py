"""The terms of texts, which are their words and runs of words, and the weights that tf-idf gives them."""

import re
from collections.abc import Collection
from functools import cache

import numpy as np

from ..kernels import ragged
from ..kernels import terms as kernels
from .cells import Lists, Texts
from .dictionary import Dictionary
from .scratch import Scratch

_NO_CODES = np.empty(0, np.int32)
_MASKED = Scratch()
_PACKED = Scratch()
_BOUNDS = Scratch()
_RUN_BOUNDS = Scratch()


class _Characters:
    """The kernel's table. Python itself is asked about each character, but only on the pages that some text uses."""

    def __init__(self, lowers: bool) -> None:
        self._lowers = lowers
        self.table = np.zeros(kernels.LAST_POINT + 1, np.int64)
        self.fill(0)

    def fill(self, page: int) -> None:
        """Several threads may fill one page, since all write the same."""
        points = range(page << kernels.PAGE_BITS, (page + 1) << kernels.PAGE_BITS)
        self.table[points.start : points.stop] = [self._entry(chr(point)) for point in points]

    def _entry(self, character: str) -> int:
        masked = re.sub(r"\W", " ", character.lower() if self._lowers else character).encode()
        # Python tells these two properties only by how it lowers a sigma that comes after the character.
        if (character + "Σ").lower().endswith("ς"):
            case = kernels.CASED
        else:
            case = kernels.CASE_IGNORABLE if f"A{character}Σ".lower().endswith("ς") else 0
        return int.from_bytes(masked, "little") << 8 | case | len(masked)


_characters = cache(_Characters)


class TermFinder:
    """Finds what scikit-learn's `CountVectorizer` does with its default pattern, and in the same order."""

    def __init__(
        self, shortest: int = 1, longest: int = 1, lowers: bool = True, stop_words: Collection[str] = ()
    ) -> None:
        self._shortest = shortest
        self._longest = longest
        self._lowers = lowers
        self._stop_words = Dictionary() if stop_words else None
        if self._stop_words is not None:
            self._stop_words.add(Texts.of(stop_words))

    def terms_of(self, texts: Texts) -> Lists:
        """They lie in this thread's scratch."""
        pointers = np.zeros(len(texts) + 1, np.int64)
        if not len(texts):
            return Lists(pointers, texts)
        masked, cell_ends = self._masked(texts)
        bounds = _BOUNDS.get(int(cell_ends[-1]) + kernels.PADDING, np.int64)
        words = _between(masked, bounds, kernels.find_words(masked, cell_ends, pointers, bounds))
        if self._longest == 1 and self._stop_words is None:
            return Lists(pointers, words)
        stop_codes = _NO_CODES if self._stop_words is None else self._stop_words.find(words)
        packed = _PACKED.get(len(masked))
        words = _between(packed, bounds, kernels.pack_words(masked, pointers, bounds, stop_codes, packed))
        if self._longest == 1:
            return Lists(pointers, words)
        longest = min(self._longest, int((pointers[1:] - pointers[:-1]).max()))
        run_bounds = _RUN_BOUNDS.get(2 * len(words) * max(longest - self._shortest + 1, 0), np.int64)
        count = kernels.list_runs(pointers, bounds, min(self._shortest, longest + 1), longest, run_bounds)
        return Lists(pointers, _between(packed, run_bounds, count))

    def _masked(self, texts: Texts) -> tuple[np.ndarray, np.ndarray]:
        characters = _characters(self._lowers)
        # Lowering can make three bytes of two.
        masked = _MASKED.get(int(texts.lengths().sum()) * 3 // 2 + 4 * len(texts) + 2 * kernels.PADDING)
        cell_ends = np.empty(len(texts), np.int64)
        lacking = np.zeros(len(characters.table) >> kernels.PAGE_BITS, np.uint8)
        while not kernels.mask_text(*texts.bare(), characters.table, self._lowers, lacking, masked, cell_ends):
            for page in np.flatnonzero(lacking).tolist():
                characters.fill(page)
        return masked, cell_ends


def _between(data: np.ndarray, bounds: np.ndarray, count: int) -> Texts:
    return Texts(data, bounds[0 : 2 * count : 2], bounds[1 : 2 * count : 2])


def weigh(pointers: np.ndarray, columns: np.ndarray, counts: np.ndarray, idf: np.ndarray) -> None:
    """In place, turns float64 counts into tf-idf, with each row of length 1."""
    ragged.weigh_rows(pointers, columns, idf, counts)


def inverse_frequencies(counts: np.ndarray, rows: int) -> np.ndarray:
    """For terms that so many of the rows have. It counts one more row, which has them all."""
    return np.log((rows + 1) / (counts + 1.0)) + 1
