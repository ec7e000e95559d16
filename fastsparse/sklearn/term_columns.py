"""Makes a vectorizer's vocabulary: chooses among the terms that were counted, and gives each its column."""

from collections.abc import Iterable
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np

from ..core.csr import Matrix, count_codes, translate_codes
from .term_lists import TermList, inverse, pieces_of, ranks_among


def learn_vocabulary(
    terms: TermList, counts: Matrix, min_df: float, max_df: float, max_features: int | None
) -> tuple[dict[str, int], Matrix]:
    """The vocabulary, and the counts in its columns, which it may make of the given ones in place.

    As in scikit-learn, the vocabulary and the entries of each row stay in the order of `terms`.
    """
    if not len(terms):
        raise ValueError("empty vocabulary; perhaps the documents only contain stop words")
    if (kept := _within_frequencies(counts, min_df, max_df)) is not None:
        terms = terms.take(kept)
        counts = counts[:, kept]
    columns = terms.ranks()
    if max_features is not None and len(terms) > max_features:
        kept = _most_common(counts, inverse(columns), max_features)
        columns = ranks_among(columns[kept], len(terms))
        terms = terms.take(kept)
        counts = counts[:, kept]
    if counts.indices.dtype == np.int32:
        translate_codes(counts.indices, columns, counts.indices)
    else:
        counts.indices[:] = columns[counts.indices]
    # With `max_features`, scikit-learn's columns are numpy's integers.
    numbers = _integers(columns) if max_features is None else columns.astype(np.int64)
    return _as_dict(terms.strings(), numbers), counts


def _within_frequencies(counts: Matrix, min_df: float, max_df: float) -> np.ndarray | None:
    """The columns that enough documents have and not too many, or None for all."""
    rows, width = counts.shape
    fewest, most = (limit if isinstance(limit, Integral) else limit * rows for limit in (min_df, max_df))
    if most < fewest:
        raise ValueError("max_df corresponds to < documents than min_df")
    if fewest <= 1 and most >= rows:
        return None
    frequencies = count_codes(counts.indices, width)
    kept = np.flatnonzero((fewest <= frequencies) & (frequencies <= most))
    if not len(kept):
        raise ValueError("After pruning, no terms remain. Try a lower min_df or a higher max_df.")
    return kept if len(kept) < width else None


def _most_common(counts: Matrix, alphabetical: np.ndarray, limit: int) -> np.ndarray:
    """Which of equally common terms stay is up to numpy's sort, so it gets the very array that scikit-learn's does."""
    totals = np.asarray(counts.sum(axis=0)).ravel()[alphabetical]
    return np.sort(alphabetical[np.argsort(-totals)[:limit]])


def _integers(array: np.ndarray) -> Iterable[int]:
    return chain.from_iterable(array[piece].tolist() for piece in pieces_of(len(array)))


def _as_dict(terms: Iterable[str], columns: Iterable[int]) -> dict[str, int]:
    """A dict that has had a key other than a string keeps the hashes in its table, so a large one fills much sooner."""
    vocabulary: dict[Any, int] = {None: 0}
    vocabulary.update(zip(terms, columns, strict=True))
    del vocabulary[None]
    return vocabulary
