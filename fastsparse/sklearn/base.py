"""What the fast encoders share: reading X, learning its categories, and finding its cells among them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ..core.csr import Matrix
from ..core.parallel import parallel_map
from .categories import Learned, as_given, learn, learn_given
from .columns import GivenColumn, Table, column_names, split_columns
from .factors import Factors, factorize
from .internals import openmp_threads, positions_among
from .lookup import Lookup, lock_if_large
from .rounding import Rounded

# With fewer rows, threads spend more time waiting for the interpreter than they save.
THREADED_ROWS = 50_000

# A column's factors, and where each of their values stands among the categories, with -1 for nowhere.
Located = tuple[Factors, np.ndarray]
Learner = Callable[[GivenColumn], Learned]


class _Plan(NamedTuple):
    """What `transform` derives from the fitted attributes, and what it derived that from.

    A feature's table gives the number that stands for each category, then that for an unknown value.
    """

    watched: list[Lookup]  # of `categories_`
    lookups: list[Lookup]  # the same, unless those have lost digits
    tables: list[np.ndarray]
    handle_unknown: str


class FastBase(TransformerMixin, BaseEstimator, ABC):
    """Comes before one of scikit-learn's encoders among a class's parents, and calls that one's private methods."""

    # One slot, filled on first use: scikit-learn forbids `transform` to set attributes.
    _plan_slot: list[_Plan | None]
    # For a feature whose `categories_` are rounded integers: those as they were fitted, and the integers.
    _unrounded: Mapping[int, tuple[np.ndarray, np.ndarray]] = MappingProxyType({})

    def fit(self, X: Table, y: ArrayLike | None = None) -> Self:
        """Learns the categories of each column of X. `y` is ignored."""
        self._fit_checked(X, will_encode=False)
        return self

    def fit_transform(self, X: Table, y: ArrayLike | None = None, **fit_params: Any) -> "Matrix | np.ndarray":
        """`fit` and then `transform`, reading X once."""
        overridden = type(self).fit is not FastBase.fit or type(self).transform is not FastBase.transform
        if overridden or fit_params:
            return super().fit_transform(X, y, **fit_params)
        learned = self._fit_checked(X, will_encode=True)
        self._check_output(X)
        return self._encode([(each.factors, each.positions) for each in learned], self._tables(), self._rows_seen)

    def transform(self, X: Table) -> "Matrix | np.ndarray":
        """The encoded rows of X, in the form that scikit-learn's class gives them."""
        if "categories_" not in self.__dict__:
            check_is_fitted(self, "categories_")
        self._check_output(X)
        columns, rows = self._read_again(X)
        columns = self._against_given(columns)
        plan = self._current_plan()
        strict = self.handle_unknown == "error"

        def locate(number: int) -> Located:
            column = columns[number]
            factors = factorize(column)
            positions = plan.lookups[number].find(factors.values, strict)
            if strict and isinstance(column, Rounded) and positions.min() < 0:  # for scikit-learn's own message
                rounded = factorize(column.floats)
                if (found := plan.watched[number].find(rounded.values, strict)).min() < 0:
                    return rounded, found
            return factors, positions

        numbers = range(len(columns))
        threads = thread_count(rows)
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

    @abstractmethod
    def _fit_checked(self, X: Table, will_encode: bool) -> list[Learned]:
        """`_fit_afresh`, with scikit-learn's checks of the parameters. `will_encode` says that the result is used."""

    @abstractmethod
    def _tables(self) -> list[np.ndarray]:
        """Each feature's table, as `_Plan` describes it."""

    @abstractmethod
    def _encode(self, located: Iterable[Located], tables: list[np.ndarray], rows: int) -> "Matrix | np.ndarray":
        """The output, or the error for an unknown value."""

    def _check_output(self, X: Table) -> None:
        """Refuses a container from `set_output` that cannot hold the output. Any can hold an array."""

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

    def _learn(self, columns: list[GivenColumn], rows: int, learner: Learner = learn) -> list[Learned]:
        if self.categories == "auto":
            return parallel_map(learner, columns, thread_count(rows))
        factors = parallel_map(factorize, self._against_given(columns), thread_count(rows))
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

    def _fit_afresh(self, X: Table, learner: Learner = learn) -> list[Learned]:
        validate_data(self, X=X, reset=True, skip_check_array=True)
        columns, rows = self._read(X)
        self.n_features_in_ = len(columns)
        learned = self._learn(columns, rows, learner)
        rounded = {at: each.rounded for at, each in enumerate(learned) if each.rounded is not None}
        self._unrounded = {at: (own.copy(), learned[at].categories) for at, own in rounded.items()}
        categories = [rounded.get(at, each.categories) for at, each in enumerate(learned)]
        self._settle(categories, [each.counts() for each in learned], rows)
        return learned

    def _settle(self, categories: list[np.ndarray], counts: list[np.ndarray], rows: int) -> None:
        self._plan_slot = [None]
        self.categories_ = categories
        self._category_counts = counts
        self._rows_seen = rows
        for each in categories:
            lock_if_large(each)
        self._check_infrequent_enabled()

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
        """The number that stands for each of a feature's categories, if some are infrequent."""
        return self._default_to_infrequent_mappings[number] if self._infrequent_enabled else None

    def _unknown_error(self, number: int, factors: Factors, positions: np.ndarray) -> ValueError:
        """In scikit-learn's words, unless it would have merged the unknown values with known ones."""
        try:
            positions_among(self.categories_[number], factors.reportable(), "error")
        except ValueError as error:
            return ValueError(re.sub(r"in column 0(?= during transform$)", f"in column {number}", str(error)))
        unknown = factors.values[positions < 0].tolist()
        return ValueError(f"Found unknown categories {unknown} in column {number} during transform")


def thread_count(rows: int) -> int:
    """As many as scikit-learn's own code may use, which joblib lowers in its workers."""
    return openmp_threads() if rows >= THREADED_ROWS else 1
