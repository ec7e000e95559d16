"""Hashed and crossed features."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction import FeatureHasher
from sklearn.preprocessing import OneHotEncoder

from fastsparse import Encoding, InputError, SpecError, build

from .. import oracle
from ..support import as_csv, assert_same_matrix


def test_hashed_features_with_one_name_stay_apart():
    table = dict.fromkeys(["a", "c", "a,b", "b,c"], ["x"])
    alone = [build(table, hash=columns).X.indices.tolist() for columns in (["a,b", "c"], ["a", "b,c"])]
    assert (build(table, hash=[["a,b", "c"], ["a", "b,c"]]).X.indices % 2**20).tolist() == alone[0] + alone[1]


blocks = st.sampled_from([20, 200, None])
cells = st.text("ab é", max_size=17)


@given(
    st.lists(st.tuples(cells, cells, cells), min_size=1, max_size=20), st.sampled_from([1, 3, 2**20, 2**31 - 1]), blocks
)
def test_hash_equals_feature_hasher(write, rows, width, block_size):
    names = ["a", "bb", "Long é"]
    path = write(as_csv(["y", "A", "bb", "long_é"], [(0, *row) for row in rows]))
    records = [dict(zip(names, map(oracle.category, row), strict=True)) for row in rows]
    for chosen in (names, names[1:2]):
        data = build(path, label="y", hash=chosen, hash_width=width, block_size=block_size)
        expected = FeatureHasher(width, alternate_sign=False).transform({n: row[n] for n in chosen} for row in records)
        assert_same_matrix(data.X, expected)
        assert_same_matrix(data.encoding.transform(records), expected)


@given(
    st.lists(st.tuples(*[st.sampled_from(["p", "q", "p,q"])] * 2), min_size=1, max_size=30), st.integers(1, 3), blocks
)
def test_cross_equals_one_hot_pairs(write, tmp_path, rows, min_frequency, block_size):
    data = build(write(as_csv(["a", "b"], rows)), cross="a,b", min_frequency=min_frequency, block_size=block_size)
    theirs = OneHotEncoder(min_frequency=min_frequency, handle_unknown="infrequent_if_exist")
    assert_same_matrix(data.X, theirs.fit_transform([[f"{a}\t{b}"] for a, b in rows]))
    data.encoding.save(tmp_path / "encoding.npz")
    later = [("p", "q"), ("q", "p"), ("new", "p")]
    expected = theirs.transform([[f"{a}\t{b}"] for a, b in later])
    assert_same_matrix(build(write(as_csv(["a", "b"], later)), like=tmp_path / "encoding.npz").X, expected)
    assert_same_matrix(
        Encoding.load(tmp_path / "encoding.npz").transform([{"a": a, "b": b} for a, b in later]), expected
    )


def test_cross_of_a_binned_column_takes_its_bins(write):
    data = build(write("age,sex\n10,f\n20,m\n30,f\n40,f\n"), bins="age", cross="age,sex", bin_count=2)
    assert data.feature_names[2:] == ["age,sex=[-inf, 25),f", "age,sex=[-inf, 25),m", "age,sex=[25, inf),f"]
    with pytest.raises(InputError, match="line 4: 'age,sex' has a value that training did not see"):
        build(write("age,sex\n1,f\n\n99,m\n"), like=data, unknown="error")
    strict = build(write("a,b\nx,y\ny,x\n"), cross="a,b", unknown="error")
    with pytest.raises(InputError, match="record 1: column 'a,b': this combination was not seen"):
        strict.encoding.transform([{"a": "x", "b": "x"}])


def test_many_hashed_columns_and_a_sparse_cross():
    rng = np.random.default_rng(3)
    for count in (2, 7, 33):
        frame = pd.DataFrame(
            {f"c{n}": ["x" * size + str(n) for size in rng.integers(0, 20, 700)] for n in range(count)}
        )
        expected = FeatureHasher(50, alternate_sign=False).transform(frame.to_dict("records"))
        assert_same_matrix(build(frame, hash=list(frame), hash_width=50, dtype="int8").X, expected)
    a, b = rng.integers(0, 5000, (2, 3000))
    assert (
        build({"a": a, "b": b}, cross="a,b").X.indices.tolist()
        == np.unique(a * 5000 + b, return_inverse=True)[1].tolist()
    )


def test_hashed_cross_spreads_pairs_and_knows_their_order():
    a, b = np.divmod(np.arange(10_000), 100)
    data = build({"a": a, "b": b}, hash_cross="a,b")
    columns = data.X.indices.reshape(100, 100)
    assert len(np.unique(columns)) > 9_900 and (columns == columns.T).sum() == 100
    assert data.encoding.transform({"a": 3, "b": 7}).indices.tolist() == [columns[3, 7]]
    assert columns[3, 7] == 752475  # stored encodings depend on the hash staying as it is


def test_crosses_that_cannot_be_made():
    with pytest.raises(SpecError, match="--cross needs at least two columns"):
        build({"a": [1]}, cross="a")
    with pytest.raises(InputError, match="2\\^63 possible combinations; use --hash-cross"):
        build({f"c{n}": range(100) for n in range(10)}, cross="c0..c9")
