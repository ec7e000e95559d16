"""Kept columns in a stored matrix. Text of very uneven length is two members: its bytes, and where each row starts."""

import numpy as np

from ..core.cells import fit_one_width
from ..errors import InputError
from .format import BYTES, OFFSETS
from .parts import Part


def kept_dtype(part: Part, member: str) -> np.dtype:
    return part.dtype(member) if part.has(member) else np.dtype(object)


def joined_kept(arrays: list[np.ndarray]) -> np.ndarray:
    if all(array.dtype.kind == "U" for array in arrays):  # one part's long text must not widen all the others
        widest = max(array.itemsize for array in arrays)
        if not fit_one_width(widest, sum(array.nbytes for array in arrays), sum(map(len, arrays))):
            return np.concatenate(arrays, dtype=object)
    return np.concatenate(arrays)


def kept_rows(part: Part, member: str, start: int, stop: int, source: str | None) -> np.ndarray:
    """Uneven text comes as Python's strings."""
    if part.has(member):
        return part.slice(member, start, stop)
    offsets = part.slice(member + OFFSETS, start, stop + 1)
    try:
        if offsets[0] < 0 or offsets[-1] > part.size(member + BYTES) or (np.diff(offsets) < 0).any():
            raise ValueError
        data = part.slice(member + BYTES, int(offsets[0]), int(offsets[-1])).tobytes()
        bounds = (offsets - offsets[0]).tolist()
        texts = (data[low:high].decode() for low, high in zip(bounds, bounds[1:], strict=False))
        return np.fromiter(texts, object, stop - start)
    except InputError:
        raise
    except ValueError:
        raise InputError("is damaged: a kept column holds something other than text", source) from None
