"""Files, tables, a few records and many records give the same rows, also for awkward values."""

from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastsparse import InputError, SpecError, build
from fastsparse.core.arrow import spell_floats
from fastsparse.core.cells import spell_float
from fastsparse.core.parallel import parallel_map
from fastsparse.sklearn import SparseEncoder

from .support import assert_same_matrix, decoded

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


@given(st.sampled_from([16, 32, 64]).flatmap(lambda width: st.tuples(st.just(width), st.lists(st.floats(width=width)))))
def test_many_floats_are_spelled_as_one_is(case):
    values = np.array([*case[1], 1234.5, 0.0003, 3], f"float{case[0]}")
    assert spell_floats(values).tolist() == list(map(spell_float, values))


def test_a_typed_file_does_not_change_how_another_is_read(write, tmp_path):
    pq.write_table(pa.table({"k": [1], "x": [2]}), tmp_path / "a.parquet")
    with pytest.raises(InputError, match="line 2: .*'1.500' is not a finite number"):
        build([tmp_path / "a.parquet", write("k;x\n1;1.500\n")], numeric="x", decimal=",")


def test_a_stream_of_frames():
    frames = [pd.DataFrame({"c": pd.Series([np.float32(0.1), 2.5], dtype=object)}), pd.DataFrame({"c": [1, "x"]})]
    assert decoded(build(iter(frames))) == [["c=0.1"], ["c=2.5"], ["c=1"], ["c=x"]]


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


def test_two_joins_on_one_key(write, tmp_path):
    def joins(*values):
        return [
            {"file": write(f"k,v\n1,{v}\n", f"{v}.csv"), "key": "k", "prefix": p}
            for v, p in zip(values, "ab", strict=False)
        ]

    data = build({"k": [1]}, join=joins(10, 20), numeric="av,bv")
    assert build({"k": [1]}, like=data, join=joins(11, 21)).X.toarray().tolist() == [[11, 21]]
    with pytest.raises(SpecError, match="joins 2 tables on 'k'; replace each"):
        build({"k": [1]}, like=data, join=joins(11))
    write("k,v\n1,a\n", "side/a.csv")
    pq.write_table(pa.table({"k": [2], "v": [["a"]]}), tmp_path / "side/b.parquet")
    with pytest.raises(InputError, match="lists in some of its files"):
        build({"k": [1]}, join=f"{tmp_path}/side:k")


def test_sparse_encoder_never_encodes_the_label_or_a_kept_column(write):
    frame, side = pd.DataFrame({"k": [1, 2], "w1": [2, 3], "w2": [4, 5]}), write("k,v\n1,10\n2,20\n")
    for spec, names in [
        ({"header": True, "columns": "a,y,w", "label": "y", "keep": "w,gone"}, ["a=1", "a=2"]),
        ({"join": f"{side}:k", "label": "v", "keep": "w1..w2"}, ["k=1", "k=2"]),
        ({"header": True, "columns": "w1,k,w2", "one_hot": "w1"}, ["w1=1", "w1=2"]),
    ]:
        encoder = SparseEncoder(spec)
        assert_same_matrix(encoder.fit_transform(frame), encoder.transform(frame))
        assert encoder.get_feature_names_out().tolist() == names


def test_hashed_features_with_one_name_stay_apart():
    table = dict.fromkeys(["a", "c", "a,b", "b,c"], ["x"])
    alone = [build(table, hash=columns).X.indices.tolist() for columns in (["a,b", "c"], ["a", "b,c"])]
    assert (build(table, hash=[["a,b", "c"], ["a", "b,c"]]).X.indices % 2**20).tolist() == alone[0] + alone[1]


def test_more_specs_that_would_do_nothing_or_harm():
    data = build({"a": ["é"]})
    for words, cause in [
        ({"like": data, "ignore": "a"}, "--ignore cannot drop 'a'"),
        ({"bins": "a", "bin_edges": [1], "bin_strategy": "log"}, "--bin-strategy does nothing"),
        ({"extract": r"x=a:(\C)"}, "cut characters in two"),
        ({"spec": {"self": 1}}, "self is not a key"),
    ]:
        with pytest.raises(SpecError, match=cause):
            build({"a": ["é"]}, **words)


def test_a_stray_stop_iteration_does_not_cut_the_results_short():
    with pytest.raises(StopIteration):
        parallel_map(lambda number: next(iter(range(3 - number))), range(8), 2)
