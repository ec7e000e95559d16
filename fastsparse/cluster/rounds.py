"""Runs a task on every range, through Dask.

A range of text starts at a guessed row start, which may lie inside quotes. The range before it finds out, and then it
is done again from the right place.
"""

import warnings
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from ..engine.progress import Progress
from ..errors import Advice, FastsparseError, SpecError, printable
from ..model.learner import Mergeable
from ..read.input import Position
from . import tasks
from .ranges import InputRange
from .tasks import Tallied
from .work import PackedWork, RangeResult

if TYPE_CHECKING:
    from distributed import Client, Future

Returned = TypeVar("Returned")

_URGENT = 1  # the priority of whatever frees memory; ranges have lower ones, in the input's order
_FAN_IN = 8  # tallies that one task merges
_MOST_LANES = 32


@contextmanager
def connected(scheduler: "str | Client | None") -> Iterator["Client"]:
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
        raise FastsparseError(
            "the cluster failed", Advice("run the build again to go on from here: {0}", error)
        ) from None
    finally:
        if client is not scheduler:
            client.close()


class _Started(NamedTuple):
    """A range's task. Only its result comes to the client."""

    result: "Future[RangeResult]"
    whole: "Future"


class Rounds:
    """`ranges` learn their true starts, lines and rows in the first round, so later ones redo nothing."""

    def __init__(self, client: "Client", ranges: list[InputRange], progress: Progress) -> None:
        self.ranges = ranges
        self._client = client
        self._progress = progress
        self._futures: weakref.WeakSet[Future] = weakref.WeakSet()
        self._threads: list[str] = []  # the worker of each thread: first one thread of every worker, then a second

    def submit(
        self, function: Callable[..., Returned], *args: object, priority: int = _URGENT, turn: int | None = None
    ) -> "Future[Returned]":
        """`turn` numbers tasks that should run side by side, so that they can be spread over the workers.

        Dask does that itself only for over twice as many tasks as threads. Fewer would all go where their work lies.
        """
        is_placed = turn is not None and turn < 2 * len(self._threads)
        worker = self._threads[(turn or 0) % len(self._threads)] if is_placed else None
        future = self._client.submit(
            function, *args, pure=False, priority=priority, workers=worker, allow_other_workers=is_placed
        )
        self._futures.add(future)
        return future

    def close(self) -> None:
        """Withdraws what is left after an error, even while the traceback holds on to it."""
        for future in list(self._futures):
            future.release()

    def share(self, work: PackedWork) -> "Future[PackedWork]":
        """Starts a round by sending its work. Unlike scattered data, a task's result outlives its worker."""
        counts = self._client.nthreads()
        self._threads = [worker for _, worker in sorted((at, each) for each in counts for at in range(counts[each]))]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.submit(tasks.deliver, work)

    def _each_range(
        self, stage: str, start: Callable[[InputRange], _Started]
    ) -> Iterator[tuple[RangeResult, "Future"]]:
        """Starts a task for each range, and yields in order its result and the future of all that it returned."""
        self._progress.begin(stage, sum(each.stop - each.start for each in self.ranges))
        waiting = deque(map(start, self.ranges))
        rows = 0
        reached = Position()
        for guessed in self.ranges:
            started = waiting.popleft()
            result = started.result.result()
            known = guessed._replace(first_row=rows)
            if guessed.start:
                started_well = result.start == reached.offset
                exact_start = guessed.exact_start if started_well else reached.offset
                known = known._replace(first_line=reached.line, exact_start=exact_start)
                error_lacks_line = result.error and guessed.first_line is None
                if exact_start != guessed.exact_start or error_lacks_line:
                    started = start(known)
                    result = started.result.result()
            if result.error:
                raise result.error
            self.ranges[guessed.number] = known
            rows += result.scanned
            reached = Position(result.end, (reached.line if guessed.start else 1) + result.lines)
            self._progress.advance(result.scanned, guessed.stop - guessed.start)
            yield result, started.whole

    def run(
        self,
        stage: str,
        task: Callable[..., RangeResult],
        work: "Future[PackedWork]",
        more: Callable[[InputRange], tuple],
    ) -> list[RangeResult]:
        """The result of `task(work, range, *more(range))` for each range."""

        def start(each: InputRange) -> _Started:
            future = self.submit(task, work, each, *more(each), priority=-each.number, turn=each.number)
            return _Started(future, future)

        return [result for result, _ in self._each_range(stage, start)]

    def tallies(self, work: "Future[PackedWork]", learners: int) -> tuple[list[RangeResult], list[Mergeable]]:
        """Each range's result, and each learner's tally of all rows.

        Neighbouring tallies merge as soon as they are done, so that few wait at any time.
        """

        def start(each: InputRange) -> _Started:
            future = self.submit(tasks.tally, work, each, priority=-each.number, turn=each.number)
            return _Started(self.submit(attrgetter("result"), future), future)

        levels: list[list[Future[Tallied]]] = []  # a higher level holds earlier and longer stretches of the input

        def push(future: "Future[Tallied]", height: int) -> None:
            if height == len(levels):
                levels.append([])
            if len(levels[height]) == _FAN_IN:
                push(self.submit(tasks.merge, work, slice(None), *levels[height]), height + 1)
                levels[height] = []
            levels[height].append(future)

        results = []
        for result, future in self._each_range("counting", start):
            results.append(result)
            if result.scanned:
                push(future, 0)
        self._progress.begin("sorting", None)
        left = [future for level in reversed(levels) for future in level]
        return results, self._merged_in_lanes(work, left, learners) if left else []

    def _merged_in_lanes(
        self, work: "Future[PackedWork]", left: list["Future[Tallied]"], learners: int
    ) -> list[Mergeable]:
        """The last merge is the largest and nothing else runs beside it, so workers share the learners in lanes."""
        count = max(min(learners, len(self._threads), _MOST_LANES), 1)
        futures = []
        for number in range(count):
            lane = slice(number, None, count)
            picked = [self.submit(tasks.pick, future, lane) for future in left]
            futures.append(self.submit(tasks.merge, work, lane, *picked, turn=number))
        lanes = self._client.gather(futures)
        return [lanes[at % count].tallies[at // count] for at in range(learners)]
