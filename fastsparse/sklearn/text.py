"""The public vectorizers. Their fast forms build on private parts of scikit-learn, so they are for known versions."""

from typing import TYPE_CHECKING

from .versions import IS_KNOWN

if TYPE_CHECKING or IS_KNOWN:
    from .fast_text import FastCountVectorizer as _CountVectorizer
    from .fast_text import FastTfidfVectorizer as _TfidfVectorizer
else:
    from sklearn.feature_extraction.text import CountVectorizer as _CountVectorizer
    from sklearn.feature_extraction.text import TfidfVectorizer as _TfidfVectorizer


class CountVectorizer(_CountVectorizer):
    """A faster `sklearn.feature_extraction.text.CountVectorizer`, with the same parameters, attributes and results.

    The engine finds words and runs of words with the default pattern. Any other analysis runs scikit-learn's code.
    So does everything with a scikit-learn newer than it knows.
    """


class TfidfVectorizer(_TfidfVectorizer, CountVectorizer):
    """A faster `sklearn.feature_extraction.text.TfidfVectorizer`, with the same parameters, attributes and results.

    It counts as this package's `CountVectorizer` does.
    """
