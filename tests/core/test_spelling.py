"""How typed values are spelled and matched."""

import decimal
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastsparse import InputError, build
from fastsparse.core.arrow import spell_floats
from fastsparse.core.cells import spell_float

from ..support import assert_same_matrix, decoded


@given(st.sampled_from([16, 32, 64]).flatmap(lambda width: st.tuples(st.just(width), st.lists(st.floats(width=width)))))
def test_many_floats_are_spelled_as_one_is(case):
    values = np.array([*case[1], 1234.5, 0.0003, 3], f"float{case[0]}")
    assert spell_floats(values).tolist() == list(map(spell_float, values))


def test_numbers_match_across_spellings(write):
    frame = pd.DataFrame({"id": [104257, None, 3], "flag": [True, False, True]})
    for text in (frame.to_csv(index=False), "id,flag\n0104257,TRUE\n,FALSE\n3,TRUE\n"):
        from_file, from_frame = build(write(text), one_hot="id,flag"), build(frame)
        assert_same_matrix(build(frame, like=from_file).X, from_file.X)
        assert_same_matrix(from_file.encoding.transform(frame.to_dict("records")), from_file.X)
        assert_same_matrix(build(write(text), like=from_frame).X, from_frame.X)
    assert build(write("id\n03\n"), like=build(write("id\n3\n", "a.csv"))).X.nnz == 0


def test_a_number_that_fits_several_spellings(write):
    encoding = build(write("id\n07\n007\n8\n08\n")).encoding
    assert decoded(build({"id": [8]}, like=encoding)) == [["id=8"]]
    for data in ({"id": [7]}, [{"id": 7.0}]):
        with pytest.raises(InputError, match="column 'id': '7' could be any of '007', '07'"):
            encoding.transform(data)


@pytest.mark.parametrize(
    "column, names",
    [
        (pa.array([2**64 - 1, 1], pa.uint64()), ["1", "18446744073709551615"]),
        (pa.array([-(2**63), None]), ["-9223372036854775808", "<missing>"]),
        (pa.array([0.1, 3], pa.float32()), ["0.1", "3"]),
        (pa.array([-0.0, 0.0, 1e20]), ["0", "100000000000000000000"]),
        (pa.array([decimal.Decimal("1.50"), decimal.Decimal("20.00"), decimal.Decimal(0)]), ["0", "1.5", "20"]),
        (pa.array([date(2024, 2, 29)]), ["2024-02-29"]),
        (pa.array([datetime(2024, 2, 29, 10, 0, 30)]), ["2024-02-29 10:00:30"]),
        (pa.array([timedelta(seconds=1.5)]), ["1.5"]),
        ([pd.Period("2020-01")], ["2020-01"]),
        (pa.nulls(2), ["<missing>"]),
        ([17, "flute", 2**70, None], ["1180591620717411303424", "17", "flute", "<missing>"]),
        ([2**53 + 1, 0.5], ["0.5", "9007199254740993"]),
    ],
)
def test_how_typed_values_are_spelled(column, names):
    data = build({"c": column})
    assert data.feature_names == [f"c={name}" for name in names]
    values = column if isinstance(column, list) else column.to_numpy() if column.type == "float" else column.to_pylist()
    assert_same_matrix(data.encoding.transform([{"c": value} for value in values]), data.X)


@pytest.mark.parametrize("kind", ["one_hot", "hash", "numeric"])
@pytest.mark.parametrize("values", [[3e10, 5e10], [1.7e9 + 128, 2e10], np.random.default_rng(0).random(300) * 1e10])
def test_large_float32_as_a_frame_and_as_records(kind, values):
    frame = pd.DataFrame({"x": np.float32(values)})
    forms = [frame, frame.to_dict("records")]
    for training, served in (forms, forms[::-1]):
        data = build(training, **{kind: "x"})
        assert_same_matrix(data.encoding.transform(served), data.X)


def test_binary_fractions_are_not_taken_for_float32():
    binned = build({"x": np.arange(200) / 1024}, bins="x", bin_edges=[0.7]).encoding
    assert binned.transform({"x": 0.7}).indices.tolist() == [1]
    assert build({"x": [0.1, 0.2]}, numeric="x").encoding.transform({"x": 1048576.125}).data == [1048576.125]


@pytest.mark.parametrize("words", [{"hash": "x"}, {"bins": "x", "bin_edges": [0.7]}, {"numeric": "x"}], ids=str)
def test_float32_after_training_that_showed_no_type(words):
    encoding = build({"x": np.float32([0.5, 1, 2])}, **words).encoding
    frame = pd.DataFrame({"x": np.float32([0.1, 0.7])})
    assert_same_matrix(encoding.transform(frame.to_dict("records")), encoding.transform(frame))


@pytest.mark.parametrize("values", [[True, False, "unknown"], [4.0, "n/a"]])
def test_a_hashed_column_of_values_and_words_serves_its_csv(write, values):
    frame = pd.DataFrame({"k": "a", "x": values})
    data = build(frame, hash="x")
    assert_same_matrix(data.encoding.transform(write(frame.to_csv(index=False))), data.X)
    assert_same_matrix(data.encoding.transform({"x": str(values[0])}), data.X[0])


@pytest.mark.parametrize("count", [1, 100])
def test_odd_objects_are_encoded_or_refused(count):
    encoding = build({"x": ["1" + "0" * 5000]}).encoding
    assert encoding.transform([{"x": 10**5000}] * count).nnz == count
    for value in (np.array(1), np.ma.masked, np.timedelta64(1, "M")):
        with pytest.raises(InputError, match="column 'x'.*(cannot be encoded|no fixed length)"):
            encoding.transform([{"x": value}] * count)
