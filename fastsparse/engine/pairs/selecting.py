"""Chooses among the pairs: first the k-core, then the split."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.scratch import Scratch
from ...kernels import pairs as kernels
from ..holdout import Draw, edges_passed
from .merging import Pairs, narrowed
from .shelf import Shelf, read_some

_ITEMS, _VALUES, _DOUBLES, _TIMES, _POSITIONS, _SIDES, _INDICES, _DATA = (Scratch() for _ in range(8))


class Core(NamedTuple):
    """The users and items that stay so far, and the fewest pairs that a user needs."""

    user_stays: np.ndarray
    item_stays: np.ndarray
    min_user: int


def degrees_in(core: Core, some: Sequence[Pairs], shelf: Shelf) -> tuple[np.ndarray, np.ndarray]:
    """Which users of these consecutive ranges stay, and how many of those each item has."""
    degrees = np.zeros(len(core.item_stays), np.int32)
    all_stay = []
    for pairs in some:
        all_stay.append(stay := core.user_stays[pairs.first_user : pairs.first_user + len(pairs.lengths)].copy())
        if stay.any():
            items = read_some(pairs.items, _ITEMS, pairs.size)
            stays = core.item_stays.view(np.uint8), core.min_user, stay.view(np.uint8)
            kernels.count_degrees(pairs.lengths, items, *stays, degrees)
    return np.concatenate(all_stay), degrees


class Split(NamedTuple):
    """At most one of these is set."""

    last: Sequence[int] = ()
    cutoffs: Sequence[int] = ()
    draw: Draw | None = None

    @property
    def sides(self) -> range:
        return range(1 + len(self.last) + len(self.cutoffs) + len(self.draw.fractions if self.draw else ()))


class Selection(NamedTuple):
    user_stays: np.ndarray
    columns: np.ndarray  # for each item, or -1 if its pairs are dropped
    split: Split


def select_pairs(selection: Selection, pairs: Pairs, shelf: Shelf) -> list[Pairs]:
    """For each output its pairs, with their columns in place of items, and without zeros."""
    items = read_some(pairs.items, _ITEMS, pairs.size)
    values = _DOUBLES.get(pairs.size, np.float64)
    values[:] = read_some(pairs.values, _VALUES, pairs.size)
    sides = _SIDES.get(pairs.size)
    stay = selection.user_stays[pairs.first_user : pairs.first_user + len(pairs.lengths)]
    kernels.mark_dropped(pairs.lengths, items, stay.view(np.uint8), selection.columns, sides)
    _hold_out(selection.split, pairs, items, sides)
    outputs = []
    for side in selection.split.sides:
        lengths = np.empty_like(pairs.lengths)
        indices = _INDICES.get(pairs.size + 1, np.int32)
        data = _DATA.get(pairs.size + 1, np.float64)
        size = kernels.take_side(pairs.lengths, items, values, sides, side, selection.columns, lengths, indices, data)
        zeros = int(np.count_nonzero(sides == side)) - size
        shelved = shelf.put(indices[:size]), shelf.put(narrowed(data[:size]))
        outputs.append(Pairs(pairs.first_user, lengths, size, *shelved, zeros=zeros))
    return outputs


def _hold_out(split: Split, pairs: Pairs, items: np.ndarray, sides: np.ndarray) -> None:
    if split.draw:
        users = np.repeat(np.arange(len(pairs.lengths)) + pairs.first_user, pairs.lengths)
        np.maximum(sides, split.draw.sides(users << 32 | items), out=sides)
    if not pairs.times or not pairs.positions:
        return
    times = read_some(pairs.times, _TIMES, pairs.size)
    if split.cutoffs:
        np.maximum(sides, edges_passed(times, split.cutoffs), out=sides)
        return
    positions = read_some(pairs.positions, _POSITIONS, pairs.size)
    for side, count in reversed(list(enumerate(split.last, 1))):  # the last output has the very latest
        if count < pairs.size:
            kernels.hold_latest(pairs.lengths, times, positions, np.empty(count, np.int32), side, sides)
