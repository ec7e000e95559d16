"""Columns hashed into one space, as scikit-learn's `FeatureHasher(alternate_sign=False)` does."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ...columns.base import Column, RecordCell, single
from ...core.cells import Cells, Lists, Texts
from ...core.csr import ColumnMap
from ...core.hashing import murmur
from ...core.items import ItemFinder, SeparatorEvidence
from ...core.ragged import Ragged, as_ragged
from ...core.scratch import Scratch
from ...core.weighted import weights_in
from ...errors import CellError
from ...kernels import hashing
from ...kernels.layout import AS_ID, AS_LIST
from ...kernels.runtime.descriptors import Descriptor
from ...kernels.table import TILE
from ...scan.recorder import Recorder
from ...scan.rows import BatchView, RowSet, StreamMap
from ...scan.streams import ArrayStream, RaggedStream
from ...spec import Section, Spec
from .feature import MOST_REPEATS, Encoder, Entry, Feature, entries_in
from .lists import declared_forms, refuse_doubt

Hashes = np.ndarray | Ragged  # of one column: one for each row, or one for each item

_TILE = Scratch()


class HashInputs(NamedTuple):
    streams: list[ArrayStream | RaggedStream]
    finders: dict[str, ItemFinder]  # for the columns of lists


class HashTally(NamedTuple):
    evidence: dict[str, SeparatorEvidence]

    def merged(self, other: "HashTally") -> "HashTally":
        return HashTally({name: own.merged(other.evidence[name]) for name, own in self.evidence.items()})


class Hash(Feature[HashInputs, HashTally]):
    """It learns nothing. But where it must recognise how lists are written, training first checks that it can."""

    reads_spelling = True

    def __init__(self, kind: str, columns: tuple[str, ...], options: Section, spec: Spec) -> None:
        super().__init__(kind, columns, options, spec)
        self.item_forms = declared_forms(columns, options, spec)
        self.is_weighted = any(form.is_weighted for form in self.item_forms.values())
        self.fitted = all(form.separator for form in self.item_forms.values())
        self.width = options.hash_width
        self.largest_value = math.inf if self.is_weighted else MOST_REPEATS if self.item_forms else len(columns)
        self.code_form = AS_ID if len(columns) == 1 and not self.item_forms else AS_LIST
        # Each feature has its own, since the maps of all features for one batch are in use together.
        self._columns_scratch = Scratch()
        self._repeats_scratch = Scratch()

    @property
    def list_columns(self) -> Sequence[str]:
        return list(self.item_forms)

    def _hashes(self, name: str, cells: Cells) -> np.ndarray:
        """What the scan stores for the cells, or the items, of one column."""
        return murmur(f"{name}=", cells, self.width)

    def _map_of_singles(self, hashes: list[np.ndarray]) -> ColumnMap:
        """With an entry for each row. It lies in this thread's scratch."""
        if len(hashes) == 1:
            return ColumnMap(hashes[0])
        rows = len(hashes[0])
        columns = self._columns_scratch.get(rows * len(hashes), np.int32)
        repeats = self._repeats_scratch.get(rows * len(hashes), np.float64)
        pointers = np.empty(rows + 1, np.int64)
        tile = _TILE.get(len(hashes) * TILE, np.int32)
        size = hashing.merge_across(Descriptor.of([hashes]), tile, pointers, columns, repeats)
        return ColumnMap(columns[:size], pointers, repeats[:size])

    def _map_of_lists(self, hashes: Sequence[Hashes]) -> ColumnMap:
        return ColumnMap.of_rows(self.added_up(Ragged.side_by_side(list(map(as_ragged, hashes)))))

    def _column_map(self, hashes: Sequence[Hashes]) -> ColumnMap:
        singles = [own for own in hashes if not isinstance(own, Ragged)]
        return self._map_of_lists(hashes) if self.item_forms else self._map_of_singles(singles)

    def _cell_hashes(self, name: str, column: Column, cells: Cells) -> np.ndarray:
        return self._hashes(name, column.respelled(cells))

    def _item_hashes(self, name: str, column: Column, finder: ItemFinder, cells: Cells) -> Ragged:
        lists = finder.clean_items_of(cells, column.missing)
        try:
            items = column.respelled_items(lists.items).texts()
        except CellError as error:
            raise lists.error_in_item(error) from None
        return self._hashed_lists(name, lists.with_items(items))

    def _hashed_lists(self, name: str, lists: Lists) -> Ragged:
        hashes = Ragged(lists.pointers, self._hashes(name, lists.items), weights_in(lists))
        is_present = lists.items.texts().lengths() > 0
        return hashes if is_present.all() else hashes.only(is_present)

    def attach(self, recorder: Recorder) -> HashInputs:
        finders = {name: ItemFinder(form, needs_evidence=not self.fitted) for name, form in self.item_forms.items()}

        def stream(name: str) -> ArrayStream | RaggedStream:
            if name in finders:
                return recorder.lists(name, partial(self._item_hashes, name, recorder.columns[name], finders[name]))
            return recorder.numbers(name, partial(self._cell_hashes, name, recorder.columns[name]))

        return HashInputs(list(map(stream, self.columns)), finders)

    def tally(self, inputs: HashInputs, rows: RowSet) -> HashTally:
        return HashTally({name: finder.evidence for name, finder in inputs.finders.items()})

    def learn(self, tally: HashTally) -> None:
        for name, evidence in tally.evidence.items():
            refuse_doubt(name, evidence)
        self.fitted = True

    def encoder(self, inputs: HashInputs, rows: RowSet) -> Encoder:
        if len(inputs.streams) == 1 and isinstance(stream := inputs.streams[0], RaggedStream):
            return StreamMap(stream, lambda hashes: self._map_of_lists([hashes]))

        def encode(view: BatchView) -> tuple[None, ColumnMap]:
            with view.placing_errors():
                return None, self._column_map([_values_in(view, stream) for stream in inputs.streams])

        return encode

    def encode_cells(self, cells: Sequence[Cells], columns: Mapping[str, Column]) -> ColumnMap:
        def hashes(name: str, own: Cells) -> Hashes:
            if name in self.item_forms:
                return self._item_hashes(name, columns[name], ItemFinder(self.item_forms[name]), own)
            return self._cell_hashes(name, columns[name], own)

        return self._column_map(list(map(hashes, self.columns, cells)))

    def encode_record(self, cells: Sequence[RecordCell], columns: Mapping[str, Column]) -> list[Entry]:
        """One cell is much quicker to respell alone."""
        if self.item_forms:
            return super().encode_record(cells, columns)
        named = zip(self.columns, map(single, cells), strict=True)
        hashes = [self._hashes(name, Texts.of([columns[name].respelled_one(cell)])) for name, cell in named]
        return entries_in(self._map_of_singles(hashes))

    def column_names(self, columns: np.ndarray) -> list[str]:
        return [f"#{column}" for column in columns.tolist()]


def _values_in(view: BatchView, stream: ArrayStream | RaggedStream) -> Hashes:
    """Two calls, since a type checker cannot follow one."""
    return view.values(stream) if isinstance(stream, ArrayStream) else view.values(stream)


FEATURE = Hash
