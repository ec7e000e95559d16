"""Builds the output matrix from each feature's codes."""

import functools
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import scipy.sparse
from numpy.typing import DTypeLike

from ..core.csr import ColumnMap, CsrLayout, Matrix, MemorySink, count_entries, csr_matrix, index_dtype, matrix_of
from ..core.parallel import parallel_map
from ..core.ragged import Ragged
from ..kernels.runtime.descriptors import Descriptor
from . import columns

BLOCK_ROWS = 1 << 15

# A code for each row, or None if row i has code i; and each code's column within the feature, or -1 for none.
CodedFeature = tuple[np.ndarray | None, np.ndarray]


@functools.cache
def _storable(dtype: np.dtype) -> np.dtype:
    """scipy refuses some types, and words the error."""
    return scipy.sparse.csr_array((np.ones(1), [0], [0, 1]), shape=(1, 1), dtype=dtype).dtype


def one_hot_matrix(
    features: Sequence[CodedFeature], widths: Sequence[int], rows: int, dtype: DTypeLike, threads: int
) -> Matrix:
    *offsets, width = accumulate(widths, initial=0)
    dtype = _storable(np.dtype(dtype))
    if rows <= columns.FEW_ROWS and index_dtype(rows * len(features), width) == np.int32:
        return csr_matrix(*_fill_few(features, offsets, rows, dtype), (rows, width))
    return _fill_blocks(features, offsets, (rows, width), dtype, threads)


def _fill_few(
    features: Sequence[CodedFeature], offsets: list[int], rows: int, dtype: np.dtype
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One table for all features, since describing one for each would take longer than filling them."""
    within = np.array([table if codes is None else table[codes] for codes, table in features]).T
    indices = np.add(within, np.array(offsets, np.int32), order="C").ravel()
    indptr = np.arange(0, len(indices) + 1, len(features), dtype=np.int32)
    if np.count_nonzero(empty := within < 0):
        indices[empty.ravel()] = -1
        packed = Ragged(indptr.astype(np.int64), indices).merged(adds_up=False)
        indices = packed.items
        indptr = np.asarray(packed.pointers, np.int32)
    return np.ones(len(indices), dtype), indices, indptr


def _fill_blocks(
    features: Sequence[CodedFeature], offsets: list[int], shape: tuple[int, int], dtype: np.dtype, threads: int
) -> Matrix:
    rows, width = shape
    maps = [ColumnMap(table) for _, table in features]
    all_codes = [np.arange(rows, dtype=np.int32) if codes is None else codes for codes, _ in features]
    sizes = [min(BLOCK_ROWS, rows - first) for first in range(0, rows, BLOCK_ROWS)]
    numbers = range(len(sizes))

    def describe(number: int) -> Descriptor:
        block = slice(number * BLOCK_ROWS, (number + 1) * BLOCK_ROWS)
        described = zip(maps, all_codes, offsets, strict=True)
        return Descriptor.of([column_map.fields(codes[block], offset) for column_map, codes, offset in described])

    if all(column_map.one_each for column_map in maps):
        entries = [size * len(maps) for size in sizes]
    else:
        entries = parallel_map(lambda number: count_entries(describe(number), sizes[number]), numbers, threads)
    layout = CsrLayout(sizes, entries, width, dtype)
    sink = MemorySink(layout.sizes)
    layout.begin(sink)

    def fill(run: np.ndarray) -> None:
        for number in run.tolist():
            layout.fill(sink, number, describe(number))

    # A run of blocks for each thread, so that two do not wait for the same fresh page.
    parallel_map(fill, np.array_split(numbers, min(threads, len(numbers))), threads)
    return matrix_of(sink.arrays, shape)
