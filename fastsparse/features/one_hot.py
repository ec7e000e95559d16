"""A column for each value."""

from collections.abc import Mapping
from typing import Any

from ..core.cells import Cells, first
from ..core.csr import Table
from ..core.vocabulary import Counts
from ..scan.columns import Column, single
from ..scan.plan import Plan
from ..scan.rows import Mapped, Rows
from .base import unknown_error
from .categories import Categorical, Tap


class OneHot(Categorical):
    def attach(self, plan: Plan) -> Tap:
        if self.fitted and self.refuses_unknown():
            plan.observe(self.name, self._refuse_unknown)
        return Tap(plan, self.name)

    def _refuse_unknown(self, cells: Cells) -> None:
        texts = cells.texts()
        if (index := first(self.index.find(texts) < 0)) is not None:
            raise unknown_error(index, texts[index])

    def tally(self, taps: Tap, rows: Rows) -> Counts:
        return taps.count(rows, self.counted)

    def encoder(self, taps: Tap, plan: Plan) -> Mapped[Table]:
        categories = taps.categories(self.index)
        columns, unknown = self.grouping.columns(categories, self.options.unknown), categories < 0
        any_unknown = unknown.any()
        return Mapped(
            plan,
            taps.stream,
            lambda codes: Table(columns.take(codes), unknown=unknown[codes] if any_unknown else None),
        )

    def encode_one(self, cells: list[Any], columns: Mapping[str, Column]) -> list[tuple[int, float]]:
        column = self.column_of(single(cells[0]))
        return [(column, 1)] if column >= 0 else []


FEATURE = OneHot
