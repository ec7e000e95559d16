"""A column for each item of a list."""

from collections.abc import Mapping, Sequence

from ...columns.base import Column, RecordCell
from ...core.cells import Lists, Texts
from ...core.items import LIST_ENDINGS, NO_SEPARATOR, USUAL_SEPARATOR
from ...core.origins import FIRST_TYPED, Cell
from ...core.ragged import Ragged
from .feature import Entry
from .lists import ListFeature


class MultiHot(ListFeature):
    def merged(self, columns: Ragged) -> Ragged:
        return columns.merged(adds_up=False)

    def encode_record(self, cells: Sequence[RecordCell], columns: Mapping[str, Column]) -> list[Entry]:
        found = {self._column_of(item) for item in self._record_items(cells[0], columns[self.name]) if item[0]}
        return [(column, 1) for column in sorted(found) if column >= 0]

    def _record_items(self, cell: RecordCell, column: Column) -> list[Cell]:
        separator = self.options.item_separator
        if isinstance(cell, list):
            return cell
        if isinstance(cell, Lists):
            return self.splitter(column)(cell).items.texts().cells()
        text, origin = cell
        if separator == NO_SEPARATOR or text.endswith(LIST_ENDINGS) or (not text and origin >= FIRST_TYPED):
            return self.splitter(column)(Texts.of([text], origin)).items.texts().cells()
        return [column.missing.cleaned_one((item, origin)) for item in text.split(separator or USUAL_SEPARATOR)]

    def count_missing(self, empty_rows: int, unknown: int) -> int | None:
        return None if unknown else empty_rows


FEATURE = MultiHot
