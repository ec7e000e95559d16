"""Lists of distinct terms. Those that the engine finds become strings only once they are chosen."""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import Protocol

import numpy as np

from ..core.cells import Texts
from ..core.ordering import sort_bytes
from ..core.parallel import parallel_map, pool_size
from .threads import threads_for

JOINT = "\n"  # which no term has
_TERMS_IN_A_PIECE = 1 << 14
_TERMS_IN_A_BATCH = 1 << 18


class TermList(Protocol):
    def __len__(self) -> int: ...

    def take(self, index: np.ndarray) -> "TermList": ...

    def ranks(self) -> np.ndarray:
        """Each term's position in the order of code points, as int32."""

    def strings(self) -> Iterable[str]: ...


class StringTerms:
    def __init__(self, strings: list[str]) -> None:
        self._strings = strings

    def __len__(self) -> int:
        return len(self._strings)

    def take(self, index: np.ndarray) -> "StringTerms":
        return StringTerms([self._strings[at] for at in index.tolist()])

    def ranks(self) -> np.ndarray:
        return inverse(np.array(sorted(range(len(self)), key=self._strings.__getitem__)))

    def strings(self) -> Iterable[str]:
        return self._strings


class TextTerms:
    def __init__(self, texts: Texts) -> None:
        self._texts = texts

    def __len__(self) -> int:
        return len(self._texts)

    def take(self, index: np.ndarray) -> "TextTerms":
        return TextTerms(self._texts.take(index))

    def ranks(self) -> np.ndarray:
        with threads_for(len(self) // _TERMS_IN_A_BATCH):
            return inverse(sort_bytes(self._texts)[0])  # the bytes of UTF-8 sort as its code points do

    def strings(self) -> Iterable[str]:
        return strings_of(len(self), lambda piece: self._texts.take(piece).packed(ord(JOINT))[0])


def pieces_of(count: int) -> list[slice]:
    """So that Python's objects are made a piece at a time, and are still in cache when they are used."""
    return [slice(start, start + _TERMS_IN_A_PIECE) for start in range(0, count, _TERMS_IN_A_PIECE)]


def strings_of(count: int, spell: Callable[[slice], np.ndarray]) -> Iterable[str]:
    """`spell` gives the UTF-8 of a piece of the terms, with the joint after each."""
    with threads_for(count // _TERMS_IN_A_BATCH):
        texts = parallel_map(spell, pieces_of(count), pool_size())
    return chain.from_iterable(str(text[:-1].data, "utf-8").split(JOINT) for text in texts)


def inverse(permutation: np.ndarray) -> np.ndarray:
    positions = np.empty(len(permutation), np.int32)
    positions[permutation] = np.arange(len(permutation), dtype=np.int32)
    return positions


def ranks_among(chosen: np.ndarray, count: int) -> np.ndarray:
    """The ranks of some distinct numbers below `count`."""
    flags = np.zeros(count, bool)
    flags[chosen] = True
    return np.cumsum(flags, dtype=np.int32)[chosen] - np.int32(1)
