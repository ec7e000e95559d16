"""scikit-learn's OneHotEncoder, with the work on cells done by the engine."""

import warnings
from collections.abc import Iterable
from typing import Self

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike
from sklearn import get_config, preprocessing

from ..core.csr import Matrix
from .base import FastBase, Located, thread_count
from .categories import Learned, recount, union
from .columns import Table
from .internals import fit_context, output_config
from .matrix import CodedFeature, one_hot_matrix
from .versions import INTO_INFREQUENT, unknown_warning


class FastEncoder(FastBase, preprocessing.OneHotEncoder):
    @fit_context(prefer_skip_nested_validation=True)
    def partial_fit(self, X: Table, y: ArrayLike | None = None) -> Self:
        """Adds a batch to those seen so far, as if `fit` had been given them all. A refused batch changes nothing."""
        before = self.__dict__.copy()
        try:
            if "_category_counts" in before:
                self._fit_more(X)
            else:
                self._fit_afresh(X)
        except BaseException:
            self.__dict__ = before
            raise
        return self

    @fit_context(prefer_skip_nested_validation=True)
    def _fit_checked(self, X: Table, will_encode: bool) -> list[Learned]:
        return self._fit_afresh(X)

    def _fit_more(self, X: Table) -> None:
        self._validate_params()
        columns, rows = self._read_again(X)
        self._check_category_numbers()
        categories = []
        counts = []
        known = list(map(self._exact_categories, range(len(self.categories_))))
        learned = self._learn(columns, rows)
        for earlier, earlier_counts, batch in zip(known, self._category_counts, learned, strict=True):
            categories.append(union(earlier, batch.categories) if self.categories == "auto" else batch.categories)
            counts.append(recount(categories[-1], [(earlier, earlier_counts), (batch.categories, batch.counts())]))
        self._settle(categories, counts, self._rows_seen + rows)

    def _settle(self, categories: list[np.ndarray], counts: list[np.ndarray], rows: int) -> None:
        super()._settle(categories, counts, rows)
        if self._infrequent_enabled:
            self._fit_infrequent_category_mapping(rows, counts, {})
        self._set_drop_idx()
        self._n_features_outs = self._compute_n_features_outs()

    def _check_output(self, X: Table) -> None:
        if self.sparse_output and output_config("transform", estimator=self)["dense"] != "default":
            preprocessing.OneHotEncoder.transform(self, X)  # refuses to put a sparse matrix in a data frame

    def _tables(self) -> list[np.ndarray]:
        """The numbers are columns within the feature. -1 is no column."""
        tables = []
        for number, categories in enumerate(self.categories_):
            table = np.arange(len(categories) + 1, dtype=np.int32)
            table[-1] = -1
            if (grouped := self._grouping(number)) is not None:
                table[:-1] = grouped
                if self.handle_unknown in INTO_INFREQUENT:
                    table[-1] = grouped.max()
            drops = self._drop_idx_after_grouping
            if drops is not None and drops[number] is not None:
                table[table == drops[number]] = -1
                table -= table > drops[number]
            tables.append(table)
        return tables

    def _encode(self, located: Iterable[Located], tables: list[np.ndarray], rows: int) -> "Matrix | np.ndarray":
        policy = self.handle_unknown
        report = policy in ("error", "warn") or self.drop is not None
        features: list[CodedFeature] = []
        with_unknown = []
        for number, (factors, positions) in enumerate(located):
            if report and positions[positions.argmin()] < 0:
                if policy == "error":
                    raise self._unknown_error(number, factors, positions)
                with_unknown.append(number)
            features.append((factors.codes, tables[number][positions]))
        if with_unknown:
            grouped = [number for number in with_unknown if self._grouping(number) is not None]
            warnings.warn(unknown_warning(with_unknown, policy, grouped), UserWarning, stacklevel=1)
        matrix = one_hot_matrix(features, self._n_features_outs, rows, self.dtype, thread_count(rows))
        if not self.sparse_output:
            return matrix.toarray()
        return scipy.sparse.csr_array(matrix) if get_config().get("sparse_interface") == "sparray" else matrix
