"""A column for each item of a list."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..core.cells import Cells, Lists, first, pointers_of, split_items
from ..core.csr import Table
from ..core.vocabulary import Counts
from ..errors import CellError
from ..scan.columns import Column
from ..scan.plan import Plan, Ragged
from ..scan.rows import Mapped, Rows
from .base import unknown_error
from .categories import Categorical, Tap


class MultiHot(Categorical):
    def attach(self, plan: Plan) -> Tap:
        missing = plan.columns[self.name].missing

        def split(cells: Cells) -> Lists:
            if isinstance(cells, Lists):
                return cells
            lists = split_items(cells.texts(), self.options.item_separator)
            try:
                return Lists(lists.pointers, missing.cleaned(lists.items))
            except CellError as error:
                raise lists.error_in_item(error) from None

        if self.fitted and self.refuses_unknown():
            plan.observe(self.name, lambda cells: self._refuse_unknown(split(cells)))
        return Tap(plan, self.name, split)

    def _refuse_unknown(self, lists: Lists) -> None:
        items = lists.items.texts()
        try:
            if (item := first((self.index.find(items) < 0) & (items.lengths() > 0))) is not None:
                raise unknown_error(item, items[item])
        except CellError as error:
            raise lists.error_in_item(error) from None

    def tally(self, taps: Tap, rows: Rows) -> Counts:
        return taps.count(rows, self.counted, without_empty=True)

    def encoder(self, taps: Tap, plan: Plan) -> Mapped[Table]:
        categories, present = taps.categories(self.index), taps.values().lengths() > 0
        columns = np.where(present, self.grouping.columns(categories, self.options.unknown), -1).astype(np.int32)
        unknown = present & (categories < 0)
        any_unknown = unknown.any()

        def table(cells: Ragged) -> Table:
            unknown_items = np.diff(pointers_of(unknown[cells.items])[cells.pointers]) if any_unknown else None
            return Table.of_rows(cells.pointers, columns.take(cells.items, mode="clip"), unknown_items)

        return Mapped(plan, taps.stream, table)

    def encode_one(self, cells: list[Any], columns: Mapping[str, Column]) -> list[tuple[int, float]]:
        items, missing = cells[0], columns[self.name].missing
        if not isinstance(items, list):
            items = [missing.cleaned_one((item, items[1])) for item in items[0].split(self.options.item_separator)]
        return [(column, 1) for column in sorted({self.column_of(item) for item in items if item[0]}) if column >= 0]


FEATURE = MultiHot
