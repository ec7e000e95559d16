"""scikit-learn's OneHotEncoder, with the work on cells done by the engine."""

import re
import warnings
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike
from sklearn import get_config, preprocessing
from sklearn.utils.validation import check_is_fitted, validate_data

from ..core.csr import Matrix
from ..core.parallel import parallel_map
from .categories import Learned, as_given, learn, learn_given, recount, union
from .columns import GivenColumn, Table, column_names, split_columns
from .factors import Factors, factorize
from .internals import fit_context, openmp_threads, output_config, positions_among
from .lookup import Lookup, lock_if_large
from .matrix import CodedFeature, one_hot_matrix
from .rounding import Rounded
from .versions import INTO_INFREQUENT, unknown_warning

# With fewer rows, threads spend more time waiting for the interpreter than they save.
THREADED_ROWS = 50_000


class _Plan(NamedTuple):
    """What `transform` derives from the fitted attributes, and what it derived that from.

    A feature's table gives the column of each category, then that of an unknown value. -1 is no column.
    """

    watched: list[Lookup]  # of `categories_`
    lookups: list[Lookup]  # the same, unless those have lost digits
    tables: list[np.ndarray]
    handle_unknown: str


class FastEncoder(preprocessing.OneHotEncoder):
    # One slot, filled on first use: scikit-learn forbids `transform` to set attributes.
    _plan_slot: list[_Plan | None]
    # For a feature whose `categories_` are rounded integers: those as they were fitted, and the integers.
    _unrounded: Mapping[int, tuple[np.ndarray, np.ndarray]] = MappingProxyType({})

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Table, y: ArrayLike | None = None) -> Self:
        """Learns the categories of each column of X. `y` is ignored."""
        self._fit_afresh(X)
        return self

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

    def fit_transform(self, X: Table, y: ArrayLike | None = None, **fit_params: Any) -> "Matrix | np.ndarray":
        """`fit` and then `transform`, reading X once."""
        overridden = type(self).fit is not FastEncoder.fit or type(self).transform is not FastEncoder.transform
        if overridden or fit_params:
            return super().fit_transform(X, y, **fit_params)
        return self._fit_and_encode(X)

    def transform(self, X: Table) -> "Matrix | np.ndarray":
        """The one-hot rows of X: CSR, or an array if `sparse_output` is false."""
        if "categories_" not in self.__dict__:
            check_is_fitted(self, "categories_")
        self._check_output(X)
        columns, rows = self._read_again(X)
        columns = self._against_given(columns)
        plan = self._current_plan()
        strict = self.handle_unknown == "error"

        def locate(number: int) -> tuple[Factors, np.ndarray]:
            column = columns[number]
            factors = factorize(column)
            positions = plan.lookups[number].find(factors.values, strict)
            if strict and isinstance(column, Rounded) and positions.min() < 0:  # for scikit-learn's own message
                rounded = factorize(column.floats)
                if (found := plan.watched[number].find(rounded.values, strict)).min() < 0:
                    return rounded, found
            return factors, positions

        numbers = range(len(columns))
        threads = _threads(rows)
        # One by one if possible, so that an unknown value is reported before a fault in a later column.
        located = map(locate, numbers) if threads == 1 else parallel_map(locate, numbers, threads)
        return self._encode(located, plan.tables, rows)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_plan_slot"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._plan_slot = [None]
        for categories in state.get("categories_", ()):
            lock_if_large(np.asarray(categories))

    def _read(self, X: Table) -> tuple[list[GivenColumn], int]:
        return split_columns(X) or self._check_X(X, ensure_all_finite="allow-nan")[:2]

    def _read_again(self, X: Table) -> tuple[list[GivenColumn], int]:
        """`_read`, and a check that the columns are those that were fitted."""
        if split := split_columns(X):
            names = self.__dict__.get("feature_names_in_")
            if len(split[0]) == self.n_features_in_ and column_names(X) == (None if names is None else names.tolist()):
                return split
        columns, rows = split or self._read(X)
        validate_data(self, X=X, reset=False, skip_check_array=True)
        return columns, rows

    def _learn(self, columns: list[GivenColumn], rows: int) -> list[Learned]:
        if self.categories == "auto":
            return parallel_map(learn, columns, _threads(rows))
        factors = parallel_map(factorize, self._against_given(columns), _threads(rows))
        return learn_given(factors, self.categories, self.handle_unknown)

    def _against_given(self, columns: list[GivenColumn]) -> list[GivenColumn]:
        if isinstance(self.categories, str) or len(self.categories) != len(columns):
            return columns
        return list(map(as_given, columns, self.categories))

    def _exact_categories(self, number: int) -> np.ndarray:
        """Those of `categories_` with the digits that rounding took, unless the user has changed them since."""
        current = np.asarray(self.categories_[number])
        fitted, exact = self._unrounded.get(number, (None, None))
        return exact if exact is not None and repr(np.asarray(fitted).tolist()) == repr(current.tolist()) else current

    def _fit_afresh(self, X: Table) -> list[Learned]:
        validate_data(self, X=X, reset=True, skip_check_array=True)
        columns, rows = self._read(X)
        self.n_features_in_ = len(columns)
        learned = self._learn(columns, rows)
        rounded = {at: each.rounded for at, each in enumerate(learned) if each.rounded is not None}
        self._unrounded = {at: (own.copy(), learned[at].categories) for at, own in rounded.items()}
        categories = [rounded.get(at, each.categories) for at, each in enumerate(learned)]
        self._settle(categories, [each.counts() for each in learned], rows)
        return learned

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
        self._plan_slot = [None]
        self.categories_ = categories
        self._category_counts = counts
        self._rows_seen = rows
        for each in categories:
            lock_if_large(each)
        self._check_infrequent_enabled()
        if self._infrequent_enabled:
            self._fit_infrequent_category_mapping(rows, counts, {})
        self._set_drop_idx()
        self._n_features_outs = self._compute_n_features_outs()

    @fit_context(prefer_skip_nested_validation=True)
    def _fit_and_encode(self, X: Table) -> "Matrix | np.ndarray":
        learned = self._fit_afresh(X)
        self._check_output(X)
        return self._encode([(each.factors, each.positions) for each in learned], self._tables(), self._rows_seen)

    def _check_output(self, X: Table) -> None:
        if self.sparse_output and output_config("transform", estimator=self)["dense"] != "default":
            super().transform(X)  # refuses to put a sparse matrix in a data frame

    def _check_category_numbers(self) -> None:
        if list(map(len, self.categories_)) != list(map(len, self._category_counts)):
            raise ValueError(
                "The number of categories in `categories_` has changed since `fit`. "
                "Pass the new ones as `categories` and fit again."
            )

    def _current_plan(self) -> _Plan:
        """Replaced whole, never changed, so threads need no lock."""
        plan = self._plan_slot[0]
        categories = self.categories_
        if (
            plan is None
            or plan.handle_unknown != self.handle_unknown
            or len(plan.lookups) != len(categories)
            or not all(map(Lookup.describes, plan.watched, categories))
        ):
            self._check_category_numbers()
            watched = [Lookup(np.asarray(each)) for each in categories]
            lookups = [
                Lookup(self._exact_categories(at)) if at in self._unrounded else own for at, own in enumerate(watched)
            ]
            plan = self._plan_slot[0] = _Plan(watched, lookups, self._tables(), self.handle_unknown)
        return plan

    def _grouping(self, number: int) -> np.ndarray | None:
        """The column of each of a feature's categories, if some are infrequent."""
        return self._default_to_infrequent_mappings[number] if self._infrequent_enabled else None

    def _tables(self) -> list[np.ndarray]:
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

    def _encode(
        self, located: Iterable[tuple[Factors, np.ndarray]], tables: list[np.ndarray], rows: int
    ) -> "Matrix | np.ndarray":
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
        matrix = one_hot_matrix(features, self._n_features_outs, rows, self.dtype, _threads(rows))
        if not self.sparse_output:
            return matrix.toarray()
        return scipy.sparse.csr_array(matrix) if get_config().get("sparse_interface") == "sparray" else matrix

    def _unknown_error(self, number: int, factors: Factors, positions: np.ndarray) -> ValueError:
        """In scikit-learn's words, unless it would have merged the unknown values with known ones."""
        try:
            positions_among(self.categories_[number], factors.reportable(), "error")
        except ValueError as error:
            return ValueError(re.sub(r"in column 0(?= during transform$)", f"in column {number}", str(error)))
        unknown = factors.values[positions < 0].tolist()
        return ValueError(f"Found unknown categories {unknown} in column {number} during transform")


def _threads(rows: int) -> int:
    """As many as scikit-learn's own code may use, which joblib lowers in its workers."""
    return openmp_threads() if rows >= THREADED_ROWS else 1
