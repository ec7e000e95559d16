"""A whole Spec as one scikit-learn transformer."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ..encoding import Encoding
from ..job import Job
from ..pipeline import Progress
from ..run import run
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
        # In a pipeline, the label and the kept columns have usually been taken out of X.
        outcome = run(X, Spec.combined(self.spec, None, {}), None, Job(), Progress(), lenient=True)
        self.encoding_ = Encoding(outcome.model)
        names = getattr(X, "column_names", None) or getattr(X, "columns", None)
        if names is not None:
            self.n_features_in_, self.feature_names_in_ = len(names), np.array(list(map(str, names)), object)
        return outcome.results[0].matrix(self.encoding_.width)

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
