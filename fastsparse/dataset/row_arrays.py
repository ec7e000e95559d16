"""The arrays that have an element for each row of the matrix, and go wherever its rows go."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.cells import take_ragged
from ..store.format import WEIGHTS, About, gap_member
from ..store.parts import CSR, Part, RowRange, stacked
from ..store.texts import joined_kept, kept_rows


class RowArrays(NamedTuple):
    """Some of them, by their members. `source` is the file that they come from, for errors."""

    numbers: Sequence[str] = ()
    kept: Sequence[str] = ()
    source: str | None = None
    with_data: bool = True  # the matrix's values, which codes can often do without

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
        block = stacked(ranges, self.numbers, threads, self.with_data)
        kept = {
            member: [kept_rows(part, member, low, high, self.source) for part, low, high in ranges]
            for member in self.kept
        }
        return block.with_arrays({member: joined_kept(pieces) for member, pieces in kept.items()})

    def taken(self, block: Part, rows: np.ndarray) -> Part:
        """Some rows of a part in memory, in any order."""
        if self.with_data:
            matrix = block.matrix()[rows]
            arrays = {name: getattr(matrix, name) for name in CSR}
        else:
            indptr, entries = take_ragged(block.array("indptr"), rows)
            arrays = {"indptr": indptr, "indices": block.array("indices")[entries]}
        return Part(arrays | {name: block.array(name)[rows] for name in self.names}, (len(rows), block.shape[1]))
