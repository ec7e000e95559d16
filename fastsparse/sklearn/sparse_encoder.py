"""A whole Spec as one scikit-learn transformer."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..core.csr import Matrix
from ..encoding import Encoding
from ..engine.build import BuildRequest
from ..engine.driver import run_build
from ..engine.local import LocalExecutor
from ..engine.progress import Progress
from ..errors import Advice, SpecError
from ..read.sources import Data, list_sources
from ..spec import Spec
from ..spec.build_options import BuildOptions
from ..spec.options import FEATURE_OPTIONS, ROW_OPTIONS
from ..spec.sections import Words


class SparseEncoder(TransformerMixin, BaseEstimator):
    """Encodes a table, records or files as `fastsparse.build` does, in place of a ColumnTransformer of encoders.

    `spec` is a Spec, its words as a dict, or a TOML file. Its label is never a feature, and need not be in X.
    The other parameters replace the spec's options of the same names, unless they are None.
    The fitted Encoding is `encoding_`.
    """

    def __init__(
        self,
        spec: Spec | Words | str | os.PathLike[str] | None = None,
        *,
        min_frequency: float | None = None,
        max_categories: int | None = None,
        unknown: str | None = None,
        categories: Sequence[object] | str | None = None,
        item_separator: str | None = None,
        ngrams: int | None = None,
        tf_idf: bool | None = None,
        hash_width: int | None = None,
        log_scale: bool | None = None,
        scale: str | None = None,
        bin_strategy: str | None = None,
        bin_count: int | None = None,
        bin_edges: Sequence[float] | str | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.spec = spec
        self.min_frequency = min_frequency
        self.max_categories = max_categories
        self.unknown = unknown
        self.categories = categories
        self.item_separator = item_separator
        self.ngrams = ngrams
        self.tf_idf = tf_idf
        self.hash_width = hash_width
        self.log_scale = log_scale
        self.scale = scale
        self.bin_strategy = bin_strategy
        self.bin_count = bin_count
        self.bin_edges = bin_edges
        self.dtype = dtype

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle from an earlier release lacks the parameters that came later."""
        super().__setstate__(vars(SparseEncoder()) | state)

    def fit(self, X: Data, y: ArrayLike | None = None) -> "SparseEncoder":
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Data, y: ArrayLike | None = None, **fit_params: Any) -> Matrix:
        options = {word: value for word in (*FEATURE_OPTIONS, "dtype") if (value := getattr(self, word)) is not None}
        spec = Spec.combined(self.spec, None, options)
        for word in spec.only(ROW_OPTIONS):
            raise SpecError(f"`{word}` drops rows, which a transformer must not", Advice("choose them beforehand"))
        # In a pipeline, the label, the weight and the kept columns have usually been taken out of X.
        request = BuildRequest(list_sources(X, spec.member), spec, None, BuildOptions(), optional_label=True)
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
