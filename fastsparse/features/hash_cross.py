"""Combinations of values, hashed: for pairs too many to keep a vocabulary of."""

from typing import Any

import numpy as np

from ..core.cells import Cells
from ..core.csr import Table
from ..spec import Section, Spec
from .cross import check_arity
from .hash import Hash, murmur

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class HashCross(Hash):
    def __init__(self, kind: str, columns: tuple[str, ...], options: Section, spec: Spec) -> None:
        super().__init__(kind, columns, options, spec)
        check_arity(kind, columns)
        self.largest_value = 1

    def hashes(self, name: str, cells: Cells) -> np.ndarray:
        return murmur(f"{name}=", cells)

    def table(self, hashes: list[Any]) -> Table:
        mixed = np.zeros(len(hashes[0]), np.uint64)
        for part in hashes:
            mixed = (mixed ^ part.view(np.uint32)) * _GOLDEN
            mixed ^= mixed >> np.uint64(32)
        return Table(((mixed * _GOLDEN) >> np.uint64(32)) * np.uint64(self.width) >> np.uint64(32))


FEATURE = HashCross
