"""Combinations of values, hashed: for pairs too many to keep a vocabulary of."""

import numpy as np

from ...core.cells import Cells
from ...core.csr import ColumnMap
from ...core.hashing import murmur
from ...kernels.layout import AS_ID
from ...spec import Section, Spec
from .hash import Hash

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


class HashCross(Hash):
    def __init__(self, kind: str, columns: tuple[str, ...], options: Section, spec: Spec) -> None:
        super().__init__(kind, columns, options, spec)
        self.largest_value = 1
        self.code_form = AS_ID

    def _hashes(self, name: str, cells: Cells) -> np.ndarray:
        return murmur(f"{name}=", cells)

    def _column_map(self, hashes: list[np.ndarray]) -> ColumnMap:
        mixed = np.zeros(len(hashes[0]), np.uint64)
        for own in hashes:
            mixed = (mixed ^ own.view(np.uint32)) * _GOLDEN
            mixed ^= mixed >> _HALF
        return ColumnMap(((mixed * _GOLDEN) >> _HALF) * np.uint64(self.width) >> _HALF)


FEATURE = HashCross
