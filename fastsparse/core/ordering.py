"""The order of categories."""

from itertools import pairwise

import numpy as np

from ..kernels import numbers, text
from .cells import Texts
from .parallel import parallel_map, pool_size

_CELLS_WORTH_THREADS = 1 << 20
_MOST_BUCKETS = 32  # each takes a pass over all keys
_SAMPLED_KEYS = 1 << 12


def sort_bytes(values: Texts) -> tuple[np.ndarray, np.ndarray]:
    """The order that sorts cells by their bytes, and a flag for each place that repeats the one before."""
    if len(values) < _CELLS_WORTH_THREADS or pool_size() == 1:
        return _sort_in_rounds(values)
    keys = _first_keys(values)
    edges = _bucket_edges(keys, min(4 * pool_size(), _MOST_BUCKETS))

    def sort_bucket(bounds: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        cells = np.flatnonzero((keys >= bounds[0]) & (keys < bounds[1]))
        # A large bucket has a longer start in common, so its own keys divide it further.
        sort = sort_bytes if 0.3 < len(cells) / len(values) < 0.9 else _sort_in_rounds
        order, repeats = sort(values.take(cells))
        return cells[order], repeats

    orders, repeats = zip(*parallel_map(sort_bucket, list(pairwise(edges)), pool_size()), strict=True)
    return np.concatenate(orders), np.concatenate(repeats)


def _first_keys(values: Texts) -> np.ndarray:
    """From the first bytes in which the cells differ."""
    keys = np.empty(len(values), np.int64)
    groups, depths = np.zeros((2, len(values)), np.int64)
    text.sort_keys(*values.bare(), np.arange(len(values)), groups, depths, 7, keys)
    return keys


def _bucket_edges(keys: np.ndarray, count: int) -> list[int]:
    sample = np.sort(keys[:: max(len(keys) // _SAMPLED_KEYS, 1)])
    return sorted({0, *sample[np.arange(1, count) * len(sample) // count].tolist(), 2**62})


def _sort_in_rounds(values: Texts) -> tuple[np.ndarray, np.ndarray]:
    """Each round sorts the cells that are still tied by a few more bytes, as integers for numpy's vector sort."""
    bare = values.bare()
    count = len(values)
    order = np.arange(count)
    places = np.arange(count)
    repeats = np.zeros(count, np.uint8)
    groups = np.zeros(count, np.int64)
    depths = np.zeros(count, np.int64)
    while len(places):
        size = (59 - int(groups[-1]).bit_length()) // 8
        everything = len(places) == count
        cells = order if everything else order[places]
        keys = np.empty(len(places), np.int64)
        text.sort_keys(*bare, cells, groups, depths, size, keys)
        by_key = keys.argsort()
        order[slice(None) if everything else places] = cells[by_key]
        tied = text.regroup(keys[by_key], size, places, groups, depths, repeats)
        places = places[:tied]
        groups = groups[:tied]
        depths = depths[:tied]
    return order, repeats.view(bool)


def number_keys(values: Texts, break_ties: bool) -> Texts | None:
    """Keys that sort and compare as the exact numbers do. See the kernel for cells that are no plain number."""
    data = np.empty((1 + break_ties) * int(values.lengths().sum()) + 7 * len(values), np.uint8)
    offsets = np.empty(len(values) + 1, np.int64)
    size = numbers.number_keys(*values.bare(), break_ties, data, offsets)
    return None if size < 0 else Texts.between(data[:size], offsets)


def sort_categories(values: Texts) -> tuple[Texts, np.ndarray]:
    """The distinct values in category order, and the rank of each given one.

    Plain numbers sort by value if all are such, anything else by code point. The missing value comes last.
    """
    order, repeats = sort_bytes(number_keys(values, break_ties=True) or values)
    firsts = order[~repeats]
    ranks = np.empty(len(values), np.int32)
    places = np.cumsum(~repeats, dtype=np.int32) - 1
    if len(firsts) and not values[firsts[0]]:
        places -= 1
        places[: np.searchsorted(places, 0)] = len(firsts) - 1
        firsts = np.roll(firsts, -1)
    ranks[order] = places
    origins = None
    if values.origins is not None:  # a value that came as text too keeps the spelling's meaning
        origins = values.origins[firsts]
        np.minimum.at(origins, places[repeats], values.origins[order[repeats]])
    return Texts.between(*values.take(firsts).packed(), origins), ranks
