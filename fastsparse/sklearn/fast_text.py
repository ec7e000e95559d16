"""scikit-learn's vectorizers, with the work on documents done by the engine wherever their settings allow."""

from collections.abc import Iterable
from operator import attrgetter
from typing import Any

import numpy as np
import scipy.sparse
from sklearn import get_config
from sklearn.feature_extraction import text

from ..core.csr import Matrix
from .documents import as_iterable
from .internals import fit_context
from .term_columns import learn_vocabulary
from .term_counts import TermCounter
from .tfidf import fit_weights, weighted

# The engine serves a vectorizer that leaves these settings at their defaults, and these methods as they are.
_settings = attrgetter("input", "analyzer", "preprocessor", "tokenizer", "token_pattern", "strip_accents")
_METHODS = ("decode", "build_analyzer", "build_preprocessor", "build_tokenizer", "get_stop_words", "_word_ngrams")
_METHODS_OF_FITTING = ("_count_vocab", "_sort_features", "_limit_features")
_methods = attrgetter(*_METHODS, *_METHODS_OF_FITTING)
_DEFAULT_SETTINGS = _settings(text.CountVectorizer())
_DTYPES = {np.dtype(letter) for letter in "?bBhHiIlLqQfd"}


class FastCountVectorizer(text.CountVectorizer):
    def fit_transform(self, raw_documents: Iterable[Any], y: Any = None) -> Matrix:
        """Learns the vocabulary, and returns how often each document has each of its terms. `y` is ignored."""
        if self.vocabulary is None and not isinstance(raw_documents, str) and self._is_served():
            return self._learn_and_count(raw_documents)
        return super().fit_transform(raw_documents, y)

    @fit_context(prefer_skip_nested_validation=True)
    def _learn_and_count(self, documents: Iterable[Any]) -> Matrix:
        self._validate_vocabulary()
        terms, counts = TermCounter(self).count_all(documents)
        if self.binary:
            counts.data.fill(1)
        self.vocabulary_, counts = learn_vocabulary(terms, counts, self.min_df, self.max_df, self.max_features)
        return _as_configured(counts)

    def _count_vocab(self, raw_documents: Iterable[Any], fixed_vocab: bool) -> tuple[dict[str, int], Matrix]:
        """scikit-learn calls it to transform, and to fit with a given vocabulary, once it has made its checks."""
        if fixed_vocab and type(self.vocabulary_) is dict and self._is_served():
            return self.vocabulary_, _as_configured(TermCounter(self).count_known(raw_documents, self.vocabulary_))
        return super()._count_vocab(as_iterable(raw_documents), fixed_vocab)

    def _is_served(self) -> bool:
        """Settings that are not valid are not served, so that scikit-learn words the error."""
        try:
            shortest, longest = self.ngram_range
            return (
                _settings(self) == _DEFAULT_SETTINGS
                and _methods(type(self)) == _OWN_METHODS
                and self.__dict__.keys().isdisjoint(_METHODS + _METHODS_OF_FITTING)
                and isinstance(shortest, int | np.integer)
                and isinstance(longest, int | np.integer)
                and bool(1 <= shortest <= longest)
                and self.dtype is not None  # which numpy takes for float64, but scipy does not
                and np.dtype(self.dtype) in _DTYPES
            )
        except (TypeError, ValueError):
            return False


_OWN_METHODS = _methods(FastCountVectorizer)


class FastTfidfVectorizer(text.TfidfVectorizer, FastCountVectorizer):
    """In the order of its bases the fast counting comes after scikit-learn's class, whose `fit` therefore uses it."""

    def fit_transform(self, raw_documents: Iterable[Any], y: Any = None) -> Matrix:
        """Learns the vocabulary and its idf, and returns the documents' tf-idf. `y` is ignored."""
        if not self._has_served_counts():
            return super().fit_transform(raw_documents, y)
        self._check_params()
        self._tfidf = text.TfidfTransformer(
            norm=self.norm, use_idf=self.use_idf, smooth_idf=self.smooth_idf, sublinear_tf=self.sublinear_tf
        )
        counts = super(text.TfidfVectorizer, self).fit_transform(raw_documents)
        fit_weights(self._tfidf, counts)
        return weighted(self._tfidf, counts)

    def transform(self, raw_documents: Iterable[Any]) -> Matrix:
        """The documents' tf-idf, with the vocabulary and the idf that were fitted."""
        if "_tfidf" not in self.__dict__ or "vocabulary_" not in self.__dict__ or not self._has_served_counts():
            return super().transform(raw_documents)
        return weighted(self._tfidf, super(text.TfidfVectorizer, self).transform(raw_documents))

    def _has_served_counts(self) -> bool:
        """The kernels trust the counts, so no class of the user's may come between them and the weights."""
        bases = type(self).__mro__
        between = bases[bases.index(text.TfidfVectorizer) + 1 : bases.index(FastCountVectorizer)]
        is_direct = all(vars(base).keys().isdisjoint(("fit_transform", "transform")) for base in between)
        return is_direct and type(self.__dict__.get("vocabulary_", {})) is dict and self._is_served()


def _as_configured(matrix: Matrix) -> Matrix:
    return scipy.sparse.csr_array(matrix) if get_config().get("sparse_interface") == "sparray" else matrix
