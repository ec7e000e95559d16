"""Runs a function over items on several threads."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Generic, TypeVar

Item = TypeVar("Item")
Returned = TypeVar("Returned")
_Rank = tuple[int, int]  # the number of an item's lane, and the item's number within it


def default_threads() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Pool:
    """Up to `size` threads, each started when it is first needed."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.workers: list[threading.Thread] = []
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._growing = threading.Lock()

    def submit(self, job: Callable[[], None]) -> None:
        with self._growing:
            if len(self.workers) < self.size:
                worker = threading.Thread(target=self._serve, daemon=True)
                worker.start()
                self.workers.append(worker)
        self._jobs.put(job)

    def _serve(self) -> None:
        _current.pool = self
        for job in iter(self._jobs.get, None):
            job()
            del job  # or an idle thread would keep all that its last job held
        self._jobs.put(None)  # for the next thread

    def close(self) -> None:
        self._jobs.put(None)
        for worker in list(self.workers):
            worker.join(0.5 / len(self.workers))  # not for ever: after Ctrl-C one may be waiting on a pipe


class _Current(threading.local):
    pool: _Pool | None = None


_current = _Current()


@contextmanager
def thread_pool(threads: int) -> Iterator[_Pool]:
    """Within it all maps share these threads, nested maps too. So each thread keeps its scratch from map to map."""
    outer = _current.pool
    pool = _current.pool = _Pool(threads)
    try:
        yield pool
    finally:
        _current.pool = outer
        pool.close()


def pool_size() -> int:
    """For code deep in a build that has work to share with whichever threads are idle."""
    return _current.pool.size if _current.pool else 1


def parallel_map(function: Callable[[Item], Returned], items: Iterable[Item], threads: int) -> list[Returned]:
    """Results in order. If several items fail, the earliest one's error is raised.

    The thread that works on an item also draws it from `items`, so an item may live in that thread's scratch.
    """
    if isinstance(items, list | tuple | range):
        threads = min(threads, len(items))
    return parallel_map_of_lanes(function, [items], threads)


def parallel_map_of_lanes(
    function: Callable[[Item], Returned], lanes: Iterable[Iterable[Item]], threads: int
) -> list[Returned]:
    """`parallel_map` over the items of all lanes in turn, for items that are slow to draw, as from a gzip file.

    One thread at a time draws from a lane. A thread that would have to wait for that starts the next lane.
    """
    if threads <= 1:
        return [function(item) for lane in lanes for item in lane]
    if _current.pool:
        return _ParallelMap(function, lanes).run(_current.pool, threads)
    with thread_pool(threads) as pool:
        return _ParallelMap(function, lanes).run(pool, threads)


class _Lane(Generic[Item]):
    def __init__(self, number: int, items: Iterable[Item]) -> None:
        self.number = number
        self.items = iter(items)
        self.drawn = 0
        self.is_taken = False


class _ParallelMap(Generic[Item, Returned]):
    def __init__(self, function: Callable[[Item], Returned], lanes: Iterable[Iterable[Item]]) -> None:
        self._function = function
        self._results: dict[_Rank, Returned] = {}
        self._failures: dict[_Rank, BaseException] = {}
        self._changed = threading.Condition(threading.Lock())  # guards all that follows
        self._unopened: Iterator[tuple[int, Iterable[Item]]] | None = enumerate(lanes)
        self._open: list[_Lane[Item]] = []
        self._given_up: list[_Lane[Item]] = []  # kept to the end, since dropping one may close a file that is in use
        self._working = 0
        self._ended = threading.Event()

    def run(self, pool: _Pool, threads: int) -> list[Returned]:
        """A thread of the pool takes part, as the others may be busy. Any other only waits, to let Ctrl-C through."""
        takes_part = threading.current_thread() in pool.workers
        try:
            for _ in range(threads - takes_part):
                pool.submit(self._work)
            if takes_part:
                self._work()
            self._ended.wait()
        except BaseException:
            self._give_up_from(0)
            self._ended.wait(0.25)
            raise
        try:
            if self._failures:
                raise self._failures[min(self._failures)]
            return [self._results[rank] for rank in sorted(self._results)]
        finally:
            self._failures.clear()  # their tracebacks make a cycle, which would keep all that the function holds
            self._given_up.clear()

    def _work(self) -> None:
        with self._changed:
            self._working += 1
        try:
            while lane := self._take_lane():
                self._work_on_next(lane)
        except BaseException as error:  # of the lanes themselves
            self._failures[-1, 0] = error
            self._give_up_from(0)
        with self._changed:
            self._working -= 1
            if not self._working:
                self._ended.set()

    def _take_lane(self) -> _Lane[Item] | None:
        """The earliest that nobody is drawing from, or None when all have ended."""
        with self._changed:
            while self._open or self._unopened:
                if lane := next((each for each in self._open if not each.is_taken), None):
                    lane.is_taken = True
                    return lane
                if not self._unopened:
                    self._changed.wait()
                elif following := next(self._unopened, None):
                    self._open.append(_Lane(*following))
                else:
                    self._unopened = None
            return None

    def _work_on_next(self, lane: _Lane[Item]) -> None:
        rank = lane.number, lane.drawn
        try:
            for item in self._draw(lane):
                self._results[rank] = self._function(item)
        except BaseException as error:
            self._failures[rank] = error
            self._give_up_from(lane.number)  # earlier lanes go on, since they may hold an earlier error

    def _draw(self, lane: _Lane[Item]) -> list[Item]:
        """The next item, if there is one. Then the lane is free for others."""
        drawn = []
        try:
            drawn.append(next(lane.items))
        except StopIteration:
            pass
        finally:
            with self._changed:
                lane.drawn += 1
                lane.is_taken = False
                if drawn:
                    self._changed.notify()
                elif lane in self._open:
                    self._open.remove(lane)
                    self._changed.notify_all()
        return drawn

    def _give_up_from(self, number: int) -> None:
        with self._changed:
            self._unopened = None
            self._given_up += [lane for lane in self._open if lane.number >= number]
            self._open = [lane for lane in self._open if lane.number < number]
            self._changed.notify_all()
