"""Missing values. None and NaN are two categories, as in scikit-learn, and `pandas.NA` counts as NaN."""

import sys
from numbers import Real
from typing import Any

import numpy as np


def _pandas_na() -> Any:
    return getattr(sys.modules.get("pandas"), "NA", np.nan)


def is_nan(value: Any) -> bool:
    return type(value) is not str and (value is _pandas_na() or (isinstance(value, Real) and value != value))


def is_missing(value: Any) -> bool:
    return value is None or is_nan(value)


def na_as_nan(values: np.ndarray) -> np.ndarray:
    na = _pandas_na()
    if values.dtype != object or type(na) not in map(type, values):
        return values
    return np.fromiter((np.nan if value is na else value for value in values), object, len(values))
