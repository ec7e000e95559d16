"""A column for each value."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...columns.base import Column, RecordCell, single
from ...core.cells import Cells, Texts, first
from ...core.csr import ColumnMap
from ...core.vocabulary import Counts
from ...kernels.layout import AS_ID
from ...scan.recorder import Recorder
from ...scan.rows import RowSet, StreamMap
from .categories import CategoricalFeature, CellCodes
from .feature import MISSING, Encoder, Entry, unknown_error


class OneHot(CategoricalFeature[CellCodes, Counts]):
    code_form = AS_ID

    def attach(self, recorder: Recorder) -> CellCodes:
        if self.fitted and self.refuses_unknown():
            recorder.observe(self.name, self._refuse_unknown)
        return CellCodes(recorder, self.name)

    def _refuse_unknown(self, cells: Cells) -> None:
        texts = cells.texts()
        if (index := first(self.index.find(texts) < 0)) is not None:
            raise unknown_error(index, texts[index])

    def tally(self, inputs: CellCodes, rows: RowSet) -> Counts:
        return inputs.count(rows, with_counts=self.needs_counts(), known=self.known)

    def merge(self, tallies: Sequence[Counts]) -> Counts:
        return tallies[0].merged(*tallies[1:]) if len(tallies) > 1 else tallies[0]  # one sort, where pairs take many

    def learn(self, tally: Counts) -> None:
        self.learn_categories(tally)

    def encoder(self, inputs: CellCodes, rows: RowSet) -> Encoder:
        categories = inputs.categories(self.index)
        columns = self.grouping.columns(categories, self.options.unknown)
        unknown = categories < 0
        any_unknown = unknown.any()

        def column_map(codes: np.ndarray) -> ColumnMap:
            return ColumnMap(columns.take(codes), unknown=unknown[codes] if any_unknown else None)

        return StreamMap(inputs.stream, column_map)

    def encode_cells(self, cells: Sequence[Cells], columns: Mapping[str, Column]) -> ColumnMap:
        if self.refuses_unknown():
            self._refuse_unknown(cells[0])
        categories = self.index.find(cells[0].texts())
        return ColumnMap(self.grouping.columns(categories, self.options.unknown), unknown=categories < 0)

    def unknown_values(self, inputs: CellCodes, rows: RowSet) -> tuple[Texts, np.ndarray]:
        return inputs.unknown_to(self.index, rows)

    def unknown_among(self, cells: Sequence[Cells], found: ColumnMap, columns: Mapping[str, Column]) -> list[str]:
        assert found.unknown is not None
        return [value or MISSING for value in cells[0].texts().take(found.unknown).tolist()]

    def encode_record(self, cells: Sequence[RecordCell], columns: Mapping[str, Column]) -> list[Entry]:
        column = self._column_of(single(cells[0]))
        return [(column, 1)] if column >= 0 else []

    def missing_column(self) -> int | None:
        category = first(self.index.values.lengths() == 0)
        if category is None or (self.grouping.infrequent is not None and self.grouping.infrequent[category]):
            return None
        return self.grouping.column(category, "ignore")

    def count_missing(self, empty_rows: int, unknown: int) -> int | None:
        return 0 if not unknown and self.index.values.lengths().all() else None


FEATURE = OneHot
