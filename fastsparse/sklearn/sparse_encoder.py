"""A whole Spec as one scikit-learn transformer."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ..api import build
from ..names import loose
from ..spec import Spec


class SparseEncoder(TransformerMixin, BaseEstimator):
    """Encodes a table, records or files as `fastsparse.build` does, in place of a ColumnTransformer of encoders.

    `spec` is a Spec, its words as a dict, or a TOML file. Its label is never a feature, and need not be in X.
    The fitted Encoding is `encoding_`.
    """

    def __init__(self, spec: Any = None) -> None:
        self.spec = spec

    def fit(self, X: Any, y: Any = None) -> "SparseEncoder":
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Any:
        spec, names = Spec.combined(self.spec, None, {}), _column_names(X)
        if names is not None:
            spec = _without_absent(spec, names)
            self.n_features_in_, self.feature_names_in_ = len(names), np.array(names, object)
        dataset = build(X, spec)
        self.encoding_ = dataset.encoding
        return dataset.X

    def transform(self, X: Any) -> Any:
        check_is_fitted(self, "encoding_")
        return self.encoding_.transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self, "encoding_")
        return np.array(self.encoding_.feature_names, object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.categorical = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = []
        return tags


def _column_names(X: Any) -> list[str] | None:
    if isinstance(X, list) and X and isinstance(X[0], dict):
        X = X[0]
    names = X if isinstance(X, dict) else getattr(X, "column_names", None) or getattr(X, "columns", None)
    return None if names is None else list(map(str, names))


def _without_absent(spec: Spec, names: list[str]) -> Spec:
    """In a pipeline, the label and the kept columns have usually been taken out of X."""
    known = set(map(loose, [*names, *(entry.name for entry in spec.extract + spec.time)]))
    words = {**spec, "keep": [name for name in spec.keep if loose(name) in known] or None}
    if spec.label and loose(spec.label) not in known:
        words |= {"label": None, "label_type": None}
    if spec.header and spec.columns and len(names) != len(spec.columns):
        words |= {"header": None, "columns": None}  # positions mean nothing once a column is gone
    return Spec(**words)
