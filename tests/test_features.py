"""Numbers, bins, hashes, crosses and times against scikit-learn, numpy and pandas."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction import FeatureHasher
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder

from fastsparse import Encoding, InputError, SpecError, build
from fastsparse.core import origins
from fastsparse.core.cells import Texts
from fastsparse.core.numbers import parse_floats
from fastsparse.core.quantiles import Selection
from fastsparse.scan import plan

from . import oracle
from .support import as_csv, assert_same_matrix, decoded

blocks = st.sampled_from([20, 200, None])
finite = st.floats(-1e300, 1e300, allow_nan=False)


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
        *[(cell, "--missing") for cell in ["abc", "nan", "inf", "1e999", "1e", "-", ".", "1 2", "0x10", "٣"]],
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
    options = {"bin_strategy": strategy, "bin_count": count, "block_size": block_size}
    data = build(write(with_numbers(values)), label="y", bins="x", **options)
    column = np.array(values, float)[:, None]
    theirs = KBinsDiscretizer(count, strategy=strategy, subsample=None).fit(column)
    assert_same_matrix(data.X, theirs.transform(column))
    beyond = [-99, 0.3, 99]
    assert_same_matrix(data.encoding.transform([{"x": x} for x in beyond]), theirs.transform(np.c_[beyond]))


def test_quantiles_of_many_distinct_numbers_are_exact(write, monkeypatch):
    monkeypatch.setattr(plan, "MEMO_CELLS", 1000)
    values = np.random.default_rng(1).lognormal(0, 3, 60_000) * np.resize([1, -1, 1], 60_000)
    data = build(write(with_numbers(values.tolist())), label="y", bins="x", bin_count=7, block_size=100_000)
    assert_same_matrix(data.X, KBinsDiscretizer(7, subsample=None).fit_transform(values[:, None]))


def test_selection_narrows_down_on_crowded_numbers():
    numbers = np.r_[1 + np.random.default_rng(2).permutation(50_000) * 2.0**-52, np.geomspace(1e-300, 1e300, 9000)]
    selection, ranks, looks = Selection(3), np.array([0, 30_000, 58_999]), 0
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


PARTS = ["year", "month", "day", "weekday", "hour", "minute"]


@given(
    st.lists(st.integers(-(10**8), 2 * 10**9), min_size=1, max_size=10),
    st.sampled_from(["epoch", "epoch_ms", "iso", "%d/%m/%Y %H:%M %z", "typed"]),
    st.sampled_from(["UTC", "America/New_York", "Asia/Kolkata"]),
)
def test_time_parts_equal_pandas(seconds, form, zone):
    times = pd.to_datetime(pd.Series(seconds), unit="s", utc=True)
    spelled = {
        "epoch": seconds,
        "epoch_ms": [n * 1000 for n in seconds],
        "iso": times.map(pd.Timestamp.isoformat),
        "typed": times,
    }
    column = spelled[form] if form in spelled else times.dt.strftime(form)
    words = {"time_zone": zone, "time_format": "iso" if form == "typed" else form}
    data = build({"t": column}, time=[f"{part}=t:{part}" for part in PARTS], numeric=PARTS, **words)
    expected = np.transpose(
        [getattr(times.dt.tz_convert(zone).dt, part.replace("weekday", "day_of_week")) for part in PARTS]
    )
    assert_same_matrix(data.X, expected)
    assert_same_matrix(data.encoding.transform([{"t": value} for value in column]), expected)


def test_spellings_of_iso_times(write):
    cells = ["2024-02-29", "2024-02-29 13:05", "2024-02-29T13:05:59.123456789", "2024-02-29T13:05:00Z", ""]
    cells += ["2024-02-29T13:05:00+02:00", "2024-02-29 13:05:00 -0100"]
    data = build(write(as_csv(["y", "t"], [[0, cell] for cell in cells])), label="y", time="h=t:hour", one_hot="h")
    assert [row[0] for row in decoded(data)] == ["h=0", "h=13", "h=13", "h=13", "h=<missing>", "h=11", "h=14"]


@pytest.mark.parametrize(
    "form, good, bad",
    [
        ("iso", "2014-10-21", "14102100"),
        ("iso", "2014-10-21", "2023-02-29"),
        ("iso", "2014-10-21", "01/02/2024"),
        ("epoch", "1413849600", "1413849600000"),
        ("%y%m%d%H", "14030100", "14023000"),
        ("%y%m%d%H", "14102100", "noon"),
    ],
)
def test_what_is_no_time_is_an_error(write, form, good, bad):
    with pytest.raises(InputError, match=f"line 4: .*'{bad}' is not a time.*--time-format"):
        build(write(f"t\n{good}\n{good}\n{bad}\n{good}\nworse\n"), time="h=t:hour", one_hot="h", time_format=form)


@pytest.mark.parametrize("words", [{"time_zone": "Mars/Olympus"}, {"time_format": "YYYY"}])
def test_bad_time_options(words):
    with pytest.raises(SpecError, match="--time-zone .* is unknown|--time-format .* is not iso"):
        build({"t": ["2020-01-01"]}, time="h=t:hour", **words)
