"""--weighted, and hashes and crosses of lists, against scikit-learn's DictVectorizer and FeatureHasher."""

import json
from collections import Counter
from datetime import datetime
from itertools import product

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction import DictVectorizer, FeatureHasher

from fastsparse import Encoding, InputError, SpecError, build
from fastsparse.core import combinations

from ..support import as_csv, assert_same_matrix

names = st.sampled_from(["a", "b", "é", "c d"])
pairs = st.lists(st.tuples(names, st.sampled_from([1, 0.5, -0.5, 2, 0])), max_size=4)
rows = st.lists(st.tuples(st.sampled_from("uv"), st.lists(names, max_size=3), pairs), min_size=1, max_size=12)
blocks = st.sampled_from([30, None])


def totals(entries):
    found = Counter()
    for name, value in entries:
        found[name] += value
    return found


def as_records(rows):
    spelled = ["|".join(name if value == 1 else f"{name}:{value}" for name, value in own) for _, _, own in rows]
    return [{"u": user, "g": "|".join(tags), "w": own} for (user, tags, _), own in zip(rows, spelled, strict=True)]


def entries_of(X, names):
    return [dict(zip((names[at] for at in row.indices), row.data.tolist(), strict=True)) for row in X]


def built_and_served(write, tmp_path, rows, **words):
    """Every way to serve the training rows must give the training matrix."""
    records = as_records(rows)
    data = build(write(as_csv(["u", "g", "w"], [each.values() for each in records])), **words)
    data.encoding.save(tmp_path / "encoding.npz")
    encoding = Encoding.load(tmp_path / "encoding.npz")
    typed = [{"u": user, "g": tags, "w": dict(totals(own))} for user, tags, own in rows]
    for served in (records, typed, pd.DataFrame(records), pd.DataFrame(typed)):
        assert_same_matrix(encoding.transform(served), data.X)
    assert_same_matrix(encoding.transform(typed * 21)[: len(rows)], data.X)
    assert_same_matrix(encoding.transform(typed[0]), data.X[0])
    return data


@settings(max_examples=25)
@given(rows, blocks)
def test_weighted_equals_dict_vectorizer(write, tmp_path, rows, block_size):
    rows = [*rows, ("u", [], [("a", 1)])]
    data = built_and_served(write, tmp_path, rows, weighted="w", block_size=block_size)
    theirs = DictVectorizer()
    assert_same_matrix(data.X, theirs.fit_transform([totals(own) for _, _, own in rows]))
    assert data.encoding.categories("w") == theirs.feature_names_


@settings(max_examples=25)
@given(rows, blocks, st.sampled_from([3, 2**20]))
def test_hashed_lists_equal_feature_hasher(write, tmp_path, rows, block_size, width):
    words = {"hash": [["u", "g", "w"], ["g"]], "weighted": "w", "lists": "g", "hash_width": width}
    data = built_and_served(write, tmp_path, rows, **words, block_size=block_size)
    tags = [[(f"g={tag}", 1) for tag in own] for _, own, _ in rows]
    others = [[(f"u={user}", 1), *((f"w={name}", value) for name, value in own)] for user, _, own in rows]
    theirs = FeatureHasher(width, input_type="pair", alternate_sign=False)
    assert_same_matrix(data.X[:, :width], theirs.transform(map(list.__add__, tags, others)))
    assert_same_matrix(data.X[:, width : 2 * width], theirs.transform(tags))


@settings(max_examples=25)
@given(rows, blocks)
def test_crosses_take_each_combination_of_items(write, tmp_path, rows, block_size):
    crosses = [["u", "g"], ["g", "u", "w"]]
    words = {"cross": crosses, "hash_cross": crosses[1], "weighted": "w", "lists": "g", "hash_width": 2**30}
    data = built_and_served(write, tmp_path, rows, **words, block_size=block_size)
    widths = [each.stop - each.start for each in data.encoding.features]
    plain = [{f"{user},{tag}": 1 for tag in tags} for user, tags, _ in rows]
    weighted = [
        {f"{tag},{user},{name}": value for tag, (name, value) in product(tags, totals(own).items()) if value}
        for user, tags, own in rows
    ]
    ends = widths[0], widths[0] + widths[1]
    assert entries_of(data.X[:, : ends[0]], data.encoding.categories("u,g")) == plain
    assert entries_of(data.X[:, ends[0] : ends[1]], data.encoding.categories("g,u,w")) == weighted
    hashed = data.X[:, ends[1] : ends[1] + 2**30]
    assert [sorted(row.data) for row in hashed] == [sorted(own.values()) for own in weighted]


def test_a_hashed_cross_gives_an_item_the_column_of_that_plain_cell():
    plain = build({"u": ["u", "u"], "g": ["a", "b"]}, hash_cross="u,g").X
    assert_same_matrix(build({"u": ["u"], "g": [["b", "a", "b"]]}, hash_cross="u,g").X, plain[0] + plain[1])


@pytest.mark.parametrize("words", [{"lists": "g"}, {"multi_hot": "g"}, {"item_separator": "|"}])
def test_ways_to_declare_a_list(words):
    assert build({"u": ["u"], "g": ["a|b"]}, cross="u,g", **words).encoding.categories("u,g") == ["u,a", "u,b"]


def test_an_undeclared_cell_stays_whole_and_the_summary_says_so(cli, write, tmp_path):
    assert build({"u": ["u"], "g": ["a|b"]}, cross="u,g").encoding.categories("u,g") == ["u,a|b"]
    assert "--lists" in cli("build", write("u,g\nu,a|b\n"), "--cross", "u,g", "-o", tmp_path / "out.npz")[2]
    whole = build({"u": ["u"], "g": ["a|b"]}, multi_hot="g", extract="whole=g:(.*)", cross="u,whole")
    assert whole.encoding.categories("u,whole") == ["u,a|b"]


def test_limits_count_rows_and_the_infrequent_column_adds_up():
    data = build({"w": ["a:2|a:3|b:1", "c:4|d:0.5|b:7"]}, weighted="w", min_frequency=2)
    assert data.feature_names == ["w=b", "w=<infrequent>"]
    assert data.X.toarray().tolist() == [[1, 5], [7, 4.5]]
    assert data.encoding.transform({"w": {"new": 3, "b": 2}}).toarray().tolist() == [[2, 3]]
    assert data.codes().lists["w"].weights.tolist() == [1, 5, 7, 4.5]


def test_unknown_and_grown_combinations():
    old = build({"u": ["u", "u", "v"], "g": ["a", "a", "b"]}, cross="u,g", lists="g", min_frequency=2)
    later = pd.DataFrame({"u": ["u", "u"], "g": ["c|a|d", "c"]})
    assert old.encoding.transform(later).toarray().tolist() == [[1, 1], [0, 1]]
    grown = build(later, like=old, grow=True)
    assert grown.encoding.categories("u,g") == ["u,a", "<infrequent>", "u,c"]
    assert grown.X.toarray().tolist() == [[1, 1, 1], [0, 0, 1]]


def test_maps_from_real_writers(tmp_path, write):
    maps = [{"a": 0.5, "b": 2.0}, {"b": 1.0}, {}]
    table = pa.table(
        {"y": [0, 1, 0], "w": pa.array([[*own.items()] for own in maps], pa.map_(pa.string(), pa.float64()))}
    )
    pq.write_table(table, tmp_path / "map.parquet")
    pd.DataFrame({"y": [0, 1, 0], "w": maps}).to_csv(tmp_path / "pandas.csv", index=False)
    duckdb.from_arrow(table).write_csv(str(tmp_path / "duckdb.csv"))
    structs = pl.DataFrame({"y": [0, 1, 0], "w": maps})
    structs.write_parquet(tmp_path / "struct.parquet")
    lines = write("".join(json.dumps({"y": 0, "w": own}) + "\n" for own in maps), "maps.jsonl")
    files = [tmp_path / name for name in ("map.parquet", "pandas.csv", "duckdb.csv", "struct.parquet")]
    for source in [table, structs, lines, *files, [{"w": own} for own in maps]]:
        data = build(source, weighted="w")
        assert data.feature_names == ["w=a", "w=b"], source
        assert data.X.toarray().tolist() == [[0.5, 2], [0, 1], [0, 0]], source
        assert_same_matrix(build(source, like=data).X, data.X)


def test_hashed_items_are_spelled_as_in_training():
    data = build({"g": ["1.0|2.5"]}, hash="g", lists="g")
    assert_same_matrix(data.encoding.transform([{"g": [1, 2.5]}]), data.X)
    train, test = build({"g": ["1.0|2.5"] * 40}, hash="g", lists="g", holdout=0.5)
    assert_same_matrix(train.encoding.transform([{"g": [1, 2.5]}]), test.X[0])


@pytest.mark.parametrize(
    "cell, cause",
    [
        ("a:inf", "not a finite number"),
        ("a:nan", "not a finite number"),
        ("b|a:1e999", "not a finite number"),
        ("a:high", "'a' has the weight 'high'"),
        ("a:", "has no number"),
        (":2", "has no name"),
    ],
)
def test_a_bad_weight_is_an_error_with_its_line(read, cell, cause):
    with pytest.raises(InputError, match=f"line 3: column 'w'.*{cause}"):
        read(f"y,w\n0,a:1\n1,{cell}\n", weighted="w")


def test_a_typed_weight_that_is_not_finite():
    with pytest.raises(InputError, match="row 2: column 'w'.*not a finite number"):
        build(pd.DataFrame({"w": [{"a": 1.0}, {"a": float("nan")}]}), weighted="w")


def test_weights_that_no_float_holds():
    with pytest.raises(InputError, match="too large for float64; give smaller weights"):
        build({"w": ["a:1e308|a:1e308"]}, weighted="w")
    with pytest.raises(InputError, match="too large for float32.*float64"):
        build({"w": ["a:1e300"]}, weighted="w", dtype="float32")
    assert build({"w": ["a:1e300|b:1e-300"]}, weighted="w").X.data.tolist() == [1e300, 1e-300]
    assert build({"w": ["a:1|b:1e-300"]}, weighted="w", dtype="float32").X.nnz == 1


@pytest.mark.parametrize(
    "cell, flags, entries",
    [
        ("a:1;b:2", ["--weighted", "w"], 2),
        ("a;b", ["--hash", "w", "--lists", "w"], 2),
        ("a;b", ["--cross", "y,w", "--lists", "w"], 2),
    ],
)
def test_another_separator_must_be_named(advised, write, cell, flags, entries):
    assert advised("--item-separator ';'", write(f"y,w\n0,{cell}\n"), "--separator", ",", *flags).X.nnz == entries


def test_items_between_spaces_are_not_taken_for_a_name(advised, write):
    data = advised("--item-separator ' '", write("y,w\n0,a:1 b:2\n"), "--weighted", "w")
    assert data.feature_names == ["w=a", "w=b"]


def test_a_joined_key_with_many_rows_can_be_crossed(write):
    tags = write("film,tag\n1,a\n1,b\n", "tags.csv")
    words = {"join": f"{tags}:film", "cross": "u,tag"}
    with pytest.raises(InputError, match="--lists"):
        build({"u": ["u"], "film": [1]}, **words)
    assert build({"u": ["u"], "film": [1]}, **words, lists="tag").encoding.categories("u,tag") == ["u,a", "u,b"]


def test_lists_that_nothing_takes_are_refused():
    with pytest.raises(SpecError, match="--lists 'g' does nothing"):
        build({"g": ["a|b"]}, one_hot="g", lists="g")


@pytest.mark.parametrize("kind", ["cross", "hash_cross"])
def test_too_many_combinations_in_a_row_are_refused(read, monkeypatch, kind):
    monkeypatch.setattr(combinations, "MOST_IN_A_ROW", 3)
    with pytest.raises(InputError, match="line 3: .*make 4 combinations"):
        read("f,g\na,b\na|b,c|d\n", **{kind: "f,g"}, lists="f,g")


def test_weights_under_multi_hot_get_a_note(cli, write, tmp_path):
    path = write("y,w\n0,sport:0.9|news:2\n")
    assert "see --weighted" in cli("build", path, "--multi-hot", "w", "-o", tmp_path / "out.npz")[2]


def test_the_weighted_cells_of_a_joined_key_with_many_rows_are_split(write):
    side = write("i,w\n1,a:1\n1,a:2|b:1\n2,c:4\n", "side.csv")
    assert build({"i": [1, 2]}, join=f"{side}:i", weighted="w").X.toarray().tolist() == [[3, 1, 0], [0, 0, 4]]


def test_the_rest_does_not_take_the_entries_of_a_map_for_names(write):
    for source in ([{"w": {"a": 2}}], write('{"w": {"a": 2}}\n{}\n', "maps.jsonl")):
        with pytest.raises(SpecError, match="name its object in --weighted"):
            build(source, rest="weighted")
        assert build(source, weighted="w", rest="weighted").X.data.tolist() == [2]


@pytest.mark.parametrize("two", [2.0, "2"])
def test_a_null_weight_from_polars_drops_its_item(two):
    entries = [[{"key": "a", "value": two}, {"key": "b", "value": None}], []]
    for column in (entries, [{"a": two}, {"a": None}]):
        data = build(pl.DataFrame({"w": column}), weighted="w")
        assert data.feature_names == ["w=a"] and data.X.toarray().tolist() == [[2], [0]]


def test_weights_with_decimal_commas_and_thousands(read):
    assert read("y;w\n1;a:1,5\n0;b:2,5\n", weighted="w", decimal=",").X.data.tolist() == [1.5, 2.5]
    assert read("y;w\n1;a:1.200,5|b\n", weighted="w", decimal=",", thousands=".").X.data.tolist() == [1200.5, 1]


def test_pairs_and_sets_are_one_value_in_a_record_and_beside_candidates():
    pairs = [("a", 2), ("b", 5)]
    assert build({"w": ["a|b"]}, weighted="w").encoding.transform({"w": pairs}).toarray().tolist() == [[2, 5]]
    encoding = build({"i": [1, 2], "w": ["a|b", "a"]}, weighted="w", one_hot="i").encoding
    assert encoding.transform({"i": [1, 2], "w": pairs}).toarray().tolist() == [[2, 5, 1, 0], [2, 5, 0, 1]]
    assert encoding.transform({"i": [1, 2], "w": {"a", "b"}}).toarray().tolist() == [[1, 1, 1, 0], [1, 1, 0, 1]]


def test_the_seconds_of_a_typed_time_are_no_weight():
    moment = datetime(2024, 1, 1, 10, 30, 5)
    for source in (pd.DataFrame({"w": [moment]}), pa.table({"w": [[moment]]}), [{"w": moment.time()}]):
        with pytest.raises(InputError, match="is a typed time.*--multi-hot"):
            build(source, weighted="w")
        assert build(source, multi_hot="w").X.data.tolist() == [1]
    named = build(pa.table({"w": pa.array([[(moment, 2)]], pa.map_(pa.timestamp("s"), pa.int8()))}), weighted="w")
    assert named.feature_names == ["w=2024-01-01 10:30:05"] and named.X.data.tolist() == [2]
    with pytest.raises(InputError, match="is a typed time"):
        named.encoding.transform({"w": moment})
