"""Builds OrdinalEncoder's output array from each feature's codes."""

from collections.abc import Sequence

import numpy as np

from ..core.parallel import parallel_map

# A block is gathered feature by feature and then turned into rows, so it should stay in the cache.
BLOCK_CELLS = 1 << 17
# With fewer rows in a block, a wide table's time would go to the calls.
LEAST_BLOCK_ROWS = 1 << 10

# A code for each row, or None if row i has code i; and what is written for each code.
OrdinalFeature = tuple[np.ndarray | None, np.ndarray]


def ordinal_array(features: Sequence[OrdinalFeature], rows: int, threads: int) -> np.ndarray:
    """In C order, as scikit-learn's is."""
    array = np.empty((rows, len(features)), features[0][1].dtype)
    block_rows = min(rows, max(BLOCK_CELLS // len(features), LEAST_BLOCK_ROWS))

    def fill(run: range) -> None:
        scratch = np.empty((len(features), block_rows), array.dtype)
        for first in run:
            block = slice(first, first + block_rows)
            gathered = scratch[:, : rows - first]
            for (codes, outputs), out in zip(features, gathered, strict=True):
                if codes is None:
                    out[:] = outputs[block]
                else:
                    outputs.take(codes[block], out=out, mode="clip")  # the default mode fills a copy first
            array[block] = gathered.T

    # A run of blocks for each thread, so that two do not wait for the same fresh page.
    firsts = range(0, rows, block_rows)
    share = -(-len(firsts) // threads)
    parallel_map(fill, [firsts[at : at + share] for at in range(0, len(firsts), share)], threads)
    return array
