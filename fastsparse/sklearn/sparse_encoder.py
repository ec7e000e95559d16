"""A whole Spec as one scikit-learn transformer."""

import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..core.csr import Matrix
from ..encoding import Encoding
from ..engine.build import BuildRequest
from ..engine.driver import run_build
from ..engine.local import LocalExecutor
from ..engine.progress import Progress
from ..read.sources import Data, list_sources
from ..spec import Spec
from ..spec.build_options import BuildOptions
from ..spec.sections import Words


class SparseEncoder(TransformerMixin, BaseEstimator):
    """Encodes a table, records or files as `fastsparse.build` does, in place of a ColumnTransformer of encoders.

    `spec` is a Spec, its words as a dict, or a TOML file. Its label is never a feature, and need not be in X.
    The fitted Encoding is `encoding_`.
    """

    def __init__(self, spec: Spec | Words | str | os.PathLike[str] | None = None) -> None:
        self.spec = spec

    def fit(self, X: Data, y: ArrayLike | None = None) -> "SparseEncoder":
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Data, y: ArrayLike | None = None, **fit_params: Any) -> Matrix:
        # In a pipeline, the label and the kept columns have usually been taken out of X.
        spec = Spec.combined(self.spec, None, {})
        request = BuildRequest(list_sources(X), spec, None, BuildOptions(), optional_label=True)
        result = run_build(request, LocalExecutor, Progress())
        self.encoding_ = Encoding(result.model)
        names = getattr(X, "column_names", None) or getattr(X, "columns", None)
        if names is not None:
            self.n_features_in_ = len(names)
            self.feature_names_in_ = np.array(list(map(str, names)), object)
        return result.first_matrix()

    def transform(self, X: Data) -> Matrix:
        check_is_fitted(self, "encoding_")
        return self.encoding_.transform(X)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        check_is_fitted(self, "encoding_")
        return np.array(self.encoding_.feature_names, object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.categorical = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = []
        return tags
