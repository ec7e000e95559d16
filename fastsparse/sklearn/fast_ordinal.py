"""scikit-learn's OrdinalEncoder, with the work on cells done by the engine."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn import preprocessing

from .base import FastBase, Located, thread_count
from .categories import Learned, learn, learn_categories
from .columns import Table
from .dense import ordinal_array
from .internals import is_scalar_nan


@dataclass
class _Fitting:
    """Stands in for X on its way through scikit-learn's `fit`, to bring back what was learned."""

    X: Table
    will_encode: bool = False
    learned: list[Learned] = field(default_factory=list)


class FastOrdinalEncoder(FastBase, preprocessing.OrdinalEncoder):
    def _fit_checked(self, X: Table, will_encode: bool) -> list[Learned]:
        fitting = _Fitting(X, will_encode)
        preprocessing.OrdinalEncoder.fit(self, fitting)
        return fitting.learned

    def _fit(self, X: "Table | _Fitting", **options: Any) -> dict[str, Any]:
        """scikit-learn's `fit` calls this between its checks of `unknown_value` and `encoded_missing_value`."""
        fitting = X if isinstance(X, _Fitting) else _Fitting(X)
        self._check_infrequent_enabled()
        needs_cells = fitting.will_encode or self._infrequent_enabled
        fitting.learned = self._fit_afresh(fitting.X, learn if needs_cells else learn_categories)
        # NaN is always the last category. It is never infrequent.
        nan_positions = {at: len(each) - 1 for at, each in enumerate(self.categories_) if is_scalar_nan(each[-1])}
        if self._infrequent_enabled:
            self._fit_infrequent_category_mapping(self._rows_seen, self._category_counts, nan_positions)
        return {"missing_indices": nan_positions}

    def _check_category_numbers(self) -> None:
        """Categories may be added or removed, unless `fit` noted the positions of infrequent ones or of NaN."""
        if self._infrequent_enabled or self._missing_indices:
            super()._check_category_numbers()

    def _tables(self) -> list[np.ndarray]:
        """The numbers are ordinals. `_outputs` replaces those of NaN and of an unknown value."""
        tables = [np.arange(len(categories) + 1) for categories in self.categories_]
        for number, table in enumerate(tables):
            if (grouped := self._grouping(number)) is not None:
                table[: len(grouped)] = grouped
        return tables

    def _encode(self, located: Iterable[Located], tables: list[np.ndarray], rows: int) -> np.ndarray:
        accepted = []
        for number, (factors, positions) in enumerate(located):
            if self.handle_unknown != "use_encoded_value" and positions[positions.argmin()] < 0:
                raise self._unknown_error(number, factors, positions)
            accepted.append((factors.codes, positions))
        features = [(codes, self._outputs(at, tables[at], positions)) for at, (codes, positions) in enumerate(accepted)]
        return ordinal_array(features, rows, thread_count(rows))

    def _outputs(self, number: int, table: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """What is written for each position. It is not in the plan, since `set_params` may change it after `fit`."""
        outputs = table[positions].astype(self.dtype, copy=False)
        if number in self._missing_indices:
            outputs[positions == self._missing_indices[number]] = self.encoded_missing_value
        if self.handle_unknown == "use_encoded_value":
            outputs[positions < 0] = self.unknown_value
        return outputs
