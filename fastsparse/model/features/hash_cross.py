"""Combinations of values, hashed: for pairs too many to keep a vocabulary of."""

import math
from collections.abc import Sequence

import numpy as np

from ...core.cells import Cells, Lists
from ...core.combinations import combinations
from ...core.csr import ColumnMap
from ...core.dictionary import Dictionary
from ...core.hashing import murmur
from ...core.ragged import Ragged
from ...kernels.layout import AS_ID, AS_LIST
from ...spec import Section, Spec
from .hash import Hash, Hashes

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


class HashCross(Hash):
    def __init__(self, kind: str, columns: tuple[str, ...], options: Section, spec: Spec) -> None:
        super().__init__(kind, columns, options, spec)
        self.largest_value = math.inf if self.is_weighted else 1
        self.code_form = AS_LIST if self.item_forms else AS_ID

    def _hashes(self, name: str, cells: Cells) -> np.ndarray:
        return murmur(f"{name}=", cells)

    def _hashed_lists(self, name: str, lists: Lists) -> Ragged:
        """An item counts once in its list, which shows only where another list brings weights to add up."""
        if self.is_weighted and not self.item_forms[name].is_weighted:
            items = Dictionary()
            distinct = Ragged(lists.pointers, items.add(lists.items.texts().without_origins())).merged(adds_up=False)
            lists = Lists(distinct.pointers, items.values().take(distinct.items))
        return super()._hashed_lists(name, lists)

    def _mixed(self, hashes: Sequence[np.ndarray]) -> np.ndarray:
        mixed = np.zeros(len(hashes[0]), np.uint64)
        for own in hashes:
            mixed = (mixed ^ own.view(np.uint32)) * _GOLDEN
            mixed ^= mixed >> _HALF
        return (((mixed * _GOLDEN) >> _HALF) * np.uint64(self.width) >> _HALF).astype(np.int32)

    def _map_of_singles(self, hashes: list[np.ndarray]) -> ColumnMap:
        return ColumnMap(self._mixed(hashes))

    def _map_of_lists(self, hashes: Sequence[Hashes]) -> ColumnMap:
        columns = combinations(hashes, self._mixed)
        return ColumnMap.of_rows(self.added_up(columns) if self.is_weighted else columns.merged(adds_up=False))


FEATURE = HashCross
