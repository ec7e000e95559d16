"""One user against many candidates, and the values that training did not see."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastsparse import InputError, build
from fastsparse.engine import drift

from ..sharding import HEADER, RICH, sales
from ..support import assert_same_matrix

TRAINED = build(pd.DataFrame(sales(200), columns=HEADER).astype(str), RICH).encoding
LATER = pd.DataFrame(sales(60, seed=3), columns=HEADER).astype({"price": str})
CONTAINERS = [list, tuple, np.array, pd.Series, pl.Series, pa.array]


@settings(max_examples=settings.default.max_examples // 2)
@given(
    varying=st.sets(st.sampled_from(HEADER), max_size=4),
    rows=st.sampled_from([60, 1, 0]),
    kind=st.sampled_from(CONTAINERS),
)
def test_single_values_hold_for_every_candidate(varying, rows, kind):
    shared = {name: value for name, value in LATER.to_dict("records")[7].items() if name not in {*varying, "shop"}}
    candidates = LATER[sorted({*varying, "shop"})][:rows]
    expected, unknown = TRAINED.transform(candidates.assign(**shared), return_unknown=True)
    columns = {name: kind(candidates[name].tolist()) for name in candidates}
    records = candidates.to_dict("records")
    for data, more in [(shared | columns, None), (columns, shared), (candidates, shared), (records, shared)]:
        X, found = TRAINED.transform(data, shared=more, return_unknown=True)
        assert_same_matrix(X, expected)
        assert found == unknown
    assert_same_matrix(TRAINED.transform(shared | columns), expected)


def test_lists_of_items_joins_and_nested_fields():
    films = {"file": {"film": [7, 8], "land": ["de", "de"], "kind": ["war", "noir"]}, "key": "film,land"}
    records = [
        {"user": {"age": 3}, "seen": ["a", "b"], "film": film, "land": "de", "ad": {"id": film}} for film in (7, 8)
    ]
    data = build(records, join=films, one_hot="user.age,kind,ad.id", multi_hot="seen")
    encoding = data.encoding
    user = {"user": {"age": 3}, "Land": "de"}
    for ads in ({"ad.id": [7, 8]}, {"ad": [{"id": 7}, {"id": 8}]}):
        for seen in ("a|b", {"a", "b"}, [["a", "b"]] * 2):
            assert_same_matrix(encoding.transform(user | ads | {"film": [7, 8], "seen": seen, "x": [1]}), data.X)
        assert_same_matrix(encoding.transform(ads | {"film": [7, 8]}, shared=user | {"seen": ["a", "b"]}), data.X)
    assert_same_matrix(encoding.transform(records[0]), data.X[0])
    with pytest.raises(InputError, match="'seen' has 3 values and 'film' has 2 values.*`shared`"):
        encoding.transform(records[0] | {"film": [7, 8], "seen": ["a", "b", "c"]})


def test_bad_candidates(write):
    encoding = build({"u": ["a"], "n": [1]}, one_hot="u", numeric="n").encoding
    for data, shared, cause in [
        ({"u": "a", "n": [1, "x"]}, None, "row 2: column 'n': 'x' is not a finite number"),
        ({"n": [1, 2]}, {}, "there is no column 'u'"),
        ({"n": [1], "u": ["a"]}, {"U": "b"}, "'u' is both in `shared`"),
        (write("n\n1\n"), {"u": "a"}, "goes with records, a dict of columns or a table"),
    ]:
        with pytest.raises(InputError, match=cause):
            encoding.transform(data, shared=shared)


def test_transform_tells_what_was_unknown():
    encoding = build(
        {"a": ["x"], "t": ["p|q"], "n": [1]}, one_hot="a", multi_hot="t", numeric="n", cross="a,n"
    ).encoding
    records = [{"a": " new", "t": "p|z|z", "n": None}, {"a": "new", "t": "z", "n": 1}, {"a": None, "t": "", "n": 1}]
    for source, times in [(records, 1), (records * 20, 20), (pd.DataFrame(records), 1)]:
        assert encoding.transform(source, return_unknown=True)[1] == {
            "a": {"new": 2 * times, "<missing>": times},
            "t": {"z": 2 * times},
            "n": {"<missing>": times},
            "a,n": {"<combination>": 3 * times},
        }
    assert encoding.transform({"a": "x", "t": "p", "n": 1}, return_unknown=True)[1] == {}


def test_the_summary_and_inspect_name_the_commonest_unknown_values(cli, tmp_path):
    later = ["de"] * 9 + ["DE\x1b"] * 30 + [""] * 20 + [f"once{at}" for at in range(3000)]
    data = build({"land": later}, output=tmp_path / "a.npz", like=build({"land": ["de"]}))
    line = "unknown land: 'DE\\x1b' (30), '<missing>' (20)\n"
    assert line in data.summary and line in cli("inspect", tmp_path / "a.npz")[1]
    (facts,) = json.loads(cli("inspect", tmp_path / "a.npz", "--json")[1])["features"]
    assert facts["commonest_unknown"][0] == {"value": "DE\x1b", "count": 30}


@given(
    st.lists(st.dictionaries(st.sampled_from("abcdefgh"), st.sampled_from([1, 3, 40, 9000])), min_size=1, max_size=5)
)
def test_short_lists_of_ranges_give_the_exact_commonest(ranges):
    totals = [sum(counts.values()) for counts in ranges]
    lists = [{key: n for key, n in own.items() if n >= drift.least_listed(sum(own.values()))} for own in ranges]
    exact = drift.added_up(ranges)
    found = drift.added_up(lists) | {value: exact[value] for value in drift.doubtful_values(lists, totals)}
    assert drift.commonest(found, sum(totals)) == drift.commonest(exact, sum(totals))


def test_an_unknown_item_counts_once_in_a_cell():
    later = build({"t": ["a|z|z|z", "a"]}, like=build({"t": ["a|b"]}, multi_hot="t"))
    assert later.about["unknown"] == [1] and "'z' (1)" in later.summary
