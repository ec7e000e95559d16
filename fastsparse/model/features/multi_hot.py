"""A column for each item of a list."""

from collections.abc import Mapping, Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from ...columns.base import Column, RecordCell
from ...core.cells import Cells, Lists, Texts, first
from ...core.csr import ColumnMap
from ...core.dictionary import Dictionary
from ...core.items import LIST_ENDINGS, NO_SEPARATOR, USUAL_SEPARATOR, ItemFinder, ListForm, SeparatorEvidence
from ...core.origins import FIRST_TYPED, Cell
from ...core.ragged import Ragged
from ...core.values.missing import MissingWords
from ...core.vocabulary import Counts
from ...errors import CellError, InputError, quoted
from ...scan.recorder import Recorder
from ...scan.rows import RowSet, StreamMap
from .categories import CategoricalFeature, ItemCodes
from .feature import Encoder, Entry, unknown_error


class MultiHotInputs(NamedTuple):
    codes: ItemCodes
    finder: ItemFinder


class MultiHotTally(NamedTuple):
    counts: Counts
    evidence: SeparatorEvidence

    def merged(self, *others: "MultiHotTally") -> "MultiHotTally":
        evidence = reduce(SeparatorEvidence.merged, (other.evidence for other in others), self.evidence)
        return MultiHotTally(self.counts.merged(*(other.counts for other in others)), evidence)


class MultiHot(CategoricalFeature[MultiHotInputs, MultiHotTally]):
    takes_lists = True

    def attach(self, recorder: Recorder) -> MultiHotInputs:
        finder = ItemFinder(ListForm(self.options.item_separator), needs_evidence=not self.fitted)
        split = partial(self._split, finder, recorder.columns[self.name].missing)
        if self.fitted and self.refuses_unknown():
            recorder.observe(self.name, lambda cells: self._refuse_unknown(split(cells)))
        return MultiHotInputs(ItemCodes(recorder, self.name, split), finder)

    def _split(self, finder: ItemFinder, missing: MissingWords, cells: Cells) -> Lists:
        if not isinstance(cells, Lists):
            cells = cells.texts()
            if (self.fitted or self.is_growing) and cells.origins is not None:
                self.index.refuse_typed_gaps(cells)
        return finder.clean_items_of(cells, missing)

    def _refuse_unknown(self, lists: Lists) -> None:
        items = lists.items.texts()
        try:
            if (item := first((self.index.find(items) < 0) & (items.lengths() > 0))) is not None:
                raise unknown_error(item, items[item])
        except CellError as error:
            raise lists.error_in_item(error) from None

    def tally(self, inputs: MultiHotInputs, rows: RowSet) -> MultiHotTally:
        counts = inputs.codes.count(rows, with_counts=self.has_limits(), without_empty=True, known=self.known)
        return MultiHotTally(counts, inputs.finder.evidence)

    def merge(self, tallies: Sequence[MultiHotTally]) -> MultiHotTally:
        return tallies[0].merged(*tallies[1:]) if len(tallies) > 1 else tallies[0]

    def learn(self, tally: MultiHotTally) -> None:
        if not self.is_growing and (doubt := tally.evidence.doubt()):
            raise InputError(f"column {quoted(self.name)}: {doubt[0]}", advice=doubt[1])
        self.learn_categories(tally.counts)

    def encoder(self, inputs: MultiHotInputs, rows: RowSet) -> Encoder:
        columns, unknown = self._columns_of(inputs.codes.values(), inputs.codes.categories(self.index))

        def column_map(cells: Ragged) -> ColumnMap:
            own_unknown = None if unknown is None else np.where(unknown[cells.items], cells.items, -1)
            return _map_of_items(cells.pointers, columns.take(cells.items, mode="clip"), own_unknown)

        return StreamMap(inputs.codes.stream, column_map)

    def _columns_of(self, items: Texts, categories: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Each item's column or -1, and which are unknown if any is."""
        present = items.lengths() > 0
        columns = np.where(present, self.grouping.columns(categories, self.options.unknown), -1).astype(np.int32)
        unknown = present & (categories < 0)
        return columns, unknown if unknown.any() else None

    def _lists_of(self, cells: Cells, columns: Mapping[str, Column]) -> Lists:
        return self._split(ItemFinder(ListForm(self.options.item_separator)), columns[self.name].missing, cells)

    def encode_cells(self, cells: Sequence[Cells], columns: Mapping[str, Column]) -> ColumnMap:
        lists = self._lists_of(cells[0], columns)
        if self.refuses_unknown():
            self._refuse_unknown(lists)
        items = lists.items.texts()
        own_columns, unknown = self._columns_of(items, self.index.find(items))
        unknown_codes = None if unknown is None else np.where(unknown, Dictionary().add(items), -1)
        return _map_of_items(lists.pointers, own_columns, unknown_codes)

    def unknown_values(self, inputs: MultiHotInputs, rows: RowSet) -> tuple[Texts, np.ndarray]:
        values, counts = inputs.codes.unknown_to(self.index, rows)
        return values.take(present := values.lengths() > 0), counts[present]

    def unknown_among(self, cells: Sequence[Cells], found: ColumnMap, columns: Mapping[str, Column]) -> list[str]:
        lists = self._lists_of(cells[0], columns)
        items = lists.items.texts()
        unknown = np.flatnonzero((self.index.find(items) < 0) & (items.lengths() > 0))
        rows = lists.pointers.searchsorted(unknown, "right").tolist()
        return [item for _, item in set(zip(rows, items.take(unknown).tolist(), strict=True))]

    def encode_record(self, cells: Sequence[RecordCell], columns: Mapping[str, Column]) -> list[Entry]:
        found = {self._column_of(item) for item in self._record_items(cells[0], columns[self.name].missing) if item[0]}
        return [(column, 1) for column in sorted(found) if column >= 0]

    def _record_items(self, cell: RecordCell, missing: MissingWords) -> list[Cell]:
        separator = self.options.item_separator
        if isinstance(cell, list):
            return cell
        if isinstance(cell, Lists):
            return self._split(ItemFinder(ListForm(separator)), missing, cell).items.texts().cells()
        text, origin = cell
        if separator == NO_SEPARATOR or text.endswith(LIST_ENDINGS) or (not text and origin >= FIRST_TYPED):
            return self._split(ItemFinder(ListForm(separator)), missing, Texts.of([text], origin)).items.texts().cells()
        return [missing.cleaned_one((item, origin)) for item in text.split(separator or USUAL_SEPARATOR)]

    def count_missing(self, empty_rows: int, unknown: int) -> int | None:
        return None if unknown else empty_rows


def _map_of_items(pointers: np.ndarray, columns: np.ndarray, unknown: np.ndarray | None) -> ColumnMap:
    """`unknown` has a code for each unknown item and -1 for the others, so that a repeat in a cell counts once."""
    distinct = None if unknown is None else ColumnMap.of_rows(Ragged(pointers, unknown)).pointers
    return ColumnMap.of_rows(Ragged(pointers, columns), False, None if distinct is None else np.diff(distinct))


FEATURE = MultiHot
