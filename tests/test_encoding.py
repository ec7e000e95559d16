"""Serving records through a fitted encoding."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from fastsparse import Encoding, InputError, build

from .support import assert_same_matrix
from .typed_sample import CSV, SPEC, TABLE

HOUR = {"time": "h=c:hour", "numeric": "h", "time_zone": "America/New_York"}


@pytest.mark.parametrize(
    "training, words, values, expected",
    [
        (["a|b|c"], {"multi_hot": "c"}, ["a|b", ["c"]], [[1, 1, 0], [0, 0, 1]]),
        (["2020-01-01"], HOUR, [date(2020, 1, 1), datetime(2020, 1, 1, 15)], [[0], [15]]),
        (["2020-01-01"], HOUR, [datetime(2020, 1, 1, 15, tzinfo=UTC), datetime(2020, 1, 1, 15)], [[10], [15]]),
        (["7", "8"], {}, ["007", 8], [[0, 0], [0, 1]]),
        (["0.5", "true"], {"multi_hot": "c"}, [[0.5, True], [0.5]], [[1, 1], [1, 0]]),
        (["0.00001", "2e-07"], {}, [1e-5, 2e-7], [[1, 0], [0, 1]]),
        (["1", ""], {"numeric": "c", "missing": "-999.0"}, [-999, 2], [[0, 1], [2, 0]]),
        (["1", ""], {"one_hot": "c", "missing": "-0.50"}, [-0.5, 1.0], [[0, 1], [1, 0]]),
    ],
)
def test_the_number_of_records_changes_nothing(training, words, values, expected):
    encoding = build({"c": training}, words).encoding
    for times in (1, 30):
        assert encoding.transform([{"c": value} for value in values] * times).toarray().tolist() == expected * times


def test_an_empty_table_transforms():
    frame = pd.DataFrame({"n": [1.5], "t": ["a|b"]})
    encoding = build(frame, numeric="n", multi_hot="t", extract="e=t:a", one_hot="e").encoding
    assert encoding.transform(frame[:0]).shape == (0, 4)


def test_bad_records():
    encoding = build({"c": ["a"]}, multi_hot="c", unknown="error").encoding
    for data, cause in [
        ({"c": ["a"]}, "one record or columns"),
        ([{"c": [["a"]]}], "holds lists"),
        ([{"c": "b"}], "'b' was not"),
    ]:
        with pytest.raises(InputError, match=cause):
            encoding.transform(data)


def test_a_saved_encoding_serves_from_many_threads(write, tmp_path):
    data = build(write(CSV), SPEC)
    data.encoding.save(tmp_path / "encoding.npz")
    assert all(array.dtype != object for array in np.load(tmp_path / "encoding.npz").values())
    records = TABLE.drop_columns("y").to_pylist()
    for encoding in (Encoding.load(tmp_path / "encoding.npz"), pickle.loads(pickle.dumps(data.encoding))):
        with ThreadPoolExecutor(8) as pool:
            for X in pool.map(encoding.transform, [records, TABLE] * 20):
                assert_same_matrix(X, data.X)
    assert_same_matrix(build(write(CSV), like=tmp_path / "encoding.npz").X, data.X)


def test_records():
    encoding = build({"User ID": [1, 2], "c": ["a", "b"]}).encoding
    assert encoding.transform({"user_id": np.int8(2), "c": "a", "more": 1}).toarray().tolist() == [[0, 1, 1, 0]]
    assert encoding.transform([]).shape == encoding.transform({"User ID": [], "c": []}).shape == (0, 4)
    assert encoding.describe([3]) == [("c", "b")] and encoding.features[1] == ("c", "one_hot", 2, 4)
    with pytest.raises(ValueError, match="no column 4 among 4"):
        encoding.describe([4])
    for count in (1, 100):
        with pytest.raises(InputError, match=f"record {count + 1}: there is no column 'c'"):
            encoding.transform([{"User ID": 1, "c": "a"}] * count + [{"User ID": 1}])


def test_a_missing_column_is_not_taken_from_its_look_alike(write):
    encoding = build({"a": [1], "A": [2]}).encoding
    for data in (
        [{"a": 1}],
        {"a": [1]},
        write("a,b\n1,2\n"),
        (t for t in [pa.table({"a": [1], "A": [2]}), pa.table({"a": [1]})]),
    ):
        with pytest.raises(InputError, match="'a' and 'A' both match 'a'"):
            encoding.transform(data)
