"""Makes a vectorizer's vocabulary: chooses among the terms that were counted, and gives each its column."""

from numbers import Integral

import numpy as np

from ..core.cells import Texts
from ..core.csr import Matrix, count_codes, translate_codes
from ..core.ordering import sort_bytes
from .threads import threads_for

# Strings if Python found them. The engine's become strings only once they are chosen.
Terms = list[str] | Texts

_TERMS_IN_A_BATCH = 1 << 18


def spelled(terms: Terms) -> list[str]:
    if isinstance(terms, list):
        return terms
    strings = str(terms.packed(joint=ord("\n"))[0].data, "utf-8").split("\n")  # no term has a line end
    strings.pop()
    return strings


def learn_vocabulary(
    terms: Terms, counts: Matrix, min_df: float, max_df: float, max_features: int | None
) -> tuple[dict[str, int], Matrix]:
    """The vocabulary, and the counts in its columns, which it may make of the given ones in place.

    As in scikit-learn, the vocabulary and the entries of each row stay in the order of `terms`.
    """
    if not len(terms):
        raise ValueError("empty vocabulary; perhaps the documents only contain stop words")
    if (kept := _within_frequencies(counts, min_df, max_df)) is not None:
        terms = _taken(terms, kept)
        counts = counts[:, kept]
    order = _alphabetical(terms)
    if max_features is not None and len(terms) > max_features:
        # Which of equally common terms stay is up to numpy's sort, so it gets the very array that scikit-learn's does.
        totals = np.asarray(counts.sum(axis=0)).ravel()[order]
        order = order[np.sort(np.argsort(-totals)[:max_features])]
        kept = np.sort(order)
        order = kept.searchsorted(order)
        terms = _taken(terms, kept)
        counts = counts[:, kept]
    columns = np.empty(len(order), np.int32)
    columns[order] = np.arange(len(order), dtype=np.int32)
    if counts.indices.dtype == np.int32:
        translate_codes(counts.indices, columns, counts.indices)
    else:
        counts.indices[:] = columns[counts.indices]
    # With `max_features`, scikit-learn's columns are numpy's integers.
    numbers = columns.tolist() if max_features is None else list(columns.astype(np.int64))
    return dict(zip(spelled(terms), numbers, strict=True)), counts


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


def _taken(terms: Terms, index: np.ndarray) -> Terms:
    return [terms[at] for at in index.tolist()] if isinstance(terms, list) else terms.take(index)


def _alphabetical(terms: Terms) -> np.ndarray:
    """The order that sorts them by code point, as the bytes of UTF-8 do too."""
    if isinstance(terms, list):
        return np.array(sorted(range(len(terms)), key=terms.__getitem__))
    with threads_for(len(terms) // _TERMS_IN_A_BATCH):
        return sort_bytes(terms)[0]
