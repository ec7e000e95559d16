"""Columns hashed into one space, as scikit-learn's `FeatureHasher(alternate_sign=False)` does."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ..core.cells import Cells, Coded, Texts, as_bytes
from ..core.csr import Table
from ..kernels import text
from ..scan.columns import Column, single
from ..scan.plan import Plan, Stream
from ..scan.rows import Slab
from ..spec import Section, Spec
from .base import Encoder, Feature


def murmur(prefix: str, cells: Cells) -> np.ndarray:
    if isinstance(cells, Coded):
        return murmur(prefix, cells.values)[cells.index]
    hashes = np.empty(len(cells), np.int32)
    text.murmur(as_bytes(prefix), *cells.texts().bare(), hashes)
    return hashes


class Hash(Feature):
    fitted = True

    def __init__(self, kind: str, columns: tuple[str, ...], options: Section, spec: Spec) -> None:
        super().__init__(kind, columns, options, spec)
        self.width, self.largest_value = options.hash_width, len(columns)

    def hashes(self, name: str, cells: Cells) -> np.ndarray:
        """What the scan stores for the cells of one column."""
        # Read as unsigned, the lowest int32 is its own absolute value.
        hashes, width = np.abs(murmur(f"{name}=", cells)).view(np.uint32), np.uint32(self.width)
        return (hashes - hashes // width * width).view(np.int32)  # numpy vectorises // by a constant, but not %

    def table(self, hashes: list[Any]) -> Table:
        if len(hashes) == 1:
            return Table(hashes[0])
        columns = np.ascontiguousarray(np.array(hashes).T)
        return Table.of_rows(np.arange(0, columns.size + 1, len(hashes)), columns.ravel(), add_up=True)

    def attach(self, plan: Plan) -> list[Stream]:
        return [plan.derive(name, partial(self.hashes, name), per_cell=True) for name in self.columns]

    def encoder(self, taps: list[Stream], plan: Plan) -> Encoder:
        def encode(slab: Slab) -> tuple[None, Table]:
            return None, self.table([slab.direct(stream) for stream in taps])

        return encode

    def encode_one(self, cells: list[Any], columns: Mapping[str, Column]) -> list[tuple[int, float]]:
        texts = [Texts.of([single(cell)[0]]) for cell in cells]
        table = self.table([self.hashes(*pair) for pair in zip(self.columns, texts, strict=True)])
        return list(zip(table.columns.tolist(), [1] if table.values is None else table.values.tolist(), strict=True))

    def values(self, columns: np.ndarray) -> list[str]:
        return [f"#{column}" for column in columns.tolist()]


FEATURE = Hash
