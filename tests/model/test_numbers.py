"""Numeric and binned features."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.preprocessing import KBinsDiscretizer

import fastsparse
from fastsparse import InputError, SpecError, build
from fastsparse.core import origins
from fastsparse.core.cells import Texts
from fastsparse.core.numbers import parse_floats
from fastsparse.core.quantiles import RankSearch
from fastsparse.model.features.numeric import Numeric

from ..support import as_csv, assert_same_matrix, decoded, is_at_least

blocks = st.sampled_from([20, 200, None])
finite = st.floats(-1e300, 1e300, allow_nan=False)

QUANTILE_METHOD = {"quantile_method": "averaged_inverted_cdf"} if is_at_least("scikit-learn", "1.7") else {}


def with_numbers(values):
    return as_csv(["y", "x"], [[0, "" if value is None else repr(value)] for value in values])


@given(
    st.lists(
        finite.map(repr)
        | st.from_regex(r"[+-]?([0-9]{1,25}\.?[0-9]{0,25}|\.[0-9]{1,5})([eE][+-]?[0-9]{1,2})?", fullmatch=True)
    )
)
def test_numbers_parse_exactly(texts):
    assert parse_floats(Texts.of(texts)).tolist() == [float(text) for text in texts]
    assert parse_floats(
        Texts.of(text.replace(".", ",") for text in texts).with_origin(origins.COMMA_TEXT)
    ).tolist() == list(map(float, texts))


@given(st.lists(finite | st.none() | st.integers(-3, 3), min_size=1, max_size=30), st.booleans(), blocks)
def test_numeric(write, values, log, block_size):
    data = build(write(with_numbers(values)), label="y", numeric="x", log_scale=log, block_size=block_size)
    numbers = np.array(values, float)
    scaled = np.sign(numbers) * np.log1p(np.abs(numbers)) if log else numbers
    expected = np.c_[np.nan_to_num(scaled), np.isnan(numbers)][:, : 1 + (None in values)]
    assert data.X.dtype == np.float64
    assert_same_matrix(data.X, expected)
    assert_same_matrix(data.encoding.transform([{"x": value} for value in values]), expected)


def test_a_gap_seen_only_later_is_unknown(write):
    data = build(write("x,y\n1,0\n"), numeric="x", label="y")
    later = write("x,y\n2,0\n,0\n")
    test = build(later, like=data)
    assert test.X.toarray().tolist() == [[2], [0]] and test.about["unknown"] == [1]
    with pytest.raises(InputError, match="line 3: column 'x': a missing value was not seen"):
        build(later, like=data, unknown="error")


@pytest.mark.parametrize(
    "cell, cause",
    [
        *[(cell, "--missing") for cell in ["abc", "inf", "1e999", "1e", "-", ".", "1 2", "0x10", "٣"]],
        ("3,5", "a decimal comma: pass --decimal ','"),
        ("1,234", "decimal comma .* or a thousands mark"),
        ("1,234,567.5", "thousands mark"),
        ("1'234", "thousands mark"),
    ],
)
@pytest.mark.parametrize("kind", ["numeric", "bins"])
def test_what_is_no_number_is_an_error(write, kind, cell, cause):
    with pytest.raises(InputError, match=f"line 3: column 'x': .* is not a finite number; .*{cause}"):
        build(write(f"k;x\na;1\nb;{cell}\nc;also bad\n"), {kind: "x"})


def test_decimal_comma(write):
    data = build(write("y;x\n0,5;1,5e1\n1;-,25\n"), label="y", numeric="x", decimal=",")
    assert data.X.toarray().tolist() == [[15], [-0.25]] and data.y.tolist() == [0.5, 1]
    with pytest.raises(InputError, match="a decimal point"):
        build(write("y;x\n0;1.5\n"), numeric="x", decimal=",")


def test_value_types_that_would_lose_numbers(write):
    path = write("x\n1e-60\n1e60\n")
    with pytest.raises(SpecError, match="--dtype int32 cannot hold"):
        build(path, numeric="x", dtype="int32")
    with pytest.raises(InputError, match="line 3: .* too large for float32"):
        build(path, numeric="x", dtype="float32")
    assert build(write("x\n1e-60\n"), numeric="x", dtype="float32").X.nnz == 0


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(
    st.lists(st.integers(-20, 20).map(lambda n: n / 4) | st.integers(0, 2), min_size=2, max_size=60),
    st.sampled_from(["quantile", "uniform"]),
    st.sampled_from([2, 4, 5, 8]),
    blocks,
)
def test_bins_follow_scikit_learn(write, values, strategy, count, block_size):
    assume(strategy == "uniform" or QUANTILE_METHOD)
    if strategy == "quantile" and is_at_least("scikit-learn", "1.10"):  # which gives a tied maximum a bin of its own
        assume(np.quantile(values, 1 - 1 / count, method="averaged_inverted_cdf") < max(values))
    options = {"bin_strategy": strategy, "bin_count": count, "block_size": block_size}
    data = build(write(with_numbers(values)), label="y", bins="x", **options)
    column = np.array(values, float)[:, None]
    theirs = KBinsDiscretizer(count, strategy=strategy, subsample=None, **QUANTILE_METHOD).fit(column)
    assert_same_matrix(data.X, theirs.transform(column))
    beyond = [-99, 0.3, 99]
    assert_same_matrix(data.encoding.transform([{"x": x} for x in beyond]), theirs.transform(np.c_[beyond]))


def test_quantiles_of_many_distinct_numbers_are_exact(write, monkeypatch):
    monkeypatch.setattr("fastsparse.scan.memo.MEMO_CELLS", 1000)
    values = np.random.default_rng(1).lognormal(0, 3, 60_000) * np.resize([1, -1, 1], 60_000)
    data = build(write(with_numbers(values.tolist())), label="y", bins="x", bin_count=7, block_size=100_000)
    edges = np.quantile(values, np.arange(1, 7) / 7, method="averaged_inverted_cdf")
    assert data.X.indices.tolist() == edges.searchsorted(values, "right").tolist()


def test_selection_narrows_down_on_crowded_numbers():
    numbers = np.r_[1 + np.random.default_rng(2).permutation(50_000) * 2.0**-52, np.geomspace(1e-300, 1e300, 9000)]
    selection, ranks, looks = RankSearch(3), np.array([0, 30_000, 58_999]), 0
    while selection.found is None:
        halves = [selection.look([(half, None)]) for half in np.split(numbers, 2)]
        assert len(halves[0].merged(halves[1]).buckets) <= 4096
        selection.narrow(halves[0].merged(halves[1]), lambda total: ranks.copy())
        looks += 1
    assert looks > 1 and selection.found.tolist() == np.sort(numbers)[ranks].tolist()


def test_given_edges(write):
    data = build(write("x\n-5\n1\n2.5\n10\n"), bins="x", bin_edges="1,10")
    assert decoded(data) == [["x=[-inf, 1)"], ["x=[1, 10)"], ["x=[1, 10)"], ["x=[10, inf)"]]


def test_counts_with_gaps(write):
    path = write("0\t3\tab12cd34\n1\t\t\n0\t-2\t00000000\n0\t0\tab12cd34\n")
    assert decoded(build(path, columns="y,n,c", label="y", bins="n", one_hot="c", bin_strategy="log")) == [
        ["n=[2, inf)", "c=ab12cd34"],
        ["n=<missing>", "c=<missing>"],
        ["n=[-inf, 0)", "c=00000000"],
        ["n=[0, 1)", "c=ab12cd34"],
    ]


def test_any_kind_of_number_feature_refuses_what_float32_cannot_hold(monkeypatch):
    monkeypatch.setattr(Numeric, "entries_of", lambda self, numbers: (np.zeros(len(numbers), np.int32), numbers**2))
    with pytest.raises(fastsparse.InputError, match="'x' gives a value that is too large for float32; pass --dtype"):
        fastsparse.build({"x": [1e30]}, numeric="x", dtype="float32")
    assert fastsparse.build({"x": [1e30]}, numeric="x", dtype="float64").X.data == [1e30**2]
