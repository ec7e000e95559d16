"""Counts of values, and the frozen vocabulary that they settle into."""

from typing import NamedTuple

import numpy as np

from ..errors import CellError, listed, quoted
from .cells import Texts, first
from .dictionary import Dictionary
from .numbers import parse_floats, truth_values
from .ordering import number_keys, sort_categories
from .parallel import lazy

_SMALL = 1 << 20


class Counts(NamedTuple):
    """Distinct values in category order. `counts` is None when nothing depends on it."""

    values: Texts
    counts: np.ndarray | None
    rows: int

    def merged(self, *others: "Counts") -> "Counts":
        parts = self, *others
        distinct = Dictionary()  # most values are in several parts, and finding one costs less than sorting it
        codes = np.concatenate([distinct.add(part.values) for part in parts])
        values, ranks = sort_categories(distinct.values())
        values.typed = any(part.values.typed for part in parts)
        counts = [part.counts for part in parts if part.counts is not None]
        totals = add_up(ranks[codes], np.concatenate(counts), len(values)) if len(counts) == len(parts) else None
        return Counts(values, totals, sum(part.rows for part in parts))


def add_up(groups: np.ndarray, counts: np.ndarray, size: int) -> np.ndarray:
    totals = np.zeros(size, np.int64)
    np.add.at(totals, groups, counts)
    return totals


class Grouping:
    """Gives each of `size` categories a column. The `infrequent` ones share the last."""

    def __init__(self, size: int, infrequent: np.ndarray | None = None) -> None:
        self.size, self.infrequent = size, infrequent if infrequent is not None and infrequent.any() else None
        self.width = size if self.infrequent is None else size - int(self.infrequent.sum()) + 1

    @classmethod
    def of_counts(cls, counts: np.ndarray, rows: int, min_frequency: float | None, limit: int | None) -> "Grouping":
        """scikit-learn's rule: the limit includes the infrequent column, and a tie keeps the later category."""
        threshold = (min_frequency or 0) * (rows if isinstance(min_frequency, float) else 1)
        infrequent = counts < threshold
        if limit is not None and limit <= len(counts) - infrequent.sum():
            infrequent[np.argsort(counts, kind="stable")[: len(counts) - limit + 1]] = True
        return cls(len(counts), infrequent)

    @lazy
    def _columns(self) -> np.ndarray | None:
        if self.infrequent is None:
            return None
        return np.where(self.infrequent, self.width - 1, np.cumsum(~self.infrequent, dtype=np.int32) - 1)

    def columns(self, categories: np.ndarray, unknown: str) -> np.ndarray:
        """The column of each category number, where -1 is an unknown value and gives -1 if it sets nothing."""
        if self._columns is None:
            return categories
        return np.where(categories < 0, self.column(-1, unknown), self._columns[categories])

    def column(self, category: int, unknown: str) -> int:
        if self._columns is None:
            return category
        return int(self._columns[category]) if category >= 0 else self.width - 1 if unknown == "infrequent" else -1

    def frequent(self) -> np.ndarray:
        return np.arange(self.size) if self.infrequent is None else np.flatnonzero(~self.infrequent)


class Index:
    """Finds clean cells among distinct values.

    A number or boolean from a typed table has no spelling of its own. So where either side is typed, a cell that
    matches no value exactly takes the one value that means the same.
    """

    def __init__(self, values: Texts) -> None:
        self.values = values

    def __len__(self) -> int:
        return len(self.values)

    def __reduce__(self) -> tuple:
        return Index, (self.values,)

    @lazy
    def _exact(self) -> Dictionary:
        exact = Dictionary()
        exact.add(self.values)
        return exact

    @lazy
    def _meanings(self) -> tuple[Dictionary, np.ndarray]:
        meanings = Dictionary()
        return meanings, meanings.add(_meaning(self.values))

    @lazy
    def _by_meaning(self) -> np.ndarray:
        """For each meaning its one value, or -2 if it has several."""
        meanings, codes = self._meanings
        positions = np.empty(len(meanings), np.int32)
        positions[codes] = np.arange(len(codes))
        positions[np.bincount(codes) > 1] = -2
        return positions

    @lazy
    def _small(self) -> dict[str, int] | None:
        return {value: at for at, value in enumerate(self.values.tolist())} if len(self) <= _SMALL else None

    @lazy
    def _spelled_as_typed(self) -> bool:
        """Whether typed integers can only match exactly."""
        return all(_is_integer_text(value) or not value for value in self._small or ["."])

    def find(self, cells: Texts) -> np.ndarray:
        """The position of each cell among the values, or -1."""
        found = self._exact.find(cells)
        if (cells.typed or self.values.typed) and found.min(initial=0) < 0:
            lost = np.flatnonzero(found < 0)
            keys = _meaning(cells.take(lost))
            meanings = np.where(keys.lengths() > 0, self._meanings[0].find(keys), -1)
            found[lost[meanings >= 0]] = self._by_meaning[meanings[meanings >= 0]]
            if (index := first(found == -2)) is not None:
                rivals = self.values.take(self._meanings[1] == meanings[np.searchsorted(lost, index)]).tolist()
                raise CellError(index, f"{quoted(cells[index])} could be any of {listed(rivals)}; give it as text")
        return found

    def find_one(self, value: str, typed: bool) -> int:
        if self._small is not None:
            found = self._small.get(value, -1)
            if found >= 0 or not (typed or self.values.typed) or (_is_integer_text(value) and self._spelled_as_typed):
                return found
        return int(self.find(Texts.of([value], typed))[0])


def _is_integer_text(value: str) -> bool:
    return value == "0" or (value.isascii() and value.isdigit() and value[0] != "0")


def _meaning(values: Texts) -> Texts:
    """A key that equal numbers share, and so do the spellings of true and of false. Other cells get an empty one."""
    keys = number_keys(values, break_ties=False)
    assert keys is not None
    others = np.flatnonzero(keys.lengths() == 0)
    truth, numbers = truth_values(values.take(others)), parse_floats(values.take(others))
    tiny = (np.abs(numbers) < 1) & (numbers != 0)  # such as 1e-05, which is how Python writes them
    expanded = number_keys(Texts.of(map(np.format_float_positional, numbers[tiny])), break_ties=False)
    assert expanded is not None
    places = np.arange(len(keys))
    places[others[truth >= 0]] = len(keys) + truth[truth >= 0]
    places[others[tiny]] = len(keys) + 2 + np.arange(len(expanded))
    return Texts.joined([keys, Texts.of(["false", "true"]), expanded]).take(places)
