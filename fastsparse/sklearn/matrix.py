"""Builds the output matrix from each feature's codes."""

import functools
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import scipy.sparse

from ..core.csr import Table, csr_matrix, fill_rows, index_dtype, row_lengths
from ..core.parallel import parallel_map
from . import columns

BLOCK_ROWS = 1 << 15

# A code for each row, or None if row i has code i; and each code's column within the feature, or -1 for none.
Feature = tuple[np.ndarray | None, np.ndarray]


@functools.cache
def _storable(dtype: np.dtype) -> np.dtype:
    """scipy refuses some types, and words the error."""
    return scipy.sparse.csr_array((np.ones(1), [0], [0, 1]), shape=(1, 1), dtype=dtype).dtype


def one_hot_matrix(features: Sequence[Feature], widths: Sequence[int], rows: int, dtype: Any, threads: int) -> Any:
    *offsets, width = accumulate(widths, initial=0)
    dtype = _storable(np.dtype(dtype))
    if rows <= columns.FEW_ROWS and index_dtype(rows * len(features), width) == np.int32:
        return csr_matrix(*_fill_few(features, offsets, rows, dtype), (rows, width))
    return csr_matrix(*_fill_blocks(features, offsets, (rows, width), dtype, threads), (rows, width))


def _fill_few(
    features: Sequence[Feature], offsets: list[int], rows: int, dtype: np.dtype
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One table for all features, since describing one for each would take longer than filling them."""
    within = np.array([table if codes is None else table[codes] for codes, table in features]).T
    indices = np.add(within, np.array(offsets, np.int32), order="C").ravel()
    indptr = np.arange(0, len(indices) + 1, len(features), dtype=np.int32)
    if np.count_nonzero(empty := within < 0):
        indices[empty.ravel()] = -1
        packed = Table.of_rows(indptr.astype(np.int64), indices)
        indices, indptr = packed.columns, np.asarray(packed.pointers, np.int32)
    return np.ones(len(indices), dtype), indices, indptr


def _fill_blocks(
    features: Sequence[Feature], offsets: list[int], shape: tuple[int, int], dtype: np.dtype, threads: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rows, tables = shape[0], [Table(table) for _, table in features]
    all_codes = [np.arange(rows, dtype=np.int32) if codes is None else codes for codes, _ in features]
    blocks = [slice(first, min(first + BLOCK_ROWS, rows)) for first in range(0, rows, BLOCK_ROWS)]

    def measure(block: slice) -> tuple[np.ndarray, np.ndarray, int]:
        described = zip(tables, all_codes, offsets, strict=True)
        pieces = np.array([table.describe(codes[block], offset) for table, codes, offset in described], np.int64)
        return pieces, *row_lengths(pieces, block.stop - block.start)

    if all(table.full for table in tables):
        sizes = [(block.stop - block.start) * len(tables) for block in blocks]
    else:
        sizes = parallel_map(lambda block: measure(block)[2], blocks, threads)
    *starts, entries = accumulate(sizes, initial=0)
    index = index_dtype(entries, *shape)
    data, indices, indptr = np.empty(entries, dtype), np.empty(entries, index), np.zeros(rows + 1, index)

    def fill(number: int) -> None:
        block, start = blocks[number], starts[number]
        pieces, lengths, size = measure(block)
        ends = fill_rows(pieces, lengths, indices[start : start + size], None)
        np.add(ends, start, out=indptr[1:][block], casting="unsafe")
        data[start : start + size] = 1

    # A run of blocks for each thread, so that two do not wait for the same fresh page.
    runs = np.array_split(np.arange(len(blocks)), min(threads, len(blocks)))
    parallel_map(lambda run: list(map(fill, run)), runs, threads)
    return data, indices, indptr
