"""Counts the terms of each document: in Python if the input is small, and else with the engine."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from copy import copy
from itertools import accumulate, chain, count, repeat
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from ..core.cells import Lists, Texts, pointers_of
from ..core.csr import Matrix, csr_matrix, index_dtype, translate_codes
from ..core.dictionary import Dictionary
from ..core.parallel import parallel_map, pool_size
from ..core.ragged import Ragged
from ..core.scratch import release_scratch
from ..core.terms import TermFinder
from ..kernels.ragged import rank_by_appearance
from .documents import BATCH_SIZE, Batch, Portion, batches_of, is_small, portions_of
from .term_lists import StringTerms, TermList, TextTerms, inverse
from .threads import threads_for
from .word_runs import LONGEST_RUN, runs_of

_WORD = re.compile(r"\w\w+")  # it finds what the default pattern does, and sooner
_ABSENT = -(2**31)  # the column of a term that the vocabulary lacks


class TermCounter:
    """For one call of a vectorizer whose settings the engine serves."""

    def __init__(self, vectorizer: CountVectorizer) -> None:
        self._vectorizer = vectorizer
        self._analyze = vectorizer.build_analyzer()  # which also warns of stop words that can never match
        self._stop_words = vectorizer.get_stop_words()
        self._dtype = vectorizer.dtype

    def count_all(self, documents: Any) -> tuple[TermList, Matrix]:
        """The distinct terms in the order of their first appearance, and a column of counts for each."""
        portions = iter(portions_of(documents))
        first = next(portions)
        if is_small(first):
            columns: dict[str, int] = defaultdict(count().__next__)
            rows = [list(map(columns.__getitem__, self._terms_of(document))) for document in first]
            return StringTerms(list(columns)), self._small_matrix(rows, len(columns))
        terms, parts = self._coded_terms(chain([first], portions))
        ranks = np.full(len(terms), -1, np.int32)
        with threads_for(len(parts)):
            matrix = self._matrix(parallel_map(_counted, _ranked(parts, ranks), pool_size()), len(terms))
        return terms.take(inverse(ranks)), matrix

    def _coded_terms(self, portions: Iterable[Portion]) -> tuple[TermList, list[Ragged]]:
        shortest, longest = map(int, self._vectorizer.ngram_range)
        sorts_runs = 1 < longest <= LONGEST_RUN
        coder = _Coder(self._vectorizer, *((1, 1) if sorts_runs else (shortest, longest)))
        parts = [part for portion in portions for part in coder.coded(portion)]
        texts = coder.terms()
        if not sorts_runs or not len(texts):
            return TextTerms(texts), parts
        with threads_for(len(parts)):
            return runs_of(texts, parts, shortest, longest)

    def count_known(self, documents: Any, vocabulary: dict[Any, int]) -> Matrix:
        """The vocabulary is asked anew at each call, since its owner may edit it."""
        parts: list[Ragged] = []
        for portion in portions_of(documents):
            if not parts and is_small(portion):
                rows = [map(vocabulary.get, self._terms_of(document)) for document in portion]
                return self._small_matrix(rows, len(vocabulary))
            parts += self._known_in(portion, vocabulary)
        with threads_for(len(parts)):
            return self._matrix(parts, len(vocabulary))

    def _known_in(self, portion: Portion, vocabulary: dict[Any, int]) -> list[Ragged]:
        # A coder for each portion, so that the unknown terms of a long stream do not pile up.
        coder = _Coder(self._vectorizer, *map(int, self._vectorizer.ngram_range))
        parts = coder.coded(portion)
        terms = TextTerms(coder.terms())
        columns = np.fromiter(map(vocabulary.get, terms.strings(), repeat(_ABSENT)), np.int32, len(terms))
        if len(known := columns[columns != _ABSENT]):
            _check_columns(known.min(), known.max(), len(vocabulary))

        def count_part(part: Ragged) -> Ragged:
            translate_codes(part.items, columns, part.items)
            return _counted(part)

        with threads_for(len(parts)):
            return parallel_map(count_part, parts, pool_size())

    def _terms_of(self, document: Any) -> list[str]:
        """As scikit-learn's analyzer, with fewer calls for a plain string."""
        if type(document) is not str:
            return self._analyze(document)
        words = _WORD.findall(document.lower() if self._vectorizer.lowercase else document)
        return self._vectorizer._word_ngrams(words, self._stop_words)

    def _small_matrix(self, rows: Iterable[Iterable[int | None]], width: int) -> Matrix:
        """From the column of each term, which is None for an unknown one."""
        pointers = [0]
        columns: list[int] = []
        counts: list[int] = []
        for row in rows:
            previous = None
            for column in sorted([column for column in row if column is not None]):
                if column == previous:
                    counts[-1] += 1
                else:
                    columns.append(column)
                    counts.append(1)
                    previous = column
            pointers.append(len(columns))
        if columns:
            _check_columns(min(columns), max(columns), width)
        data = np.array(counts, np.int32).astype(self._dtype)
        return csr_matrix(data, np.array(columns, np.int32), np.array(pointers, np.int32), (len(pointers) - 1, width))

    def _matrix(self, parts: list[Ragged], width: int) -> Matrix:
        first_rows = list(accumulate(map(len, parts), initial=0))
        first_entries = list(accumulate((len(part.items) for part in parts), initial=0))
        index = index_dtype(first_entries[-1], first_rows[-1], width)
        data = np.empty(first_entries[-1], self._dtype)
        indices = np.empty(first_entries[-1], index)
        pointers = np.zeros(first_rows[-1] + 1, index)

        def place(number: int) -> None:
            part = parts[number]
            entries = slice(*first_entries[number : number + 2])
            data[entries] = part.values
            indices[entries] = part.items
            pointers[first_rows[number] + 1 : first_rows[number + 1] + 1] = part.pointers[1:] + entries.start

        parallel_map(place, range(len(parts)), pool_size())
        return csr_matrix(data, indices, pointers, (first_rows[-1], width))


class _Coder:
    """Gives each distinct run of `shortest` to `longest` words a code."""

    def __init__(self, vectorizer: CountVectorizer, shortest: int, longest: int) -> None:
        self._vectorizer = vectorizer
        self._ngram_range = shortest, longest
        self._dictionary = Dictionary()
        # Any other stop word equals no word, and may have no UTF-8.
        stop_words = [
            word for word in vectorizer.get_stop_words() or () if isinstance(word, str) and word.isprintable()
        ]
        self._finder = TermFinder(shortest, longest, bool(vectorizer.lowercase), stop_words)

    def terms(self) -> Texts:
        return self._dictionary.values()

    def coded(self, portion: Portion) -> list[Ragged]:
        """For each batch, the codes of its documents' terms."""
        batches = batches_of(portion)
        with threads_for(len(batches)):
            return parallel_map(self._coded_batch, batches, pool_size())

    def _coded_batch(self, batch: Batch) -> Ragged:
        documents = batch()
        terms = self._finder.terms_of(documents) if isinstance(documents, Texts) else self._analyzed(documents)
        codes = self._dictionary.add(terms.items.texts()) if len(terms.items) else np.empty(0, np.int32)
        if len(codes) > 4 * BATCH_SIZE:
            release_scratch()  # or the caller's thread would keep the room for a huge document
        return Ragged(terms.pointers, codes)

    def _analyzed(self, documents: list[Any]) -> Lists:
        """scikit-learn decodes bytes, and words the error for what is no text."""
        vectorizer = copy(self._vectorizer)
        vectorizer.ngram_range = self._ngram_range
        rows = list(map(vectorizer.build_analyzer(), documents))
        return Lists(pointers_of(np.array(list(map(len, rows)))), Texts.of(chain.from_iterable(rows)))


def _ranked(parts: list[Ragged], ranks: np.ndarray) -> Iterator[Ragged]:
    """Part after part, replaces the codes with their ranks in the order of first appearance."""
    ranked = 0
    for part in parts:
        ranked = rank_by_appearance(part.items, ranks, ranked)
        yield part


def _counted(part: Ragged) -> Ragged:
    """Each row's distinct items with their counts. Those are narrow, as they must wait for the size of the matrix."""
    merged = part.merged(adds_up=True)
    counts = merged.all_values()
    return Ragged(merged.pointers, merged.items, counts.astype(np.min_scalar_type(int(counts.max(initial=0)))))


def _check_columns(lowest: int, highest: int, width: int) -> None:
    """scikit-learn would return a matrix with entries outside its shape."""
    if lowest < 0 or highest >= width:
        column = lowest if lowest < 0 else highest
        raise ValueError(f"`vocabulary_` has {width} terms, so it cannot give one of them the column {column}.")
