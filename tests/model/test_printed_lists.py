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
    "{1 2}": ["1 2"],
    "[(no genres listed), :(]": ["(no genres listed)", ":("],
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
    "[Rec] (a, b)|[x]": ["[Rec] (a, b)", "[x]"],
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


GENRES = [{"id": 18, "name": "Drama"}, {"id": 35, "name": "Comedy"}]
NESTED = [json.dumps(GENRES), str(GENRES), str(GENRES[:1]), '{"a": 1}', "[[1, 2], [3]]", "{{1,2},{3,4}}"]
NESTED += ["[{18, Drama}]", "[('a', 1), ('b', 2)]", "[Row(id=18, name='Drama')]"]


@pytest.mark.parametrize("cell", NESTED)
def test_dicts_and_nested_lists_are_refused(advised, write, cell):
    path = write(as_csv(["id", "tags"], [(1, "a|b"), (2, cell)]))
    with pytest.raises(InputError, match="line 3: column 'tags': .* is a dict, or a list of dicts or lists"):
        build(path, multi_hot="tags")
    data = advised("--item-separator none", path, "--multi-hot", "tags")
    assert items_of(data) == [["a|b"], [cell]]
    assert_same_matrix(data.encoding.transform([{"tags": "a|b"}, {"tags": cell}]), data.X)


def test_a_field_of_printed_dicts_once_they_are_parsed():
    frame = pd.DataFrame({"genres": [json.dumps(GENRES), "[]"]})
    data = build(frame.assign(genres=frame.genres.map(json.loads)), multi_hot="genres.name")
    assert decoded(data) == [["genres.name=Comedy", "genres.name=Drama"], []]


@pytest.mark.parametrize(
    "cell, beside, writer", [("[1 2]", "[a, b]", "numpy"), ("[1 2]", "[sea]", "numpy"), ("1:3", "c(1, 3)", "R")]
)
def test_a_cell_that_its_column_puts_in_doubt(read, cell, beside, writer):
    for block_size in (None, 4):
        with pytest.raises(InputError, match=f"column 'tags': beside .* several as {writer} prints them; write"):
            read(as_csv(["id", "tags"], enumerate([cell, beside])), multi_hot="tags", block_size=block_size)
    advised = as_csv(["id", "tags"], enumerate([json.dumps([cell]), "1|2"]))
    assert items_of(read(advised, multi_hot="tags")) == [[cell], ["1", "2"]]


def test_such_cells_on_their_own(read):
    cells = ["[ 1  2\n 30]", "[7]", "[]", "['a' 'b']", "1:3"]
    data = read(as_csv(["id", "tags"], enumerate(cells)), multi_hot="tags")
    assert items_of(data) == [["1", "2", "30"], ["7"], [], ["a", "b"], ["1:3"]]
