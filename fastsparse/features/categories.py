"""What the features with a vocabulary share."""

from collections.abc import Callable, Mapping

import numpy as np

from ..core.cells import Cells, Lists, Texts
from ..core.csr import Table
from ..core.dictionary import Dictionary
from ..core.ordering import sort_categories
from ..core.origins import NEGATIVE_ZERO, Cell
from ..core.parallel import lazy
from ..core.values.index import Index
from ..core.vocabulary import Counts, Grouping, add_up
from ..errors import CellError, InputError, quoted
from ..scan.columns import InputColumn
from ..scan.plan import Plan, Ragged, Values
from ..scan.rows import CodeError, Rows
from .base import INFREQUENT, MISSING, Feature, State, store_texts, stored_array, stored_texts, unknown_error


class Tap:
    """Provisional codes for the values of a column or, with `split`, for the items in them."""

    def __init__(self, plan: Plan, name: str, split: Callable[[Cells], Lists] | None = None) -> None:
        self._plan, self._name, self._split, self._column = plan, name, split, plan.columns[name]
        self._own = None
        if split is None and isinstance(self._column, InputColumn):
            self.stream = plan.codes(name)
        else:
            self._own = Dictionary()
            self.stream = plan.derive(name, self._encode)
        self._counted: tuple[Texts, np.ndarray] | None = None

    def _encode(self, cells: Cells) -> Values:
        assert self._own is not None
        if self._split is None:
            return self._own.add(cells.texts() if isinstance(cells, Lists) else cells)
        lists = self._split(cells)
        return Ragged(lists.pointers, self._own.add(lists.items))

    def values(self) -> Texts:
        """The clean value of each code. Several codes may have the same one."""
        if self._own is not None:
            return self._own.values()
        try:
            return self._column.read(self._plan.dictionaries.values(self.stream.column)).texts()
        except CellError as error:
            raise self._error(error) from None

    def _error(self, error: CellError) -> CodeError:
        return CodeError(self.stream, error.index, f"column {quoted(self._name)}: {error}")

    def count(self, rows: Rows, counted: bool, without_empty: bool = False) -> Counts:
        """The values in these rows and, if `counted`, the number of rows that have each."""
        values, counts = self.values(), None
        used: np.ndarray | slice = slice(None)
        if counted or not rows.complete:
            counts = np.zeros(len(values), np.int64)
            for codes, weights in rows.occurrences(self.stream, counted):
                if isinstance(codes, Ragged):
                    distinct = Table.of_rows(codes.pointers, codes.items.copy())
                    weights = None if weights is None else np.repeat(weights, np.diff(distinct.pointers))  # type: ignore[type-var, arg-type]
                    codes = distinct.columns
                np.add.at(counts, codes, 1 if weights is None else weights)
            used = counts > 0
        if without_empty:
            used = (values.lengths() > 0) & (True if counts is None else counts > 0)
        distinct_values, ranks = sort_categories(values.take(used))
        categories = np.full(len(values), -1, np.int32)
        categories[used] = ranks
        if rows.complete and not values.has_origin(NEGATIVE_ZERO):  # whose text may not be its category's
            self._counted = distinct_values, categories
        totals = add_up(ranks, counts[used], len(distinct_values)) if counted and counts is not None else None
        return Counts(distinct_values, totals, rows.count)

    def categories(self, index: Index) -> np.ndarray:
        """The position of each code's value in a vocabulary, or -1."""
        if self._counted is not None and self._counted[0] is index.values:
            return self._counted[1]  # the sort has found them already
        try:
            return index.find(self.values())
        except CellError as error:
            raise self._error(error) from None


def settled_counts(tally: Counts, name: str) -> Counts:
    """The counts of all training rows, with one entry for each value."""
    try:
        return tally.with_each_value_once()
    except CellError as error:
        raise InputError(f"column {quoted(name)}: {error}") from None


class Grouped(Feature):
    """A feature whose categories each get a column, but for the infrequent ones."""

    grouping: Grouping
    counts: np.ndarray | None = None  # the training rows with each category, if a frequency limit needed them
    rows = 0  # of training

    @lazy
    def counted(self) -> bool:
        return self.options.min_frequency is not None or self.options.max_categories is not None

    def group(self, size: int, counts: np.ndarray | None, rows: int) -> None:
        self.counts = counts
        self.rows = rows
        limits = self.options.min_frequency, self.options.max_categories
        self.settle(Grouping(size) if counts is None else Grouping.of_counts(counts, rows, *limits))

    def settle(self, grouping: Grouping) -> None:
        self.grouping, self.width, self.fitted = grouping, grouping.width, True

    def category_names(self, categories: np.ndarray) -> list[str]:
        raise NotImplementedError

    @lazy
    def _frequent(self) -> np.ndarray:
        return self.grouping.frequent()

    def values(self, columns: np.ndarray) -> list[str]:
        own = columns < len(self._frequent)
        names = iter(self.category_names(self._frequent[columns[own]]))
        return [next(names) if is_own else INFREQUENT for is_own in own.tolist()]

    def state(self) -> State:
        state = {} if self.grouping.infrequent is None else {"infrequent": self.grouping.infrequent}
        if self.counts is not None:
            state["counts"] = self.counts.astype(np.min_scalar_type(self.counts.max(initial=0)))
            state["rows"] = np.array([self.rows], np.int64)
        return state

    def restore_grouping(self, state: Mapping[str, np.ndarray], size: int) -> None:
        if "counts" in state:
            self.counts = stored_array(state, "counts", "u", size)
            self.rows = int(stored_array(state, "rows", "i", 1)[0])
        self.settle(Grouping(size, stored_array(state, "infrequent", "b", size) if "infrequent" in state else None))


class Categorical(Grouped):
    """A feature whose categories are texts."""

    index: Index

    def learn(self, tally: Counts) -> None:
        tally = settled_counts(tally, self.name)
        self.index = Index(tally.values)
        self.group(len(tally.values), tally.counts, tally.rows)

    def category_names(self, categories: np.ndarray) -> list[str]:
        return [value or MISSING for value in self.index.values.take(categories).tolist()]

    def column_of(self, cell: Cell) -> int:
        category = self.index.find_one(cell)
        if category < 0 and self.refuses_unknown():
            raise unknown_error(0, cell[0])
        return self.grouping.column(category, self.options.unknown)

    def state(self) -> State:
        return super().state() | store_texts(self.index.values)

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.index = Index(stored_texts(state))
        self.restore_grouping(state, len(self.index))
