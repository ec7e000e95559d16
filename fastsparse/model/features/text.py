"""A column for each word, or run of words, which holds its count or its tf-idf."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ...columns.base import Column
from ...core.cells import Cells, Lists
from ...core.items import PASSAGES, ItemFinder
from ...core.ordering import number_keys, sort_bytes
from ...core.ragged import Ragged
from ...core.terms import TermFinder, inverse_frequencies, weigh
from ...core.vocabulary import Counts
from ...errors import CellError
from ...scan.recorder import Recorder
from ...scan.rows import RowSet
from ...spec import Section, Spec
from ..state import State, stored_array
from .feature import MOST_REPEATS
from .items import ItemCodes, ItemFeature, Split


class TextTally(NamedTuple):
    """First the words. If tf-idf must then weigh a new infrequent column, a second round counts its rows."""

    counts: Counts | None
    infrequent_rows: int = 0
    rows: int = 0

    def merged(self, *others: "TextTally") -> "TextTally":
        if self.counts is not None:
            return TextTally(self.counts.merged(*(other.counts for other in others if other.counts is not None)))
        parts = self, *others
        return TextTally(None, sum(part.infrequent_rows for part in parts), sum(part.rows for part in parts))


class Text(ItemFeature[ItemCodes, TextTally]):
    exact_text = True  # the word `007` is not `7`
    reads_as_written = True
    reads_spelling = True

    def __init__(self, kind: str, columns: tuple[str, ...], options: Section, spec: Spec) -> None:
        super().__init__(kind, columns, options, spec)
        self.largest_value = math.inf if options.tf_idf else MOST_REPEATS
        self._has_lists = self.name in spec.lists
        self._idf = np.empty(0)  # for each column, under tf-idf. It is NaN until the column's rows are counted

    @property
    def list_columns(self) -> Sequence[str]:
        return self.columns if self._has_lists else ()

    def needs_counts(self) -> bool:
        return self.options.tf_idf or super().needs_counts()

    def attach(self, recorder: Recorder) -> ItemCodes:
        return self._attached(recorder, self.splitter(recorder.columns[self.name].as_written))

    def codes_in(self, inputs: ItemCodes) -> ItemCodes:
        return inputs

    def splitter(self, column: Column) -> Split:
        return partial(_terms_of, TermFinder(longest=self.options.ngrams), column)

    def tally(self, inputs: ItemCodes, rows: RowSet) -> TextTally:
        if np.isnan(self._idf).any():
            return TextTally(None, self._infrequent_rows(inputs, rows), rows.count)
        return TextTally(inputs.count(rows, with_counts=self.needs_counts(), known=self.known))

    def _infrequent_rows(self, inputs: ItemCodes, rows: RowSet) -> int:
        is_infrequent = self.grouping.columns(inputs.categories(self.index), "ignore") == self.grouping.shared
        total = 0
        for cells, weights in inputs.cells_in(rows):
            has_one = cells.count_in_rows(is_infrequent.take(cells.items, mode="clip")) > 0
            total += int(has_one.sum() if weights is None else weights[has_one].sum())
        return total

    def merge(self, tallies: Sequence[TextTally]) -> TextTally:
        return tallies[0].merged(*tallies[1:]) if len(tallies) > 1 else tallies[0]

    def learn(self, tally: TextTally) -> None:
        if tally.counts is None:
            self._idf[self.grouping.shared] = inverse_frequencies(np.array(tally.infrequent_rows), tally.rows)
        else:
            self.learn_categories(_by_code_point(tally.counts))
            self._weigh_new_columns()
        self.fitted = not np.isnan(self._idf).any()

    def _weigh_new_columns(self) -> None:
        """The old ones keep their weights, so that a trained model still fits them."""
        if not self.options.tf_idf or self.counts is None:
            return
        categories = self.grouping.categories[len(self._idf) :]
        idf = inverse_frequencies(self.counts[categories], self.training_rows)
        self._idf = np.append(self._idf, np.where(categories < 0, np.nan, idf))

    def merged(self, columns: Ragged) -> Ragged:
        if not self.options.tf_idf:
            return self.added_up(columns)
        entries = columns.merged(adds_up=True)
        weigh(entries.pointers, entries.items, entries.all_values(), self._idf)
        return entries

    def state(self) -> State:
        return super().state() | ({"idf": self._idf} if self.options.tf_idf else {})

    def restore(self, state: State) -> None:
        super().restore(state)
        if self.options.tf_idf:
            self._idf = stored_array(state, "idf", "f", self.width).astype(np.float64)
            if not (np.isfinite(self._idf) & (self._idf >= 1)).all():
                raise ValueError("an inverse frequency is out of range")


def _terms_of(finder: TermFinder, column: Column, cells: Cells) -> Lists:
    passages = ItemFinder(PASSAGES).items_of(cells)
    try:
        texts = column.respelled(passages.items).texts()
    except CellError as error:
        raise passages.error_in_item(error) from None
    return finder.terms_of(texts).grouped(passages.pointers)


def _by_code_point(counts: Counts) -> Counts:
    """Categories that are all numbers come sorted by value, and scikit-learn's words do not."""
    if number_keys(counts.values, break_ties=True) is None:
        return counts
    order, _ = sort_bytes(counts.values)
    return counts._replace(
        values=counts.values.take(order), counts=None if counts.counts is None else counts.counts[order]
    )


FEATURE = Text
