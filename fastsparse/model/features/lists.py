"""What the features of a column of lists share: how its cells hold their items, and the doubts about that."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from ...columns.base import Column
from ...columns.names import LooseNames
from ...core.cells import Cells, Lists
from ...core.items import ItemFinder, ListForm, SeparatorEvidence
from ...core.ragged import Ragged
from ...core.values.missing import MissingWords
from ...core.vocabulary import Counts
from ...errors import InputError, quoted
from ...scan.recorder import Recorder
from ...scan.rows import RowSet
from ...spec import Section, Spec
from ...spec.kinds import kind_of
from .items import CodedItems, ItemCodes, ItemFeature, Split


def declared_forms(columns: Sequence[str], options: Section, spec: Spec) -> dict[str, ListForm]:
    """For those of a hash's or a cross's columns that it takes item by item, as other features of them do."""
    weighted = LooseNames(spec.columns_of("weighted"))
    forms = {}
    for name in filter(spec.lists.__contains__, columns):
        naming = (entry for entry in spec.features if name in LooseNames(entry[kind_of(entry)]))
        separator = next((entry.item_separator for entry in naming if entry.item_separator), None)
        is_own = options.item_separator not in (None, spec.item_separator)
        forms[name] = ListForm(options.item_separator if is_own else separator or spec.item_separator, name in weighted)
    return forms


def refuse_doubt(name: str, evidence: SeparatorEvidence) -> None:
    if doubt := evidence.doubt():
        raise InputError(f"column {quoted(name)}: {doubt[0]}", advice=doubt[1])


class ListInputs(NamedTuple):
    codes: ItemCodes
    finder: ItemFinder


class ListTally(NamedTuple):
    counts: Counts
    evidence: SeparatorEvidence

    def merged(self, *others: "ListTally") -> "ListTally":
        evidence = reduce(SeparatorEvidence.merged, (other.evidence for other in others), self.evidence)
        return ListTally(self.counts.merged(*(other.counts for other in others)), evidence)


class ListFeature(ItemFeature[ListInputs, ListTally]):
    is_weighted = False

    @property
    def list_columns(self) -> Sequence[str]:
        return self.columns

    def _finder(self, needs_evidence: bool = False) -> ItemFinder:
        return ItemFinder(ListForm(self.options.item_separator, self.is_weighted), needs_evidence)

    def attach(self, recorder: Recorder) -> ListInputs:
        finder = self._finder(needs_evidence=not self.fitted)
        split = partial(self._split, finder, recorder.columns[self.name].missing)
        return ListInputs(self._attached(recorder, split), finder)

    def codes_in(self, inputs: ListInputs) -> ItemCodes:
        return inputs.codes

    def splitter(self, column: Column) -> Split:
        return partial(self._split, self._finder(), column.missing)

    def _split(self, finder: ItemFinder, missing: MissingWords, cells: Cells) -> Lists:
        if not isinstance(cells, Lists):
            cells = cells.texts()
            if (self.fitted or self.is_growing) and cells.origins is not None:
                self.index.refuse_typed_gaps(cells)
        return finder.clean_items_of(cells, missing)

    def tally(self, inputs: ListInputs, rows: RowSet) -> ListTally:
        counts = inputs.codes.count(rows, with_counts=self.needs_counts(), without_empty=True, known=self.known)
        return ListTally(counts, inputs.finder.evidence)

    def merge(self, tallies: Sequence[ListTally]) -> ListTally:
        return tallies[0].merged(*tallies[1:]) if len(tallies) > 1 else tallies[0]

    def learn(self, tally: ListTally) -> None:
        if not self.is_growing:
            refuse_doubt(self.name, tally.evidence)
        self.learn_categories(tally.counts)

    def categoriser(self, items: CodedItems) -> Callable[[Ragged], Ragged]:
        """For a cross: from the codes of some cells to their distinct categories, with -1 for each unknown item."""
        size = len(self.index)
        beyond = size + np.arange(len(items.categories))  # so that unknown items stay apart until they are merged
        places = np.where(items.are_unknown(), beyond, items.categories).astype(np.int32)

        def categories(cells: Ragged) -> Ragged:
            distinct = cells.with_items(places.take(cells.items, mode="clip")).merged(self.is_weighted)
            distinct.items[distinct.items >= size] = -1
            return distinct

        return categories
