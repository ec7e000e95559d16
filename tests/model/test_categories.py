"""One-hot and multi-hot features."""

import re
import sys

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import OneHotEncoder

from fastsparse import InputError, build
from fastsparse.core.cells import Texts
from fastsparse.core.cleaning import clean
from fastsparse.core.ordering import sort_categories
from fastsparse.scan import spill

from .. import oracle
from ..support import as_csv, assert_same_matrix, decoded

LONG = "a rather long value that differs {} only in the middle of all its bytes"
words = st.one_of(
    st.sampled_from(
        ["", " ", "NA", "a", " a", "é", "e\u0301", "\u00a0a\u3000", "x,y", 'q"q', "up\ndown", "a\0", "中文"]
    ),
    st.sampled_from([LONG.format(1), LONG.format(2), "elevenbytes", "twelve bytes", "twelve bytez"]),
    st.text("ab|é ", max_size=14),
)
numbers = st.from_regex(r"([+-]?[0-9]{1,3}(\.[0-9]{1,2})?|[0-9]{20,22})?", fullmatch=True)
tags = st.lists(words, max_size=4).map("|".join)
titles = st.sampled_from(["Moss (1991)", "Moss (1991) ", "(2000) Lake (1984)", "no year", "", "Blue (0999)"])
tables = st.lists(st.tuples(st.sampled_from("123"), words, numbers, tags, titles), min_size=1, max_size=25)
HEADER = ["y", "word", "number", "tags", "title"]
SPEC = {
    "label": "y",
    "extract": r"year=title:\((\d{4})\)$",
    "features": [{"one_hot": "word,year"}, {"multi_hot": "tags"}, {"one_hot": "number"}],
}


def sets_of(rows, missing):
    years = [re.search(r"\((\d{4})\)$", row[4].strip()) for row in rows]
    return {
        "word": [{oracle.category(row[1], missing)} for row in rows],
        "year": [{year[1] if year else ""} for year in years],
        "tags": [oracle.items(row[3], missing) for row in rows],
        "number": [{oracle.category(row[2])} for row in rows],
    }


def expected(training, rows, missing, **policy):
    learnt, given = sets_of(training, missing), sets_of(rows, missing)
    blocks = {name: oracle.encode(learnt[name], given[name], **policy) for name in learnt}
    names = [f"{name}={value}" for name, (_, values) in blocks.items() for value in values]
    return np.hstack([block for block, _ in blocks.values()]), names


@given(
    training=tables,
    later=tables,
    running=st.fixed_dictionaries({"block_size": st.sampled_from([1, 40, 300, None]), "threads": st.integers(1, 4)}),
    reader=st.sampled_from(["auto", "pyarrow"]),
    min_frequency=st.integers(1, 3),
    unknown=st.sampled_from(["infrequent", "ignore"]),
    missing=st.sampled_from([(), ("NA", "é")]),
    tight=st.booleans(),
)
def test_equals_the_oracle(write, tmp_path, training, later, running, reader, min_frequency, unknown, missing, tight):
    policy = {"min_frequency": min_frequency, "unknown": unknown}
    with pytest.MonkeyPatch.context() as patch:
        if tight:  # so that small inputs take the ways of large ones
            patch.setattr("fastsparse.scan.memo.MEMO_CELLS", 2)
            patch.setattr(spill, "MEMORY_BUDGET", 50)
        words = {**policy, "min_frequency": min_frequency if min_frequency > 1 else None, "missing": missing or None}
        data = build(write(as_csv(HEADER, training)), SPEC, tmp_path / "a.npz", reader=reader, **words, **running)
        test = build(write(as_csv(HEADER, later)), like=tmp_path / "a.npz", reader=reader, **running)
    matrix, names = expected(training, training, missing, **policy)
    assert_same_matrix(scipy.sparse.load_npz(tmp_path / "a.npz"), matrix)
    assert data.feature_names == names == test.feature_names
    assert data.y.tolist() == [int(row[0]) for row in training]
    assert_same_matrix(test.X, expected(training, later, missing, **policy)[0])
    records = [dict(zip(HEADER, row, strict=True)) for row in later]
    assert_same_matrix(data.encoding.transform(records), test.X)
    assert_same_matrix(data.encoding.transform(records * 41)[: len(later)], test.X)


@given(
    rows=st.lists(st.lists(st.sampled_from("abcdefg"), min_size=2, max_size=2), min_size=1, max_size=40),
    min_frequency=st.sampled_from([None, 2, 4, 0.2]),
    max_categories=st.sampled_from([None, 1, 2, 3, 7]),
)
def test_rare_values_follow_scikit_learn(write, rows, min_frequency, max_categories):
    policy = {"min_frequency": min_frequency, "max_categories": max_categories}
    theirs = OneHotEncoder(handle_unknown="infrequent_if_exist", **policy).fit(rows)
    data = build(write(as_csv(["x", "y"], rows)), one_hot="x,y", block_size=16, **policy)
    assert_same_matrix(data.X, theirs.transform(rows))
    assert_same_matrix(data.encoding.transform([{"x": "new", "y": "a"}]), theirs.transform([["new", "a"]]))


@given(st.one_of(st.lists(st.text("ab\0é", max_size=30)), st.lists(numbers), st.lists(st.text("0-.1", max_size=4))))
def test_order_of_categories(values):
    ordered, ranks = sort_categories(Texts.of(values))
    assert ordered.tolist() == oracle.in_order(values)
    assert ordered.take(ranks).tolist() == values


@given(
    st.lists(st.lists(st.integers(0, 90), max_size=80), min_size=1, max_size=12), st.sampled_from(["|", "::", " and "])
)
def test_long_lists(lists, separator):
    data = build(
        {"y": [0] * len(lists), "c": [separator.join(map(str, row)) for row in lists]},
        multi_hot="c",
        item_separator=separator,
    )
    assert decoded(data) == [[f"c={item}" for item in sorted(set(row))] for row in lists]


def test_numbers_of_any_length_sort_by_value():
    values = [sign + digit * length for sign in ("", "-") for digit in "19" for length in (3, 254, 255, 256, 700)]
    assert sort_categories(Texts.of(values))[0].tolist() == sorted(values, key=int)


def test_trimming_is_that_of_python():
    characters = [chr(point) for point in range(0x3100)] + ["\ufeff", chr(sys.maxunicode)]
    cells = [f"{character}x{character}" for character in characters]
    assert clean(Texts.of(cells)).tolist() == [oracle.category(cell) for cell in cells]


def test_many_distinct_values_on_many_threads(write):
    ids = np.random.default_rng(0).integers(0, 90_000, 200_000)
    path = write("id,url\n" + "".join(f"{n},https://example.org/page/{n:06}/index\n" for n in ids))
    data, ranks = build(path, threads=8, block_size=50_000), np.unique(ids, return_inverse=True)[1]
    np.testing.assert_array_equal(data.X.indices.reshape(-1, 2), np.c_[ranks, ranks + ranks.max() + 1])


def test_ids_that_look_like_numbers_stay_as_typed(write):
    data = build(write('id\n0042\n42\n"042"\n12e00003\n00012000\n'))
    assert data.feature_names == ["id=00012000", "id=0042", "id=042", "id=12e00003", "id=42"]


def test_only_empty_cells_and_listed_words_are_missing(write):
    path = write("k,cc\n1,NA\n2,\n3,null\n4,NO\n")
    assert decoded(build(path, one_hot="cc")) == [["cc=NA"], ["cc=<missing>"], ["cc=null"], ["cc=NO"]]
    assert build(path, one_hot="cc", missing="null").feature_names == ["cc=NA", "cc=NO", "cc=<missing>"]


def test_memory_does_not_follow_the_largest_id():
    assert build({"id": [2, 4_000_000_000_000]}).X.toarray().tolist() == [[1, 0], [0, 1]]


def test_names_that_would_collide_are_distinct(write):
    data = build(write("a,a=b\nb=c,c\n<missing>,c\n,c\n"), one_hot=["a", "a=b"])
    assert data.feature_names == ["a=<missing>", "a=b=c", "a=<missing> (2)", "a=b=c (2)"]


def test_unknown_values(write, tmp_path):
    build(write("town,tags\nAlby,x\nBrill,x|y\nCorfe,y\n"), output=tmp_path / "a.npz", one_hot="town", multi_hot="tags")
    later = write("tags,town\nx,Corfe\ny|z|w,Corfe\nx,Dent\n", "later.csv")
    test = build(later, like=tmp_path / "a.npz")
    assert decoded(test) == [["town=Corfe", "tags=x"], ["town=Corfe", "tags=y"], ["tags=x"]]
    assert test.about["unknown"] == [1, 2]
    with pytest.raises(InputError, match=r"later.csv, line 3: column 'tags': 'z' was not seen"):
        build(later, like=tmp_path / "a.npz", unknown="error")
    with pytest.raises(InputError, match=r"line 3: column 'town': 'Dent' was not seen.*--unknown ignore"):
        build(write("town,tags\nCorfe,\nDent,\n"), like=tmp_path / "a.npz", unknown="error")
