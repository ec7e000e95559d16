"""Labels, kept columns, and the split into training and held-out rows."""

import numpy as np
import pandas as pd
import pytest

from fastsparse import FastsparseError, InputError, SpecError, build, load
from fastsparse.features import label
from fastsparse.scan import plan

from .support import assert_same_matrix


def labelled(write, labels, name="data.csv"):
    return write("x;y\n" + "".join(f"a;{each}\n" for each in labels), name)


@pytest.mark.parametrize(
    "labels, y, dtype, classes",
    [
        (["5", "1", " 5.0"], [5, 1, 5], np.int32, [1, 5]),
        (["0.5", "-1e1"], [0.5, -10], np.float64, [-10, 0.5]),
        (["4000000000", "1"], [4_000_000_000, 1], np.int64, [1, 4_000_000_000]),
        (["yes", "no", "yes "], [1, 0, 1], np.int32, ["no", "yes"]),
    ],
)
@pytest.mark.parametrize("memo", [1, 1000])
def test_labels(write, tmp_path, monkeypatch, memo, labels, y, dtype, classes):
    monkeypatch.setattr(plan, "MEMO_CELLS", memo)
    build(labelled(write, labels), label="y", output=tmp_path / "a.npz", block_size=4)
    data = load(tmp_path / "a.npz")
    assert data.y.tolist() == y and data.y.dtype == dtype and data.feature_names == ["x=a"]
    assert data.classes.tolist() == classes == np.load(tmp_path / "a.npz")["classes"].tolist()
    assert data.y_one_hot.tolist() == np.eye(2)[np.unique(y, return_inverse=True)[1]].tolist()


@pytest.mark.parametrize("block_size", [1, None])
@pytest.mark.parametrize(
    "labels, cause",
    [
        (
            ["1", "2", "oops", ""],
            "line 4: column 'y': 'oops' is a word, but the first label, '1' .line 2.*--label-type",
        ),
        (["oops", "1"], "line 3: column 'y': '1' is a number, but the first label, 'oops' .line 2., is a word"),
        (["1", "", "oops"], "line 3: column 'y': the label is missing"),
        (["1", "NaN"], "line 3: .*'NaN' is a word"),
        (["1", "2,5"], "line 3: .*decimal comma"),
        (["2,5", "3,5"], "line 2: .*decimal comma"),
        (["1", "12345678901234567890"], "line 3: .*too many digits"),
    ],
)
def test_bad_labels(write, labels, cause, block_size):
    with pytest.raises(InputError, match=cause):
        build(labelled(write, labels), label="y", block_size=block_size, threads=3)


def test_a_label_declared_to_be_text(write):
    data = build(labelled(write, ["10", "9", "x", "9"]), label="y", label_type="text")
    assert data.classes.tolist() == ["10", "9", "x"] and data.y.tolist() == [0, 1, 2, 1]


def test_the_column_that_the_label_comes_from_is_no_feature(write):
    data = build(write("x,review\na,3 stars\nb,5 stars\n"), extract=r"y=review:(\d)", label="y")
    assert data.feature_names == ["x=a", "x=b"] and data.y.tolist() == [3, 5]


def test_continuous_label(write, monkeypatch):
    monkeypatch.setattr(label, "MAX_NUMERIC_CLASSES", 2)
    data = build(labelled(write, [0.1, 0.2, 0.3]), label="y")
    assert data.classes is None and data.y.tolist() == [0.1, 0.2, 0.3]
    with pytest.raises(FastsparseError, match="continuous"):
        _ = data.y_one_hot


def test_labels_under_like(write):
    numbers, words = build(labelled(write, [1, 2]), label="y"), build(labelled(write, ["no", "yes"]), label="y")
    later = build(labelled(write, [2, 2.5]), like=numbers)
    assert later.y.tolist() == [2, 2.5] and later.classes.tolist() == [1, 2]
    with pytest.raises(FastsparseError, match="2.5 of row 1 is not among the training classes"):
        _ = later.y_one_hot
    assert build(labelled(write, ["yes"]), like=words).y_one_hot.tolist() == [[0, 1]]
    for like, labels, cause in [
        (words, ["yes", "yes."], "line 3: .*'yes.' is not among the training classes, 'no', 'yes'"),
        (numbers, ["1", "one"], "line 3: .*training labels were numbers"),
        (numbers, ["", ""], "line 2: .*--ignore"),
    ]:
        with pytest.raises(InputError, match=cause):
            build(labelled(write, labels), like=like)
    assert build(labelled(write, ["", ""]), like=numbers, ignore="y").y is None
    unlabelled = build(write("x\na\n"), like=numbers)
    with pytest.raises(FastsparseError, match="no label"):
        _ = unlabelled.y_one_hot
    with pytest.raises(InputError, match="b.csv: this file has the label 'y' and the first has not"):
        build([write("x\na\n"), labelled(write, [1], "b.csv")], like=numbers)


@pytest.mark.parametrize(
    "cells, expected",
    [
        (["7", "-3", "9223372036854775807"], np.array([7, -3, 2**63 - 1])),
        (["0.50", "", "2"], np.array([0.5, np.nan, 2])),
        *[(cells, np.array(cells)) for cells in (["007", "7"], ["1", "9223372036854775808"], ["é中😀", ""])],
        *[(cells, np.array(cells)) for cells in (["9007199254740993", ""], ["12e3", "1"], ["1.5", "1.2.3"])],
    ],
)
def test_kept_columns_lose_nothing(write, tmp_path, cells, expected):
    data = build(labelled(write, cells), keep="y", output=tmp_path / "a.npz", block_size=3)
    assert data.feature_names == ["x=a"] and data.kept["y"].dtype.kind == expected.dtype.kind
    np.testing.assert_array_equal(np.load(tmp_path / "a.npz")["keep_y"], expected)


def test_kept_columns_under_like(write):
    data = build(labelled(write, ["007"]), keep="y")
    assert build(labelled(write, ["12345"]), like=data).kept["y"].tolist() == ["12345"]
    assert build(write("x\na\n"), like=data).kept == {}


SPEC = {
    "label": "y",
    "keep": "id",
    "min_frequency": 2,
    "features": [
        {"one_hot": "user"},
        {"multi_hot": "tags"},
        {"bins": "n"},
        {"numeric": "n"},
        {"cross": "n,user"},
        {"hash": "user,n"},
    ],
}


@pytest.fixture
def frame():
    rng, size = np.random.default_rng(0), 600
    return pd.DataFrame(
        {
            "id": range(size),
            "y": rng.choice(["no", "yes"], size),
            "user": rng.zipf(1.3, size) % 200,
            "tags": ["|".join(map(str, rng.zipf(1.5, 3))) for _ in range(size)],
            "n": rng.normal(size=size).round(2),
            "day": (pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 90, size), "D")).astype(str),
        }
    )


@pytest.mark.parametrize("memo", [20, 1000])
@pytest.mark.parametrize(
    "how", [{}, {"seed": 5}, {"holdout_by": "user"}, {"holdout_time": "day"}, {"holdout_time": "n"}]
)
def test_holdout_equals_a_build_and_a_like_build(frame, write, tmp_path, monkeypatch, how, memo):
    monkeypatch.setattr(plan, "MEMO_CELLS", memo)
    path = write(frame.to_csv(index=False))
    pair = build(path, SPEC, tmp_path / "a.npz", holdout=0.25, holdout_output=tmp_path / "b.npz", block_size=900, **how)
    train, test = (frame.iloc[part.kept["id"]] for part in pair)
    assert sorted([*train.id, *test.id]) == list(frame.id) and train.id.is_monotonic_increasing
    assert build(frame, SPEC, holdout=0.25, **how)[1].kept["id"].tolist() == list(test.id)
    if "holdout_by" in how:
        assert not set(train.user) & set(test.user) and 0.15 < test.user.nunique() / frame.user.nunique() < 0.35
    else:
        assert 0.2 < len(test) / len(frame) < 0.3
    if "holdout_time" in how:
        assert train[how["holdout_time"]].max() < test[how["holdout_time"]].min()
    first = build(write(train.to_csv(index=False)), SPEC)
    for ours, theirs in zip(pair, [first, build(write(test.to_csv(index=False)), like=first)], strict=True):
        assert_same_matrix(ours.X, theirs.X)
        assert ours.y.tolist() == theirs.y.tolist() and ours.about == theirs.about


def test_the_seed_changes_the_split(frame):
    held = [set(build(frame, SPEC, holdout=0.5, seed=seed)[1].kept["id"]) for seed in (1, 2)]
    assert 100 < len(held[0] & held[1]) < 200


def test_holdout_errors(write, tmp_path):
    path = write("t,y,x\n1,a,p\n2,a,p\n\n3,b,q\n")
    words = {"holdout": 0.3, "holdout_time": "t", "one_hot": "x"}
    with pytest.raises(InputError, match="line 5: column 'y': the label 'b' is not among"):
        build(path, label="y", output=tmp_path / "a.npz", holdout_output=tmp_path / "b.npz", **words)
    assert [each.name for each in tmp_path.iterdir()] == ["data.csv"]
    with pytest.raises(InputError, match="line 5: 'x' has a value that training did not see"):
        build(path, unknown="error", **words)
    for text, cause in [
        ("1,p\n1,p\n", "0 training rows"),
        ("1,p\n,p\n", "line 3: .*time is missing"),
        ("1,p\nx,p\n", "line 3: .*not a time"),
    ]:
        with pytest.raises(InputError, match=cause):
            build(write("t,x\n" + text), **words)


@pytest.mark.parametrize(
    "words, cause",
    [
        ({"holdout": 1}, "--holdout must be a fraction"),
        ({"holdout_by": "x"}, "--holdout-by needs --holdout"),
        ({"seed": 0}, "--seed needs --holdout"),
        ({"holdout": 0.5, "output": "a.npz"}, "needs both"),
        ({"holdout": 0.5, "holdout_time": "x", "seed": 1}, "neither"),
        ({"holdout": 0.5, "output": "a.npz", "holdout_output": "./a.npz"}, "another output"),
    ],
)
def test_holdout_usage(write, tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SpecError, match=cause):
        build(write("x\na\n"), **words)
