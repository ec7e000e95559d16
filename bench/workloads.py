"""Seeded generators for the benchmark inputs.

usage: python -m bench.workloads FILE ROWS

The file's name says what to make: it starts with `ratings` or `clicks`, and ends in `.tsv`, `.csv`,
`.dat` (`::`), `.jsonl` or `.parquet`.
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

SEPARATORS = {".tsv": "\t", ".csv": ",", ".dat": "::"}
STEP = 250_000
GENRES = (
    "Action Adventure Animation Children Comedy Crime Documentary Drama Fantasy Film-Noir Horror Musical "
    "Mystery Romance Sci-Fi Thriller War Western"
).split()
WORDS = "Moss Lake Night Return Glass Paper Winter Road Last Blue Iron Garden Small River Echo Stone".split()
CLICK_CARDINALITIES = [
    1460, 583, 10_000_000, 2_200_000, 305, 24, 12_500, 633, 3, 93_000, 5_700, 8_300_000, 3_200,
    27, 15_000, 5_400_000, 10, 5_600, 2_200, 4, 7_000_000, 18, 15, 286_000, 105, 142_000,
]  # fmt: skip
GAPPY_CLICK_COLUMNS = {19, 20, 22, 25, 26}


def skewed(rng: np.random.Generator, distinct: int, rows: int, exponent: float) -> np.ndarray:
    """Ranks below `distinct` that follow a Zipf law, by inverting its continuous distribution."""
    power = 1 - exponent
    ranks = (1 + rng.random(rows) * ((distinct + 1) ** power - 1)) ** (1 / power)
    return np.minimum(ranks.astype(np.int64) - 1, distinct - 1)


def movies_and_users(rows: int, seed: int = 0) -> tuple[pa.Table, pa.Table]:
    rng = np.random.default_rng(seed)
    movies, users = (3_706, 6_040) if rows <= 1_000_000 else (27_000, 138_000)
    joints = rng.choice([" ", ", ", ": "], movies, p=[0.7, 0.2, 0.1])
    titles = [
        f"{rng.choice(WORDS)}{joint}{rng.choice(WORDS)} {number % 997} ({rng.integers(1920, 2001)})"
        for number, joint in enumerate(joints)
    ]
    genres = ["|".join(sorted(rng.choice(GENRES, min(1 + rng.poisson(1), 6), replace=False))) for _ in titles]
    return (
        pa.table({"movie_id": rng.permutation(movies) + 1, "title": titles, "genres": genres}),
        pa.table(
            {
                "user_id": rng.permutation(users) + 1,
                "gender": rng.choice(["F", "M"], users),
                "age": rng.choice([1, 18, 25, 35, 45, 50, 56], users),
                "occupation": rng.integers(0, 21, users),
            }
        ),
    )


def ratings(rows: int, seed: int = 0) -> Iterator[pa.Table]:
    rng = np.random.default_rng(seed + 1)
    movies, users = movies_and_users(rows, seed)
    for start in range(0, rows, STEP):
        size = min(STEP, rows - start)
        movie, user = movies.take(skewed(rng, len(movies), size, 0.9)), users.take(skewed(rng, len(users), size, 0.5))
        stars = pa.array(rng.choice([1, 2, 3, 4, 5], size, p=[0.06, 0.11, 0.26, 0.35, 0.22]))
        yield pa.table([stars, *movie.columns, *user.columns], ["rating", *movies.column_names, *users.column_names])


def hex_text(values: np.ndarray) -> pa.Array:
    digits = np.frombuffer(values.astype(">u4").tobytes().hex().encode(), "S8")
    return pa.array(digits).cast(pa.string())


def clicks(rows: int, seed: int = 0) -> Iterator[pa.Table]:
    rng = np.random.default_rng(seed)
    for start in range(0, rows, STEP):
        size = min(STEP, rows - start)
        columns = {"label": pa.array((rng.random(size) < 0.26).astype(np.int64))}
        for number in range(1, 14):
            counts = rng.lognormal(number % 5, 1.5, size).astype(np.int64) - 2 * (number == 2)
            columns[f"I{number}"] = pa.array(counts, mask=rng.random(size) < 0.1 * (number % 5))
        for number, distinct in enumerate(CLICK_CARDINALITIES, 1):
            # An odd multiplier permutes the 32-bit integers, so distinct ranks stay distinct.
            text = hex_text((skewed(rng, distinct, size, 1.12) + number * 7919) * 2654435761 % 2**32)
            gaps = rng.random(size) < 0.44 * (number in GAPPY_CLICK_COLUMNS)
            columns[f"C{number}"] = pc.if_else(gaps, None, text)
        yield pa.table(columns)


def _log(rows: int, seed: int, users: int, items: int, spell: Callable[[np.ndarray], pa.Array]) -> Iterator[pa.Table]:
    """Shuffled events with skewed activity and popularity, so that some pairs repeat."""
    rng = np.random.default_rng(seed)
    user_ids, item_ids = (spell(rng.permutation(count) + 1) for count in (users, items))
    for start in range(0, rows, STEP):
        size = min(STEP, rows - start)
        yield pa.table(
            {
                "user": user_ids.take(skewed(rng, users, size, 0.5)),
                "item": item_ids.take(skewed(rng, items, size, 0.9)),
                "rating": rng.integers(1, 11, size) / 2,
                "time": rng.integers(800_000_000, 1_700_000_000, size),
            }
        )


def events(rows: int, seed: int = 0) -> Iterator[pa.Table]:
    return _log(rows, seed, min(160_000, rows // 100), min(60_000, rows // 10), pa.array)


def reviews(rows: int, seed: int = 0) -> Iterator[pa.Table]:
    def spell(numbers: np.ndarray) -> pa.Array:
        halves = (hex_text(numbers * factor % 2**32) for factor in (2654435761, 40503))
        return pc.utf8_slice_codeunits(pc.binary_join_element_wise("A", *halves, ""), 0, 14)

    return _log(rows, seed, rows // 4, rows // 16, spell)


def with_heavy_ids(table: pa.Table) -> pa.Table:
    """One user has a tenth of the events, and one item another tenth."""
    tenths = np.arange(len(table)) % 10
    for at, name in enumerate(["user", "item"]):
        table = table.set_column(at, name, pc.if_else(tenths == at, 1, table[name]))
    return table


def write(path: Path, tables: Iterator[pa.Table], quote_all: bool = False) -> None:
    if path.suffix == ".parquet":
        import pyarrow.parquet as pq

        first = next(tables)
        with pq.ParquetWriter(path, first.schema) as writer:
            writer.write_table(first)
            for table in tables:
                writer.write_table(table)
        return
    if path.suffix == ".jsonl":
        import polars as pl

        with path.open("wb") as file:
            for table in tables:
                pl.DataFrame(table).write_ndjson(file)
        return
    separator = SEPARATORS[path.suffix]
    with path.open("wb") as file:
        for number, table in enumerate(tables):
            if number == 0:
                file.write((separator.join(table.column_names) + "\n").encode())
            cells = [column.cast(pa.string()).fill_null("").combine_chunks() for column in table.columns]
            if separator == ",":
                quoted = (pc.binary_join_element_wise('"', cell, '"', "") for cell in cells)
                cells = [
                    pc.if_else(pc.match_substring(cell, "" if quote_all else ","), q, cell)
                    for cell, q in zip(cells, quoted, strict=True)
                ]
            lines = pc.binary_join_element_wise(pc.binary_join_element_wise(*cells, separator), "\n", "")
            file.write(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()])


def generate(path: Path, rows: int, seed: int = 0) -> Path:
    write(path, (ratings if path.name.startswith("ratings") else clicks)(rows, seed))
    return path


if __name__ == "__main__":
    generate(Path(sys.argv[1]), int(sys.argv[2]))
