"""Frames, Parquet and other typed inputs."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fastsparse import InputError, SpecError, build
from fastsparse.core.arrow import from_arrow

from ..support import assert_same_matrix, decoded
from ..typed_sample import CSV, SPEC, TABLE


def test_frames_as_users_have_them():
    frame = pd.DataFrame({"flag": [True, False], "band": pd.cut([1, 9], [0, 5]), "c": ["x", "y"]})
    data = build(frame, numeric="flag", cross=[["band", "c"], ["c", "flag"]])
    assert decoded(data)[0] == ["flag=<number>", "band,c=(0, 5],x", "c,flag=x,true"] and data.X[1, 0] == 0
    with pytest.raises(InputError, match="a Series is not an input"):
        data.encoding.transform(frame.iloc[0])
    with pytest.raises(SpecError, match="join.1..file must be"):
        build(frame, join={"file": 3, "key": "c"})


def test_a_typed_file_does_not_change_how_another_is_read(write, tmp_path):
    pq.write_table(pa.table({"k": [1], "x": [2]}), tmp_path / "a.parquet")
    with pytest.raises(InputError, match="line 2: .*'1.500' is not a finite number"):
        build([tmp_path / "a.parquet", write("k;x\n1;1.500\n")], numeric="x", decimal=",")


def test_a_stream_of_frames():
    frames = [pd.DataFrame({"c": pd.Series([np.float32(0.1), 2.5], dtype=object)}), pd.DataFrame({"c": [1, "x"]})]
    assert decoded(build(iter(frames))) == [["c=0.1"], ["c=2.5"], ["c=1"], ["c=x"]]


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


def test_arrow_text_is_not_copied():
    array = pa.array(["some", "text"])[1:]
    assert from_arrow(array).data.ctypes.data == array.buffers()[2].address


@pytest.mark.parametrize(
    "source, words, cause",
    [
        ({"c": [[1]]}, {"one_hot": "c"}, "row 1: column 'c': it holds lists"),
        ({"c": [[1]]}, {"numeric": "c"}, "it holds lists"),
        ({"c": [[[1]]]}, {}, "lists of lists"),
        (
            pa.table({"c": pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8()))}),
            {},
            "a map of numbers to --weighted",
        ),
        ({"c": [b"\xff"]}, {}, "not UTF-8"),
        ({"c": ["\ud800"]}, {}, "lone surrogate"),
        ({"c": [object()]}, {}, "cannot be encoded"),
        ({"c": [1.0, np.inf]}, {"numeric": "c"}, "row 2: column 'c': 'inf' is not a finite number"),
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
        (iter([42]), {}, "must yield dicts, tables"),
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


@pytest.mark.parametrize("reader", ["auto", "pyarrow"])
@pytest.mark.slow
def test_parquet_memory_does_not_follow_the_row_groups(tmp_path, reader):
    group, peaks = pa.table({"c": [f"category {n % 20}" for n in range(100_000)]}), []
    for groups in (10, 100):
        pq.write_table(pa.concat_tables([group] * groups), tmp_path / "a.parquet", row_group_size=len(group))
        code = "import fastsparse as f, pyarrow as pa, sys; path = sys.argv[1]"
        code += f"; f.build(path, output=path + '.npz', threads=1, reader='{reader}')"
        code += "; print(pa.default_memory_pool().max_memory())"
        peaks.append(int(subprocess.check_output([sys.executable, "-c", code, tmp_path / "a.parquet"])))
    assert peaks[1] < 1.2 * peaks[0] + 100_000  # the file's index grows a little
