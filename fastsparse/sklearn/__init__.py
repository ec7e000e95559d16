"""Transformers for scikit-learn, which the `sklearn` extra installs."""

from .one_hot import OneHotEncoder
from .ordinal import OrdinalEncoder
from .sparse_encoder import SparseEncoder
from .text import CountVectorizer, TfidfVectorizer

__all__ = ["CountVectorizer", "OneHotEncoder", "OrdinalEncoder", "SparseEncoder", "TfidfVectorizer"]
