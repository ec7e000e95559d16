"""Runs a task on every range, through Dask.

A range of text starts at a guessed row start, which may lie inside quotes. The range before it finds out, and then it
is done again from the right place.
"""

import warnings
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from operator import itemgetter
from typing import Any

from ..errors import FastsparseError, SpecError, printable
from ..pipeline import Progress
from . import tasks
from .ranges import Range
from .work import Parcel, Receipt

# Ranges run in the input's order, and after whatever frees memory.
_URGENT = 1
_FAN_IN, _MOST_LANES = 8, 32


@contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """A client for an address, or the client that was given."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise SpecError("--scheduler needs Dask: install fastsparse with its `cluster` extra") from None
    if not isinstance(scheduler, str | Client):
        raise SpecError(f"`client` must be a Dask Client or a scheduler's address, not a {type(scheduler).__name__}")
    try:
        client = Client(scheduler, set_as_default=False) if isinstance(scheduler, str) else scheduler
    except (OSError, ValueError) as error:
        raise FastsparseError(f"cannot reach the scheduler {printable(str(scheduler))}: {error}") from None
    try:
        yield client
    except (KilledWorker, CancelledError, OSError) as error:
        raise FastsparseError(f"the cluster failed; run the build again to go on from here: {error}") from None
    finally:
        if client is not scheduler:
            client.close()


class Rounds:
    """`ranges` learn their true starts, lines and rows in the first round, so later ones redo nothing."""

    def __init__(self, client: Any, ranges: list[Range], progress: Progress) -> None:
        self.client, self.ranges, self.progress = client, ranges, progress
        self._futures: Any = weakref.WeakSet()
        self._seats: list[str] = []  # a worker's address for each of its threads, with all workers' first ones first

    def submit(self, function: Callable[..., Any], *args: Any, priority: int = _URGENT, turn: int | None = None) -> Any:
        """`turn` numbers tasks that should run side by side.

        Dask queues a group of over twice as many tasks as threads. Fewer it would pile on the holder of their parcel.
        """
        place = {}
        if turn is not None and turn < 2 * len(self._seats):
            place = {"workers": self._seats[turn % len(self._seats)], "allow_other_workers": True}
        future = self.client.submit(function, *args, pure=False, priority=priority, **place)
        self._futures.add(future)
        return future

    def close(self) -> None:
        """Withdraws what is left after an error, even while the traceback holds on to it."""
        for future in list(self._futures):
            future.release()

    def share(self, parcel: Parcel) -> Any:
        """Starts a round by sending its parcel. Unlike scattered data, a task's result outlives its worker."""
        threads = self.client.nthreads()
        self._seats = [seat for _, seat in sorted((at, each) for each in threads for at in range(threads[each]))]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.submit(tasks.deliver, parcel)

    def each_range(self, stage: str, start: Callable[[Range], tuple[Any, Any]]) -> Iterator[tuple[Receipt, Any]]:
        """Checks each range against the one before. `start` gives the future of a receipt, and any other to yield."""
        self.progress.begin(stage, sum(span.stop - span.start for span in self.ranges))
        waiting = [start(span) for span in self.ranges][::-1]
        rows = end = line = 0
        for span in self.ranges:
            future, other = waiting.pop()
            receipt, known = future.result(), span._replace(first_row=rows)
            if span.start:
                known = known._replace(first_line=line, exact_start=span.exact_start if receipt.start == end else end)
                if known.exact_start != span.exact_start or (receipt.error and span.first_line is None):
                    future, other = start(known)
                    receipt = future.result()
            if receipt.error:
                raise receipt.error
            self.ranges[span.number] = known
            rows, end, line = rows + sum(receipt.rows), receipt.end, (line if span.start else 1) + receipt.lines
            self.progress.advance(sum(receipt.rows), span.stop - span.start)
            yield receipt, other

    def receipts(self, stage: str, parcel: Any, task: Callable[..., Receipt], more: Callable[[Range], tuple]) -> list:
        """The receipts of `task(parcel, range, *more(range))`."""

        def start(span: Range) -> tuple[Any, None]:
            return self.submit(task, parcel, span, *more(span), priority=-span.number, turn=span.number), None

        return [receipt for receipt, _ in self.each_range(stage, start)]

    def tallies(self, parcel: Any, learners: int) -> tuple[list[Receipt], list[Any]]:
        """Merges neighbouring tallies as soon as they are done, so that few wait at any time."""

        def start(span: Range) -> tuple[Any, Any]:
            future = self.submit(tasks.tally, parcel, span, priority=-span.number, turn=span.number)
            return self.submit(itemgetter(0), future), future

        receipts, levels = [], list[list[Any]]()  # a higher level holds earlier and longer stretches of the input

        def push(future: Any, height: int) -> None:
            if height == len(levels):
                levels.append([])
            if len(levels[height]) == _FAN_IN:
                push(self.submit(tasks.merge, parcel, slice(None), *levels[height]), height + 1)
                levels[height] = []
            levels[height].append(future)

        for receipt, future in self.each_range("counting", start):
            receipts.append(receipt)
            if any(receipt.rows):
                push(future, 0)
        self.progress.begin("sorting", None)
        tops = [future for level in reversed(levels) for future in level]
        return receipts, self._merged_in_lanes(parcel, tops, learners) if tops else []

    def _merged_in_lanes(self, parcel: Any, tops: list[Any], learners: int) -> list[Any]:
        """The last merge is the largest and nothing else runs beside it, so workers divide the learners."""
        count = max(min(learners, len(self._seats), _MOST_LANES), 1)
        lanes = [slice(first, None, count) for first in range(count)]
        picked = [[self.submit(tasks.pick, top, lane) for top in tops] for lane in lanes]
        futures = [self.submit(tasks.merge, parcel, lanes[at], *picked[at], turn=at) for at in range(count)]
        merged: list[Any] = [None] * learners
        for lane, (_, tallies) in zip(lanes, self.client.gather(futures), strict=True):
            merged[lane] = tallies
        return merged
