"""What records give does not depend on where a field first comes. Where that cannot hold, it is an error."""

import io
import json
import sqlite3
from dataclasses import make_dataclass

import pandas as pd
import pyarrow as pa
import pytest

from fastsparse import InputError, build

from ..support import cells_of, decoded

PAD = {"text": "x" * 70}
MANY = 1100  # more than the first records of a file or a generator


def as_lines(records):
    return "".join(json.dumps(PAD | record) + "\n" for record in records)


def streams(records):
    return io.BytesIO(as_lines(records).encode()), iter(records)


@pytest.mark.parametrize("early", [{"s": {"size": "L"}}, {"s": None}, {"s": {}}, {}, {"s.size": "L"}])
@pytest.mark.parametrize("kind", ["one_hot", "hash"])
def test_a_parent_stands_for_late_fields_too(write, early, kind):
    records = [early] * MANY + [{"s": {"colour": "red", "more": {"n": 1}}, "other": 1}, {"s.flat": 2}]
    expected = sorted(map(sorted, decoded(build(records, **{kind: "s"})))) if kind == "one_hot" else None
    parts = [write(as_lines(records[:2]), "1.jsonl"), write(as_lines(records[2:]), "2.jsonl")]
    for source in (write(as_lines(records), "a.jsonl"), parts):
        data = build(source, **{kind: "s"}, block_size=20_000)
        assert data.encoding.features == build(records, **{kind: "s"}).encoding.features
        assert kind == "hash" or sorted(map(sorted, decoded(data))) == expected


def test_a_stream_refuses_a_late_field_of_a_parent():
    records = [{"s": {"size": "L"}}] * MANY + [{"other": {"a": 1}}, {"s": {"colour": "red"}}]
    for source in (*streams(records), [iter(records[:1]), iter(records)]):
        with pytest.raises(InputError, match="1102: the field 's.colour' first comes here.*in place of its parent"):
            build(source, one_hot="s")
    for source in streams(records):
        assert cells_of(build(source, one_hot="s.size,s.colour"))[-1] == ["", "red"]
    for source in streams(records[:-1]):
        assert len(build(source, one_hot="s")) == MANY + 1
    for source in streams([{"s": None}] * MANY + records[-1:]):
        with pytest.raises(InputError, match="1101: column 's': it holds an object"):
            build(source, one_hot="s")
    with pytest.raises(InputError, match="record 1: the field 'b' first comes here"):
        build([iter([{"a": 1}]), iter([{"a": 1, "b": 1}])])


def test_a_name_with_values_is_not_read_ahead(write, monkeypatch):
    monkeypatch.setattr("fastsparse.engine.late_fields.all_fields", None)
    folder = write(as_lines([{"a": 1, "s": {"c": [1]}}] * 2), "d/k=v/a.jsonl").parent
    assert cells_of(build(folder, one_hot="A,k", multi_hot="s.c"))[0] == ["1", "v", "1"]


@pytest.fixture
def joined(write):
    side = write("f,g,tags\n7,A,p|q\n8,B,q\n", "m.csv")
    return build(write("f\n7\n8\n"), join=f"{side}:f", one_hot="g", multi_hot="tags")


def test_each_record_may_bring_a_joined_column(joined, write):
    records = [{"f": 7}, {"f": 9, "g": "A"}, {"f": 8}, {"f": 8, "g": None, "tags": ["p"]}, {"f": 7, "tags": []}]
    expected = joined.encoding.transform(records)
    for source in (records, *streams(records), write(as_lines(records), "k=v/a.jsonl").parent):
        data = build(source, like=joined)
        assert (expected != data.X).nnz == 0
        assert decoded(data)[:3] == [["g=A", "tags=p", "tags=q"], ["g=A"], ["g=B", "tags=q"]]
    with pytest.raises(InputError, match="no record has a value in the column 'f'"):
        build(iter([{"g": "A", "tags": "p"}, {"film": 7}]), like=joined)
    assert decoded(build(iter([{"g": "A", "tags": "p"}]), like=joined)) == [["g=A", "tags=p"]]


def test_a_joined_column_that_comes_late(joined, write):
    records = [{"f": 8}] * MANY + [{"f": 8, "g": "A"}]
    parts = [write(as_lines(records[:1]), "1.jsonl"), write(as_lines(records[-1:]), "2.jsonl")]
    for source in (records, write(as_lines(records), "a.jsonl"), parts):
        assert decoded(build(source, like=joined))[-2:] == [["g=B", "tags=q"], ["g=A", "tags=q"]]
    for source in streams(records):
        with pytest.raises(InputError, match="1101: the field 'g' first comes here.*joined column; give files"):
            build(source, like=joined)


def test_a_nested_field_is_served_as_any_other():
    trained = build([{"s": {"c": "red"}, "a": "x"}, {"s": None, "a": "x"}], one_hot="s.c,a")
    transform = trained.encoding.transform

    def forms(parent):
        records = [{"s": parent, "a": "x"}] * 2
        as_text = [] if hasattr(parent, "c") else [io.BytesIO(as_lines(records).encode())]
        return [records, records * 30, iter(records), pd.DataFrame(records), *as_text]

    for parent in ({"colour": "red"}, '{"c": "red"}', make_dataclass("Style", "c")("red")):
        for source in forms(parent):
            with pytest.raises(InputError, match="column 's.c'"):
                transform(source)
    for parent, row in [({"C": "red"}, 0), (None, 1), ({"c": None}, 1)]:
        for source in forms(parent):
            assert (transform(source)[0] != trained.X[row]).nnz == 0


@pytest.mark.parametrize("wrap, name", [(lambda own: own, "s.c"), (lambda own: [{"t": own}], "s.t.c")])
def test_a_parent_that_is_no_object(wrap, name):
    records = [{"id": 1, "s": wrap(own)} for own in ({"c": "red"}, "", '{"c": "red"}')]
    for source in (records, *streams(records)):
        with pytest.raises(InputError, match=f"3: column '{name}': its parent is the text .*--allow-absent"):
            build(source, multi_hot=name)
    for source in (records, *streams(records)):
        data = build(source, multi_hot=name, allow_absent=True)
        assert cells_of(data) == [["red"], [], []]
    assert (data.encoding.transform(records) != data.X).nnz == 0
    for source in streams([{"price": 1, "price.unit": "kg"}, {"price": 2}]):
        assert cells_of(build(source))[1][-2:] == ["2", ""]


def test_a_label_or_kept_field_that_comes_late(write):
    trained = build([{"a": 1, "y": 1, "id": "p"}], label="y", keep="id")
    labelled = [{"a": 1}] * MANY + [{"a": 1, "y": 1}]
    for source in (write(as_lines(labelled), "a.jsonl"), *streams(labelled)):
        with pytest.raises(InputError, match="1101: the field 'y' first comes here.*--ignore 'y'"):
            build(source, like=trained)
    assert build(iter(labelled), like=trained, ignore="y").y is None
    kept = [{"a": 1}] * MANY + [{"a": 1, "id": "q"}]
    assert list(build(write(as_lines(kept), "b.jsonl"), like=trained).kept["id"][-2:]) == ["", "q"]
    for source in streams(kept):
        with pytest.raises(InputError, match="1101: the field 'id' first comes here.*--ignore 'id'"):
            build(source, like=trained)
    assert len(build(iter(kept), like=trained, ignore="id")) == MANY + 1


@pytest.mark.parametrize("wrap, name", [(lambda own: own, "town"), (lambda own: {"s": own}, "s.town")])
def test_the_exact_name_after_one_in_another_case(wrap, name):
    records = [wrap({"Town": "a"})] * MANY + [wrap({"town": "b"})]
    for source in streams(records):
        with pytest.raises(InputError, match=f"1101: the field '{name}' first comes here, after '.*Town'.*one way"):
            build(source, one_hot=name)
    for source in streams(records[:-1]):
        assert cells_of(build(source, one_hot=name))[-1] == ["a"]


def test_a_part_may_lack_a_field(write):
    parts = [write('{"a": 1}\n', "1.jsonl"), write('{"b": 1}\n', "2.jsonl")]
    assert cells_of(build(parts, one_hot="a")) == [["1"], [""]]


def test_cursors_and_tuples():
    frame = pd.DataFrame({"site": ["news", "shop"], "y": [1, 0]})
    expected = decoded(build(frame, label="y"))
    database = sqlite3.connect(":memory:")
    frame.to_sql("clicks", database, index=False)
    for factory in (None, sqlite3.Row):
        database.row_factory = factory
        assert decoded(build(database.execute("select * from clicks"), label="y")) == expected
    assert decoded(build(database.execute("select * from clicks").fetchall(), label="y")) == expected
    assert decoded(build(database.execute("select site, y + 0 from clicks"), columns="site,y", label="y")) == expected
    database.close()
    assert decoded(build(frame.itertuples(), label="y")) == expected
    with pytest.raises(InputError, match="no names for their values; pass --columns"):
        build(frame.itertuples(index=False, name=None))
    assert decoded(build(frame.itertuples(index=False, name=None), columns="site,y", label="y")) == expected
    with pytest.raises(InputError, match="record 2: it is not a row with a value for each of 'a', 'b'"):
        build(iter([(1, 2), (1,)]), columns="a,b")


def test_a_stored_table_is_never_read_by_the_marks_of_later_records(write):
    table = write('f,p\n7,"1,200"\n8,5\n', "prices.csv")
    trained = build(write("f,y\n7,1\n8,0\n"), join=f"{table}:f", numeric="p", thousands=",")
    marks = {"like": trained, "decimal": ",", "thousands": "."}
    with pytest.raises(InputError, match="line 1: it lacks 'p'.*in every record, or in none"):
        build(write('{"f": 7}\n{"f": 9, "p": 3}\n', "some.jsonl"), **marks)
    assert build(write('{"f": 7}\n{"f": 8}\n', "none.jsonl"), **marks).X.data.tolist() == [1200, 5]
    assert build(write('{"f": 7}\n{"f": 9, "p": 3}\n', "some.jsonl"), like=trained).X.data.tolist() == [1200, 3]


@pytest.mark.parametrize(
    "name, null, other", [("s.c", None, {"colour": "red"}), ("s.t.c", {"t": None}, {"t": {"d": 1}})]
)
def test_a_null_parent_excuses_an_absent_field_only_if_it_is_never_an_object(write, name, null, other):
    trained = build([{"s": {"c": "red", "t": {"c": "red"}}}], one_hot=name)
    nulls = [{"s": null}] * MANY
    for last, expected in [({"s": other}, None), ({}, 0), ({"s": {"c": "red", "t": {"c": "red"}}}, 1)]:
        records = [*nulls, last]
        parts = [write(as_lines(nulls), "1.jsonl"), write(as_lines([last]), "2.jsonl")]
        for source in (write(as_lines(records), "a.jsonl"), parts, *streams(records)):
            if expected is None:
                with pytest.raises(InputError, match=f"no record has a value in the column '{name}'"):
                    build(source, like=trained)
            else:
                assert build(source, like=trained).entries == expected


def test_a_field_that_only_a_later_table_has_is_not_dropped_from_its_parent(write, tmp_path):
    records = [{"s": {"a": "x"}}, {"s": {"a": "y", "b": "z"}}]
    frames = [pd.DataFrame([record]) for record in records]
    tables = [pa.Table.from_pylist([record]) for record in records]
    files = [tmp_path / "1.parquet", tmp_path / "2.parquet"]
    for frame, file in zip(frames, files, strict=True):
        frame.to_parquet(file)
    lines = [write(as_lines([record]), f"{at}.jsonl") for at, record in enumerate(records)]

    def sources():
        return files, frames, iter(frames), iter(tables), [files[0], lines[1]], [lines[0], files[1]]

    for source in sources():
        with pytest.raises(InputError, match="the field 's.b' first comes here.*in place of its parent"):
            build(source, one_hot="s")
    for source in sources():
        assert cells_of(build(source, one_hot="s.a")) == [["x"], ["y"]]
