"""Learns a feature's categories and their counts from the distinct values of its column."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.preprocessing import OneHotEncoder

from ..core.ordering import sort_bytes
from .columns import GivenColumn
from .factors import Factors, factorize_unspelled, spell
from .internals import checked_categories
from .lookup import Lookup
from .missing import is_missing, is_nan, na_as_nan
from .rounding import Rounded, is_lossy, joint_dtype

# Up to this many rows, numpy's sort or a Python set finds the categories sooner than coding each cell does.
UNCODED_ROWS = 30_000


class Learned(NamedTuple):
    """`positions` says where each of the factors' values stands among the categories, with -1 for nowhere."""

    factors: Factors
    categories: np.ndarray
    positions: np.ndarray
    rounded: np.ndarray | None = None  # the categories as scikit-learn has them, if those merge none but lose digits

    def counts(self) -> np.ndarray:
        return tally(self.positions, self.factors.counts, len(self.categories))


def tally(positions: np.ndarray, counts: np.ndarray | None, size: int) -> np.ndarray:
    return np.bincount(positions + 1, counts, size + 1)[1:].astype(np.int64)


def learn(column: GivenColumn) -> Learned:
    if isinstance(column, Rounded):
        exact = learn(column.exact)
        rounded = learn(column.floats).categories
        return exact._replace(rounded=rounded) if len(rounded) == len(exact.categories) else exact
    factors = factorize_unspelled(column)
    try:
        return Learned(factors, *_sort(factors))
    except TypeError:
        # For scikit-learn's message, which lists the type of every cell, even of those that equal another.
        cells = column if isinstance(column, np.ndarray) else factors.values
        OneHotEncoder().fit(na_as_nan(cells)[:, None])
        raise


def learn_categories(column: GivenColumn) -> Learned:
    """For a caller that needs only the categories: the factors may not describe the cells, and counts may be zero."""
    if not isinstance(column, np.ndarray) or len(column) > UNCODED_ROWS:
        return learn(column)
    try:
        categories = _distinct(column)
    except TypeError:
        return learn(column)  # which words the error
    size = len(categories)
    return Learned(Factors(categories, counts=np.zeros(size, np.int64)), categories, np.arange(size))


def _distinct(values: np.ndarray) -> np.ndarray:
    return _sorted_objects(values) if values.dtype == object else np.unique(values)


def _sort(factors: Factors) -> tuple[np.ndarray, np.ndarray]:
    values = factors.values
    texts = factors.texts
    if texts is not None:
        # UTF-8 sorts by code point, as Python does.
        order = sort_bytes(texts)[0]
        positions = np.empty(len(values), np.intp)
        positions[order] = np.arange(len(order))
        # Strings that are made in order lie in order in memory, where they are quicker to copy and to free.
        strings = spell(texts.take(order)) if values[0] is None else values[order]
        if len(texts) == len(values):
            return strings, positions
        missing, places = _sort(Factors(values[len(texts) :]))
        positions[len(texts) :] = places + len(texts)
        return np.concatenate([strings, missing]), positions
    if values.dtype.kind in "biufUS" and factors.codes is not None:
        return np.unique(values, return_inverse=True)
    categories = _distinct(values)
    return categories, Lookup(categories).find(values)


def _sorted_objects(values: np.ndarray) -> np.ndarray:
    """The distinct ones, then None, then NaN."""
    distinct = set(values)
    missing = {value for value in distinct if type(value) is not str and is_missing(value)}
    ordered = sorted(distinct - missing)
    if None in missing:
        ordered.append(None)
    if any(map(is_nan, missing)):
        ordered.append(np.nan)
    return np.array(ordered, object)


def learn_given(columns: list[Factors], given: Any, handle_unknown: str) -> list[Learned]:
    """For categories that the user lists, which scikit-learn checks and converts."""
    checked = checked_categories([each.reportable() for each in columns], given, handle_unknown)
    pairs = zip(columns, checked, strict=True)
    return [Learned(factors, categories, Lookup(categories).find(factors.values)) for factors, categories in pairs]


def as_given(column: GivenColumn, categories: Any) -> GivenColumn:
    """Against categories that the user lists, a column is rounded unless one of them would be."""
    return column.floats if isinstance(column, Rounded) and not any(map(is_lossy, categories)) else column


def union(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    """The categories of two batches together."""
    dtype = joint_dtype(earlier, later)
    is_mixed = earlier.dtype.kind != later.dtype.kind
    if is_mixed and any(is_lossy(value) for each in (earlier, later) for value in each[[0, -1]].tolist()):
        dtype = object
    return learn(np.concatenate([earlier, later], dtype=dtype)).categories


def recount(categories: np.ndarray, batches: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """The counts of `categories`, from each batch's own categories and counts."""
    lookup = Lookup(categories)
    total = np.zeros(len(categories), np.int64)
    for values, counts in batches:
        total += tally(lookup.find(values.astype(object) if categories.dtype == object else values), counts, len(total))
    return total
