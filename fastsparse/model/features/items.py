"""What the features share that give a column to each item of a cell: a tag, a weighted name or a word."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...columns.base import Column
from ...core.cells import Cells, Lists, Texts, first
from ...core.csr import ColumnMap
from ...core.dictionary import Dictionary
from ...core.ragged import Ragged, RowCounter
from ...core.values.index import Scanned
from ...core.weighted import weights_in
from ...errors import CellError
from ...scan.recorder import Recorder
from ...scan.rows import RowSet, StreamMap
from ..learner import Inputs, Tally
from .categories import CategoricalFeature, ProvisionalCodes
from .feature import Encoder, unknown_error

Split = Callable[[Cells], Lists]  # finds the clean items of clean cells


class ItemCodes(ProvisionalCodes[Ragged]):
    """For the items that `split` finds in cells."""

    def __init__(self, recorder: Recorder, name: str, split: Split, as_written: bool) -> None:
        super().__init__(name)
        self._items = items = Dictionary()

        def encode(cells: Cells) -> Ragged:
            lists = split(cells)
            return Ragged(lists.pointers, items.add(lists.items), weights_in(lists))

        self.stream = recorder.lists(name, encode, as_written=as_written)

    def values(self) -> Texts:
        return self._items.values()

    def _scanned(self) -> Scanned:
        return Scanned(self._items.values(), self._items.find)

    def _rows_by_code(self, rows: RowSet, codes: int) -> np.ndarray:
        counter = RowCounter(codes)
        for cells, weights in self.cells_in(rows) if codes else ():
            counter.add(cells, weights)
        return np.ascontiguousarray(counter.counts)

    def cells_in(self, rows: RowSet) -> Iterator[tuple[Ragged, np.ndarray | None]]:
        return rows.counted(self.stream)


class CodedItems(NamedTuple):
    """What some codes stand for."""

    values: Texts
    categories: np.ndarray  # -1 for a value that the vocabulary lacks

    def are_present(self) -> np.ndarray:
        """An empty item is none."""
        return self.values.lengths() > 0

    def are_unknown(self) -> np.ndarray:
        return self.are_present() & (self.categories < 0)


class ItemFeature(CategoricalFeature[Inputs, Tally]):
    @abstractmethod
    def splitter(self, column: Column) -> Split: ...

    @abstractmethod
    def codes_in(self, inputs: Inputs) -> ItemCodes: ...

    @abstractmethod
    def merged(self, columns: Ragged) -> Ragged:
        """The entries of some rows, from the column of each of their items. It may overwrite those."""

    def _attached(self, recorder: Recorder, split: Split) -> ItemCodes:
        if self.fitted and self.refuses_unknown():
            recorder.observe(self.name, lambda cells: self._refuse_unknown(split(cells)), self.reads_as_written)
        return ItemCodes(recorder, self.name, split, self.reads_as_written)

    def _refuse_unknown(self, lists: Lists) -> None:
        items = lists.items.texts()
        try:
            if (item := first(CodedItems(items, self.index.find(items)).are_unknown())) is not None:
                raise unknown_error(item, items[item])
        except CellError as error:
            raise lists.error_in_item(error) from None

    def scanned_items(self, inputs: Inputs) -> CodedItems:
        codes = self.codes_in(inputs)
        return CodedItems(codes.values(), codes.categories(self.index))

    def items_in(self, cells: Cells, columns: Mapping[str, Column]) -> tuple[Ragged, CodedItems]:
        """Codes for the items of a few cells, without a scan."""
        lists = self.splitter(self.readers(columns)[0])(cells)
        if self.refuses_unknown():
            self._refuse_unknown(lists)
        items = lists.items.texts()
        categories = self.index.find(items)
        codes = np.arange(len(items), dtype=np.int32)
        if len(unknown := np.flatnonzero(categories < 0)) > 1:  # a repeat must have the code of its first
            _, firsts, groups = np.unique(Dictionary().add(items.take(unknown)), return_index=True, return_inverse=True)
            codes[unknown] = unknown[firsts[groups]]
        return Ragged(lists.pointers, codes, weights_in(lists)), CodedItems(items, categories)

    def _mapper(self, items: CodedItems) -> Callable[[Ragged], ColumnMap]:
        columns = self.grouping.columns(items.categories, self.options.unknown)
        columns = np.where(items.are_present(), columns, -1).astype(np.int32)
        is_unknown = items.are_unknown()
        has_unknown = is_unknown.any()

        def column_map(cells: Ragged) -> ColumnMap:
            unknown = _distinct(cells, is_unknown).lengths() if has_unknown else None
            return ColumnMap.of_rows(self.merged(cells.with_items(columns.take(cells.items, mode="clip"))), unknown)

        return column_map

    def encoder(self, inputs: Inputs, rows: RowSet) -> Encoder:
        return StreamMap(self.codes_in(inputs).stream, self._mapper(self.scanned_items(inputs)))

    def encode_cells(self, cells: Sequence[Cells], columns: Mapping[str, Column]) -> ColumnMap:
        codes, items = self.items_in(cells[0], columns)
        return self._mapper(items)(codes)

    def unknown_values(self, inputs: Inputs, rows: RowSet) -> tuple[Texts, np.ndarray]:
        values, counts = self.codes_in(inputs).unknown_to(self.index, rows)
        return values.take(present := values.lengths() > 0), counts[present]

    def unknown_among(self, cells: Sequence[Cells], found: ColumnMap, columns: Mapping[str, Column]) -> list[str]:
        codes, items = self.items_in(cells[0], columns)
        return items.values.take(_distinct(codes, items.are_unknown()).items).tolist()


def _distinct(cells: Ragged, is_chosen: np.ndarray) -> Ragged:
    """Each cell's chosen codes, each once."""
    return Ragged(cells.pointers, cells.items).only(is_chosen.take(cells.items, mode="clip")).merged(adds_up=False)
