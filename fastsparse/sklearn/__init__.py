"""Transformers for scikit-learn, which the `sklearn` extra installs."""

from .one_hot import OneHotEncoder

__all__ = ["OneHotEncoder"]
