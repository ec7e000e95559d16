"""--grow adds columns after all earlier ones, and never moves one."""

import json
import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from fastsparse import Encoding, InputError, build, load

from ..sharding import HEADER, RICH, sales
from ..storage_support import rewritten
from ..support import as_csv, assert_same_matrix

WITHOUT_LIMITS = [
    {"one_hot": "a"},
    {"multi_hot": "tags"},
    {"numeric": "n"},
    {"bins": "n", "bin_edges": "1,2"},
    {"hash": "a,b", "hash_width": 4},
    {"cross": "a,b,n"},
    {"one_hot": "b"},
]
WORDS = st.sampled_from(["", "a", "b", "c", "d", "7", "10", "a rather long value"])
ROWS = st.tuples(WORDS, WORDS, st.lists(WORDS, max_size=4).map("|".join), st.sampled_from(["", "0", "1.5", "3", "-2"]))
DAYS = st.lists(st.lists(ROWS, min_size=1, max_size=12), min_size=2, max_size=4)


def table(rows):
    return dict(zip(["a", "b", "tags", "n"], map(list, zip(*rows, strict=True)), strict=True))


def named_entries(X, names):
    return [dict(zip(map(names.__getitem__, row.indices), row.data, strict=True)) for row in X]


def grown_through(days, folder, **words):
    """Yields each day's matrix, after checking that no column moved and that each way of encoding agrees."""
    data = None
    for number, rows in enumerate(days):
        earlier = data
        like = {"like": earlier.files[0], "grow": True} if earlier else words
        build(table(rows), output=folder / f"{number}.npz", block_size=100, **like)
        data = load(folder / f"{number}.npz")
        encoding = data.encoding
        records = pd.DataFrame(table(rows)).to_dict("records")
        for served in (build(table(rows), like=data).X, encoding.transform(records)):
            assert_same_matrix(data.X, served)
        assert_same_matrix(encoding.transform(records * 21)[: len(rows)], data.X)
        assert [each.start for each in encoding.features] == [0, *(each.stop for each in encoding.features[:-1])]
        assert ["=".join(pair) for pair in encoding.describe(range(encoding.width))] == [
            name.removesuffix(" (2)") for name in data.feature_names
        ]
        if earlier:
            assert data.feature_names[: earlier.shape[1]] == earlier.feature_names
            assert encoding.features[: len(earlier.encoding.features)] == earlier.encoding.features
            assert encoding.categories("a")[: len(old := earlier.encoding.categories("a"))] == old
        yield data


@pytest.mark.slow
@settings(max_examples=settings.default.max_examples // 2)
@given(days=DAYS)
def test_any_split_ends_with_the_columns_of_one_build(tmp_path_factory, days):
    first, *_, last = grown_through(days, tmp_path_factory.mktemp("days"), features=WITHOUT_LIMITS)
    everything = table([row for rows in days for row in rows])
    whole = build(everything, features=WITHOUT_LIMITS)
    assert sorted(last.feature_names) == sorted(whole.feature_names)
    ours = named_entries(
        last.encoding.transform(everything), [name.removesuffix(" (2)") for name in last.feature_names]
    )
    assert ours == named_entries(whole.X, [name.removesuffix(" (2)") for name in whole.feature_names])
    again = last.encoding.transform(table(days[0]))
    assert_same_matrix(again[:, : first.shape[1]], first.X)
    assert again.nnz == first.entries
    codes = last.encoding.transform(table(days[0]), codes=True)
    np.testing.assert_equal(
        [codes.ids, codes.lists, codes.numbers], [(old := first.codes()).ids, old.lists, old.numbers]
    )


@pytest.mark.slow
@settings(max_examples=settings.default.max_examples // 2)
@given(days=DAYS, least=st.sampled_from([None, 2, 3, 0.2]), limit=st.sampled_from([None, 1, 3, 5]))
def test_counts_add_up_within_the_limits(tmp_path_factory, days, least, limit):
    words = {"one_hot": "a", "multi_hot": "tags", "cross": "a,b", "min_frequency": least, "max_categories": limit}
    counts = Counter()
    had = set()
    for rows, data in zip(days, grown_through(days, tmp_path_factory.mktemp("days"), **words), strict=True):
        counts.update(row[0] or "<missing>" for row in rows)
        threshold = (least or 1) * (counts.total() if isinstance(least, float) else 1)
        deserving = had | {value for value, count in counts.items() if count >= threshold}
        own = set(data.encoding.categories("a")) - {"<infrequent>"}
        assert had <= own <= deserving and len(own) == min(len(deserving), (limit or 99) - 1)
        assert min((counts[each] for each in own - had), default=99) >= max(map(counts.get, deserving - own), default=0)
        assert (data.codes().ids > 0).all() and not any(data.about["unknown"])
        had = own


def test_a_widened_model_predicts_day_one_as_before(write):
    days = [write(as_csv(HEADER, sales(300, seed)), f"{seed}.csv") for seed in (0, 3)]
    features = [{word: own[word] for word in own if word != "min_frequency"} for own in RICH["features"]]
    first = build(days[0], RICH | {"features": features}, positive=">3", scale="standard")
    model = LogisticRegression().fit(first.X, first.y)
    before = model.predict_proba(first.X)
    grown = build(days[1], like=first, grow=True)
    assert grown.shape[1] > first.shape[1] and " new" in grown.summary
    model.coef_ = np.pad(model.coef_, [(0, 0), (0, grown.shape[1] - first.shape[1])])
    model.n_features_in_ = grown.shape[1]
    np.testing.assert_array_equal(model.predict_proba(build(days[0], like=grown).X), before)
    assert first.encoding.width == first.shape[1] == build(days[1], like=first).shape[1], "the old one has not changed"


def test_a_new_word_does_not_undo_a_match_by_value(tmp_path):
    data = build({"c": ["1", "2"]})
    for cells in (["1.0", "3"], ["x", "2.0"], ["3.0", "y"]):
        data = build({"c": cells}, like=data, grow=True)
    assert data.feature_names == ["c=1", "c=2", "c=3", "c=x", "c=y"]
    for encoding in (data.encoding, pickle.loads(pickle.dumps(data.encoding))):
        assert encoding.transform({"c": ["1.0", "3.0"]}).indices.tolist() == [0, 2]
        assert encoding.transform({"c": "3.0"}).indices.tolist() == [2]


def test_only_training_rows_grow_it_and_given_categories_never_do():
    first = build({"c": ["a"], "g": ["m"], "t": [0]}, features=[{"one_hot": "c"}, {"one_hot": "g", "categories": "m"}])
    later = {"c": ["b", "c", "d"], "g": ["f"] * 3, "t": [0, 1, 2]}
    train, _ = build(later, like=first, grow=True, where="t!=1", holdout_time="t", holdout_after=2)
    assert train.feature_names == ["c=a", "g=m", "c=b"]


def test_inspect_and_export_know_the_later_ranges(cli, tmp_path):
    first = build({"a": ["x"], "b": ["p"]})
    build({"a": ["", "x"], "b": ["p", "q"]}, output=(path := tmp_path / "a.npz"), like=first, grow=True)
    facts = json.loads(cli("inspect", path, "--json", "--plot", tmp_path / "a.png")[1])["features"]
    assert [(each["width"], each["later_ranges"], each["missing"], each["empty_rows"]) for each in facts] == [
        (2, [[2, 3]], 1, 0),
        (2, [[3, 4]], 0, 0),
    ]
    assert "0..0, 2..2" in cli("inspect", path)[1]
    cli("export", path, "--to", "libffm", "-o", tmp_path / "a.ffm")
    assert (tmp_path / "a.ffm").read_text() == "0 1:1:1 0:2:1\n0 0:0:1 1:3:1\n"


@pytest.mark.parametrize("array, number", [("growth/widths", 9), ("0/columns", 9), ("0/columns", -1)])
def test_a_damaged_layout_is_refused(tmp_path, array, number):
    first = build({"a": ["x", "x", "y"]}, min_frequency=2)
    build({"a": ["y"]}, like=first, grow=True).encoding.save(path := tmp_path / "a.npz")
    with np.load(path) as file:
        blob = file["vocabulary"].copy()
        np.frombuffer(blob, *np.array(json.loads(file["vocabulary_index"].tobytes())[array], object)[[0, 2, 1]])[0] = (
            number
        )
    with pytest.raises(InputError, match="its encoding is not sound|out of range|do not rise"):
        Encoding.load(rewritten(path, tmp_path / "b.npz", vocabulary=blob))
