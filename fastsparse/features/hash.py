"""Columns hashed into one space, as scikit-learn's `FeatureHasher(alternate_sign=False)` does."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ..core.cells import Cells, Coded, Texts, as_bytes
from ..core.csr import Table
from ..core.parallel import scratch
from ..kernels import hashing
from ..kernels.native import address
from ..kernels.table import TILE, WORK_SIZE
from ..scan.columns import Column, single
from ..scan.plan import Plan, Stream
from ..scan.rows import Mapped, Slab
from ..spec import Section, Spec
from .base import Encoder, Feature


def murmur(prefix: str, cells: Cells, width: int = 0) -> np.ndarray:
    if isinstance(cells, Coded):
        return murmur(prefix, cells.values, width)[cells.index]
    texts, hashes = cells.texts(), np.empty(len(cells), np.int32)
    work, flags = scratch("table", WORK_SIZE, np.int64), scratch("flags", TILE)
    hashing.murmur(as_bytes(prefix), np.array(texts.describe(), np.int64), width, work, flags, hashes)
    return hashes


class Hash(Feature):
    fitted = True
    reads_spelling = True

    def __init__(self, kind: str, columns: tuple[str, ...], options: Section, spec: Spec) -> None:
        super().__init__(kind, columns, options, spec)
        self.width, self.largest_value = options.hash_width, len(columns)

    def hashes(self, name: str, cells: Cells) -> np.ndarray:
        """What the scan stores for the cells of one column."""
        return murmur(f"{name}=", cells, self.width)

    def table(self, hashes: list[Any]) -> Table:
        """It lies in this thread's scratch."""
        if len(hashes) == 1:
            return Table(hashes[0])
        rows, count = len(hashes[0]), len(hashes)
        columns = scratch(f"columns of {self.columns} in {self.width}", rows * count, np.int32)
        repeats = scratch(f"repeats of {self.columns} in {self.width}", rows * count, np.float64)
        sources, pointers = np.array(list(map(address, hashes))), np.empty(rows + 1, np.int64)
        size = hashing.merge_across(sources, scratch("across", count * TILE, np.int32), pointers, columns, repeats)
        return Table(columns[:size], pointers, repeats[:size])

    def attach(self, plan: Plan) -> list[Stream]:
        def hashes(name: str, cells: Cells) -> np.ndarray:
            return self.hashes(name, plan.columns[name].respelled(cells))

        return [plan.derive(name, partial(hashes, name)) for name in self.columns]

    def encoder(self, taps: list[Stream], plan: Plan) -> Encoder:
        columns = [Mapped(plan, stream, lambda hashes: hashes) for stream in taps]

        def encode(slab: Slab) -> tuple[None, Table]:
            return None, self.table([column.per_row(slab) for column in columns])

        return encode

    def encode_one(self, cells: list[Any], columns: Mapping[str, Column]) -> list[tuple[int, float]]:
        named = zip(self.columns, cells, strict=True)
        texts = [Texts.of([columns[name].respelled_one(single(cell))]) for name, cell in named]
        table = self.table([self.hashes(*pair) for pair in zip(self.columns, texts, strict=True)])
        return list(zip(table.columns.tolist(), [1] if table.values is None else table.values.tolist(), strict=True))

    def values(self, columns: np.ndarray) -> list[str]:
        return [f"#{column}" for column in columns.tolist()]


FEATURE = Hash
