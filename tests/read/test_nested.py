"""Fields within fields, and records from generators and databases."""

import csv
import io
import sqlite3

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fastsparse import InputError, build

from ..support import assert_same_matrix, cells_of, decoded

RECORDS = [
    {
        "y": 1,
        "style": {"colour": "red", "size": {"cm": 3}},
        "items": [{"id": 1, "tags": ["a"]}, {"id": 2, "tags": ["b"]}],
    },
    {"y": 0, "style": None, "items": []},
    {"y": 1, "style": {"colour": "blue", "size": None}, "items": [None, {"id": 2, "tags": None}]},
]
ROWS = [
    ["style.colour=red", "style.size.cm=3", "items.id=1", "items.id=2", "items.tags=a", "items.tags=b"],
    ["style.colour=<missing>", "style.size.cm=<missing>"],
    ["style.colour=blue", "style.size.cm=<missing>", "items.id=2"],
]
TABLE = pa.Table.from_pylist(RECORDS)


def forms(folder):
    pq.write_table(TABLE, folder / "arrow.parquet", row_group_size=2)
    pl.from_arrow(TABLE).write_parquet(folder / "polars.parquet")
    pl.from_arrow(TABLE).write_ipc(folder / "polars.arrow")
    duckdb.from_arrow(TABLE).write_parquet(str(folder / "duck.parquet"))
    yield from folder.iterdir()
    yield from (RECORDS, TABLE, pl.from_arrow(TABLE), pd.DataFrame(RECORDS), TABLE.to_pandas(), TABLE.to_pydict())
    yield TABLE.to_pandas(types_mapper=pd.ArrowDtype)
    yield from (iter(RECORDS), iter(TABLE.to_batches(1)), (pd.DataFrame([record]) for record in RECORDS))


@pytest.mark.parametrize("words", [{}, {"one_hot": "style", "multi_hot": "items.id,Items.Tags", "block_size": 1}])
def test_every_form_gives_the_same_rows(tmp_path, words):
    for source in forms(tmp_path):
        rows = decoded(build(source, label="y", **words))
        assert [[name.lower() for name in row] for row in rows] == ROWS, source


def test_serving(tmp_path):
    data = build(TABLE, label="y")
    for source in forms(tmp_path):
        assert_same_matrix(data.encoding.transform(source), data.X)
    assert_same_matrix(data.encoding.transform(RECORDS * 20)[:3], data.X)
    assert_same_matrix(data.encoding.transform(pd.DataFrame(RECORDS[1:2])), data.X[1])
    colours = build(TABLE, one_hot="style.colour")
    for record in ({"style": {"colour": "red"}}, {"Style": {"colour": "red"}, "y": 1}, {"style.colour": "red"}):
        assert_same_matrix(colours.encoding.transform(record), colours.X[0])
    with pytest.raises(InputError, match="no column 'style.colour'"):
        colours.encoding.transform({"y": 1})


def test_a_parent_stands_for_its_fields():
    assert build(TABLE, ignore="style,items").feature_names == ["y=0", "y=1"]
    with pytest.raises(InputError, match="no column 'style'.*name a field of it, such as 'style.colour'"):
        build(TABLE, label="style")
    with pytest.raises(InputError, match="no column 'style.color'.*did you mean 'style.colour'"):
        build(RECORDS, one_hot="style.color")


def test_a_column_with_a_dot_in_its_name_wins():
    assert decoded(build(pa.table({"a": [{"b": 1, "c": 2}], "a.b": [9]}))) == [["a.c=2", "a.b=9"]]


def test_a_later_table_that_lacks_a_field():
    with pytest.raises(InputError, match="column 'a.b': here it has no field 'b'"):
        build(iter([pa.table({"a": [{"b": 1}]}), pa.table({"a": [{"c": 1}]})]))


def test_a_generator_that_fills_one_dict_again_and_again():
    def records():
        record = {"tags": []}
        for number in range(3):
            record["n"] = number
            record["tags"][:] = [number]
            yield record

    assert decoded(build(records())) == [[f"tags={n}", f"n={n}"] for n in range(3)]


def test_generators_of_records():
    assert cells_of(build(csv.DictReader(io.StringIO("a,b\n1,x\n2,\n")))) == [["1", "x"], ["2", ""]]
    assert cells_of(build(iter([{0: "a"}, {0: "b"}]))) == [["a"], ["b"]]
    with pytest.raises(InputError, match="record 2: it is a int, where the first was a dict"):
        build(iter([{"a": 1}, 2]))
    with pytest.raises(InputError, match="record 3: column 'a': a object cannot be encoded"):
        build(iter([{"a": 1}, {"a": 2}, {"a": object()}]))


def test_sql_is_drawn_on_the_thread_that_connected(write):
    frame = pd.DataFrame({"user": [f"u{n % 97}" for n in range(5000)], "y": 1})
    database = sqlite3.connect(":memory:")
    frame.to_sql("clicks", database, index=False)
    words = {"label": "y", "threads": 4, "block_size": 1000}
    expected = build(frame, **words)
    chunks = pd.read_sql("select * from clicks", database, chunksize=100)
    assert_same_matrix(build(chunks, **words).X, expected.X)
    records = ({"user": user, "y": y} for user, y in database.execute("select * from clicks"))
    assert_same_matrix(build([write("user,y\nu0,1\n"), records], **words).X[1:], expected.X)
    assert_same_matrix(build(duckdb.sql("from frame"), **words).X, expected.X)
    database.close()
