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

    def submit(self, function: Callable[..., Any], *args: Any, priority: int = _URGENT) -> Any:
        future = self.client.submit(function, *args, pure=False, priority=priority)
        self._futures.add(future)
        return future

    def close(self) -> None:
        """Withdraws what is left after an error, even while the traceback holds on to it."""
        for future in list(self._futures):
            future.release()

    def share(self, parcel: Parcel) -> Any:
        """Sends a parcel once for all tasks. Unlike scattered data, a task's result outlives its worker."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.submit(itemgetter(0), [parcel])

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
            return self.submit(task, parcel, span, *more(span), priority=-span.number), None

        return [receipt for receipt, _ in self.each_range(stage, start)]

    def tallies(self, parcel: Any) -> tuple[list[Receipt], list[Any]]:
        """Merges equal spans of ranges as soon as both are done, so that few tallies wait at any time."""

        def start(span: Range) -> tuple[Any, Any]:
            future = self.submit(tasks.tally, parcel, span, priority=-span.number)
            return self.submit(itemgetter(0), future), future

        receipts, stack = [], list[tuple[int, Any]]()

        def merge_last() -> None:
            (later_size, later), (size, earlier) = stack.pop(), stack.pop()
            stack.append((size + later_size, self.submit(tasks.merge, parcel, earlier, later)))

        for receipt, future in self.each_range("counting", start):
            receipts.append(receipt)
            stack += [(1, future)] if any(receipt.rows) else []
            while len(stack) > 1 and stack[-1][0] == stack[-2][0]:
                merge_last()
        self.progress.begin("sorting", None)
        while len(stack) > 1:
            merge_last()
        return receipts, stack[0][1].result()[1] if stack else []
