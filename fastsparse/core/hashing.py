"""MurmurHash3 of cells, as scikit-learn's FeatureHasher computes it."""

import numpy as np

from ..kernels import hashing
from ..kernels.runtime.descriptors import Descriptor
from .cells import Cells, Coded, as_bytes
from .scratch import Scratch

_WORK = Scratch()


def murmur(prefix: str, cells: Cells, width: int = 0) -> np.ndarray:
    """The hash of the prefix followed by each cell; with a width, the column that it falls in."""
    if isinstance(cells, Coded):
        return murmur(prefix, cells.values, width)[cells.index]
    texts = cells.texts()
    hashes = np.empty(len(cells), np.int32)
    work = _WORK.get(hashing.WORK_SIZE, np.int64)
    hashing.murmur(as_bytes(prefix), Descriptor.of([texts.fields()]), width, work, hashes)
    return hashes
