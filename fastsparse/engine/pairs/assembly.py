"""The chosen pairs as a matrix to write."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.cells import pointers_of
from ...core.csr import CsrLayout, Sink
from ...core.parallel import parallel_map, pool_size
from ...core.scratch import Scratch
from ...errors import Advice, InputError
from ..assembler import Assembly
from ..progress import Progress
from ..results import WrittenMatrix
from .merging import Pairs
from .shelf import Shelved, read_some

_OTHER_TYPE = Scratch()


class _Stretch(NamedTuple):
    """Consecutive entries of the matrix, from `place` on. They lie in these arrays from `start` on."""

    indices: Shelved
    data: Shelved
    start: int
    size: int
    place: int


class PairAssembly(Assembly):
    def __init__(self, indptr: np.ndarray, stretches: Sequence[_Stretch], width: int, dtype: np.dtype) -> None:
        self._indptr = indptr
        self._stretches = stretches
        layout = CsrLayout([len(indptr) - 1], [int(indptr[-1])], width, dtype)
        self.shape = layout.shape
        self.entries = layout.entries
        self.sizes = layout.sizes
        self.kept = {}

    @classmethod
    def of(cls, ranges: Sequence[Pairs], has_row: np.ndarray, width: int, dtype: np.dtype) -> "PairAssembly":
        places = pointers_of(np.array([pairs.size for pairs in ranges])).tolist()
        stretches = [_Stretch(own.items, own.values, 0, own.size, at) for own, at in zip(ranges, places, strict=False)]
        return cls(pointers_of(np.concatenate([pairs.lengths for pairs in ranges])[has_row]), stretches, width, dtype)

    def described(self, location: str | None) -> WrittenMatrix:
        return WrittenMatrix(location, self.shape[0], self.entries, [], [], {}, has_label=False, is_of_pairs=True)

    def between(self, start: int, stop: int) -> "PairAssembly":
        low, high = self._indptr[[start, stop]].tolist()
        stretches = []
        for each in self._stretches:
            first = max(low, each.place)
            if (size := min(high, each.place + each.size) - first) > 0:
                stretches.append(each._replace(start=each.start + first - each.place, size=size, place=first - low))
        return PairAssembly(self._indptr[start : stop + 1] - low, stretches, self.shape[1], self.sizes["data"][0])

    def write(self, sink: Sink, progress: Progress) -> None:
        def write_stretch(stretch: _Stretch) -> None:
            for name, shelved in [("indices", stretch.indices), ("data", stretch.data)]:
                out = sink.buffer(name, stretch.place, stretch.size)
                if out.dtype == shelved.dtype:
                    shelved.read_into(out, stretch.start)
                else:
                    _convert(read_some(shelved, _OTHER_TYPE, stretch.size, stretch.start), out)
                sink.put(name, stretch.place, out)
            progress.advance(0, self.nbytes * stretch.size // self.entries)

        sink.put("indptr", 0, self._indptr.astype(self.sizes["indptr"][0]))
        parallel_map(write_stretch, [each for each in self._stretches if each.size], pool_size())


def _convert(values: np.ndarray, out: np.ndarray) -> None:
    with np.errstate(over="ignore"):
        out[:] = values
    if out.dtype == np.float32 and not (np.isfinite(out).all() and out.all()):
        raise InputError("a value is too large or too small for float32", advice=Advice("pass {dtype} float64"))
