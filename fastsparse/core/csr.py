"""Lays features side by side as the rows of a CSR matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..kernels import fill
from ..kernels.native import address
from .parallel import scratch

INT32_LIMIT = 2**31 - 1


def index_dtype(*sizes: int) -> np.dtype:
    """int32 if the shape and the number of entries allow it."""
    return np.dtype(np.int32 if max(sizes) <= INT32_LIMIT else np.int64)


class Table:
    """A feature's columns for each code, counted from the feature's first.

    Code c sets `columns[c]` unless that is negative or, with `pointers`, the ascending columns from `pointers[c]` up
    to `pointers[c + 1]`. `values` runs beside `columns` and defaults to ones. `unknown` counts, for each code, the
    values that training did not see.
    """

    def __init__(
        self,
        columns: np.ndarray,
        pointers: np.ndarray | None = None,
        values: np.ndarray | None = None,
        unknown: np.ndarray | None = None,
    ) -> None:
        self.columns, self.pointers = np.ascontiguousarray(columns, np.int32), pointers
        self.values = None if values is None else np.ascontiguousarray(values, np.float64)
        self.unknown = unknown if unknown is not None and unknown.any() else None
        self.full = pointers is None and bool(self.columns.min(initial=0) >= 0)

    @classmethod
    def of_rows(cls, pointers: np.ndarray, columns: np.ndarray, unknown: np.ndarray | None = None) -> "Table":
        """From columns in any order and with repeats, which are overwritten."""
        pointers = pointers.copy()
        size = fill.merge_within_rows(pointers, columns, np.empty(64, np.int64), np.empty(64, np.int32))
        return cls(columns[:size], pointers, unknown=unknown)

    def describe(self, codes: np.ndarray | None, offset: int) -> tuple[int, ...]:
        """The piece that gives row i the columns of `codes[i]`, or of i. The caller keeps both alive."""
        where = (0, 0) if codes is None else (address(codes), codes.itemsize)
        count, pointers = (
            (len(self.columns), 0) if self.pointers is None else (len(self.pointers) - 1, address(self.pointers))
        )
        values = 0 if self.values is None else address(self.values)
        return *where, count, pointers, address(self.columns), len(self.columns), values, offset, self.full


def as_codes(codes: np.ndarray) -> np.ndarray:
    """Codes in a form that kernels read: contiguous, and at most four bytes wide."""
    return np.ascontiguousarray(codes, np.int32 if codes.itemsize > 4 else None)


def count_codes(codes: np.ndarray, size: int, counts: np.ndarray | None = None) -> np.ndarray:
    """How often each code below `size` occurs, added to `counts` if given."""
    codes, counts = as_codes(codes), np.zeros(size, np.int64) if counts is None else counts
    fill.count_codes(address(codes), codes.itemsize, len(codes), scratch("tile", fill.TILE, np.int64), counts)
    return counts


def row_lengths(pieces: np.ndarray, rows: int) -> tuple[np.ndarray, int]:
    """Each row's number of entries, in this thread's scratch, and their sum."""
    lengths = scratch("lengths", rows, np.int64)
    return lengths, fill.row_lengths(pieces, scratch("tile", fill.TILE, np.int64), lengths)


def fill_rows(pieces: np.ndarray, lengths: np.ndarray, indices: np.ndarray, data: np.ndarray | None) -> np.ndarray:
    """Fills `indices` and, if given, `data`. Returns where each row ends, in place of `lengths`."""
    values = data if data is None or data.dtype.kind == "f" else scratch("values", len(data), np.float64)
    where = (0, 0) if values is None else (address(values), values.itemsize)
    if values is not None:
        values.fill(1)
    fill.fill_rows(
        pieces, scratch("tile", fill.TILE, np.int64), lengths, len(indices), address(indices), indices.itemsize, *where
    )
    if data is not None and values is not data:
        np.copyto(data, values, casting="unsafe")  # type: ignore[arg-type]
    return lengths


def csr_matrix(data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, shape: Sequence[int]) -> Any:
    """A scipy matrix over arrays that are known to be in canonical form, without scipy's passes and copies."""
    global _blank
    if _blank is None:
        import scipy.sparse

        _blank = scipy.sparse.csr_matrix((1, 1))
    matrix = object.__new__(type(_blank))
    matrix.__dict__.update(_blank.__dict__, data=data, indices=indices, indptr=indptr, _shape=tuple(map(int, shape)))
    return matrix


_blank: Any = None
