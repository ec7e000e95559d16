"""Deals the scanned events out to ranges of users, each of which is small enough to sort in cache."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...core.cells import pointers_of
from ...core.scratch import Scratch
from ...errors import Place
from ...kernels import events
from ...kernels.fill import TILE
from ...kernels.runtime.descriptors import Descriptor, Field
from ...model.learner import AnyLearner
from ...scan.rows import BatchView, RowSet, StreamMap
from ...scan.streams import ArrayStream
from ..scanning import Scan
from ..time_inputs import EventTimes
from .learners import EventValues, Ids
from .shelf import Shelf, Shelved

_RANGE_EVENTS = 1 << 18
_MOST_RANGES = 1 << 15
_LARGEST_RANGE = 1 << 21
_RUN_EVENTS = 1 << 20
_ONE = np.ones(1).view(np.int64)
_WORDS = Scratch()
_RANGES = Scratch()
_SCATTERED = Scratch()


class EventLearners(NamedTuple):
    users: Ids
    items: Ids
    values: EventValues | None
    times: EventTimes | None

    def present(self) -> list[AnyLearner]:
        return [learner for learner in self if learner is not None]

    @classmethod
    def among(cls, present: Sequence[AnyLearner]) -> "EventLearners":
        users, items = (each for each in present if isinstance(each, Ids))
        values = next((each for each in present if isinstance(each, EventValues)), None)
        return cls(users, items, values, next((each for each in present if isinstance(each, EventTimes)), None))


class UserRanges(NamedTuple):
    """Range i has the users from `edges[i]` up to `edges[i + 1]`. Only a range of one may pass `capacity` events."""

    edges: np.ndarray
    capacity: int
    item_count: int

    @classmethod
    def of(cls, users: Ids, items: Ids, block_size: int | None) -> "UserRanges":
        before = pointers_of(users.events)
        # The pieces to read back number the ranges times the runs, so both grow with a very large input.
        usual = block_size // 8 + 1 if block_size else max(_RANGE_EVENTS, int(before[-1]) >> 9)
        capacity = max(min(usual, _LARGEST_RANGE), 4 * int(before[-1]) // _MOST_RANGES)
        ranges = cls(np.zeros(1, np.int64), capacity, len(items.index))
        most_users = 1 << min(events.RANGE_SHIFT - ranges.item_bits, 64 - ranges.item_bits - capacity.bit_length())
        edges = [0]
        while (start := edges[-1]) < len(users.events):
            stop = int(before.searchsorted(before[start] + capacity, "right")) - 1
            edges.append(min(max(stop, start + 1), start + most_users))
        return ranges._replace(edges=np.array(edges))

    @property
    def range_count(self) -> int:
        return len(self.edges) - 1

    @property
    def item_bits(self) -> int:
        return max(self.item_count - 1, 1).bit_length()

    @property
    def key_bits(self) -> int:
        return self.item_bits + int(np.diff(self.edges).max() - 1).bit_length()

    def words_of_users(self) -> np.ndarray:
        """For each user and, last, for one that is dropped."""
        sizes = np.diff(self.edges)
        firsts = (np.arange(len(sizes)) << events.RANGE_SHIFT) - (self.edges[:-1] << self.item_bits)
        return np.append(np.repeat(firsts, sizes) + (np.arange(self.edges[-1]) << self.item_bits), -1)


class EventRun(NamedTuple):
    """Consecutive events of the input, grouped by range. Those of range i start at `starts[i]`."""

    starts: np.ndarray
    words: Shelved
    values: Shelved | None  # unless the words hold them
    times: Shelved | None
    dropped: int  # for an id that --like lacks


class Partitioner:
    def __init__(self, scan: Scan, learners: EventLearners, ranges: UserRanges) -> None:
        self._ranges = ranges
        self._key_mask = (1 << ranges.key_bits) - 1
        users = ranges.words_of_users().take(_positions(scan, learners.users))
        items = _positions(scan, learners.items).astype(np.int64)
        self._users = _words_by(scan, learners.users, users)
        self._items = _words_by(scan, learners.items, items)
        self._values: ArrayStream | None = scan.attached[learners.values].inputs if learners.values else None
        self._times: ArrayStream | None = scan.attached[learners.times].inputs.stream if learners.times else None

    def run_of(self, views: Sequence[BatchView], shelf: Shelf) -> EventRun:
        edges = pointers_of(np.array([view.rows for view in views])).tolist()
        words = _WORDS.get(edges[-1], np.int64)
        ranges = _RANGES.get(edges[-1], np.int32)
        counts = np.zeros(self._ranges.range_count + 1, np.int64)
        payloads = list(map(self._payload_of, views))
        are_packed = not any((table & self._key_mask).any() for _, table in payloads)
        tile = np.empty(TILE, np.int64)
        for view, payload, start, stop in zip(views, payloads, edges, edges[1:], strict=False):
            columns = [self._users(view), self._items(view), *[payload] * are_packed]
            described = Descriptor.of([_fields(*column) for column in columns])
            events.pack_events(described, tile, words[start:stop], ranges[start:stop], counts)
        starts = pointers_of(counts)

        def shelved(array: np.ndarray) -> Shelved:
            out = _SCATTERED.get(len(array), np.int64)
            events.scatter(array, ranges, starts.copy(), out)
            return shelf.put(out[: starts[-2]])

        def shelved_stream(stream: ArrayStream) -> Shelved:
            np.concatenate([view.values(stream).view(np.int64) for view in views], out=words)
            return shelved(words)

        in_ranges = shelved(words)
        values = None if are_packed or not self._values else shelved_stream(self._values)
        times = shelved_stream(self._times) if self._times else None
        return EventRun(starts[:-1], in_ranges, values, times, int(counts[-1]))

    def _payload_of(self, view: BatchView) -> tuple[np.ndarray | None, np.ndarray]:
        if not self._values:
            return np.zeros(view.rows, np.uint8), _ONE
        recorded = view.recorded(self._values)
        if recorded is not None:
            return None, recorded.view(np.int64)
        return view.codes(self._values.column), self._values.memo().view(np.int64)

    def places_of(self, user: int, item: int, rows: RowSet) -> Iterator[Place]:
        """Where the events of one pair are in the input."""
        wanted = self._ranges.words_of_users()[user], item
        for view in rows.views:
            columns = (
                words if codes is None else words[codes] for codes, words in (self._users(view), self._items(view))
            )
            yield from map(view.place, np.flatnonzero(np.logical_and(*map(np.equal, columns, wanted))).tolist())


def _positions(scan: Scan, ids: Ids) -> np.ndarray:
    """For each code, or -1."""
    return scan.attached[ids].inputs.categories(ids.index)


def _words_by(scan: Scan, ids: Ids, word_of_code: np.ndarray) -> StreamMap[np.ndarray, np.ndarray]:
    return StreamMap(scan.attached[ids].inputs.stream, lambda codes: word_of_code[codes])


def _fields(codes: np.ndarray | None, table: np.ndarray) -> tuple[Field, ...]:
    return codes, 0 if codes is None else codes.itemsize, table, len(table)


def in_runs(rows: RowSet, ranges: UserRanges) -> list[list[BatchView]]:
    runs: list[list[BatchView]] = []
    room = 0
    for view in rows.views:
        if view.rows > room:
            runs.append([])
            room = min(4 * ranges.capacity, _RUN_EVENTS)
        runs[-1].append(view)
        room -= view.rows
    return runs
