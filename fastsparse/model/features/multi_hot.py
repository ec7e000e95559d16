"""A column for each item of a list."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from ...columns.base import Column, RecordCell
from ...core.cells import Cells, Lists, Texts, first, pointers_of
from ...core.cleaning import split_items
from ...core.csr import ColumnMap
from ...core.origins import FIRST_TYPED
from ...core.values.missing import MissingWords
from ...core.vocabulary import Counts
from ...errors import CellError
from ...scan.recorder import Recorder
from ...scan.rows import RowSet, StreamMap
from ...scan.streams import Ragged
from .categories import CategoricalFeature, ItemCodes
from .feature import Encoder, Entry, unknown_error


class MultiHot(CategoricalFeature[ItemCodes]):
    def attach(self, recorder: Recorder) -> ItemCodes:
        split = partial(self._split, recorder.columns[self.name].missing)
        if self.fitted and self.refuses_unknown():
            recorder.observe(self.name, lambda cells: self._refuse_unknown(split(cells)))
        return ItemCodes(recorder, self.name, split)

    def _split(self, missing: MissingWords, cells: Cells) -> Lists:
        if isinstance(cells, Lists):
            return cells
        texts = cells.texts()
        if self.fitted and texts.origins is not None:
            self.index.refuse_typed_gaps(texts)
        lists = split_items(texts, self.options.item_separator)
        try:
            return Lists(lists.pointers, missing.cleaned(lists.items))
        except CellError as error:
            raise lists.error_in_item(error) from None

    def _refuse_unknown(self, lists: Lists) -> None:
        items = lists.items.texts()
        try:
            if (item := first((self.index.find(items) < 0) & (items.lengths() > 0))) is not None:
                raise unknown_error(item, items[item])
        except CellError as error:
            raise lists.error_in_item(error) from None

    def tally(self, inputs: ItemCodes, rows: RowSet) -> Counts:
        return inputs.count(rows, with_counts=self.has_limits(), without_empty=True)

    def encoder(self, inputs: ItemCodes, rows: RowSet) -> Encoder:
        categories = inputs.categories(self.index)
        present = inputs.values().lengths() > 0
        columns = np.where(present, self.grouping.columns(categories, self.options.unknown), -1).astype(np.int32)
        unknown = present & (categories < 0)
        any_unknown = unknown.any()

        def column_map(cells: Ragged) -> ColumnMap:
            unknown_items = np.diff(pointers_of(unknown[cells.items])[cells.pointers]) if any_unknown else None
            return ColumnMap.of_rows(cells.pointers, columns.take(cells.items, mode="clip"), unknown_items)

        return StreamMap(inputs.stream, column_map)

    def encode_record(self, cells: Sequence[RecordCell], columns: Mapping[str, Column]) -> list[Entry]:
        items = cells[0]
        if not isinstance(items, list):
            text, origin = items
            if not text and origin >= FIRST_TYPED:
                self.index.refuse_typed_gaps(Texts.of([text], origin))
            missing = columns[self.name].missing
            items = [missing.cleaned_one((item, origin)) for item in text.split(self.options.item_separator)]
        found = {self._column_of(item) for item in items if item[0]}
        return [(column, 1) for column in sorted(found) if column >= 0]

    def count_missing(self, empty_rows: int, unknown: int) -> int | None:
        return None if unknown else empty_rows


FEATURE = MultiHot
