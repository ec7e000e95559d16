"""Counts of values, and the frozen vocabulary that they settle into."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from .cells import Texts
from .dictionary import Dictionary
from .lazy import lazy
from .ordering import sort_categories
from .values.index import first_of_equals


class Counts(NamedTuple):
    """Distinct values in category order. `counts` is None when nothing depends on it.

    If a vocabulary is growing, they are the new values alone, and `earlier` has the counts of its own.
    """

    values: Texts
    counts: np.ndarray | None
    rows: int
    earlier: np.ndarray | None = None

    def merged(self, *others: "Counts") -> "Counts":
        parts = self, *others
        distinct = Dictionary()  # most values are in several parts, and finding one costs less than sorting it
        codes = np.concatenate([distinct.add(part.values) for part in parts])
        values, ranks = sort_categories(distinct.values())
        counts = [part.counts for part in parts if part.counts is not None]
        totals = add_up(ranks[codes], np.concatenate(counts), len(values)) if len(counts) == len(parts) else None
        earlier = [part.earlier for part in parts if part.earlier is not None]
        return Counts(values, totals, sum(part.rows for part in parts), reduce(np.add, earlier) if earlier else None)

    def with_each_value_once(self) -> "Counts":
        """Merges the spellings that one value has in a typed input and in another. It may raise a CellError."""
        if self.values.origins is None:
            return self
        firsts = first_of_equals(self.values)
        if (firsts == np.arange(len(firsts))).all():
            return self
        values, ranks = sort_categories(self.values.take(firsts))
        return self._replace(
            values=values, counts=None if self.counts is None else add_up(ranks, self.counts, len(values))
        )

    def all_counts(self) -> np.ndarray | None:
        """Those of the earlier values, and then of these."""
        return self.counts if self.earlier is None or self.counts is None else np.append(self.earlier, self.counts)


def add_up(groups: np.ndarray, counts: np.ndarray, size: int) -> np.ndarray:
    totals = np.zeros(size, np.int64)
    np.add.at(totals, groups, counts)
    return totals


class Grouping:
    """Gives each of `size` categories a column. The `infrequent` ones share the column `shared`, which may be -1.

    The frequent ones come first and in order, unless `places` has each category's column, as after growing.
    """

    def __init__(self, size: int, infrequent: np.ndarray | None = None) -> None:
        self.size = size
        self.infrequent = infrequent if infrequent is not None and infrequent.any() else None
        self.width = size if self.infrequent is None else size - int(self.infrequent.sum()) + 1
        self.shared = -1 if self.infrequent is None else self.width - 1
        self.places: np.ndarray | None = None

    @classmethod
    def of_counts(cls, counts: np.ndarray, rows: int, min_frequency: float | None, limit: int | None) -> "Grouping":
        """scikit-learn's rule: the limit includes the infrequent column, and a tie keeps the later category."""
        infrequent = counts < _threshold(min_frequency, rows)
        if limit is not None and limit <= len(counts) - infrequent.sum():
            infrequent[np.argsort(counts, kind="stable")[: len(counts) - limit + 1]] = True
        return cls(len(counts), infrequent)

    @classmethod
    def of_places(cls, places: np.ndarray, shared: int) -> "Grouping":
        grouping = cls(len(places), places == shared)
        grouping.places = places
        grouping.shared = shared
        grouping.width = len(places) - int(np.count_nonzero(places == shared)) + (shared >= 0)
        return grouping

    def grown(self, counts: np.ndarray, rows: int, min_frequency: float | None, limit: int | None) -> "Grouping":
        """For these categories and more after them. No column moves, and the room that is left goes by count."""
        places = np.full(len(counts), self.shared, np.int32)
        places[: self.size] = self.columns(np.arange(self.size), "ignore")
        earning = np.flatnonzero((places == self.shared) & (counts >= max(_threshold(min_frequency, rows), 1)))
        if limit is not None:
            room = max(limit - 1 - self.width + (self.shared >= 0), 0)
            earning = np.sort(earning[np.argsort(counts[earning], kind="stable")[max(len(earning) - room, 0) :]])
        places[earning] = self.width + np.arange(len(earning))
        shared = self.shared
        if shared < 0 and (places < 0).any():
            shared = places[places < 0] = self.width + len(earning)
        return Grouping.of_places(places, shared)

    @lazy
    def _columns(self) -> np.ndarray | None:
        if self.places is not None or self.infrequent is None:
            return self.places
        return np.where(self.infrequent, self.shared, np.cumsum(~self.infrequent, dtype=np.int32) - 1)

    def columns(self, categories: np.ndarray, unknown: str) -> np.ndarray:
        """The column of each category number, where -1 is an unknown value and gives -1 if it sets nothing."""
        if self._columns is None:
            return categories
        known = self._columns[categories] if self.size else categories
        return np.where(categories < 0, self.column(-1, unknown), known)

    def column(self, category: int, unknown: str) -> int:
        if category < 0:
            return self.shared if unknown == "infrequent" else -1
        return category if self._columns is None else int(self._columns[category])

    @lazy
    def categories(self) -> np.ndarray:
        """That of each column, or -1 for the shared one."""
        categories = np.empty(self.width, np.int64)
        categories[self.columns(np.arange(self.size), "ignore")] = np.arange(self.size)
        if self.shared >= 0:
            categories[self.shared] = -1
        return categories


def _threshold(min_frequency: float | None, rows: int) -> float:
    return (min_frequency or 0) * (rows if isinstance(min_frequency, float) else 1)
