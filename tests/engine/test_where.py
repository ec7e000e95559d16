"""--where gives what filtering the input first would give."""

import io
import json
import operator
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastsparse import InputError, Spec, SpecError, build, interactions
from fastsparse.sklearn import SparseEncoder

from ..sharding import HEADER, RICH, sales
from ..support import as_csv, assert_same_matrix, cells_of

OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
OPERATORS |= {"=": operator.eq, "!=": operator.ne}
SALES = pd.DataFrame(sales(300), columns=HEADER).replace({"price": {"": np.nan}}).astype({"price": float})
CONDITIONS = st.one_of(
    st.tuples(
        st.sampled_from(["stars", "price", "weight", "year"]), st.sampled_from(list(OPERATORS)), st.integers(0, 9)
    ),
    st.tuples(st.just("year"), st.sampled_from(list(OPERATORS)), st.integers(1990, 1999)),
    st.tuples(st.just("mood"), st.sampled_from(["=", "!="]), st.sampled_from(["sad", "glad"])),
)
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path, index=False),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
}


def saved(frame, folder, form):
    if form == "frame":
        return frame
    WRITERS[form](frame, path := folder / f"{len(frame)}.{form}")
    return path


@given(
    conditions=st.lists(CONDITIONS, min_size=1, max_size=3),
    form=st.sampled_from([*WRITERS, "frame"]),
    block_size=st.sampled_from([None, 3000]),
    holdout=st.sampled_from([{}, {"holdout": 0.3}]),
)
def test_it_equals_filtering_first(tmp_path_factory, conditions, form, block_size, holdout):
    folder = tmp_path_factory.mktemp("where")
    frame = SALES.assign(year=SALES.title.str[-5:-1].astype(int))
    passes = np.logical_and.reduce([OPERATORS[how](frame[name], value) for name, how, value in conditions])
    where = [f"{name}{how}{value}" for name, how, value in conditions]
    if not passes.any():
        with pytest.raises(InputError, match="none of 300 rows passes --where"):
            build(saved(SALES, folder, form), RICH, where=where)
        return
    holdout = holdout if passes.sum() > 30 else {}
    found = build(saved(SALES, folder, form), RICH, where=where, block_size=block_size, **holdout)
    expected = build(saved(SALES[passes], folder, form), RICH, **holdout)
    for ours, theirs in zip(*((found, expected) if holdout else ([found], [expected])), strict=True):
        assert_same_matrix(ours.X, theirs.X)
        assert ours.feature_names == theirs.feature_names
        np.testing.assert_equal([ours.y, ours.kept], [theirs.y, theirs.kept])
    assert f"--where: dropped {(~passes).sum()} of 300 rows" in ours.summary


def kept_ids(source, *where, **words):
    return build(source, one_hot="id", keep="id", where=list(where), **words).kept["id"].tolist()


def column(write, *cells):
    return write(as_csv(["id", "v"], enumerate(cells)))


@pytest.mark.parametrize(
    "cells, where, expected",
    [
        (["4", "4.0", "04", " 4 ", "", "four"], "v=4", [0, 1, 3]),
        (["1.1", "1.10"], 'v=="1.10"', [1]),
        (["a", "", "b"], "v != a", [1, 2]),
        (["a", ""], "v=", [1]),
        (["a", ""], "v!=", [0]),
        (["de", "fr"], "V!='de'", [1]),
        ([">50K", "<=50K"], "v=<=50K", [1]),
        (["a and b=c", "a"], "v='a and b=c'", [0]),
        (["10", "9", "", "NA", "-1e3", "true"], "v<10", [1, 4, 5]),
        ([2**53, 2**53 + 1], f"v>{2**53}", [1]),
        (["2024-03-01", "2024-02-29T23:30-02:00", "", "NaT", "Feb 2, 2024"], "v>=2024-03-01", [0, 1]),
        (["__import__('os')", "b"], "v=__import__('os')", [0]),
    ],
)
def test_what_passes(write, cells, where, expected):
    assert kept_ids(column(write, *cells), where) == expected


def test_it_reads_values_as_the_input_spells_them(write):
    assert kept_ids(write("id;v\n0;1.000,5\n1;2,5\n2;3\n"), "v>2,5", "v<1.000", decimal=",", thousands=".") == [2]
    assert kept_ids(column(write, "?", "a"), "v!=?", missing="?") == [1]
    assert kept_ids(column(write, "02012024", "01022024"), "v>15012024", "id<5", time_format="%d%m%Y") == [1]
    typed = pd.DataFrame(
        {"id": range(3), "v": [datetime(2024, 1, 1, tzinfo=UTC), None, datetime(2025, 1, 1, tzinfo=UTC)]}
    )
    assert kept_ids(typed.assign(b=[True, True, False]), "v<2025-06-01", "b=True") == [0]


def test_times_among_numbers_ask_for_their_format(write, advised):
    path = column(write, 1_600_000_000, 1_700_000_000)
    assert len(advised("--time-format epoch", path, "--where", "v>2022-01-01")) == 1
    assert len(build(path, like=build(path), where="v>2022-01-01", time_format="epoch")) == 1
    with pytest.raises(SpecError, match="--time-format does nothing"):
        build(path, like=build(path), time_format="epoch")


@pytest.mark.parametrize("block_size", [None, 1])
def test_a_bad_cell_counts_only_in_a_row_that_nothing_drops(write, block_size):
    rows = "y,a,b,n\n1,1,1,5\n,bad,0,x\nword,0,bad,x\n0,2,2,6\n"
    for where in (["a>0", "b>0"], ["b>0", "a>0"], ["a>0", "n!=x"]):
        assert build(write(rows), label="y", numeric="n", where=where, block_size=block_size).X.data.tolist() == [5, 6]
    with pytest.raises(InputError, match="line 6: column 'a': 'worse' is not a finite number"):
        build(write(rows + "1,worse,1,7\n"), label="y", numeric="n", where=["a>0", "b>0"], block_size=block_size)
    with pytest.raises(InputError, match="line 7: column 'n'"):
        build(write(rows + "1,0,0,x\n1,1,1,x\n"), label="y", numeric="n", where=["a>0", "b>0"], block_size=block_size)
    with pytest.raises(InputError, match="line 3: column 'v': 'soon' is not a time"):
        kept_ids(column(write, "", "soon"), "v>2024-01-01", block_size=block_size)


def test_a_late_error_has_its_line_among_the_dropped_rows(write):
    path = write("k,v\n" + "a,1\nb,2\n" * 50 + "a,3\n")
    trained = build(path, cross="k,v", where="v<3", unknown="error")
    with pytest.raises(InputError, match="line 102: 'k,v' has a value"):
        build(path, like=trained, where="k=a")


def test_joined_partition_and_late_columns(write, tmp_path):
    write("id,film,day\n0,7,1\n1,8,1\n", "log/land=de/0.csv")
    write("id,film,day\n2,7,1\n3,7,2\n", "log/land=fr/0.csv")
    join = {"file": {"film": [7, 7, 8], "day": [1, 2, 1], "year": [1999, 2005, 2005]}, "key": "film,day"}
    assert kept_ids(tmp_path / "log", "year<2000", "land=fr", join=join) == [2]
    assert cells_of(build(tmp_path / "log", one_hot="land", where="id>=1")) == [["de"], ["fr"], ["fr"]]
    lines = "".join(
        json.dumps({"id": at, "pad": "x" * 90} | ({"s": {"v": 1}} if at > 998 else {})) + "\n" for at in range(1000)
    )
    assert kept_ids(io.BytesIO(lines.encode()), "s.v=1") == [999]


def test_like_and_transform_do_not_inherit_it(write, cli, tmp_path):
    path = column(write, "a", "b", "a")
    spec = write('where = ["v=a"]\none_hot = "id"\n', "spec.toml")
    trained = build(path, spec, tmp_path / "a.npz")
    assert len(trained) == 2 and trained.encoding.spec.where == ("v=a",) and "unused" not in trained.summary
    assert len(build(path, like=trained)) == trained.encoding.transform(path).shape[0] == 3
    assert len(build(path, like=tmp_path / "a.npz", where="v=b")) == 1
    assert "where" not in cli("build", path, "--like", tmp_path / "a.npz", "--print-spec")[1]
    with pytest.raises(SpecError, match="drops rows, which a transformer must not"):
        SparseEncoder(spec).fit(path)


def test_a_condition_that_drops_nothing_is_pointed_out(write):
    assert "'v!=A' dropped no row" in build(column(write, "a", "b"), where="v!=A").summary


def test_interactions(write):
    events = SALES[["user", "shop", "stars"]]
    found = interactions(events, user="user", item="shop", where="stars>=4")
    expected = interactions(events[events.stars >= 4], user="user", item="shop")
    assert_same_matrix(found.X, expected.X)
    assert "--where: dropped" in found.summary and list(found.user_ids) == list(expected.user_ids)
    assert interactions(events, like=found).X.sum() > interactions(events, like=found, where="stars=5").X.sum()


@pytest.mark.parametrize(
    "where, cause",
    [("rating", "a column, one of"), (">=4", "a column, one of"), ("a!=1 and b!=2", "one comparison at a time")],
)
def test_what_is_no_condition(where, cause):
    with pytest.raises(SpecError, match=cause):
        Spec(where=where)


def test_an_order_needs_a_number_or_a_time(write):
    with pytest.raises(SpecError, match="> takes a number or a time, not '50K'.*write '=>50K'"):
        kept_ids(column(write, ">50K"), "v>50K")


def test_a_whole_number_takes_its_cells_with_any_zeros_after_the_point(write):
    path = column(write, "0.00", "9.90", "10.00", "-0", "010", "", "10", "9007199254740993.00")
    assert kept_ids(path, "v=0") == [0, 3]
    assert kept_ids(path, "v!=10") == [0, 1, 3, 4, 5, 7]
    assert kept_ids(path, 'v="10"') == [6]
    assert kept_ids(path, "v!=9007199254740992") == list(range(8))


def test_a_fraction_in_another_spelling_is_refused(write):
    path = column(write, "1.1", "1.10", "2")
    with pytest.raises(InputError, match="line 3: column 'v': '1.10' is the number 1.1.*\"1.1\" in quotes"):
        kept_ids(path, "v!=1.1")
    assert kept_ids(path, 'v!="1.1"') == [1, 2]
    assert kept_ids(column(write, "9.90", "1.25"), "v=9.90") == [0]


def test_a_list_is_not_taken_for_one_of_its_items(write):
    path = column(write, "Drama|War", "Drama", "Comedy")
    with pytest.raises(SpecError, match="compares whole cells.*in quotes.*--extract"):
        kept_ids(path, "v!=Drama", multi_hot="v")
    assert kept_ids(path, 'v!="Drama"', multi_hot="v") == [0, 2]
    assert kept_ids(path, "drama!=Drama", multi_hot="v", extract="drama=v:(Drama)") == [2]
