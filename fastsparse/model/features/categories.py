"""What the features with a vocabulary share."""

from abc import abstractmethod
from collections import Counter
from functools import partial
from typing import Generic, Self

import numpy as np

from ...columns.base import InputColumn
from ...core.cells import Texts
from ...core.cleaning import clean_text
from ...core.dictionary import Dictionary
from ...core.ordering import sort_categories
from ...core.origins import NEGATIVE_ZERO, Cell
from ...core.values.index import Index, Scanned
from ...core.vocabulary import Counts, Grouping, add_up
from ...errors import CellError, Place, SpecError, quoted
from ...scan.recorder import Recorder
from ...scan.rows import CodeError, RowSet
from ...scan.streams import Values, ValueStream
from ...spec import Section, Spec
from ..learner import Inputs, Tally
from ..state import State, store_index, stored_array, stored_index
from .feature import INFREQUENT, MISSING, Feature, unknown_error


class ProvisionalCodes(Generic[Values]):
    """Streams a code for each value, in the order that the scan meets them. Several codes may have one value."""

    stream: ValueStream[Values]

    def __init__(self, name: str) -> None:
        self._name = name
        # The last count's values, and each code's category if they are learnt.
        self._sorted: tuple[Texts, np.ndarray] | None = None
        self._found: tuple[Index, np.ndarray] | None = None  # by the last search

    @abstractmethod
    def values(self) -> Texts:
        """The clean value of each code."""

    @abstractmethod
    def _scanned(self) -> Scanned: ...

    @abstractmethod
    def _rows_by_code(self, rows: RowSet, codes: int) -> np.ndarray:
        """How many of these rows have each of so many codes."""

    def count(self, rows: RowSet, with_counts: bool, without_empty: bool = False, known: Index | None = None) -> Counts:
        """The values in these rows that are not `known` and, `with_counts`, the number of rows that have each."""
        values = self.values()
        counts = self._rows_by_code(rows, len(values)) if with_counts or not rows.is_complete else None
        is_used = np.ones(len(values), bool) if counts is None else counts > 0
        if without_empty:
            is_used &= values.lengths() > 0
        categories = np.full(len(values), -1, np.int32) if known is None else self.categories(known).copy()
        earlier = None
        if known is not None:
            is_known = categories >= 0
            is_used &= ~is_known
            if with_counts and counts is not None:
                earlier = add_up(categories[is_known], counts[is_known], len(known))
        used = slice(None) if is_used.all() else np.flatnonzero(is_used)  # a slice spares a copy of all bounds
        distinct, ranks = sort_categories(values.take(used))
        if rows.is_complete and not values.has_origin(NEGATIVE_ZERO):  # whose text may not be its category's
            categories[used] = ranks if known is None else ranks + len(known)
            self._sorted = distinct, categories
        own_counts = add_up(ranks, counts[used], len(distinct)) if with_counts and counts is not None else None
        return Counts(distinct, own_counts, rows.count, earlier)

    def categories(self, index: Index) -> np.ndarray:
        """The position of each code's value in a vocabulary, or -1."""
        if self._sorted is not None and self._sorted[0] is index.last_learnt:
            return self._sorted[1]
        if self._found is None or self._found[0] is not index:
            try:
                self._found = index, index.find_scanned(self.values(), self._scanned())
            except CellError as error:
                raise CodeError(self.stream, error.in_column(self._name)) from None
        return self._found[1]

    def unknown_to(self, index: Index, rows: RowSet) -> tuple[Texts, np.ndarray]:
        """The distinct values in these rows that a vocabulary lacks, and the rows that have each."""
        values = self.values()
        counts = self._rows_by_code(rows, len(values))
        codes = np.flatnonzero((self.categories(index) < 0) & (counts > 0))
        unknown = values.take(codes)
        as_read = self._scanned().cells
        is_as_read = values.data is as_read.data and (unknown.lengths() == as_read.take(codes).lengths()).all()
        if is_as_read and as_read.origins is None:  # so no two codes have one value
            return unknown, counts[codes]
        distinct = Dictionary()
        groups = distinct.add(unknown.without_origins())
        return distinct.values(), add_up(groups, counts[codes], len(distinct))


class CellCodes(ProvisionalCodes[np.ndarray]):
    """For whole cells. An input column has its codes from the recorder, and is cleaned only after the scan."""

    def __init__(self, recorder: Recorder, name: str) -> None:
        super().__init__(name)
        self._recorder = recorder
        self._own = None if isinstance(recorder.columns[name], InputColumn) else Dictionary()
        self.stream = recorder.codes(name) if self._own is None else recorder.numbers(name, self._own.add)

    def values(self) -> Texts:
        as_read = self._scanned().cells
        if self._own is not None:
            return as_read
        try:
            return self._recorder.columns[self._name].read(as_read).texts()
        except CellError as error:
            raise CodeError(self.stream, error.in_column(self._name)) from None

    def _scanned(self) -> Scanned:
        if self._own is not None:
            return Scanned(self._own.values(), self._own.find)
        dictionaries = self._recorder.dictionaries
        return Scanned(dictionaries.values(self.stream.column), partial(dictionaries.find, self.stream.column))

    def _rows_by_code(self, rows: RowSet, codes: int) -> np.ndarray:
        counts = np.zeros(codes, np.int64)
        for own, weights in rows.counted(self.stream) if codes else ():
            np.add.at(counts, own, 1 if weights is None else weights)
        return counts


def with_each_value_once(tally: Counts, name: str) -> Counts:
    try:
        return tally.with_each_value_once()
    except CellError as error:
        raise error.in_column(name).placed(Place()) from None


class GroupedFeature(Feature[Inputs, Tally]):
    """A feature whose categories each get a column, but for the infrequent ones, which share one."""

    grouping: Grouping
    counts: np.ndarray | None = None  # the training rows with each category, if it needs them
    training_rows = 0

    @abstractmethod
    def category_names(self, categories: np.ndarray) -> list[str]: ...

    def needs_counts(self) -> bool:
        return self.options.min_frequency is not None or self.options.max_categories is not None

    def _group(self, size: int, counts: np.ndarray | None, rows: int) -> None:
        self.counts = counts
        self.training_rows = rows
        limits = self.options.min_frequency, self.options.max_categories
        self._settle(Grouping(size) if counts is None else Grouping.of_counts(counts, rows, *limits))

    def growing(self, counts_anew: bool) -> Self:
        other = super().growing(counts_anew)
        other.fitted = bool(self.options.categories)
        if counts_anew:
            other.counts = None
            other.training_rows = 0
        return other

    def _grow(self, size: int, counts: np.ndarray | None, rows: int) -> None:
        """To `size` categories, whose `counts` are those of the new rows."""
        if counts is None or not self.needs_counts():
            self._settle(Grouping(size))
            return
        totals = counts.copy()
        if self.counts is not None:
            totals[: len(self.counts)] += self.counts.astype(np.int64)
        self.counts = totals
        self.training_rows += rows
        limits = self.options.min_frequency, self.options.max_categories
        self._settle(self.grouping.grown(totals, self.training_rows, *limits))

    def _settle(self, grouping: Grouping) -> None:
        self.grouping = grouping
        self.width = grouping.width
        self.fitted = True

    def column_names(self, columns: np.ndarray) -> list[str]:
        categories = self.grouping.categories[columns]
        names = iter(self.category_names(categories[categories >= 0]))
        return [next(names) if category >= 0 else INFREQUENT for category in categories.tolist()]

    def state(self) -> State:
        grouping = self.grouping
        if grouping.places is not None:
            state = {"columns": grouping.places, "shared_column": np.array([grouping.shared], np.int64)}
        else:
            state = {} if grouping.infrequent is None else {"infrequent": grouping.infrequent}
        if self.counts is not None:
            state["counts"] = self.counts.astype(np.min_scalar_type(self.counts.max(initial=0)))
            state["rows"] = np.array([self.training_rows], np.int64)
        return state

    def _restore_grouping(self, state: State, size: int) -> None:
        if "counts" in state:
            self.counts = stored_array(state, "counts", "u", size)
            self.training_rows = int(stored_array(state, "rows", "i", 1)[0])
        if "columns" not in state:
            infrequent = stored_array(state, "infrequent", "b", size) if "infrequent" in state else None
            self._settle(Grouping(size, infrequent))
            return
        places = stored_array(state, "columns", "i", size)
        grouping = Grouping.of_places(places, int(stored_array(state, "shared_column", "i", 1)[0]))
        if places.min(initial=0) < 0 or max(places.max(initial=-1), grouping.shared) >= grouping.width:
            raise ValueError("a category's column is out of range")
        self._settle(grouping)


class CategoricalFeature(GroupedFeature[Inputs, Tally]):
    """A feature whose categories are texts."""

    index: Index
    exact_text = False  # see `Index`

    def __init__(self, kind: str, columns: tuple[str, ...], options: Section, spec: Spec) -> None:
        super().__init__(kind, columns, options, spec)
        if options.categories:
            self._take_given(options.categories)

    def _take_given(self, given: tuple[str, ...]) -> None:
        """They are named as `column_names` would name them."""
        names = ["" if name == MISSING else clean_text(name) for name in given]
        if len(set(names)) < len(names):
            twice = next(name for name, count in Counter(names).items() if count > 1)
            raise SpecError(f"--categories has {quoted(twice or MISSING)} twice")
        self.index = Index(Texts.of(name for name in names if name != INFREQUENT))
        if INFREQUENT in names:
            shared = names.index(INFREQUENT)
            self._settle(Grouping.of_places(np.delete(np.arange(len(names), dtype=np.int32), shared), shared))
        else:
            self._settle(Grouping(len(names)))

    @property
    def known(self) -> Index | None:
        """The vocabulary that a tally adds to."""
        return self.index if self.is_growing else None

    def learn_categories(self, tally: Counts) -> None:
        tally = with_each_value_once(tally, self.name)
        if not self.is_growing:
            self.index = Index(tally.values, self.exact_text)
            self._group(len(tally.values), tally.counts, tally.rows)
            return
        self.index = self.index.grown(tally.values)
        self._grow(len(self.index), tally.all_counts(), tally.rows)

    def prepare(self) -> None:
        self.index.find(Texts.of([""]))

    def take_categories(self, index: Index, grouping: Grouping, unknown: str) -> None:
        """Fits the feature to categories and columns that someone else has chosen."""
        self.index = index
        self.options = Section({"unknown": unknown})
        self._settle(grouping)

    def category_names(self, categories: np.ndarray) -> list[str]:
        return [value or MISSING for value in self.index.values.take(categories).tolist()]

    def _column_of(self, cell: Cell) -> int:
        category = self.index.find_one(cell)
        if category < 0 and self.refuses_unknown():
            raise unknown_error(0, cell[0])
        return self.grouping.column(category, self.options.unknown)

    def state(self) -> State:
        return super().state() | store_index(self.index)

    def restore(self, state: State) -> None:
        self.index = stored_index(state, exact_text=self.exact_text)
        self._restore_grouping(state, len(self.index))
