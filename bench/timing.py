"""Interleaved timings in one process, and how they are shown."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

_SHORTEST_SAMPLE = 0.01


def _sample(call: Callable[[], Any]) -> float:
    calls, started = 0, time.perf_counter()
    while True:
        result, calls = call(), calls + 1
        if (elapsed := time.perf_counter() - started) >= _SHORTEST_SAMPLE:
            return elapsed / calls
        del result


def medians(rounds: int, *calls: Callable[[], Any]) -> list[float]:
    """The seconds that each call takes, from runs that take turns."""
    samples = [[_sample(call) for call in calls] for _ in range(rounds)]
    return [statistics.median(own) for own in zip(*samples, strict=True)]


def check_equal(ours: Any, theirs: Any) -> None:
    if not all(
        np.array_equal(getattr(ours, part), getattr(theirs, part)) for part in ("shape", "indptr", "indices", "data")
    ):
        raise SystemExit("the results differ")


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1e3:.3g} ms"


def report(what: str, figures: str, target: str = "", met: bool = True) -> None:
    print(f"{what:<56}{figures:<60}" + (f"target {target}: {'met' if met else 'MISSED'}" if target else ""), flush=True)


def faster(what: str, ours: float, rival: str, theirs: float, target: float) -> None:
    figures = f"{duration(ours)}, {rival} {duration(theirs)}, {theirs / ours:,.1f}x"
    report(what, figures, f"{target:,}x", theirs / ours >= target)


def duel(what: str, ours: Callable[[], Any], rival: str, theirs: Callable[[], Any], target: float, rounds: int) -> None:
    """Two calls that must give the same matrix. The run that checks this also warms them up."""
    check_equal(ours(), theirs())
    mine, other = medians(rounds, ours, theirs)
    faster(what, mine, rival, other, target)
