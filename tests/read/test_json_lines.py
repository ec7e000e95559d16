"""A file of JSON Lines gives what a list of its records gives, however it is cut and whichever reader parses it."""

import ast
import gzip
import io
import json
import random

import duckdb
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastsparse import InputError, build
from fastsparse.read.records import json_split

from ..support import assert_same_matrix, cells_of, decoded

WAYS = [{}, {"block_size": 1}, {"block_size": 90, "threads": 3}, {"reader": "pyarrow"}]


def as_lines(records, **words):
    return "".join(json.dumps(record, **words) + "\n" for record in records)


def built(text, **words):
    return build(io.BytesIO(text.encode() if isinstance(text, str) else text), **words)


def outcome(source, **words):
    try:
        data = build(source, **words)
    except InputError:
        return "refused"
    return decoded(data), data.X.data.tolist()


singles = st.sampled_from(
    [None, 0, 1, 1.0, -7, 2.5, -0.0, 1e-7, 1e22, 12345678, 123456789, 2**53 + 1, 2**63, -(10**30), True, False]
    + [float("nan"), float("inf"), "", " a", "1", "a|b", "2020-01-01", "2020-01-01T10:00:00", 'é"\\\n😀', "x" * 70]
)
keys = st.sampled_from(["a", "b", "b.c", "c", "é"])
anything = st.recursive(
    singles, lambda own: st.lists(own, max_size=3) | st.dictionaries(keys, own, max_size=3), max_leaves=6
)
items = st.lists(st.fixed_dictionaries({}, optional={"id": singles, "more": anything}), max_size=3)
fields = {
    "x": singles,
    "é/": st.sampled_from([None, 1, 2.5, 10**20, "3"]),
    "tags": st.lists(singles, max_size=3) | st.sampled_from([None, "a|b"]),
    "style": st.fixed_dictionaries({}, optional={"colour": singles, "more": anything}) | st.none(),
    "style.colour": st.sampled_from([None, "literal"]),
    "items": items,
    "unused": anything,
}
FEATURES = {"one_hot": "x,style.colour", "numeric": "é/", "multi_hot": "tags,items.id", "keep": "id"}


@pytest.mark.slow
@given(st.lists(st.fixed_dictionaries({"id": st.just(1)}, optional=fields), min_size=2, max_size=8), st.booleans())
def test_any_records(records, is_compact):
    text = as_lines(records, **({"separators": ",:", "ensure_ascii": False} if is_compact else {}))
    expected = outcome(iter(records), allow_absent=True, **FEATURES)
    assert not isinstance(expected, str)
    for way in WAYS:
        assert outcome(io.BytesIO(text.encode()), allow_absent=True, **FEATURES, **way) == expected


@given(
    st.lists(st.dictionaries(keys, anything, min_size=1), min_size=2, max_size=5),
    st.sampled_from(["a", "b.c", "a.b.c"]),
)
def test_any_shapes_give_the_records_rows_or_their_error(records, name):
    words = {"multi_hot": name, "allow_absent": True}
    records = [{"id": 1, **record} for record in records]
    expected = outcome(iter(records), **words)
    for way in WAYS:
        assert outcome(io.BytesIO(as_lines(records).encode()), **words, **way) == expected


@pytest.mark.parametrize("seed", range(4))
def test_it_takes_just_the_lines_that_python_takes(seed):
    chance = random.Random(seed)
    sound = ['{"k": "a\\n\\u00e9", "n": [-10.5e+3, {"z": null}, [], {}], "t": true}', '{"k":0,"n":-12345678901}', "{ }"]
    lines = []
    for _ in range(3000):
        line = chance.choice(sound)
        for _ in range(chance.randint(0, 2)):
            at = chance.randint(0, len(line))
            new = chance.choice(["", *'{}[],:"\\ \t0.eE-+u\x01', "NaN", "Infinity", "false", '"k":1,'])
            line = line[:at] + new + line[at + chance.randint(0, 1) :]
        lines.append(line)

    def records():
        for line in lines:
            try:
                yield from [record] if isinstance(record := json.loads(line), dict) else []
            except ValueError:
                pass

    head = '{"k": 1}\n' * 2
    expected = decoded(build(iter([{"k": 1}] * 2 + list(records())), multi_hot="k", item_separator="|"))
    data = built(head + "\n".join(lines), multi_hot="k", item_separator="|", bad_rows="skip", block_size=5000)
    assert decoded(data) == expected and 1000 < len(expected) < 2500 and "lines without a JSON object" in data.summary


def test_values_keep_their_spelling():
    values = ["2020-01-01", "007", 2**53, 2**53 + 1, 10**30, 10**30 + 1, 1, 2.5]
    for wrap, name in [(lambda value: value, "v"), (lambda value: {"w": value}, "v.w")]:
        for count in range(2, len(values) + 1):
            text = as_lines({"v": wrap(value)} for value in values[-count:])
            for way in WAYS:
                assert cells_of(built(text, one_hot=name, **way)) == [[str(value)] for value in values[-count:]]
    assert cells_of(built('{"v": 1}\n{"v": 1.0}\n{"v": -0}\n{"v": "x"}\n')) == [["1"], ["1"], ["0"], ["x"]]
    assert cells_of(built('{"v": 1, "meta": {}, "more": [{}]}\n' * 2)) == [["1"]] * 2
    assert cells_of(built('{"v": {"w": "2020-01-01"}}\n' * 2)) == [["2020-01-01"]] * 2


def test_nested_values_of_one_type_need_no_python(monkeypatch):
    monkeypatch.setattr("fastsparse.read.records.json_lines.cells_through_python", None)
    records = [{"s": {"c": f"c{at % 3}", "n": at / 2}, "i": [{"id": at}, {"id": 1}], "t": ["x"]} for at in range(300)]
    records[7] = {"s": {}, "i": []}
    assert decoded(built(as_lines(records))) == decoded(build(records))
    assert len(built(as_lines([{"s": {"c": "x" * 100}}]) * 30_000, one_hot="s.c", block_size=1 << 22)) == 30_000


LATE = [{"y": 1, "a": "x", "empty": None}] * 3000 + [{"y": 0, "late": {"b": 2}, "empty": ["p", "q"]}]


@pytest.mark.parametrize("words", [{}, {"one_hot": "a,late.b", "multi_hot": "empty"}, {"one_hot": "a..a"}])
def test_a_field_that_comes_late(write, words):
    expected = build(LATE, label="y", **words)
    parts = [write(as_lines(LATE[:2]), "1.jsonl"), write(as_lines(LATE[2:]), "2.jsonl")]
    for source in (write(as_lines(LATE), "a.jsonl"), parts):
        data = build(source, label="y", block_size=9000, **words)
        assert data.feature_names == expected.feature_names
        assert_same_matrix(data.X, expected.X)


def test_a_stream_cannot_be_read_ahead_for_its_fields():
    for source in (io.BytesIO(as_lines(LATE).encode()), iter(LATE)):
        with pytest.raises(InputError, match="3001: the field 'late.b' first comes here.*name the features"):
            build(source, label="y")
    with pytest.raises(InputError, match="the list 'empty' first comes here"):
        build(iter(LATE[:-1] + [{"y": 1, "empty": []}]))
    assert decoded(built(as_lines(LATE), one_hot="late.b"))[-1] == ["late.b=2"]


def test_a_field_that_no_record_has(advised, write, read):
    path = write(as_lines([{"y": 1, "colour": "red"}] * 2), "a.jsonl")
    with pytest.raises(InputError, match=r"no record has a value in the column 'color'.*did you mean 'colour'"):
        build(path, one_hot="color")
    assert decoded(advised("--allow-absent", path, "--one-hot", "size")) == [["size=<missing>"]] * 2
    with pytest.raises(InputError, match="there is no column 'z'"):
        build(path, label="z")
    with pytest.raises(InputError, match="no record has a value in the column 'colour'"):
        read('{"y": 1}\n', like=build(path, label="y"))


def test_a_comment_above_the_records(write, advised):
    for mark in ("#", "//"):
        path = write(f'{mark} made today\n{mark} by me\n{{"a": 1, "b": 2}}\n')
        assert cells_of(advised(f"--comment '{mark[0]}'", path, "--one-hot", "a")) == [["1"]]


def test_one_record_is_served_and_training_skips_drop_none(read):
    trained = read("junk\n1,red\n0,blue\n", skip_rows=1, columns="y,colour", label="y")
    assert decoded(read('{"colour": "red"}', like=trained)) == [["colour=red"]]
    nested = build([{"style": {"colour": "red"}}, {"style": None}])
    assert decoded(read('{"style": null}', like=nested)) == [["style.colour=<missing>"]]


def test_real_writers(tmp_path):
    frame = pl.DataFrame(
        {
            "id": [2**60, 2**60 + 1, 3],
            "town": ["Köln/Süd", None, 'a "b"'],
            "price": [1.0, 2.5, None],
            "tags": [["a"], [], ["a", "b"]],
            "style": [{"colour": "red"}, None, {"colour": None}],
            "items": [[{"id": 1}, {"id": 2}], None, [{"id": 2}]],
        }
    )
    frame.write_ndjson(tmp_path / "polars.jsonl")
    duckdb.from_arrow(frame.to_arrow()).query("t", f"copy t to '{tmp_path}/duck.json.gz' (format json)")
    pd.DataFrame(frame.to_dicts()).to_json(tmp_path / "pandas.jsonl", orient="records", lines=True)
    expected = build(frame)
    assert len(list(tmp_path.iterdir())) == 3 and "items.id=2" in expected.feature_names
    for path in tmp_path.iterdir():
        assert decoded(build(path)) == decoded(expected)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\n " + text.replace("\n", " \n\n\ufeff").rstrip(),
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace('"town"', '"\\u0074own"').replace(": ", "\t:  "),
    ],
)
def test_everyday_variations(change):
    text = as_lines([{"town": "Alby", "n": 1}, {"n": 2, "town": "Brill"}])
    for way in WAYS:
        assert cells_of(built(change(text), one_hot="Town,N", **way)) == [["Alby", "1"], ["Brill", "2"]]


def test_reading_flags():
    text = as_lines([{"town": "Köln"}, {"town": "?"}], ensure_ascii=False)
    data = built(
        ("Export\n# note\n" + text + "# end\n").encode("utf-16"),
        encoding="utf-16",
        skip_rows=1,
        comment="#",
        missing="?",
    )
    assert cells_of(data) == [["Köln"], [""]] and "JSON Lines" in data.summary
    assert cells_of(built('{"a": 1}\tx\n', columns="json,c", quote="none")) == [['{"a": 1}', "x"]]


def test_many_keys_are_read_in_bounded_batches(monkeypatch):
    monkeypatch.setattr(json_split, "_MOST_VALUES", 50)
    records = [{f"k{at % 40}": at, "same": 1} for at in range(100)]
    assert decoded(built(as_lines(records))) == decoded(build(records))


@pytest.mark.parametrize(
    "line, words, message",
    [
        ('{"v": 1', {}, "this is not JSON: expecting ',' delimiter at character 8.*--bad-rows skip"),
        ('{"v": 1}{"v": 2}', {}, "this is not JSON: extra data"),
        ("# note", {}, "this is not JSON.*--comment '#'"),
        ("[1]", {}, r"'\[1\]' is not a JSON object"),
        ("{'v': 1}", {}, "this is a Python literal"),
        ('{"w": ' + "[" * 2000 + "]" * 2000 + "}", {}, "this is nested more than 200 deep"),
        ('{"v": "\\ud800"}', {}, "column 'v': .*lone surrogate"),
        ('{"v": "\udcff"}', {}, "the byte 0xff"),
        ('{"v": [1]}', {}, "column 'v': it holds lists"),
        ('{"v": {"w": 1}}', {}, "column 'v': it holds an object.*'.w'"),
        ('{"v": [[1]]}', {"multi_hot": "v", "one_hot": None}, "column 'v': it holds lists of lists"),
        ('{"v": "x"}', {"numeric": "v"}, "column 'v': 'x' is not a finite number"),
    ],
    ids=range(12),
)
def test_errors_have_their_line(line, words, message):
    text = ('{"v": 1}\n\n' * 4000 + line + '\n{"v": 2}\n').encode(errors="surrogateescape")
    for way in ({}, {"block_size": 5000}, {"reader": "pyarrow"}):
        with pytest.raises(InputError, match=f"line 8001: {message}"):
            built(text, **{"one_hot": "v"} | words, **way)


FRAME = pd.DataFrame({"a": [1, 2], "b": ["x", "y"]})


@pytest.mark.parametrize(
    "text, message",
    [
        (FRAME.to_json(orient="records"), "this is a JSON array"),
        (FRAME.to_json(orient="records", indent=2), "this is a JSON array"),
        (FRAME.to_json(orient="values"), "this is a JSON array"),
        *((FRAME.to_json(orient=orient), "one JSON document") for orient in ("columns", "index", "split", "table")),
        (FRAME.to_json(indent=2), "spread over lines"),
        ('{"page": 1, "rows": [{"a": 1}, {"a": 2}]}', "one JSON document"),
        ('{"a": 1},\n{"a": 2}\n', "line 1: this is not JSON"),
        ("{'a': 1}\n{'a': 2}\n", "line 1: this is a Python literal"),
    ],
)
def test_other_forms_are_named(text, message):
    with pytest.raises(InputError, match=message):
        built(text, one_hot="a")


def test_a_document_that_is_too_long_for_a_row(monkeypatch):
    monkeypatch.setattr("fastsparse.read.text.top.MAX_ROW_BYTES", 1 << 16)
    with pytest.raises(InputError, match="one JSON document"):
        built(json.dumps([{"a": 1}] * 50_000))


def test_the_advice_for_python_literals_and_bad_lines(write, advised):
    with open(write("{'a': 1}\n{'a': None}\n")) as file:
        assert cells_of(build(map(ast.literal_eval, file))) == [["1"], [""]]
    assert cells_of(advised("--bad-rows skip", write('{"a": 1}\n{"a": 2}\n{"a'))) == [["1"], ["2"]]


def test_too_many_fields(monkeypatch):
    monkeypatch.setattr("fastsparse.read.records.fields.MAX_COLUMNS", 2)
    with pytest.raises(InputError, match="more than 2 fields"):
        built('{"a": 1, "b": 1, "c": 1}\n' * 2)
