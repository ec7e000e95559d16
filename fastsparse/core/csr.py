"""Lays features side by side as the rows of a CSR matrix: first their entries are counted, then filled in."""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING, Protocol, TypeAlias

import numpy as np

from ..kernels import fill
from ..kernels.runtime.descriptors import Descriptor, Field
from .layout import ColumnLayout
from .ragged import Ragged
from .scratch import Scratch

if TYPE_CHECKING:
    import scipy.sparse

Matrix: TypeAlias = "scipy.sparse.csr_matrix"
ArraySizes = Mapping[str, tuple[np.dtype, int]]  # the type and length of each named array

INT32_LIMIT = 2**31 - 1
_FEW_ROWS = 1 << 12
_TILE = Scratch()
_LENGTHS = Scratch()
_VALUES = Scratch()


def index_dtype(*sizes: int) -> np.dtype:
    """int32 if the shape and the number of entries allow it."""
    return np.dtype(np.int32 if max(sizes) <= INT32_LIMIT else np.int64)


class ColumnMap:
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
        self.columns = np.ascontiguousarray(columns, np.int32)
        self.pointers = pointers
        self.values = None if values is None else np.ascontiguousarray(values, np.float64)
        self.unknown = unknown if unknown is not None and unknown.any() else None
        self.one_each = pointers is None and bool(self.columns.min(initial=0) >= 0)  # every code sets one column

    @classmethod
    def of_rows(cls, rows: Ragged, unknown: np.ndarray | None = None) -> "ColumnMap":
        """From rows whose columns are merged."""
        return cls(rows.items, rows.pointers, rows.values, unknown)

    def fields(self, codes: np.ndarray | None, offset: int) -> tuple[Field, ...]:
        """The descriptor row that gives row i the columns of `codes[i]`, or without codes those of i."""
        code_width = 0 if codes is None else codes.itemsize
        code_count = len(self.columns) if self.pointers is None else len(self.pointers) - 1
        entries = len(self.columns)
        return codes, code_width, code_count, self.pointers, self.columns, entries, self.values, offset, self.one_each


def as_codes(codes: np.ndarray) -> np.ndarray:
    """Codes in a form that kernels read: contiguous, and at most four bytes wide."""
    return np.ascontiguousarray(codes, np.int32 if codes.itemsize > 4 else None)


def count_codes(codes: np.ndarray, size: int, counts: np.ndarray | None = None) -> np.ndarray:
    """How often each code below `size` occurs, added to `counts` if given."""
    codes = as_codes(codes)
    counts = np.zeros(size, np.int64) if counts is None else counts
    fill.count_codes(codes.view(np.uint8), codes.itemsize, _TILE.get(fill.TILE, np.int64), counts)
    return counts


def translate_codes(codes: np.ndarray, translation: np.ndarray, out: np.ndarray) -> None:
    """`out[:] = translation[codes]`, without numpy's copy of the codes at eight bytes each."""
    codes = as_codes(codes)
    fill.translate_codes(codes.view(np.uint8), codes.itemsize, _TILE.get(fill.TILE, np.int64), translation, out)


def count_entries(features: Descriptor, rows: int) -> int:
    return fill.row_lengths(features, _TILE.get(fill.TILE, np.int64), _LENGTHS.get(rows, np.int64))


class Sink(Protocol):
    """Takes the arrays of a matrix in any order, from any thread."""

    def buffer(self, name: str, start: int, size: int) -> np.ndarray:
        """An array to fill and hand to `put`."""

    def put(self, name: str, start: int, values: np.ndarray) -> None: ...


class MemorySink:
    def __init__(self, sizes: ArraySizes) -> None:
        self.arrays = {name: np.empty(size, dtype) for name, (dtype, size) in sizes.items()}

    def buffer(self, name: str, start: int, size: int) -> np.ndarray:
        return self.arrays[name][start : start + size]

    def put(self, name: str, start: int, values: np.ndarray) -> None:
        if values.base is not self.arrays[name]:
            self.arrays[name][start : start + len(values)] = values


class CsrLayout:
    """Where consecutive batches of rows lie in a matrix, once the rows and entries of each are counted."""

    def __init__(self, rows: Sequence[int], entries: Sequence[int], width: int, dtype: np.dtype) -> None:
        self.first_rows = list(accumulate(rows, initial=0))
        self._first_entries = list(accumulate(entries, initial=0))
        self.shape = self.first_rows[-1], width
        self.entries = self._first_entries[-1]
        index = index_dtype(self.entries, *self.shape)
        self.sizes = {
            "indices": (index, self.entries),
            "indptr": (index, self.shape[0] + 1),
            "data": (dtype, self.entries),
        }

    def begin(self, sink: Sink) -> None:
        sink.put("indptr", 0, np.zeros(1, self.sizes["indptr"][0]))

    def fill(self, sink: Sink, number: int, features: Descriptor, columns: ColumnLayout | None = None) -> None:
        """Writes one batch. Several threads may each write another. `columns` is needed if a vocabulary grew."""
        first_row, end_row = self.first_rows[number : number + 2]
        first_entry, end_entry = self._first_entries[number : number + 2]
        indices = sink.buffer("indices", first_entry, end_entry - first_entry)
        data = sink.buffer("data", first_entry, end_entry - first_entry)
        row_ends = _fill_rows(features, end_row - first_row, indices, data)
        if columns and columns.has_grown:
            columns.place(row_ends, indices, data if features[:, fill.VALUES].any() else None)
        sink.put("indices", first_entry, indices)
        sink.put("data", first_entry, data)
        indptr = sink.buffer("indptr", first_row + 1, len(row_ends))
        sink.put("indptr", first_row + 1, np.add(row_ends, first_entry, out=indptr, casting="unsafe"))


def _fill_rows(features: Descriptor, rows: int, indices: np.ndarray, data: np.ndarray) -> np.ndarray:
    """Returns where each row ends, in this thread's scratch."""
    tile = _TILE.get(fill.TILE, np.int64)
    cursors = _LENGTHS.get(rows, np.int64)
    fill.row_lengths(features, tile, cursors)
    # The kernel writes floats alone, so other types go through a float64 copy.
    needs_copy = data.dtype not in (np.float32, np.float64) and features[:, fill.VALUES].any()
    values = _VALUES.get(len(data), np.float64) if needs_copy else data
    values.fill(1)
    value_width = values.itemsize if values.dtype.kind == "f" else 0
    fill.fill_rows(
        features, tile, cursors, indices.view(np.uint8), indices.itemsize, values.view(np.uint8), value_width
    )
    if needs_copy:
        np.copyto(data, values, casting="unsafe")
    return cursors


def csr_matrix(data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, shape: Sequence[int]) -> Matrix:
    """A scipy matrix over arrays that are known to be in canonical form, without scipy's passes and copies."""
    rows, width = map(int, shape)
    matrix = copy(_shared_blank(rows, width)) if rows <= _FEW_ROWS else _blank(rows, width)
    matrix.data = data
    matrix.indices = indices
    matrix.indptr = indptr
    return matrix


def matrix_of(arrays: Mapping[str, np.ndarray], shape: Sequence[int]) -> Matrix:
    return csr_matrix(arrays["data"], arrays["indices"], arrays["indptr"], shape)


def _blank(rows: int, width: int) -> Matrix:
    import scipy.sparse

    return scipy.sparse.csr_matrix((rows, width))


_shared_blank = lru_cache(64)(_blank)  # to make one takes as long as to serve a record
