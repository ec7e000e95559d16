"""Transformers for scikit-learn, which the `sklearn` extra installs."""

from .one_hot import OneHotEncoder
from .ordinal import OrdinalEncoder
from .sparse_encoder import SparseEncoder

__all__ = ["OneHotEncoder", "OrdinalEncoder", "SparseEncoder"]
