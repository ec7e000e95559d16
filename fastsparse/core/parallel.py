"""Runs a function over items on several threads."""

import os
import threading
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

Item = TypeVar("Item")
Returned = TypeVar("Returned")


def default_threads() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def parallel_map(function: Callable[[Item], Returned], items: Iterable[Item], threads: int) -> list[Returned]:
    """Results in order. If several items fail, the earliest one's error is raised.

    The thread that works on an item also draws it from `items`, so an item may live in that thread's scratch.
    """
    if isinstance(items, list | tuple | range):
        threads = min(threads, len(items))
    if threads <= 1:
        return [function(item) for item in items]
    return _ParallelMap(function, items).run(threads)


class _ParallelMap(Generic[Item, Returned]):
    def __init__(self, function: Callable[[Item], Returned], items: Iterable[Item]) -> None:
        self._function = function
        self._items = iter(items)
        self._drawing = threading.Lock()
        self._drawn = 0
        self._results: dict[int, Returned] = {}
        self._failures: dict[int, BaseException] = {}
        self._is_interrupted = False

    def run(self, threads: int) -> list[Returned]:
        """The calling thread only waits, which lets Ctrl-C through at once."""
        workers = [threading.Thread(target=self._work, daemon=True) for _ in range(threads)]
        try:
            for worker in workers:
                worker.start()
            for worker in workers:
                worker.join()
        except BaseException:
            self._is_interrupted = True
            for worker in filter(threading.Thread.is_alive, workers):
                worker.join(0.5 / threads)  # not for ever: one may be waiting on a pipe
            raise
        try:
            if self._failures:
                raise self._failures[min(self._failures)]
            return [self._results[number] for number in range(len(self._results))]
        finally:
            self._failures.clear()  # their tracebacks make a cycle, which would keep all that the function holds

    def _work(self) -> None:
        while self._work_on_next():
            pass

    def _work_on_next(self) -> bool:
        """Returns whether there may be more to do."""
        number = 0
        try:
            with self._drawing:
                if self._failures or self._is_interrupted:
                    return False
                number = self._drawn
                self._drawn += 1
                try:
                    item = next(self._items)
                except StopIteration:
                    return False
            if not self._is_interrupted:
                self._results[number] = self._function(item)
        except BaseException as error:
            self._failures[number] = error
        return True
