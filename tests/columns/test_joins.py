"""Side tables."""

import pickle

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastsparse import Encoding, InputError, SpecError, build, load

from ..support import as_csv, assert_same_matrix, decoded

cells = st.sampled_from(["", "a", "b|a", " c", "NA"])
FEATURES = [{"one_hot": "tag,initial"}, {"multi_hot": "tag"}, {"bins": "n"}, {"hash": "tag,key"}, {"cross": "key,tag"}]


@pytest.mark.slow
@given(
    side=st.dictionaries(
        st.sampled_from(["1", "01", "2", "x"]), st.tuples(cells, st.sampled_from(["", "1", "5"])), min_size=1
    ),
    keys=st.lists(st.sampled_from(["1", "01", " 2", "x", "y", ""]), min_size=1, max_size=20),
    memo=st.sampled_from([1, 100]),
)
def test_a_join_equals_the_merged_file(write, tmp_path, side, keys, memo):
    keys = [*keys, min(side)]
    words = {"label": "y", "extract": "initial=tag:^(.)", "features": FEATURES, "missing": "NA", "hash_width": 50}
    path = write(as_csv(["Key", "tag", "n"], [(key, *row) for key, row in side.items()]), "side.csv")
    main = write(as_csv(["y", "key"], [(1, key) for key in keys]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fastsparse.scan.memo.MEMO_CELLS", memo)
        joined = build(main, words, tmp_path / "a.npz", join=f"{path}:key", block_size=12)
    rows = [(1, key, *side.get(key.strip(), ("", ""))) for key in keys]
    merged = build(write(as_csv(["y", "key", "tag", "n"], rows), "merged.csv"), words)
    assert_same_matrix(joined.X, merged.X)
    assert joined.feature_names == merged.feature_names
    assert joined.about["unmatched"] == [sum(key.strip() not in side for key in keys)]
    path.unlink()
    assert_same_matrix(build(main, like=tmp_path / "a.npz").X, merged.X)
    assert_same_matrix(joined.encoding.transform([{"key": key} for key in keys]), merged.X)


def test_default_features_and_the_summary(write):
    data = build(write("y,id\n1,7\n0,8\n"), label="y", join=f"{write('id;colour' + chr(10) + '7;red', 's.csv')}:id")
    assert decoded(data) == [["id=7", "colour=red"], ["id=8", "colour=<missing>"]]
    assert "for the id of 1 row" in data.summary


def test_chained_joins_with_their_own_options(write):
    users = {
        "file": write(b"7::K\xf6ln\n", "u.dat"),
        "key": "user",
        "side_key": "id",
        "columns": "id,town",
        "encoding": "latin-1",
    }
    towns = {"file": write("town,user\nKöln,many\n", "t.csv"), "key": "town", "prefix": "town_"}
    data = build(write("user\n7\n"), join=[users, towns], one_hot="town,town_user")
    assert decoded(data) == [["town=Köln", "town_user=many"]]


def test_a_newer_side_table(write):
    main = write("id\n1\n2\n")
    data = build(main, join={"file": write("id,c\n1,red\n2,blue\n", "old.csv"), "key": "id"}, one_hot="c")
    newer = {"file": write("c,id\nblue,1\nred,3\n", "new.csv"), "key": "id"}
    assert decoded(build(write("id\n1\n3\n"), like=data, join=newer)) == [["c=blue"], ["c=red"]]
    with pytest.raises(SpecError, match="can only replace a join of the training run, whose keys are: 'id'"):
        build(main, like=data, join=newer | {"key": "other"})


def test_a_typed_side_table_with_lists(write, tmp_path):
    pq.write_table(pa.table({"id": [104257, 5], "tags": [["a", "b|c"], None]}), tmp_path / "side.parquet")
    main = write("id\n0104257\n5\n6\n")
    build(main, join=f"{tmp_path}/side.parquet:id", ignore="id", output=tmp_path / "a.npz")
    data = build(pd.DataFrame({"id": [104257, 5]}), like=tmp_path / "a.npz")
    assert decoded(data) == [["tags=a", "tags=b|c"], []]
    assert_same_matrix(data.encoding.transform([{"id": 104257}, {"id": 5}]), data.X)


@pytest.mark.parametrize(
    "side, cause",
    [
        ("id,c\n1,a\n2,b\n 1,c\n", "side.csv, line 4: the key '1' occurs twice"),
        ("id,c\n1,a\n2\n", "side.csv, line 3: 1 field"),
        ("id,c\n", "side.csv: the file to join has no rows"),
        ("key,c\n1,a\n", "side.csv: there is no column 'id'"),
        ("id,c,x\n1,a,b\n", "the column 'x' is in each of .*prefix"),
    ],
)
def test_bad_side_tables(write, side, cause):
    with pytest.raises(InputError, match=cause):
        build(write("id,x\n1,a\n"), join={"file": write(side, "side.csv"), "key": "id"})


def test_side_files_that_cannot_be_used(write):
    side = write("id,c\n1,a\n", "side.csv")
    with pytest.raises(SpecError, match="also an input"):
        build(write("id\n1\n"), join=f"{side}:id", output=side)
    with pytest.raises(InputError, match="lies beside the input, which is not a file"):
        build({"movieId": [1]}, preset="ml-latest")


def test_two_joins_on_one_key(write, tmp_path):
    def joins(*values):
        return [
            {"file": write(f"k,v\n1,{v}\n", f"{v}.csv"), "key": "k", "prefix": p}
            for v, p in zip(values, "ab", strict=False)
        ]

    data = build({"k": [1]}, join=joins(10, 20), numeric="av,bv")
    assert build({"k": [1]}, like=data, join=joins(11, 21)).X.toarray().tolist() == [[11, 21]]
    with pytest.raises(SpecError, match="joins 2 tables on 'k'; replace each"):
        build({"k": [1]}, like=data, join=joins(11))
    write("k,v\n1,a|b\n", "side/a.csv")
    pq.write_table(pa.table({"k": [2], "v": [["a|b"]]}), tmp_path / "side/b.parquet")
    assert decoded(build({"k": [1, 2]}, join=f"{tmp_path}/side:k", multi_hot="v")) == [["v=a", "v=b"], ["v=a|b"]]


part = st.sampled_from(["1", "2", "x", "1,2"])


@pytest.mark.slow
@given(
    side=st.dictionaries(st.tuples(part, part, part), cells, min_size=1),
    keys=st.lists(st.tuples(part, part | st.just(""), part), max_size=20),
    memo=st.sampled_from([1, 100]),
)
def test_a_key_of_several_columns_equals_the_merged_file(write, tmp_path, side, keys, memo):
    keys = [*keys, min(side)]
    path = write(as_csv(["c", "tag", "A", "b"], [(c, tag, a, b) for (a, b, c), tag in side.items()]), "side.csv")
    main = write(as_csv("abc", keys))
    words = {"one_hot": "a,tag", "multi_hot": "tag", "header": True}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fastsparse.scan.memo.MEMO_CELLS", memo)
        joined = build(main, words, tmp_path / "a.npz", join=f"{path}:a,b,c", block_size=12)
    merged = build(write(as_csv([*"abc", "tag"], [(*key, side.get(key, "")) for key in keys]), "merged.csv"), words)
    assert decoded(joined) == decoded(merged)
    assert joined.about["unmatched"] == [sum(key not in side for key in keys)]
    assert_same_matrix(build(main, like=tmp_path / "a.npz", join=f"{path}:a,b,c").X, merged.X)
    records = [dict(zip("abc", key, strict=True)) for key in keys]
    assert_same_matrix(Encoding.load(tmp_path / "a.npz").transform(records), merged.X)


def test_the_parts_of_a_key_match_by_value_and_may_be_made(write):
    weather = {
        "file": write("place,year,sky\n7,2020,wet\n07,2020,odd\n7,2021,dry\n", "w.csv"),
        "side_key": "place,year",
    }
    words = {"join": weather | {"key": ["town", "y"]}, "time": "y=seen:year", "one_hot": "sky"}
    assert decoded(build({"town": ["7", "7.0"], "seen": ["2021-01-01", "2020-05-05"]}, **words)) == [
        ["sky=dry"],
        ["sky=wet"],
    ]
    with pytest.raises(InputError, match="row 1: column 'town': '7' could be any of '007', '07'"):
        build(
            {"town": [7], "seen": ["2021-01-01"]},
            **words | {"join": words["join"] | {"file": {"place": ["007", "07"], "year": [1, 2], "sky": ["a", "b"]}}},
        )
    with pytest.raises(InputError, match="no row's 'town,y' is a key of this file: it has keys such as '7', '2020'"):
        build({"town": ["8"], "seen": ["2021-01-01"]}, **words)
    with pytest.raises(InputError, match="different numbers of columns"):
        build({"town": ["8"]}, join=weather | {"key": "town"})
    with pytest.raises(SpecError, match="different names"):
        build({"town": ["8"]}, join=weather | {"key": ["town", "town"]})


def test_a_key_with_a_comma_in_its_name(write):
    side = write('"a,b",c\n1,x\n', "side.csv")
    assert decoded(build({"a,b": [1]}, join=f"{side}:a,b", one_hot="c")) == [["c=x"]]


def test_tables_in_memory_as_side_tables(tmp_path):
    frame = pd.DataFrame({"id": [1, 2], "colour": ["red", "blue"], "secret": "unused"})
    records = frame.to_dict("records")
    for table in (frame, pa.table(frame), pl.from_pandas(frame), records, iter(records), frame.to_dict("list")):
        data = build({"id": [2, 3]}, output=tmp_path / "a.npz", join={"file": table, "key": "id"}, one_hot="colour")
        assert decoded(data) == [["colour=blue"], ["colour=<missing>"]]
        assert b"unused" not in pickle.dumps(data.encoding.spec) + (tmp_path / "a.npz").read_bytes()
    newer = {"file": pd.DataFrame({"id": [3], "colour": ["blue"]}), "key": "id"}
    assert decoded(build({"id": [3]}, like=tmp_path / "a.npz", join=newer)) == [["colour=blue"]]


def test_a_side_table_of_json_with_a_late_field(write):
    side = write("".join(f'{{"id": {n}}}\n' for n in range(9000)) + '{"id": -1, "tags": ["a"]}\n', "side.jsonl")
    assert decoded(build({"id": [-1, 3]}, join=f"{side}:id", ignore="id")) == [["tags=a"], []]


def test_a_side_table_without_a_header_from_flags(cli, write, tmp_path):
    command = ["build", write("film\n2\n"), "-o", tmp_path / "a.npz", "--one-hot", "genre"]
    join = ["--join", f"{write('1~Drama' + chr(10) + '2~War', 'side.dat')}:film"]
    assert "give --join-separator" in cli(*command, *join)[2]
    assert "name the columns with --join-columns" in cli(*command, *join, "--join-separator", "~")[2]
    assert cli(*command, *join, "--join-separator", "~", "--join-columns", "film,genre")[0] == 0
    assert decoded(load(tmp_path / "a.npz")) == [["genre=War"]]
    assert "belongs after the --join" in cli(*command, "--join-columns", "a", *join)[2]
    join = ["--join", f"{write('id,kind' + chr(10) + '2,War', 'side.csv')}:film", "--join-columns", "film,genre"]
    assert "takes other such options from a --spec file" in cli(*command, *join)[2]


def test_many_rows_for_a_key_become_a_list(write, tmp_path):
    side = write("id,tag\n1,a\n2,b|c\n1,d\n1,\n1,a\n", "side.csv")
    main = write("id\n1\n2\n3\n")
    rows = [["tag=a", "tag=d"], ["tag=b|c"], []]
    assert decoded(build(main, output=tmp_path / "a.npz", join=f"{side}:id", multi_hot="tag")) == rows
    assert (
        decoded(build(main, like=tmp_path / "a.npz"))
        == decoded(build(main, like=tmp_path / "a.npz", join=f"{side}:id"))
        == rows
    )
    assert_same_matrix(
        Encoding.load(tmp_path / "a.npz").transform([{"id": n} for n in (1, 2, 3)]), load(tmp_path / "a.npz").X
    )
    for words in ({}, {"one_hot": "tag"}, {"multi_hot": "tag", "keep": "tag"}):
        with pytest.raises(InputError, match="line 4: the key '1' occurs twice.*--multi-hot"):
            build(main, join=f"{side}:id", **words)


def test_the_tags_of_movielens(real_data):
    folder = real_data / "ml-latest-small"
    ratings = pd.read_csv(folder / "ratings.csv")
    tags = pd.read_csv(folder / "tags.csv", keep_default_na=False)
    for key in (["movieId"], ["userId", "movieId"]):
        merged = ratings.merge(tags.groupby(key).tag.agg(list).reset_index(), how="left")
        expected = build({"tag": [own if isinstance(own, list) else [] for own in merged.tag]}, multi_hot="tag")
        data = build(folder / "ratings.csv", join=f"{folder}/tags.csv:{','.join(key)}", multi_hot="tag")
        assert data.feature_names == expected.feature_names
        assert_same_matrix(data.X, expected.X)


TAGS = ["[z]", "dark, funny", "[{a}]", "x", "y", "z"]


def test_each_of_many_rows_is_one_item(write, tmp_path):
    side = write(as_csv(["id", "tag"], [(1, tag) for tag in TAGS]), "side.csv")
    data = build({"id": [1]}, output=tmp_path / "a.npz", join=f"{side}:id", multi_hot="tag")
    assert decoded(data) == [[f"tag={tag}" for tag in sorted(TAGS)]]
    newer = {"file": {"id": [1], "tag": ["[z]"]}, "key": "id"}
    assert decoded(build({"id": [1]}, like=tmp_path / "a.npz", join=newer)) == [["tag=[z]"]]
    assert "tag=funny" in build({"id": [1]}, join=f"{side}:id", multi_hot="tag", item_separator=",").feature_names


def test_many_rows_that_look_like_lists(advised, write):
    arguments = [write("id\n1\n"), "--multi-hot", "tag", "--join"]
    join = f"{write(as_csv(['id', 'tag'], [(1, 'c'), (1, 'a|b'), (2, 'a|c')]), 'side.csv')}:id"
    with pytest.raises(InputError, match="side.csv, line 3: column 'tag': a key has many rows, and many cells are"):
        build(arguments[0], join=join, multi_hot="tag")
    split = [["tag=a", "tag=b", "tag=c"]]
    assert decoded(advised("--item-separator '|'", *arguments, join)) == split
    assert decoded(advised("--item-separator none", *arguments, join)) == [["tag=a|b", "tag=c"]]
    with pytest.raises(InputError, match="give each key one row"):
        build(arguments[0], join={"file": {"id": [1, 1], "tag": ["[a]", "[b, c]"]}, "key": "id"}, multi_hot="tag")
    data = build(arguments[0], join={"file": {"id": [1], "tag": ["[a, b, c]"]}, "key": "id"}, multi_hot="tag")
    assert decoded(data) == decoded(build(arguments[0], like=data, join=join)) == split


def test_a_stored_table_keeps_its_values_under_other_reading_flags(write, tmp_path):
    side = write('f,p,tags\n7,"1,200",a|NA\n8,1.250,?|b\n9,5,\n', "side.csv")
    words = {"extract": "q=p:(.*)", "numeric": "p,q", "multi_hot": "tags", "label": "p", "keep": "q"}
    main = write("f\n7\n8\n9\n")
    first = build(main, words, tmp_path / "a.npz", join=f"{side}:f", thousands=",", missing="?")
    assert first.y.tolist() == [1200, 1.25, 5]
    german = {"decimal": ",", "thousands": ".", "missing": "NA,5"}
    for like, output, flags in [("a", "b", german), ("b", "c", {}), ("a", "d", {"thousands": "none"})]:
        data = build(main, like=tmp_path / f"{like}.npz", output=tmp_path / f"{output}.npz", **flags)
        assert_same_matrix(data.X, first.X)
        assert_same_matrix(data.encoding.transform([{"f": 7}, {"f": 8}, {"f": 9}]), first.X)
        assert data.y.tolist() == data.kept["q"].tolist() == first.y.tolist() and not any(data.about["unknown"])
    newer = write("f;p;tags\n7;1.300,5;a\n", "newer.csv")
    assert build({"f": [7]}, like=tmp_path / "b.npz", join=f"{newer}:f").y.tolist() == [1300.5]


def test_an_inherited_thousands_mark_can_be_turned_off(read):
    data = read('id,n\n1,"1,200"\n', numeric="n", thousands=",")
    with pytest.raises(SpecError, match="or --thousands none"):
        read("id;n\n1;1,200\n", like=data, decimal=",")
    assert read("id;n\n1;1,200\n", like=data, decimal=",", thousands="none").X[0, 0] == 1.2


@pytest.mark.parametrize("key, more", [("film", {}), ("id", {}), ("id", {"id": [9]})])
def test_a_key_with_two_names_is_pointed_to_side_key(write, key, more):
    join = {"file": write("id,c\n1,a\n", "side.csv"), "key": key}
    with pytest.raises(InputError, match="`side_key` in a --spec file") as caught:
        build({"film": [1], **more}, join=join, one_hot="c")
    assert str(caught.value).count("name the key differently") == 1
    assert decoded(build({"film": [1], **more}, join=join | {"key": "film", "side_key": "id"}, one_hot="c")) == [
        ["c=a"]
    ]


@pytest.mark.parametrize("key", ["f", "f,g"])
def test_a_key_that_holds_lists(write, key):
    words = {"join": {"file": {"f": [7, 8], "g": [1, 1], "cat": ["a", "b"]}, "key": key}, "multi_hot": "cat"}
    with pytest.raises(InputError, match="line 1: column 'f': it holds lists, and a join needs one key"):
        build(write('{"f": [7, 8], "g": 1}\n{"f": [7], "g": 1}\n'), **words)
    data = build(pd.DataFrame({"f": [[7, 8]], "g": 1}).explode("f"), **words)
    assert decoded(data) == [["cat=a"], ["cat=b"]]
    with pytest.raises(InputError, match="record 1: column 'f': it holds lists, and a join"):
        data.encoding.transform([{"f": [7], "g": 1}])


def test_a_newer_table_may_name_its_key_in_another_order(write):
    main = {"f": [1], "day": [2]}
    side = write("f,day,n\n1,2,5\n2,1,6\n", "w.csv")
    data = build(main, join=f"{side}:f,day", numeric="n")
    assert build(main, like=data, join=f"{side}:day,f").X[0, 0] == 5
    newer = {"file": {"a": [1, 2], "b": [2, 1], "n": [7, 8]}, "key": ["day", "f"], "side_key": "b,a"}
    assert build(main, like=data, join=newer).X[0, 0] == 7


def test_many_rows_without_any_item():
    join = {"file": {"id": [1, 1], "a": ["x", "y"], "b": ["", ""]}, "key": "id"}
    assert decoded(build({"id": [1]}, join=join, multi_hot="a,b")) == [["a=x", "a=y"]]
