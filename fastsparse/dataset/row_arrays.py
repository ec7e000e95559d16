"""The arrays that have an element for each row of the matrix, and go wherever its rows go."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..store.format import WEIGHTS, About, gap_member
from ..store.parts import CSR, Part, RowRange, stacked
from ..store.texts import joined_kept, kept_rows


class RowArrays(NamedTuple):
    """Some of them, by their members. `source` is the file that they come from, for errors."""

    numbers: Sequence[str] = ()
    kept: Sequence[str] = ()
    source: str | None = None

    @classmethod
    def all_of(cls, part: Part, about: About, source: str | None) -> "RowArrays":
        is_ours = "kept" in about  # another program may mean anything by `weights`
        numbers = [name for name in ("y", WEIGHTS) if part.has(name) and (is_ours or name == "y")]
        numbers += map(gap_member, about.get("unseen_gaps", ()))
        return cls(numbers, list(about.get("kept", {}).values()), source)

    @property
    def names(self) -> list[str]:
        return [*self.numbers, *self.kept]

    def stacked(self, ranges: Sequence[RowRange], threads: int = 1) -> Part:
        """Those rows in memory, with these arrays."""
        block = stacked(ranges, self.numbers, threads)
        if not self.kept:
            return block
        arrays = {name: block.array(name) for name in (*CSR, *self.numbers)}
        for member in self.kept:
            arrays[member] = joined_kept(
                [kept_rows(part, member, low, high, self.source) for part, low, high in ranges]
            )
        return Part(arrays, block.shape)

    def taken(self, block: Part, rows: np.ndarray) -> Part:
        """Some rows of a part in memory, in any order."""
        matrix = block.matrix()[rows]
        arrays = {name: getattr(matrix, name) for name in CSR} | {name: block.array(name)[rows] for name in self.names}
        return Part(arrays, matrix.shape)
