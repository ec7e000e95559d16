"""Taking rows of a Dataset, and saving one."""

import json
import os
import pickle

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import train_test_split

from fastsparse import SpecError, build, load
from fastsparse.dataset import batches, dataset

from ..sharding import RICH, sales_csv
from ..storage_support import members_of, numbered, rewritten
from ..support import assert_same_matrix

ROWS = 600
BOUNDS = st.none() | st.integers(-ROWS - 5, ROWS + 5)
CHOICES = st.one_of(
    st.builds(slice, BOUNDS, BOUNDS, st.sampled_from([None, 1, 7, -1, -3])),
    st.lists(st.integers(-ROWS, ROWS - 1), max_size=30),
    st.integers(0, 99).map(lambda seed: np.random.default_rng(seed).random(ROWS) < seed / 99),
)


@pytest.fixture(scope="module", params=["memory", "file", "mapped", "compressed", "shards"])
def data(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sales")
    (folder / "sales.csv").write_text(sales_csv(ROWS), encoding="utf-8", newline="")
    words = {"mapped": {"mmap": True}, "compressed": {"compress": True}, "shards": {"shard_rows": 170}}
    output = None if request.param == "memory" else folder / "out"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dataset, "READ_AT_ONCE", 0)
        patch.setattr(batches, "RANGE_ENTRIES", 900)
        yield (
            build(folder / "sales.csv", RICH, output, **words.get(request.param, {})),
            build(folder / "sales.csv", RICH),
        )


def assert_has_rows(found, whole, rows):
    assert_same_matrix(found.X, whole.X[np.arange(len(whole))[rows]])
    np.testing.assert_array_equal(found.y, whole.y[rows], strict=True)
    assert found.kept.keys() == whole.kept.keys() and found.feature_names == whole.feature_names
    for name, values in whole.kept.items():
        np.testing.assert_array_equal(found.kept[name], values[rows])


@given(CHOICES)
def test_any_choice_of_rows(data, rows):
    assert_has_rows(data[0][rows], data[1], rows)
    assert "X" not in vars(data[0])


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("rows", [slice(None), slice(100, 400), [5, 3, 5], []])
def test_a_slice_saves_pickles_and_slices_again(data, tmp_path, rows, compress):
    some = data[0] if rows == slice(None) else data[0][rows]
    some.save(tmp_path / "a.npz", compress)
    assert_same_matrix(scipy.sparse.load_npz(tmp_path / "a.npz"), data[1].X[rows])
    for copy in (load(tmp_path / "a.npz"), pickle.loads(pickle.dumps(some)), some[:]):
        assert_has_rows(copy, data[1], rows)


def test_a_saved_dataset_has_the_arrays_of_a_built_file(source, tmp_path):
    build(source, RICH, tmp_path / "built.npz")
    build(source, RICH).save(tmp_path / "saved.npz")
    np.testing.assert_equal(members_of(tmp_path / "saved.npz"), members_of(tmp_path / "built.npz"))


def test_uneven_text_is_saved(tmp_path):
    notes = ["é", "", "x" * 100_000, *"abcdefgh" * 20]
    build({"c": ["a"] * len(notes), "note": notes}, keep="note")[1:].save(tmp_path / "a.npz")
    assert "keep_note.bytes" in members_of(tmp_path / "a.npz")
    assert load(tmp_path / "a.npz")[[1, 0]].kept["note"].tolist() == [notes[2], ""]


def test_a_file_of_scipys_is_sliced_and_saved(tmp_path):
    scipy.sparse.save_npz(tmp_path / "bare.npz", scipy.sparse.eye(3, format="csr"))
    labelled = rewritten(tmp_path / "bare.npz", tmp_path / "a.npz", y=np.array([True, False, True]))
    load(labelled)[1:].save(tmp_path / "b.npz")
    saved = load(tmp_path / "b.npz")
    assert saved.X.indices.tolist() == [1, 2] and saved.y.tolist() == [0, 1] and saved.encoding is None


def test_a_slice_claims_no_counts_that_it_cannot_know(cli, write, tmp_path):
    side = write("a,v\nx,1\n", "side.csv")
    trained = build({"a": ["x"], "b": ["y"]}, join=f"{side}:a", one_hot="a,b")
    build({"a": ["x", "new"], "b": ["y", "y"]}, like=trained)[:1].save(tmp_path / "a.npz")
    facts = json.loads(cli("inspect", tmp_path / "a.npz", "--json")[1])
    assert [feature["unknown"] for feature in facts["features"]] == [None, 0]
    assert "no match for some rows, perhaps" in cli("inspect", tmp_path / "a.npz")[1]


def test_scikit_learn_splits_one():
    train, test = train_test_split(numbered(50), test_size=10, random_state=0)
    assert len(test) == 10 and sorted([*train.y, *test.y]) == list(range(50))


def test_saving_replaces_neither_its_source_nor_another_kind_of_file(tmp_path, write):
    data, other = numbered(50, tmp_path / "a.npz"), write("a,b\n1,2\n")
    with pytest.raises(SpecError, match="is also an input"):
        data[:5].save(tmp_path / "a.npz")
    with pytest.raises(SpecError, match="exists and is not"):
        data.save(other)
    assert len(load(tmp_path / "a.npz")) == 50 and sorted(os.listdir(tmp_path)) == ["a.npz", "data.csv"]


@pytest.mark.parametrize(
    "rows, message",
    [
        (3, "takes a slice, a list of row numbers"),
        ([0.5], "takes a slice"),
        ([5], "out of range for 5 rows"),
        ([-6], "out of range"),
        ([True], "1 booleans for 5 rows"),
        ((slice(None), slice(2)), "by rows alone; slice its X"),
    ],
)
def test_bad_choices(rows, message):
    with pytest.raises(IndexError, match=message):
        numbered(5)[rows]
