"""Seeded inputs of awkward shapes: a `label`, and text columns that are one-hot or, if called `tags`, multi-hot."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .workloads import STEP, hex_text, skewed

Columns = Callable[[np.random.Generator, int], dict[str, pa.Array]]


def _joined(*parts: object) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def _wide(rng: np.random.Generator, rows: int) -> dict[str, pa.Array]:
    answers = pa.array([f"v{number}" for number in range(50)])
    return {f"q{number}": answers.take(rng.integers(0, 2 + number % 49, rows)) for number in range(2000)}


def _urls(rng: np.random.Generator, rows: int) -> dict[str, pa.Array]:
    def url(distinct: int) -> pa.Array:
        page = skewed(rng, distinct, rows, 1.0001)
        site, rest = hex_text(page % 1000 * 2654435761 % 2**32), hex_text(page * 2654435761 % 2**32)
        return _joined(
            "https://www.", site, ".example/catalogue/items/summer/", rest, "/details?source=newsletter&medium=mail&x"
        )

    return {"url": url(2_000_000), "referrer": url(100_000)}


def _uuids(rng: np.random.Generator, rows: int) -> dict[str, pa.Array]:
    a, b, c, d = (hex_text(rng.integers(0, 2**32, rows)) for _ in range(4))
    return {"id": _joined(a, "-", b, "-", c, "-", d), "kind": hex_text(rng.integers(0, 20, rows))}


def _chinese(rng: np.random.Generator, rows: int) -> dict[str, pa.Array]:
    fixed = np.random.default_rng(7)
    words = pa.array(["".join(map(chr, fixed.integers(0x4E00, 0x9FA0, 2 + number % 7))) for number in range(100_000)])
    return {
        name: words.take(skewed(rng, size, rows, 0.9))
        for name, size in [("city", 300), ("shop", 20_000), ("item", 100_000)]
    }


def _tags(rng: np.random.Generator, rows: int) -> dict[str, pa.Array]:
    offsets = np.concatenate([[0], np.cumsum(rng.integers(1, 40, rows))])
    items = _joined("t", pa.array(skewed(rng, 50_000, offsets[-1], 0.9)).cast(pa.string()))
    return {"tags": pc.binary_join(pa.ListArray.from_arrays(offsets.astype(np.int32), items), "|")}


SHAPES: dict[str, Columns] = {"wide": _wide, "urls": _urls, "uuids": _uuids, "chinese": _chinese, "tags": _tags}


def tables(shape: str, rows: int, seed: int = 0) -> Iterator[pa.Table]:
    rng, step = np.random.default_rng(seed), 10_000 if shape == "wide" else STEP
    for start in range(0, rows, step):
        size = min(step, rows - start)
        yield pa.table({"label": rng.integers(0, 2, size), **SHAPES[shape](rng, size)})
