"""Finds the distinct n-grams of a corpus by sorting the ranks of its words.

Most n-grams occur once. To hash the text of each, and then to sort those texts, takes several times as long.
"""

from collections.abc import Iterable
from itertools import accumulate

import numpy as np

from ..core.cells import Texts, pointers_of
from ..core.csr import INT32_LIMIT, count_codes
from ..core.parallel import parallel_map, pool_size
from ..core.ragged import Ragged
from ..kernels import runs as kernels
from .term_lists import JOINT, TextTerms, inverse, ranks_among, strings_of

# Each length takes a pass and four bytes for every word, even of the rows that are too short for it.
LONGEST_RUN = 5


class RunTerms:
    """Term i is `runs[numbers[i]]`. The runs are in alphabetical order, and `kernels.runs` describes them."""

    def __init__(
        self, words: tuple[np.ndarray, np.ndarray], sequence: np.ndarray, runs: np.ndarray, numbers: np.ndarray
    ) -> None:
        self._words = words
        self._sequence = sequence
        self._runs = runs
        self._numbers = numbers

    def __len__(self) -> int:
        return len(self._numbers)

    def take(self, index: np.ndarray) -> "RunTerms":
        return RunTerms(self._words, self._sequence, self._runs, self._numbers[index])

    def ranks(self) -> np.ndarray:
        return self._numbers if len(self) == len(self._runs) else ranks_among(self._numbers, len(self._runs))

    def strings(self) -> Iterable[str]:
        return strings_of(len(self), self._spelled)

    def _spelled(self, piece: slice) -> np.ndarray:
        runs = self._runs.take(self._numbers[piece])
        arguments = self._sequence, runs, *self._words, ord(JOINT)
        text = np.empty(kernels.spell_runs(*arguments, np.empty(0, np.uint8)), np.uint8)
        kernels.spell_runs(*arguments, text)
        return text


def runs_of(words: Texts, parts: list[Ragged], shortest: int, longest: int) -> tuple[RunTerms, list[Ragged]]:
    """From rows of codes of the words: the distinct runs, and the same rows with the codes of their runs.

    A space comes before any character of a word, so runs sort as the ranks of their words do.
    """
    ranks = TextTerms(words).ranks()
    first_places = list(accumulate((len(part.items) + len(part) for part in parts), initial=0))
    sequence = np.empty(first_places[-1], np.int32)
    lengths = longest - shortest + 1
    numbers = np.empty((len(sequence), lengths), np.int32)

    def write_words(at: int) -> None:
        kernels.write_sequence(parts[at].pointers, parts[at].items, ranks, sequence[first_places[at] :])

    def list_runs(at: int) -> Ragged:
        pointers = parts[at].pointers.copy()
        codes = np.empty(len(parts[at].items) * lengths, np.int32)
        size = kernels.list_numbers(pointers, numbers[first_places[at] :], shortest, longest, codes)
        return Ragged(pointers, codes[:size])

    parallel_map(write_words, range(len(parts)), pool_size())
    places = _sorted_places(sequence, len(words), longest)
    runs = np.empty(numbers.size, np.int64)  # memory is taken only for those that are found
    found = kernels.number_runs(sequence, places, shortest, longest, numbers, runs)
    if found > INT32_LIMIT:
        raise ValueError(f"The documents have more than {INT32_LIMIT:,} distinct terms.")
    terms = RunTerms(words.take(inverse(ranks)).packed(), sequence, runs[:found], np.arange(found, dtype=np.int32))
    return terms, parallel_map(list_runs, range(len(parts)), pool_size())


def _sorted_places(sequence: np.ndarray, words: int, longest: int) -> np.ndarray:
    """In the order of the `longest` words from each on."""
    starts = pointers_of(count_codes(sequence, words + 1))
    places = np.arange(len(sequence))
    spare = np.empty_like(places)
    for _ in range(longest):
        kernels.sort_by_word_before(sequence, places, starts.copy(), spare)
        places, spare = spare, places
    return places
