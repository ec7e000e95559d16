"""Sorting a vocabulary, on one thread and in buckets on several."""

import random

import pytest

from fastsparse.core import ordering
from fastsparse.core.cells import Texts
from fastsparse.core.parallel import thread_pool

SHAPES = {
    "random": lambda chance: f"{chance.getrandbits(40):x}",
    "a common start": lambda chance: f"https://example.org/{chance.getrandbits(12)}",
    "two long starts": lambda chance: chance.choice(["a" * 30, "é" * 30]) + str(chance.getrandbits(12)),
    "one start of nearly all": lambda chance: ("m" * 20 if chance.random() < 0.98 else "") + str(chance.random()),
    "starts of each other": lambda chance: "\0" * chance.randrange(20) + chance.choice(["", "\U0010ffff"]),
    "all the same": lambda chance: "same",
}


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("shape", SHAPES)
def test_cells_sort_by_their_bytes(shape, threads, monkeypatch):
    monkeypatch.setattr(ordering, "_CELLS_WORTH_THREADS", 50)
    chance = random.Random(0)
    values = [SHAPES[shape](chance) for _ in range(3_000)]
    with thread_pool(threads):
        order, repeats = ordering.sort_bytes(Texts.of(values))
    expected = sorted(values, key=str.encode)
    assert sorted(order) == list(range(len(values))) and [values[at] for at in order] == expected
    assert repeats.tolist() == [at > 0 and value == expected[at - 1] for at, value in enumerate(expected)]
