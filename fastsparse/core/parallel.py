"""Threads, and the buffers that each of them reuses."""

import os
import threading
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

import numpy as np

T = TypeVar("T")
R = TypeVar("R")

_END: Any = object()
_local = threading.local()


def default_threads() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def scratch(purpose: str, size: int, dtype: Any = np.uint8) -> np.ndarray:
    """This thread's buffer for a purpose, valid until it asks again. Fresh memory is slow to touch."""
    nbytes = size * np.dtype(dtype).itemsize
    buffer = _local.__dict__.get(purpose)
    if buffer is None or len(buffer) < nbytes:
        buffer = _local.__dict__[purpose] = np.empty(nbytes + nbytes // 8, np.uint8)
    return buffer[:nbytes].view(dtype)


def release_scratch() -> None:
    _local.__dict__.clear()


def parallel_map(function: Callable[[T], R], items: Iterable[T], threads: int) -> list[R]:
    """Results in order. If several items fail, the earliest one's error is raised.

    The thread that works on an item also draws it from `items`, so an item may live in that thread's scratch.
    The caller only waits, which lets Ctrl-C through at once.
    """
    if isinstance(items, list | tuple | range):
        threads = min(threads, len(items))
    if threads <= 1:
        return [function(item) for item in items]
    iterator, drawing = iter(items), threading.Lock()
    results: list[Any] = []
    failures: dict[int, BaseException] = {}

    def work() -> None:
        number = 0
        try:
            while True:
                with drawing:
                    if failures:
                        return
                    number = len(results)
                    results.append(None)
                    if (item := next(iterator, _END)) is _END:
                        results.pop()
                        return
                if -1 not in failures:
                    results[number] = function(item)
                del item
        except BaseException as error:
            failures[number] = error

    workers = [threading.Thread(target=work, daemon=True) for _ in range(threads)]
    try:
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
    except BaseException as error:
        failures[-1] = error
        for worker in filter(threading.Thread.is_alive, workers):
            worker.join(0.5 / threads)  # not for ever: one may be waiting on a pipe
        raise
    try:
        if failures:
            raise failures[min(failures)]
        return results
    finally:
        failures.clear()  # their tracebacks make a cycle, which would keep all that `function` holds


class lazy(Generic[R]):
    """`functools.cached_property` without the lock that, in Python 3.11, all instances share."""

    def __init__(self, compute: Callable[[Any], R]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: Any, owner: Any = None) -> R:
        if instance is None:
            return self  # type: ignore[return-value]
        return instance.__dict__.setdefault(self._compute.__name__, self._compute(instance))
