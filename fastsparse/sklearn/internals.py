"""The private functions of scikit-learn that the fast encoders need. Those also call some of their parents'."""

from typing import Any

import numpy as np
from sklearn.base import _fit_context as fit_context
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils._missing import is_scalar_nan
from sklearn.utils._openmp_helpers import _openmp_effective_n_threads as openmp_threads
from sklearn.utils._set_output import _get_output_config as output_config

__all__ = ["checked_categories", "fit_context", "is_scalar_nan", "openmp_threads", "output_config", "positions_among"]


class _OnColumns(OneHotEncoder):
    """scikit-learn's encoder, taking a list of checked columns that may differ in length."""

    def _check_X(self, X: list[np.ndarray], ensure_all_finite: Any = True) -> tuple[list[np.ndarray], int, int]:
        return X, len(X[0]), len(X)


def checked_categories(columns: list[np.ndarray], given: Any, handle_unknown: str) -> list[np.ndarray]:
    """The `categories_` for categories that the user lists."""
    reference = _OnColumns(categories=given)
    reference._fit(columns, handle_unknown=handle_unknown)
    return reference.categories_


def positions_among(categories: np.ndarray, values: np.ndarray, handle_unknown: str) -> np.ndarray:
    """-1 for an unknown value, unless the policy is `error`. An error speaks of column 0."""
    reference = _OnColumns()
    reference.categories_ = [categories]
    reference._infrequent_enabled = False
    positions, known = reference._transform([values], handle_unknown=handle_unknown)
    return np.where(known, positions, -1).ravel()
