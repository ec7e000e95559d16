"""Taking a Parquet column's indices as they are stored gives what Arrow's reader gives, also from damaged files."""

import io
import os
import random

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastsparse
from fastsparse.errors import InputError
from fastsparse.read.typed import parquet

from ..support import assert_same_matrix, decoded

ROWS = 5_000
SEEDS = range(int(os.environ.get("FASTSPARSE_FUZZ_SEEDS", 4)))


def sample(rows=ROWS):
    rng = np.random.default_rng(0)
    words = np.array(["", " pad ", "é", "x" * 40, "007", *(f"w{number}" for number in range(300))])
    gaps = rng.random(rows) < 0.3
    return pa.table(
        {
            "word": words[rng.integers(0, len(words), rows)],
            "gappy": pa.array(words[rng.integers(0, 9, rows)], mask=gaps),
            "runs": np.arange(rows) // 700 - 3,
            "small": pa.array(rng.integers(-5, 5, rows), pa.int8(), mask=np.arange(rows) % 1000 < 600),
            "large": rng.integers(0, 50, rows) * 2**57,
            "constant": ["same"] * rows,
            "empty": pa.nulls(rows, pa.string()),
            "unsigned": pa.array(rng.integers(0, 3, rows) + 2**31, pa.uint32()),
            "fraction": rng.integers(0, 9, rows) / 4,
            "day": pa.array(rng.integers(0, 9, rows).astype("M8[D]")),
        }
    )


def with_duckdb(table, path):
    duckdb.from_arrow(table).write_parquet(str(path))


def as_required(table, path):
    schema = pa.schema(field.with_nullable(bool(table[field.name].null_count)) for field in table.schema)
    pq.write_table(table.cast(schema), path)


def as_categoricals(table, path):
    frame = table.to_pandas()
    frame["gappy"] = frame["gappy"].astype("category").cat.add_categories("unused")
    frame["gappy"] = frame["gappy"].cat.reorder_categories(frame["gappy"].cat.categories[::-1])
    frame.to_parquet(path)


def with_arrow(**options):
    return lambda table, path: pq.write_table(table, path, **options)


WRITERS = {
    "pyarrow": with_arrow(),
    "small pages with checksums": with_arrow(data_page_size=200, write_batch_size=97, write_page_checksum=True),
    "version 2 pages": with_arrow(data_page_version="2.0", data_page_size=500, compression="zstd"),
    "version 1.0, uncompressed": with_arrow(version="1.0", compression="none"),
    "required": as_required,
    "pandas categoricals": as_categoricals,
    "polars": lambda table, path: pl.from_arrow(table).write_parquet(path),
    "DuckDB": with_duckdb,
}


@pytest.fixture
def indexed(monkeypatch):
    """The names of the columns that were read without Arrow."""
    names = set()
    read_indexed = parquet.read_indexed

    def watched(file, leaf, *rest):
        column = read_indexed(file, leaf, *rest)
        names.update([leaf.name] if column else [])
        return column

    monkeypatch.setattr(parquet, "read_indexed", watched)
    return names


def assert_readers_agree(path, **words):
    ours = fastsparse.build(path, **words)
    arrows = fastsparse.build(path, reader="pyarrow", **words)
    assert_same_matrix(ours.X, arrows.X)
    assert list(ours.feature_names) == list(arrows.feature_names)
    assert np.array_equal(ours.y, arrows.y)


@pytest.mark.slow
@pytest.mark.parametrize("writer", WRITERS)
def test_files_of_real_writers(writer, tmp_path, indexed):
    path = tmp_path / "a.parquet"
    WRITERS[writer](sample(), path)
    fastsparse.build(path, reader="pyarrow")
    assert not indexed
    assert_readers_agree(path)
    assert "gappy" in indexed and not indexed & {"fraction", "day"}
    assert_readers_agree(path, label="runs", hash="word,small", numeric="large", cross="gappy,constant", block_size=999)


def test_what_it_does_not_expect_goes_to_arrow(tmp_path, indexed):
    path = tmp_path / "a.parquet"
    table = sample().append_column("lowest", pa.array([-(2**63), None] * (ROWS // 2)))
    pq.write_table(table, path, dictionary_pagesize_limit=500, write_batch_size=50)  # `word` turns plain midway
    assert_readers_agree(path)
    assert "runs" in indexed and not indexed & {"word", "lowest"}
    pq.write_table(table, path, compression="gzip")
    indexed.clear()
    assert_readers_agree(path)
    assert not indexed


def test_an_error_names_its_row_in_a_later_group(tmp_path, indexed):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"n": ["1"] * (ROWS + 6) + ["x"] + ["2"] * ROWS}), path, row_group_size=ROWS)
    with pytest.raises(InputError, match=f"row {ROWS + 7}: .*'x' is not a finite number"):
        fastsparse.build(path, numeric="n")
    assert indexed == {"n"}


@pytest.mark.parametrize("reader", ["auto", "pyarrow"])
def test_rows_do_not_vanish_with_a_page_that_states_too_few(write, reader):
    file = io.BytesIO()
    pq.write_table(sample().select(["runs"]), file, data_page_version="1.0")
    stated = b"\x15\x90\x4e\x15\x10"  # in a data page's header: 5,000 values, which are indices
    assert file.getvalue().count(stated) == 1
    path = write(file.getvalue().replace(stated, b"\x15\x90\x0e\x15\x10"), "a.parquet")
    with pytest.raises(InputError, match="damaged or cut short: row group 1 does not hold the 5000 rows"):
        fastsparse.build(path, reader=reader)


def outcome(source, reader="auto"):
    try:
        return decoded(fastsparse.build(source, reader=reader))
    except InputError:
        return None


@pytest.mark.parametrize("seed", SEEDS)
def test_damaged_pages(seed, monkeypatch):
    monkeypatch.setattr(parquet, "_ROWS_WORTH_INDEXING", 1)
    chance = random.Random(seed)
    table = sample(120).select(["gappy", "runs", "small"])
    undamaged = outcome(table)
    for _ in range(60):
        file = io.BytesIO()
        pq.write_table(
            table, file, compression=chance.choice(["none", "none", "snappy", "zstd"]),
            data_page_version=chance.choice(["1.0", "2.0"]), data_page_size=20, write_batch_size=50,
            write_statistics=chance.random() < 0.3, write_page_checksum=chance.random() < 0.2,
        )  # fmt: skip
        data = bytearray(file.getvalue())
        footer = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
        at = chance.randrange(4, footer)
        data[at] = chance.choice([0, 255, chance.randrange(256), data[at] ^ 1 << chance.randrange(8)])
        ours, arrows = (outcome(io.BytesIO(data), reader) for reader in ("auto", "pyarrow"))
        if ours != arrows:  # Arrow also minds damage to bytes that no row needs, and a value twice in a dictionary
            assert arrows is None and (ours == undamaged or ours == outcome(pq.read_table(io.BytesIO(data))))
        assert ours is None or len(ours) == len(table)
