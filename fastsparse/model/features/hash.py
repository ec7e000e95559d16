"""Columns hashed into one space, as scikit-learn's `FeatureHasher(alternate_sign=False)` does."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from ...columns.base import Column, RecordCell, single
from ...core.cells import Cells, Texts
from ...core.csr import ColumnMap
from ...core.hashing import murmur
from ...core.scratch import Scratch
from ...kernels import hashing
from ...kernels.layout import AS_ID, AS_LIST
from ...kernels.runtime.descriptors import Descriptor
from ...kernels.table import TILE
from ...scan.recorder import Recorder
from ...scan.rows import RowSet
from ...scan.streams import ArrayStream
from ...spec import Section, Spec
from ..learner import NoTally
from .feature import Encoder, Entry, Feature, entries_in

_TILE = Scratch()


class Hash(Feature[list[ArrayStream], NoTally]):
    fitted = True
    reads_spelling = True

    def __init__(self, kind: str, columns: tuple[str, ...], options: Section, spec: Spec) -> None:
        super().__init__(kind, columns, options, spec)
        self.width = options.hash_width
        self.largest_value = len(columns)
        self.code_form = AS_ID if len(columns) == 1 else AS_LIST
        # Each feature has its own, since the maps of all features for one batch are in use together.
        self._columns_scratch = Scratch()
        self._repeats_scratch = Scratch()

    def _hashes(self, name: str, cells: Cells) -> np.ndarray:
        """What the scan stores for the cells of one column."""
        return murmur(f"{name}=", cells, self.width)

    def _column_map(self, hashes: list[np.ndarray]) -> ColumnMap:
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

    def attach(self, recorder: Recorder) -> list[ArrayStream]:
        def hashes(name: str, column: Column, cells: Cells) -> np.ndarray:
            return self._hashes(name, column.respelled(cells))

        return [recorder.numbers(name, partial(hashes, name, recorder.columns[name])) for name in self.columns]

    def encoder(self, inputs: list[ArrayStream], rows: RowSet) -> Encoder:
        return lambda view: (None, self._column_map([view.values(stream) for stream in inputs]))

    def encode_cells(self, cells: Sequence[Cells], columns: Mapping[str, Column]) -> ColumnMap:
        named = zip(self.columns, cells, strict=True)
        return self._column_map([self._hashes(name, columns[name].respelled(own)) for name, own in named])

    def encode_record(self, cells: Sequence[RecordCell], columns: Mapping[str, Column]) -> list[Entry]:
        """One cell is much quicker to respell alone."""
        named = zip(self.columns, map(single, cells), strict=True)
        hashes = [self._hashes(name, Texts.of([columns[name].respelled_one(cell)])) for name, cell in named]
        return entries_in(self._column_map(hashes))

    def column_names(self, columns: np.ndarray) -> list[str]:
        return [f"#{column}" for column in columns.tolist()]


FEATURE = Hash
