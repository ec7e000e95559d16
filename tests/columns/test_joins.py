"""Side tables."""

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastsparse import InputError, SpecError, build

from ..support import as_csv, assert_same_matrix, decoded

cells = st.sampled_from(["", "a", "b|a", " c", "NA"])
FEATURES = [{"one_hot": "tag,initial"}, {"multi_hot": "tag"}, {"bins": "n"}, {"hash": "tag,key"}, {"cross": "key,tag"}]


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
    write("k,v\n1,a\n", "side/a.csv")
    pq.write_table(pa.table({"k": [2], "v": [["a"]]}), tmp_path / "side/b.parquet")
    with pytest.raises(InputError, match="lists in some of its files"):
        build({"k": [1]}, join=f"{tmp_path}/side:k")
