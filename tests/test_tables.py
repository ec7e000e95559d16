"""Typed inputs, serving, and the SparseEncoder."""

import datetime
import decimal
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from fastsparse import Encoding, InputError, Spec, build
from fastsparse.core.arrow import from_arrow
from fastsparse.sklearn import SparseEncoder

from .support import assert_same_matrix, decoded

TABLE = pa.table(
    {
        "y": [1, 0, 1, 1],
        "id": [10, 9, None, -4],
        "word": ["b", None, " a", "b"],
        "share": [0.1, 2.0, None, 1e-7],
        "flag": [True, None, False, True],
        "tags": [["x", "y", "x"], [], None, [" y", None]],
    }
)
CSV = "y,id,word,share,flag,tags\n1,10,b,0.1,true,x|y|x\n0,9,,2,,\n1,,a,,false,\n1,-4,b,1e-07,true,y\n"
SPEC = {"label": "y", "one_hot": "id,word,share,flag", "multi_hot": "tags"}


def to_file(write_with, name):
    def make(folder):
        write_with(folder / name)
        return folder / name

    return make


def arrow_file(opener):
    def write(path):
        with opener(path, TABLE.schema) as writer:
            writer.write_table(TABLE, 3)

    return write


def with_word_as(kind):
    return TABLE.set_column(2, "word", TABLE["word"].cast(kind))


SOURCES = {
    "arrow": lambda _: TABLE,
    "sliced and chunked": lambda _: pa.concat_tables([TABLE, TABLE, TABLE]).slice(3, 9).slice(1, 4),
    "chunks": lambda _: pa.concat_tables([TABLE[:1], TABLE[1:1], TABLE[1:]]),
    "views": lambda _: with_word_as(pa.string_view()),
    "bytes": lambda _: with_word_as(pa.binary()),
    "dictionary": lambda _: with_word_as(pa.dictionary(pa.int8(), pa.string())),
    "batches": lambda _: (batch for batch in TABLE.to_batches(1)),
    "reader": lambda _: TABLE.to_reader(3),
    "pandas": lambda _: TABLE.to_pandas().set_axis([7, 7, 3, 1]),
    "pandas objects": lambda _: TABLE.to_pandas().astype(object),
    "pandas nullable": lambda _: TABLE.to_pandas().convert_dtypes(),
    "pandas arrow": lambda _: pa.concat_tables([TABLE[:1], TABLE[1:]]).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas categories": lambda _: TABLE.to_pandas().astype(
        {"word": pd.CategoricalDtype(["z", "b", " a"]), "id": "category"}
    ),
    "polars": lambda _: pl.from_arrow(TABLE),
    "polars categories": lambda _: pl.from_arrow(TABLE).cast({"word": pl.Categorical}),
    "polars lazy": lambda _: pl.from_arrow(TABLE).lazy(),
    "records": lambda _: TABLE.to_pylist(),
    "columns": lambda _: TABLE.to_pydict(),
    "parquet": to_file(lambda path: pq.write_table(TABLE, path, row_group_size=3), "a.parquet"),
    "pandas parquet": to_file(lambda path: TABLE.to_pandas().set_axis([7, 7, 3, 1]).to_parquet(path), "b"),
    "arrow file": to_file(arrow_file(pa.ipc.new_file), "a.arrow"),
    "arrow stream": to_file(arrow_file(pa.ipc.new_stream), "a.arrows"),
}


@pytest.mark.parametrize("block_size", [100, None])
@pytest.mark.parametrize("kind", SOURCES)
def test_every_source_equals_the_csv(write, tmp_path, kind, block_size):
    from_file = build(write(CSV), SPEC)
    data = build(SOURCES[kind](tmp_path), label="y", block_size=block_size)
    assert data.feature_names == from_file.feature_names and data.y.tolist() == [1, 0, 1, 1]
    for X in (data.X, from_file.encoding.transform(SOURCES[kind](tmp_path)), build(write(CSV), like=data).X):
        assert_same_matrix(X, from_file.X)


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
        (pa.array([datetime.date(2024, 2, 29)]), ["2024-02-29"]),
        (pa.array([datetime.datetime(2024, 2, 29, 10, 0, 30)]), ["2024-02-29 10:00:30"]),
        (pa.array([datetime.timedelta(seconds=1.5)]), ["1.5"]),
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


def test_arrow_text_is_not_copied():
    array = pa.array(["some", "text"])[1:]
    assert from_arrow(array).data.ctypes.data == array.buffers()[2].address


@pytest.mark.parametrize(
    "source, words, cause",
    [
        ({"c": [[1]]}, {"one_hot": "c"}, "row 1: column 'c': it holds lists"),
        ({"c": [[1]]}, {"hash": "c"}, "it holds lists"),
        ({"c": [[[1]]]}, {}, "lists of lists"),
        ({"c": [{"a": 1}]}, {}, "type struct.*--ignore"),
        ({"c": [b"\xff"]}, {}, "not UTF-8"),
        ({"c": ["\ud800"]}, {}, "lone surrogate"),
        ({"c": [object()]}, {}, "cannot be encoded"),
        ({"c": [1.0, np.inf]}, {"numeric": "c"}, "row 2: column 'c': 'inf' is not a finite number"),
        ({"c": [["a"], "b|c"]}, {}, "both lists and text"),
        ({"c": "abc"}, {}, "a sequence for each column"),
        ([{"c": 1}, 3], {}, "nothing but dicts"),
        ({"c": [1, 2], "y": [np.inf, 1.0]}, {"label": "y"}, "row 1: .*the label is infinite"),
        (pa.table({"c": pa.array([b"\xff"]).view(pa.string())}), {}, "not UTF-8"),
        (pa.Table.from_pandas(pd.DataFrame({"c": [pd.Period("2020-01")]})), {}, "pandas.period.*convert it to text"),
        (pa.table({"c": pa.array([0], pa.timestamp("s", "Mars/Olympus"))}), {"hash": "c"}, "cannot be written as text"),
        (pl.DataFrame({"c": pl.Series([1], dtype=pl.Int128)}), {}, "the table: cannot be read"),
        (pd.DataFrame({"c": 1, "y": pd.Categorical(["x", "x", "1"])}), {"label": "y"}, "row 3: .*first label, 'x'"),
        ({"c": [1], "d": [1, 2]}, {}, "differ in length"),
        ({"c": []}, {}, "no rows"),
        ({"c": [1]}, {"header": True, "columns": "a,b"}, "--columns names 2"),
        (pa.table({"c": pa.DictionaryArray.from_arrays([5], ["a"], safe=False)}), {}, "outside its dictionary"),
        (42, {}, "int is not an input"),
        (iter([42]), {}, "must yield tables"),
    ],
)
def test_bad_tables(source, words, cause):
    with pytest.raises(InputError, match=cause):
        build(source, **words)


def test_damaged_parquet(tmp_path):
    path = tmp_path / "a.parquet"
    pq.write_table(TABLE, path)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="a.parquet: the parquet data is damaged or cut short"):
        build(path)


def test_parquet_memory_does_not_follow_the_row_groups(tmp_path):
    group, peaks = pa.table({"c": [f"category {n % 20}" for n in range(100_000)]}), []
    for groups in (10, 100):
        pq.write_table(pa.concat_tables([group] * groups), tmp_path / "a.parquet", row_group_size=len(group))
        code = (
            "import fastsparse as f, pyarrow as pa, sys; f.build(sys.argv[1], output=sys.argv[1] + '.npz', threads=1)"
        )
        code += "; print(pa.default_memory_pool().max_memory())"
        peaks.append(int(subprocess.check_output([sys.executable, "-c", code, tmp_path / "a.parquet"])))
    assert peaks[1] < 1.2 * peaks[0]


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


def test_sparse_encoder_in_a_search():
    frame = pd.DataFrame({"town": list("abcd") * 10, "tags": ["x|y", "y"] * 20, "n": range(40)})
    specs = [Spec(label="y", keep="id", numeric="n"), Spec(label="y", one_hot="town", multi_hot="tags")]
    pipeline = make_pipeline(SparseEncoder(), LogisticRegression())
    search = GridSearchCV(pipeline, {"sparseencoder__spec": specs}, cv=2).fit(frame, frame.town.isin(["a", "b"]))
    best = pickle.loads(pickle.dumps(search.best_estimator_))
    assert search.best_score_ == 1 and best.predict(frame[:3]).tolist() == [True, True, False]
    assert best[:-1].get_feature_names_out().tolist() == ["town=a", "town=b", "town=c", "town=d", "tags=x", "tags=y"]
    assert_same_matrix(best[0].transform(frame), build(frame, one_hot="town", multi_hot="tags").X)
