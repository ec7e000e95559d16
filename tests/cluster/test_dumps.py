"""JSON Lines, partitions, archives, datasets and richer joins give one result: alone, in shards and on a cluster."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pytest

from fastsparse import InputError, SpecError, build

from ..clusters import check, client, s3_port  # noqa: F401
from ..read.test_archives import PACKERS
from ..sharding import HEADER, RICH, assert_as_in_one_piece, sales
from ..support import as_csv, assert_same_matrix

ROWS = sorted(sales(), key=lambda row: row[1])  # by mood, which is the partition
TABLE = pa.table({name: [str(row[at]) for row in ROWS] for at, name in enumerate(HEADER)})
MOODS = {mood: [row for row in ROWS if row[1] == mood] for mood in ("calm", "glad", "sad")}
PARTS = {
    f"sales/mood={mood}/part.csv": as_csv(HEADER[:1] + HEADER[2:], [row[:1] + row[2:] for row in rows]).encode()
    for mood, rows in MOODS.items()
}


def sources(write, folder):
    records = ({name: value for name, value in record.items() if value} for record in TABLE.to_pylist())
    ds.write_dataset(
        TABLE,
        folder / "parquet",
        format="parquet",
        partitioning=["mood"],
        partitioning_flavor="hive",
        max_rows_per_group=50,
    )
    dataset = ds.dataset(folder / "parquet", partitioning="hive")
    return {
        "json": write("".join(json.dumps(record) + "\n" for record in records), "a.jsonl"),
        "text": [write(content, name) for name, content in PARTS.items()][0].parent.parent,
        "parquet": folder / "parquet",
        "dataset": dataset,
        "filtered": dataset.filter(ds.field("stars") != "9"),
        "zip": write(PACKERS["zip"](PARTS), "a.zip") / "sales",
        "tar": write(PACKERS["tar.gz"](PARTS), "a.tgz") / "sales",
    }


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["json", "text", "parquet", "dataset", "filtered", "zip", "tar"])
def test_each_source(check, write, tmp_path, kind):  # noqa: F811
    source = sources(write, tmp_path)[kind]
    expected = build(TABLE, RICH)
    assert_same_matrix(check(source, RICH, block_size=1500).X, expected.X)
    assert_same_matrix(check(source, like=expected, block_size=1500).X, expected.X)
    assert_same_matrix(assert_as_in_one_piece(tmp_path / "shards", source, RICH, shard_rows=250).X, expected.X)


def test_generators_go_to_shards_but_not_to_workers(client, out):  # noqa: F811
    expected = build(TABLE, RICH)
    for words in ({"spec": RICH}, {"like": expected}):
        assert_same_matrix(build(iter(TABLE.to_pylist()), output=out, shard_rows=250, **words).X, expected.X)
    with pytest.raises(SpecError, match="not a pipe, a generator or a table"):
        build(iter(TABLE.to_pylist()), RICH, out, client=client)


def test_late_and_absent_fields_and_lines(check, write):  # noqa: F811
    text = '{"a": "NA"}\n' * 7000 + '{"a": "1", "late": {"b": [1]}}\n'
    assert "late.b=1" in check(write(text, "a.jsonl"), block_size=2000).feature_names
    assert (
        "is missing in 7,000 rows"
        in check(write(text, "a.jsonl"), {"numeric": "a", "multi_hot": "late.b"}, block_size=2000).summary
    )
    with pytest.raises(InputError, match="no record has a value in the column 'z'"):
        check(write(text, "a.jsonl"), {"hash": "z"}, block_size=2000)


def test_joins(check, source):  # noqa: F811
    side = pd.DataFrame([(row[3], row[1], f"t{row[0]}") for row in ROWS[::3]], columns=["shop", "mood", "tag"])
    data = check(source, {"join": {"file": side, "key": "shop,mood"}, "multi_hot": "tag"})
    assert data.X.nnz > len(data)
