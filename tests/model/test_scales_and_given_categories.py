"""--scale against scikit-learn's scalers, and features whose categories the user gives."""

import statistics

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, StandardScaler

from fastsparse import Encoding, InputError, SpecError, build
from fastsparse.core.sums import Sums

from ..support import assert_same_matrix, decoded


@given(st.lists(st.tuples(st.floats(allow_nan=False, allow_infinity=False), st.integers(1, 4)), min_size=1))
def test_sums_are_exact(pairs):
    numbers, counts = map(np.array, zip(*pairs, strict=True))
    sums = Sums.of([(numbers, counts)])
    assert sums == Sums.of([(np.append(numbers.repeat(counts)[::-1], np.nan), None)])
    assert sums.mean() == statistics.mean(numbers.repeat(counts).tolist())
    assert sums.deviation() == pytest.approx(statistics.pstdev(numbers.repeat(counts).tolist()), rel=1e-15, abs=1e-323)


@pytest.mark.parametrize("scale, scaler", [("standard", StandardScaler), ("max-abs", MaxAbsScaler)])
@pytest.mark.parametrize("log_scale", [False, True])
def test_scales_are_those_of_scikit_learn_on_the_training_rows(write, tmp_path, scale, scaler, log_scale):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(1e6, 3, 500), "b": rng.integers(-9, 3, 500), "same": 4.0, "zero": 0})
    frame.loc[::7, "a"] = np.nan
    words = {"numeric": list(frame), "scale": scale, "log_scale": log_scale, "holdout": 0.2, "holdout_time": "row"}
    train, test = build(frame.assign(row=range(500)), **words)
    numbers = np.sign(frame) * np.log1p(frame.abs()) if log_scale else frame
    expected = scaler().fit(numbers[:400]).transform(numbers)
    np.testing.assert_allclose(np.vstack([train.codes().numbers, test.codes().numbers]), expected, atol=1e-7)
    assert_same_matrix(build(write(frame.to_csv(index_label="row")), **words, block_size=700)[0].X, train.X)
    train.encoding.save(tmp_path / "a.npz")
    assert_same_matrix(Encoding.load(tmp_path / "a.npz").transform(frame[400:403].to_dict("records")), test.X[:3])


def test_scales_of_extreme_columns():
    assert build({"a": [None, None]}, numeric="a", scale="standard").X.toarray().tolist() == [[0, 1], [0, 1]]
    assert build({"a": [1e300, -1e300]}, numeric="a", scale="standard", dtype="float32").X.data.tolist() == [1, -1]
    with pytest.raises(InputError, match="too large for float64"):
        build({"a": [1e300]}, like=build({"a": [1e-300]}, numeric="a", scale="max-abs"))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_scaling_helps_on_adult(real_data):
    names = "age,work,fnlwgt,education,years,marital,job,kin,race,sex,gain,loss,hours,country,income"
    words = {"columns": names, "label": "income", "positive": "=>50K", "numeric": "age,fnlwgt,years,gain,loss,hours"}
    scores = []
    for scale in (None, "standard"):
        train, test = build(real_data / "adult/adult.data", **words, rest="one-hot", holdout=0.2, scale=scale)
        scores.append(roc_auc_score(test.y, LogisticRegression().fit(train.X, train.y).decision_function(test.X)))
    assert scores[1] > max(0.9, scores[0] + 0.1)


def test_given_categories_keep_their_order(tmp_path):
    sizes = [["M"], ["XL"], ["S"]]
    data = build({"size": [row[0] for row in sizes]}, output=tmp_path / "a.npz", categories="S,M,L")
    assert_same_matrix(
        data.X, OneHotEncoder(categories=[["S", "M", "L"]], handle_unknown="ignore").fit_transform(sizes)
    )
    assert Encoding.load(tmp_path / "a.npz").categories("size") == ["S", "M", "L"] and "'XL' (1)" in data.summary
    with pytest.raises(InputError, match="row 2: column 'size': 'XL' was not seen"):
        build({"size": ["M", "XL"]}, categories="S,M", unknown="error")
    assert "spelled as in --categories" in build({"size": ["m"]}, categories="S,M").summary


def test_given_categories_match_by_value_and_take_the_names_of_learnt_ones():
    features = [{"one_hot": "n", "categories": [2, None, 1.5]}, {"multi_hot": "t", "categories": "b,<infrequent>,a"}]
    data = build(
        {"n": ["2.0", "", "1.5"], "t": ["a|b", "z", ""], "c": [1, 1, 2]},
        features=features,
        rest="one_hot",
        min_frequency=2,
    )
    assert decoded(data) == [
        ["n=2", "t=b", "t=a", "c=1"],
        ["n=<missing>", "t=<infrequent>", "c=1"],
        ["n=1.5", "c=<infrequent>"],
    ]
    cells = {"c": ["a", "a", "", "", "rare"]}
    learnt = build(cells, min_frequency=2)
    assert_same_matrix(build(cells, categories=learnt.encoding.categories("c")).X, learnt.X)


@pytest.mark.parametrize(
    "words, cause",
    [
        ({"categories": "a,b, a"}, "has 'a' twice"),
        ({"categories": [["a"]]}, "a list of values"),
        ({"categories": {"a", "b"}}, "a list of values"),
        ({"categories": "a", "min_frequency": 2}, "do nothing with --categories"),
        ({"features": [{"one_hot": "c", "categories": "a", "max_categories": 2}]}, "do nothing with --categories"),
    ],
)
def test_bad_categories(words, cause):
    with pytest.raises(SpecError, match=cause):
        build({"c": ["a"]}, **words)
