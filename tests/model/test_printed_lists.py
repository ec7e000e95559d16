"""Multi-hot cells that hold a list as some program prints it."""

import json

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastsparse import InputError, build

from ..support import as_csv, assert_same_matrix, decoded

PRINTED = {
    "['sea', 'hill']": ["hill", "sea"],
    '["a"]': ["a"],
    "{a,b}": ["a", "b"],
    '{"b c",NULL,"NULL"}': ["NULL", "b c"],
    "('a',)": ["a"],
    "['a' None 'b c']": ["a", "b c"],
    "[ 1  2\n 30]": ["1", "2", "30"],
    "[np.str_('a'), np.int64(7), u'x']": ["7", "a", "x"],
    'c("a", "b", NA)': ["a", "b"],
    "WrappedArray(a, b c)": ["a", "b c"],
    "[null, x y, 'tis]": ["'tis", "x y"],
    "[Science Fiction]": ["Science Fiction"],
    **dict.fromkeys(["[]", "{}", "()", "set()", "character(0)"], []),
    # These are none.
    "(no genres listed)": ["(no genres listed)"],
    "(1984)": ["(1984)"],
    "[Rec]|[Rec 2]": ["[Rec 2]", "[Rec]"],
    '{"a": 1}': ['{"a": 1}'],
}


def items_of(data):
    return [sorted(name.removeprefix("tags=") for name in row) for row in decoded(data)]


@pytest.mark.parametrize("memo", [1, 100])
def test_every_spelling(read, monkeypatch, memo):
    monkeypatch.setattr("fastsparse.scan.memo.MEMO_CELLS", memo)
    data = read(as_csv(["id", "tags"], enumerate(PRINTED)), multi_hot="tags", block_size=60)
    assert items_of(data) == list(PRINTED.values())
    assert_same_matrix(data.encoding.transform([{"tags": cell} for cell in PRINTED]), data.X)


items = st.text("ab ,|'\"\\[]{}:é😀\n\x01", min_size=1, max_size=5)


@given(st.lists(st.lists(items, max_size=4), max_size=5))
def test_any_list_comes_back_from_real_writers(tmp_path, rows):
    rows = [["x"], *rows]
    expected = build({"tags": rows}, multi_hot="tags")
    as_arrays = [np.array(row, object) for row in rows]
    for cells in (rows, as_arrays, list(map(tuple, rows)), list(map(set, rows)), list(map(json.dumps, rows))):
        pd.DataFrame({"id": 1, "tags": cells}).to_csv(tmp_path / "a.csv", index=False)
        assert decoded(build(tmp_path / "a.csv", multi_hot="tags")) == decoded(expected)


def test_lists_as_duckdb_writes_them(tmp_path):
    table = pa.table({"id": [1, 2, 3], "tags": [["a", "b c", "d,e", "it's", None], ["NULL", "x\\y", "[z]", "a|b"], []]})
    duckdb.from_arrow(table).write_csv(str(tmp_path / "a.csv"))
    assert decoded(build(tmp_path / "a.csv", multi_hot="tags")) == decoded(build(table, multi_hot="tags"))


@pytest.mark.parametrize("array", [np.arange(2000), np.array(["a"] * 2000)])
def test_a_list_that_numpy_shortened(read, array):
    with pytest.raises(InputError, match="line 3: column 'tags': the list .* has lost items"):
        read(as_csv(["id", "tags"], [(1, "[]"), (2, array)]), multi_hot="tags")


def test_commas_without_any_bar_ask_for_the_separator(advised, write, read):
    text = as_csv(["id", "tags"], [(1, "Comedy"), (2, "Drama, War")])
    assert items_of(advised("--item-separator ','", write(text), "--multi-hot", "tags"))[1] == ["Drama", "War"]
    assert items_of(advised("--item-separator '|'", write(text), "--multi-hot", "tags"))[1] == ["Drama, War"]
    assert items_of(advised("--item-separator ';'", write("id,tags\n1,a;b\n"), "--multi-hot", "tags")) == [["a", "b"]]
    for block_size in (None, 4):
        assert items_of(read(text + "3,a|b\n", multi_hot="tags", block_size=block_size))[1] == ["Drama, War"]
    assert items_of(build({"tags": [["Drama, War"]]})) == [["Drama, War"]]


def test_a_given_separator_takes_cells_as_they_are(read):
    data = read(as_csv(["id", "tags"], [(1, "['a', 'b']")]), multi_hot="tags", item_separator=",")
    assert items_of(data) == [["'b']", "['a'"]] and "a printed list is recognised" in data.summary


def test_lists_beside_text_in_one_column():
    cells = [["a|b"], "a|b", None, "['c']", 7]
    data = build({"tags": cells}, multi_hot="tags")
    assert items_of(data) == [["a|b"], ["a", "b"], [], ["c"], ["7"]]
    for copies in (1, 20):
        assert items_of(data) == items_of(build([{"tags": cell} for cell in cells] * copies, like=data))[:5]
