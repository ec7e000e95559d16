"""Binary labels, sampled negatives, weights, groups, several holdouts, and the rest of the columns."""

import pickle

import numpy as np
import pandas as pd
import pytest

from fastsparse import InputError, SpecError, build, load
from fastsparse.sklearn import SparseEncoder

from ..support import assert_same_matrix, labelled

RNG = np.random.default_rng(0)
CLICKS = pd.DataFrame(
    {"id": range(4000), "y": RNG.random(4000) < 0.2, "w": RNG.integers(1, 4, 4000), "ad": RNG.integers(0, 900, 4000)}
).astype({"y": int})
WORDS = {"label": "y", "one_hot": "ad", "keep": "id"}


@pytest.mark.parametrize(
    "labels, positive, expected",
    [
        ([3.5, 4, 5], ">=4", [0, 1, 1]),
        (["yes", "no", 3], "yes", [1, 0, 0]),
        ([">50K", "<=50K"], "=>50K", [1, 0]),
        ([-1, "1.0"], 1, [0, 1]),
        (["0.00", "1.50"], "!=0", [0, 1]),
        ([1, "none"], '"1"', [1, 0]),
        (["True", "False"], "!=false", [1, 0]),
        (["order 7", ""], "!=", [1, 0]),
    ],
)
def test_positive_makes_two_classes_and_is_inherited(write, tmp_path, labels, positive, expected):
    path = labelled(write, labels)
    data = build(path, output=tmp_path / "a.npz", label="y", positive=positive)
    for each in (data, build(path, like=tmp_path / "a.npz")):
        assert each.y.tolist() == expected and each.y.dtype == np.int32 and each.classes.tolist() == [0, 1]


def test_a_label_that_positive_cannot_judge_is_an_error(write, tmp_path):
    for labels, cause in [([4, ""], "label is missing"), ([4, "NA"], "label is missing"), ([4, "x"], "not a finite")]:
        with pytest.raises(InputError, match=f"line 3: column 'y'.*{cause}"):
            build(labelled(write, labels), label="y", positive=">=4")
    for word, cause in [("NaN", "label is missing"), ("NULL", "label is missing"), ("x", "is a word.*in quotes")]:
        with pytest.raises(InputError, match=f"line 3: column 'y'.*{cause}"):
            build(labelled(write, [0, word]), label="y", positive="!=0")
    build(labelled(write, [">50K", "<=50K"]), output=tmp_path / "a.npz", label="y", positive="=>50K")
    later = labelled(write, [">50K", ">50K."])
    with pytest.raises(InputError, match="line 3.*'>50K.' is not among the training classes.*--where"):
        build(later, like=tmp_path / "a.npz")
    assert build(later, like=tmp_path / "a.npz", where="y!=>50K.").y.tolist() == [1]
    for positive in ("yes", "!=yes"):
        with pytest.raises(InputError, match="no training row has the label 'yes'.*they have '>50K'"):
            build(later, label="y", positive=positive)
    assert "makes the label 0 in every training row" in build(labelled(write, [1, 2]), label="y", positive=3).summary


def test_sampling_keeps_all_positives_and_the_expected_weight():
    train, test = build(CLICKS, **WORDS, weight="w", sample_negatives=0.25, holdout=0.5)
    whole, same_test = build(CLICKS, **WORDS, holdout=0.5)
    rows = CLICKS.iloc[train.kept["id"]]
    assert train.weights.tolist() == (rows.w * np.where(rows.y, 1, 4)).tolist()
    assert train.y.sum() == whole.y.sum() and 0.2 < (train.y == 0).sum() / (whole.y == 0).sum() < 0.3
    assert test.kept["id"].tolist() == same_test.kept["id"].tolist()
    assert test.weights.tolist() == CLICKS.w[test.kept["id"]].tolist()
    assert train.feature_names == build(rows, **WORDS).feature_names
    assert f"dropped {len(whole) - len(train):,} rows labelled 0" in train.summary


def test_a_sample_goes_by_the_seed_alone_and_is_not_inherited(write):
    def ids(source, **words):
        return build(source, **WORDS, sample_negatives=0.1, **words).kept["id"].tolist()

    assert ids(CLICKS) == ids(write(CLICKS.to_csv()), block_size=999, threads=3) != ids(CLICKS, seed=1)
    trained = build(CLICKS, **WORDS, sample_negatives=0.1)
    assert set(trained.weights) == {1, 10}
    later = build(CLICKS, like=trained)
    assert len(later) == len(CLICKS) and later.weights is None
    assert_same_matrix(build(CLICKS, like=trained, sample_negatives=0.1).X, trained.X)


@pytest.mark.parametrize("labels", [["no"] * 20 + ["yes"], [-1] * 20 + [1]])
def test_sampling_needs_a_label_of_zero(write, labels):
    with pytest.raises(InputError, match="say which rows are positive with --positive"):
        build(labelled(write, labels), label="y", sample_negatives=0.5)
    data = build(labelled(write, labels), label="y", sample_negatives=0.5, positive=labels[-1])
    assert data.y.sum() == 1 and len(data) < 21
    with pytest.raises(SpecError, match="needs the label"):
        build({"x": ["a"]}, like=data, sample_negatives=0.5)
    with pytest.raises(InputError, match="leaves no training row"):
        build(labelled(write, [0]), label="y", sample_negatives=1e-9)


def test_weights_and_groups_go_wherever_the_rows_go(tmp_path, cli):
    frame = CLICKS.assign(query=[f"q{at // 7}" for at in range(len(CLICKS))])
    data = build(frame, output=tmp_path / "parts", shard_rows=999, label="y", weight="w", group="query", ignore="id")
    assert [each.name for each in data.encoding.features] == ["ad"]
    data.save(tmp_path / "one.npz")
    copies = [data, load(tmp_path / "one.npz", mmap=True), build(frame, like=data), pickle.loads(pickle.dumps(data[:]))]
    for each in copies:
        assert each.weights.tolist() == frame.w.tolist() and each.groups.tolist() == frame["query"].tolist()
    assert data[[9, 2]].groups.tolist() == ["q1", "q0"] and data[[9, 2]].weights.tolist() == frame.w[[9, 2]].tolist()
    bare = build(frame[["ad"]], like=data)
    assert bare.weights is bare.groups is None and "weight: w, not in this input" in bare.summary
    assert build(frame, like=data, weight="id", group="w").weights.tolist() == frame.id.tolist()
    assert SparseEncoder(data.encoding.spec.to_dict() | {"ignore": None}).fit_transform(frame[["ad"]]).nnz == 4000
    assert f"weights: {frame.w.sum()}.0 in all\ngroup: query" in cli("inspect", tmp_path / "parts")[1]


@pytest.mark.parametrize("cell, cause", [("", "is missing"), ("-1", "-1 is negative")])
def test_a_bad_weight(write, advised, cell, cause):
    path = write(f"x,w\na,1\nb,{cell}\n")
    with pytest.raises(InputError, match=f"line 3: column 'w': the weight {cause}"):
        build(path, weight="w")
    assert len(advised("--where 'w>=0'", path, "--weight", "w")) == 1


@pytest.mark.parametrize("how", [{}, {"holdout_by": "ad"}, {"holdout_time": "id"}])
def test_several_holdouts(how):
    parts = build(CLICKS, **WORDS, holdout=[0.1, 0.2], **how)
    ids = [part.kept["id"] for part in parts]
    assert sorted(np.concatenate(ids)) == list(range(4000))
    np.testing.assert_allclose(list(map(len, parts)), [2800, 400, 800], rtol=0.25)
    for part in parts[1:]:
        assert_same_matrix(part.X, build(CLICKS.iloc[part.kept["id"]], like=parts[0]).X)
    if "holdout_time" in how:
        assert [own[0] for own in ids] == [0, 2800, 3200]
    else:
        assert ids[1].tolist() == build(CLICKS, **WORDS, holdout=0.1, **how)[1].kept["id"].tolist()


def test_holding_out_after_dates(write, cli, tmp_path, advised):
    path = write("day,x\n2024-03-02,a\n2024-01-05,b\n2024-02-01,b\n2024-03-01,c\n")
    outputs = [tmp_path / name for name in ("train.npz", "valid.npz", "test.npz")]
    flags = ["--holdout-after", "2024-02-01", "--holdout-output", outputs[1]]
    flags += ["--holdout-after", "2024-03-01", "--holdout-output", outputs[2]]
    assert cli("build", path, "-o", outputs[0], "--keep", "day", "--holdout-time", "day", *flags)[0] == 0
    days = [load(output).kept["day"].tolist() for output in outputs]
    assert days == [["2024-01-05"], ["2024-02-01"], ["2024-03-02", "2024-03-01"]]
    with pytest.raises(InputError, match="--holdout-after leaves 4 training rows and 0 held-out rows"):
        build(path, holdout_time="day", holdout_after="2030-01-01")
    seconds = write("t\n1600000000\n1800000000\n")
    assert len(advised("--time-format epoch", seconds, "--holdout-time", "t", *flags[:4])) == 1


def test_the_rest_of_the_columns():
    frame = CLICKS[:50].assign(a=1, b=2.5, tags=[["x"]] * 50)

    def features(**words):
        return [each[:2] for each in build(frame, **WORDS, weight="w", **words).encoding.features]

    assert features(rest="one-hot", numeric="b")[1:] == [("b", "numeric"), ("a", "one_hot"), ("tags", "multi_hot")]
    assert features(rest="hash", hash_width=8, ignore="tags") == [("ad", "one_hot"), ("a,b", "hash")]
    assert features(rest="numeric", scale="max-abs", ignore="tags,a")[1:] == [("b", "numeric")]


@pytest.mark.parametrize(
    "words, cause",
    [
        ({"rest": "cross"}, "one of 'one-hot'"),
        ({"positive": ">1"}, "--positive does nothing without --label"),
        ({"sample_negatives": 0.5}, "--sample-negatives does nothing without --label"),
        ({"label": "y", "positive": 1, "label_type": "text"}, "--label-type does nothing with --positive"),
        ({"scale": "standard"}, "--scale does nothing without --numeric"),
        ({"grow": True}, "--grow needs --like"),
    ],
)
def test_usage(words, cause):
    with pytest.raises(SpecError, match=cause):
        build(CLICKS, **words)
