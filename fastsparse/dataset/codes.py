"""The codes of a stored matrix: of all its rows, or of a batch."""

from collections.abc import Sequence

import numpy as np

from ..core.parallel import default_threads, parallel_map
from ..core.scratch import Scratch
from ..encoding import Encoding
from ..errors import Advice, InputError, quoted
from ..kernels.layout import AS_NUMBER
from ..model.codes import Bags, Codes, Entries
from ..store.format import About, gap_member
from ..store.parts import Part, RowRange
from .batches import Drawn, placed_ranges

_INDICES = Scratch()


class MatrixCoder:
    def __init__(self, encoding: Encoding | None, about: About, source: str | None) -> None:
        if encoding is None:
            raise InputError("there are no codes without the encoding that `build` stores", source)
        self.coder = encoding.coder
        self._unseen_gaps = about.get("unseen_gaps", ())
        self.members = list(map(gap_member, self._unseen_gaps))  # that it needs beside the matrix
        for at, feature in enumerate(encoding.model.features):
            if feature.code_form == AS_NUMBER and about["unknown"][at] != 0 and at not in self._unseen_gaps:
                cause = f"format version 1 does not tell the gaps of {quoted(feature.name)} from its zeros"
                raise InputError(cause, source, advice=Advice("build this file again with {like}"))

    def of_parts(self, parts: Sequence[Part]) -> Codes:
        """It reads the matrix a range at a time, so that only the codes need fit in memory."""
        ids, numbers = self.coder.blank(sum(part.shape[0] for part in parts))

        def fill(placed: tuple[RowRange, int]) -> list[Bags]:
            row_range, first_row = placed
            rows = slice(first_row, first_row + row_range.stop - row_range.start)
            return self.coder.fill(self._read(row_range), ids[rows], numbers[rows])

        return self.coder.finished(ids, numbers, parallel_map(fill, list(placed_ranges(parts)), default_threads()))

    def _read(self, row_range: RowRange) -> Entries:
        part, start, stop = row_range
        indptr = part.slice("indptr", start, stop + 1).astype(np.int64)
        low, high = indptr[[0, -1]].tolist()
        indices = part.slice("indices", low, high, _INDICES.get(high - low, part.dtype("indices")))
        data = part.slice("data", low, high) if self.coder.needs_data else None
        marked = zip(self._unseen_gaps, self.members, strict=True)
        gaps = {at: part.slice(member, start, stop) for at, member in marked if part.has(member)}
        indptr -= low
        return Entries(indptr[:-1], indptr[1:], indices, data, gaps)

    def of_batch(self, pieces: Sequence[Drawn]) -> Codes:
        return self.coder.codes(list(map(self._drawn, pieces)))

    def _drawn(self, piece: Drawn) -> Entries:
        block = piece.block
        indptr = block.array("indptr")
        starts, ends = (piece.of(bounds).astype(np.int64) for bounds in (indptr[:-1], indptr[1:]))
        gaps = {at: piece.of(block.array(member)) for at, member in zip(self._unseen_gaps, self.members, strict=True)}
        return Entries(
            starts, ends, block.array("indices"), block.array("data") if self.coder.needs_data else None, gaps
        )
