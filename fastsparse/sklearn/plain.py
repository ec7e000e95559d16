"""scikit-learn's OneHotEncoder with `partial_fit`, through public calls alone."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import preprocessing
from sklearn.utils.validation import validate_data

from .columns import Table
from .rounding import joint_dtype

_Counted = tuple[np.ndarray, np.ndarray]  # a column's distinct values, and how often each occurs


class PlainEncoder(preprocessing.OneHotEncoder):
    _counted: list[_Counted]

    def fit(self, X: Table, y: ArrayLike | None = None) -> Self:
        """Learns the categories of each column of X. `y` is ignored."""
        super().fit(X)
        self._counted = _count(X)
        return self

    def partial_fit(self, X: Table, y: ArrayLike | None = None) -> Self:
        """Adds a batch to those seen so far, as if `fit` had been given them all. A refused batch changes nothing."""
        if not hasattr(self, "categories_"):
            fitted = preprocessing.OneHotEncoder(**self._own_parameters()).fit(X)
            self._counted = _count(X)
        elif not hasattr(self, "_counted"):
            raise ValueError("This encoder was fitted with another version of scikit-learn. Call `fit` again.")
        else:
            validate_data(self, X=X, reset=False, skip_check_array=True)
            counted = list(map(_merged, self._counted, _count(X)))
            fitted = preprocessing.OneHotEncoder(**self._own_parameters()).fit(self._stand_in(counted))
            self._counted = counted
        self.__dict__.update(vars(fitted))
        return self

    def _own_parameters(self) -> dict[str, object]:
        """Without any that a subclass adds."""
        return {name: getattr(self, name) for name in preprocessing.OneHotEncoder().get_params()}

    def _stand_in(self, counted: list[_Counted]) -> Table:
        """A table with the same values in each column, and as often if that matters."""
        if self.min_frequency is None and self.max_categories is None:
            rows = max(len(values) for values, _ in counted)
            columns = [np.resize(values, rows) for values, _ in counted]
        else:
            columns = [np.repeat(values, counts) for values, counts in counted]
        if len({column.dtype.kind for column in columns}) == 1:
            return np.column_stack(columns)
        import pandas as pd  # only its frames give each column a type of its own

        return pd.DataFrame({number: pd.Series(each, dtype=each.dtype) for number, each in enumerate(columns)})


def _count(X: Table, weights: np.ndarray | None = None) -> list[_Counted]:
    encoder = preprocessing.OneHotEncoder(dtype=np.int64).set_output(transform="default")
    matrix = encoder.fit_transform(X)
    counts = matrix.T @ (np.ones(matrix.shape[0], np.int64) if weights is None else weights)
    ends = np.cumsum([len(values) for values in encoder.categories_])
    return list(zip(encoder.categories_, np.split(counts, ends[:-1]), strict=True))


def _merged(earlier: _Counted, later: _Counted) -> _Counted:
    values = np.concatenate([earlier[0], later[0]], dtype=joint_dtype(earlier[0], later[0]))
    return _count(values[:, None], np.concatenate([earlier[1], later[1]]))[0]
