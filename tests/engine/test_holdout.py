"""Held-out rows."""

import numpy as np
import pandas as pd
import pytest

from fastsparse import InputError, SpecError, build

from ..support import assert_same_matrix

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
    monkeypatch.setattr("fastsparse.scan.memo.MEMO_CELLS", memo)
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
        ({"seed": 0}, "--seed needs something to draw"),
        ({"holdout": 0.5, "output": "a.npz"}, "needs both"),
        ({"holdout": 0.5, "holdout_time": "x", "seed": 1}, "something to draw"),
        ({"holdout": 0.5, "holdout_time": "x", "holdout_by": "x"}, "nothing to chance"),
        ({"holdout": [0.5, 0.5]}, "leave nothing for training"),
        ({"holdout": [0.001] * 101}, "more than 100 holdouts"),
        ({"holdout": [0.1, 0.1], "output": "a.npz", "holdout_output": "b.npz"}, "of its own"),
        ({"holdout": 0.1, "holdout_after": 3, "holdout_time": "x"}, "different splits"),
        ({"holdout_after": 3}, "needs --holdout-time"),
        ({"holdout_after": [3, 2], "holdout_time": "x"}, "later than the one before"),
        ({"holdout_after": "soon", "holdout_time": "x"}, "takes a time such as"),
        ({"holdout": 0.5, "output": "a.npz", "holdout_output": "./a.npz"}, "another output"),
    ],
)
def test_holdout_usage(write, tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SpecError, match=cause):
        build(write("x\na\n"), **words)
