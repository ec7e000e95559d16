"""Interleaved timings in one process."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from .machine import use_ordinary_kernels

_SHORTEST_SAMPLE = 0.01
use_ordinary_kernels()


def _sample(call: Callable[[], Any]) -> float:
    calls, started = 0, time.perf_counter()
    while True:
        result, calls = call(), calls + 1
        if (elapsed := time.perf_counter() - started) >= _SHORTEST_SAMPLE:
            return elapsed / calls
        del result


def fastest(rounds: int, *calls: Callable[[], Any]) -> list[float]:
    """The seconds of each call's fastest run, of runs that take turns."""
    samples = [[_sample(call) for call in calls] for _ in range(rounds)]
    return [min(own) for own in zip(*samples, strict=True)]


def check_equal(ours: Any, theirs: Any) -> None:
    if not all(
        np.array_equal(getattr(ours, part), getattr(theirs, part)) for part in ("shape", "indptr", "indices", "data")
    ):
        raise SystemExit("the results differ")


def duel(ours: Callable[[], Any], theirs: Callable[[], Any], rounds: int) -> float:
    """How many times as fast our call is. The run that checks that both give one matrix also warms them up."""
    check_equal(ours(), theirs())
    mine, other = fastest(rounds, ours, theirs)
    return other / mine
