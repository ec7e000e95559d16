"""A value gives one row however it arrives, and where that is uncertain the column is named."""

import io
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction import FeatureHasher
from sklearn.preprocessing import OneHotEncoder as Reference

from fastsparse import InputError, build
from fastsparse.core.cells import Texts
from fastsparse.core.values.keys import exact_key, loose_key
from fastsparse.core.values.precision import _shortest
from fastsparse.core.values.shapes import Shapes
from fastsparse.sklearn import OneHotEncoder, SparseEncoder

from ..support import assert_same_matrix, decoded, is_at_least, needs_fast_encoder


def assert_serves(data, *forms, records=None):
    for form in forms:
        assert_same_matrix(data.encoding.transform(form), data.X)
    for times in (1, 50) if records else ():
        assert_same_matrix(data.encoding.transform(records * times)[: len(records)], data.X)


def column(*cells):
    return "c,k\n" + "".join(f"{cell},k\n" for cell in cells)


@pytest.mark.parametrize(
    "cells",
    [
        ["4.0", "3.5", ""],
        ["True", "False"],
        ["TRUE", "FALSE"],
        ["0104257", "1234567", "0000007"],
        ["1.50", "20.00", "-0.25"],
        ["1e-7", "0.00001", "3.0"],
        ["1.0E-7", "2.5E10", "0.5"],
        ["+1", "-1"],
        ["0.0", "-0.0", "1.5"],
        ["1.5", "NaN"],
        ["inf", "2.0"],
    ],
)
@pytest.mark.parametrize("kind", ["hash", "hash_cross", "one_hot"])
def test_a_frame_read_from_the_training_file_gives_the_training_rows(write, cells, kind):
    path = write(column(*cells))
    data, frame = build(path, {kind: "c,k"}), pd.read_csv(path)
    assert_serves(data, frame, records=frame.to_dict("records"))
    if kind == "hash":
        assert_same_matrix(data.X, FeatureHasher(alternate_sign=False).transform([{"c": c, "k": "k"} for c in cells]))


def test_hashed_movielens_serves_its_own_frame(real_data):
    path = real_data / "ml-latest-small/ratings.csv"
    assert_serves(build(path, hash="userId,movieId,rating"), pd.read_csv(path))


def test_a_decimal_comma_is_one_more_spelling(write):
    data = build(write("c;k\n4,5;a\n3,0;b\n"), decimal=",", hash="c", one_hot="c", numeric="c")
    assert_serves(data, {"c": [4.5, 3]}, records=[{"c": 4.5}, {"c": 3}])


def test_a_pattern_reads_a_typed_value_as_training_spelled_it(write):
    data = build(write(column("02134", "90210")), extract=r"area=c:^\d\d", one_hot="area")
    assert decoded(data) == [["area=02"], ["area=90"]]
    assert_serves(data, {"c": [2134, 90210]}, records=[{"c": 2134}, {"c": 90210}])


@pytest.mark.parametrize("trained, served", [("3", "03"), ("007", "7"), ("1.1", "1.10"), ("250.10", "250.1")])
def test_padding_tells_two_texts_apart(write, trained, served):
    data = build(write(column(trained, "5.2")), one_hot="c", hash="c")
    X = data.encoding.transform([{"c": served}])
    assert X[:, :2].nnz == 0
    assert_same_matrix(X[:, 2:], FeatureHasher(alternate_sign=False).transform([{"c": served}]))


@pytest.mark.parametrize(
    "cells, words, value, cause",
    [
        (["7", "007"], {"hash": "c"}, 7, "'7' is typed, and the column spelled such values in several ways"),
        (["True", "true"], {"hash": "c"}, True, "in several ways; give it as text"),
        (["9007199254740993", ""], {"hash": "c"}, 2.0**53, "more digits than a float holds; give it as text"),
        (["0.10000000000000001"], {"hash": "c"}, 0.1, "more digits than a float holds"),
        (["9007199254740992", "9007199254740993"], {"one_hot": "c"}, 2.0**53, "could be any of"),
        (["01/03/2024"], {"hash": "c"}, date(2024, 3, 1), "may spell it; give it as text"),
        (["01/03/2024"], {"one_hot": "c"}, date(2024, 3, 1), "text such as '01/03/2024', which may spell it"),
        (["0 days 00:00:01"], {"one_hot": "c"}, timedelta(seconds=1), "may spell it"),
        (
            ["2024-01-01 10:00+00:00", "2024-07-01 11:00+01:00"],
            {"hash": "c"},
            datetime(2024, 7, 1, 10, tzinfo=UTC),
            "not in the time zone that the column had",
        ),
    ],
)
@pytest.mark.parametrize("count", [1, 50])
def test_an_uncertain_value_is_refused_and_its_text_is_served(write, cells, words, value, cause, count):
    data = build(write(column(*cells)), words)
    with pytest.raises(InputError, match=f"(record|row) 1: column 'c': .*{cause}"):
        data.encoding.transform([{"c": value}] * count)
    assert_serves(data, records=[{"c": cell} for cell in cells])


@pytest.mark.parametrize("kind, cause", [("one_hot", "may be one of the typed times"), ("hash", "had typed times")])
def test_text_that_may_spell_a_typed_time_is_refused(kind, cause):
    data = build({"c": [date(2024, 3, 1)]}, {kind: "c"})
    with pytest.raises(InputError, match=f"column 'c': '01/03/2024' .*{cause}"):
        data.encoding.transform([{"c": "01/03/2024"}])
    assert_serves(data, records=[{"c": "2024-03-01"}])


def test_ids_that_look_like_numbers_by_chance_hash_as_text(write):
    ids = [f"{number * 2654435761 % 2**32:08x}" for number in range(40_000)]
    data = build(write(column(*ids)), hash="c", block_size=50_000)
    assert_same_matrix(data.X, FeatureHasher(alternate_sign=False).transform([{"c": each} for each in ids]))
    assert_serves(data, {"c": ids})
    with pytest.raises(InputError, match="in several ways"):
        data.encoding.transform([{"c": 12345}])


def test_midnights_that_pandas_writes_as_dates(write):
    frame = pd.DataFrame({"c": pd.to_datetime(["2024-03-01", "2024-03-02"])})
    data = build(write(frame.to_csv(index=False)), one_hot="c", hash="c")
    assert data.X.nnz == 4
    assert_serves(data, frame, records=frame.to_dict("records"))


@pytest.mark.parametrize(
    "missing, cell, value",
    [("-999", "-999.0", -999.0), ("-999.0", "-999", -999), ("-999.9", "-999.90", float(np.float32(-999.9)))],
)
def test_a_missing_number_is_missing_in_every_spelling(write, missing, cell, value):
    data = build(write(column(cell, "2")), numeric="c", one_hot="c", missing=missing)
    assert decoded(data) == [["c=<missing>", "c=<missing> (2)"], ["c=<number>", "c=2"]]
    assert_serves(data, {"c": [value, 2]}, records=[{"c": value}, {"c": 2}])


def test_a_missing_date_is_missing_as_a_timestamp_and_a_padded_code_is_not_missing(write):
    data = build({"c": pd.to_datetime(["1900-01-01", "2024-01-01"])}, missing="1900-01-01")
    assert decoded(data)[0] == ["c=<missing>"]
    assert decoded(build(write(column("000", "0.0")), one_hot="c", missing="0")) == [["c=000"], ["c=<missing>"]]


def test_float32_served_as_records():
    frame = pd.DataFrame({"c": np.array([0.1, 0.2, 0.7], np.float32)})
    data = build(frame, one_hot="c", hash="c", bins="c", numeric="c")
    assert_serves(data, records=frame.to_dict("records"))


def test_float64_keeps_its_digits_where_it_only_resembles_float32():
    encoding = build({"c": [19.99, 5.25]}, numeric="c").encoding
    values = [1234567.25, 2.0**31, 0.1, 16777217]
    assert encoding.transform({"c": values}).data.tolist() == values


@given(st.lists(st.floats(min_value=2.0**-140, max_value=2.0**127, width=32), min_size=1))
def test_the_shortest_decimal_of_a_float32_is_numpys(values):
    assert _shortest(np.array(values))[0].tolist() == [float(str(np.float32(value))) for value in values]


@given(
    st.lists(
        st.text("0019.-+eE:TZ ", max_size=9) | st.from_regex(r"\A2024-01-01[T ]\d\d:00:\d0(\.\d\d?)?(Z|\+0130)?\Z")
    )
)
def test_many_cells_get_the_keys_that_each_would(texts):
    for key in (exact_key, loose_key):
        assert Shapes(Texts.of(texts)).rewritten(key).tolist() == [key((text, 0)) for text in texts]


@pytest.mark.parametrize(
    "value",
    [
        datetime(2024, 3, 1, 10),
        datetime(2024, 3, 1, 10, tzinfo=UTC),
        pd.Timestamp("2024-03-01 10:00:00.000000001"),
        np.datetime64("2024-03-01T10"),
        1709287200,
        1709287200.5,
        Decimal(1709287200),
        "1709287200",
    ],
)
@pytest.mark.parametrize("count", [1, 41])
def test_any_type_of_time_is_served_against_an_epoch_format(write, value, count):
    encoding = build(write(column(1709287200)), time="h=c:hour", time_format="epoch", numeric="h").encoding
    assert encoding.transform([{"c": value}] * count).data.tolist() == [10] * count


@pytest.fixture
def both_spellings(write, tmp_path):
    pq.write_table(pa.table({"c": range(100), "k": ["k"] * 100}), tmp_path / "a.parquet")
    return [write(column(*(f"{user}.0" for user in range(100)))), tmp_path / "a.parquet"]


@pytest.mark.parametrize("kind", ["one_hot", "multi_hot", "hash", "cross", "hash_cross"])
def test_a_csv_and_a_parquet_file_share_a_value(both_spellings, kind):
    data = build(both_spellings, {kind: "c,k", "label": "c", "label_type": "text"})
    assert_same_matrix(data.X[:100], data.X[100:])
    assert len(data.classes) == 100


def test_a_group_is_on_one_side_in_both_spellings(both_spellings):
    train, held = build(both_spellings, one_hot="k", keep="c", holdout=0.3, holdout_by="c")
    assert not set(train.kept["c"]) & set(held.kept["c"])


def test_a_typed_value_between_two_texts(both_spellings, write):
    assert build([write(column("007", "7"), "b.csv"), {"c": [7]}], one_hot="c").feature_names == ["c=007", "c=7"]
    with pytest.raises(InputError, match="column 'c': '7' could be any of '007', '07'"):
        build([write(column("007", "07"), "b.csv"), {"c": [7]}], one_hot="c")
    with pytest.raises(InputError, match="'c' has typed or held-out cells in another spelling.*give files"):
        build([io.BytesIO(both_spellings[0].read_bytes()), both_spellings[1]], hash="c")


def test_a_join_that_matches_nothing_is_refused_in_training(write, cli, tmp_path):
    side = write("c,v\nA-1,x\n", "side.csv")
    status, _, error = cli("build", write(column("", "1", "2")), "-o", tmp_path / "a.npz", "--join", f"{side}:c")
    assert status == 1 and "keys such as '1', and this file such as 'A-1'" in error
    trained = build({"c": ["A-1"]}, join=f"{side}:c")
    assert build({"c": ["1"]}, like=trained).about["unmatched"] == [1]


def test_a_key_in_two_spellings_is_a_key_twice(write, tmp_path):
    write("c,v\n7.0,x\n", "side/a.csv")
    pq.write_table(pa.table({"c": [7], "v": ["y"]}), tmp_path / "side/b.parquet")
    with pytest.raises(InputError, match="'7.0' and '7' are one key of 'c'"):
        build({"c": [7]}, join=f"{tmp_path}/side:c")


def test_columns_that_the_input_has_win_over_the_stored_table(write):
    side = write("film,genres,year\n1,Drama,1990\n2,War,1991\n", "films.csv")
    data = build({"film": [1, 2]}, join=f"{side}:film", multi_hot="genres", one_hot="year")
    records = [{"film": 3, "genres": "Drama|War"}, {"film": 1, "Genres": "War"}, {"film": 1}]
    expected = [[1, 1, 0, 0], [0, 1, 1, 0], [1, 0, 1, 0]]
    for times in (1, 30):
        assert data.encoding.transform(records * times).toarray().tolist() == expected * times
        assert data.encoding.transform(records[:1] * 2 * times).toarray().tolist() == expected[:1] * 2 * times
    own = write("film,genres\n3,Drama|War\n1,War\n")
    later = build(own, like=data)
    assert later.X.toarray().tolist() == expected[:2]
    assert later.encoding.transform({"film": [1]}).toarray().tolist() == expected[2:]
    assert data.encoding.transform({"genres": "War", "year": 1990}).toarray().tolist() == expected[1:2]
    with pytest.raises(InputError, match="has the joined column 'genres' and the first has not"):
        build([write("film\n1\n", "b.csv"), own], like=data)


def test_a_training_column_that_resembles_a_joined_one_stays_unused(write):
    path = write("film,Genres\n1,other\n")
    side = write("film,genres\n1,War\n", "b.csv")
    assert_serves(build(path, join=f"{side}:film", one_hot="genres"), path)


FRAME = pd.DataFrame({"y": [5, 6, 7, 8], "t": list("abab")}).iloc[[0, 1, 3]]


@pytest.mark.parametrize(
    "source, cause",
    [
        (FRAME.to_dict(), r'to_dict\("list"\)'),
        (FRAME.to_dict("index"), r'to_dict\("list"\)'),
        (FRAME[:2].to_dict("split"), r'to_dict\("list"\)'),
        ({"y": {1, 2}, "t": ["a", "b"]}, "a set has no order"),
        ({"y": FRAME.y, "t": FRAME.t[::-1]}, "different indexes"),
        ([[1, "a"], [2]], "rows of one length"),
    ],
)
def test_a_container_whose_cells_may_not_line_up_is_refused(source, cause):
    with pytest.raises(InputError, match=cause):
        build(source, label="y")
    for orient in ("list", "records", "series"):
        assert build(FRAME.to_dict(orient), label="y").y.tolist() == [5, 6, 8]


@pytest.mark.parametrize("name", [None, "id"])
def test_an_index_is_not_a_feature(tmp_path, name):
    frame, path = FRAME.rename_axis(name), tmp_path / "a.parquet"
    frame.to_parquet(path)
    pyarrow.feather.write_feather(pa.Table.from_pandas(frame), tmp_path / "a.feather")
    sources = [frame, path, pq.read_table(path), tmp_path / "a.feather", iter(pq.read_table(path).to_batches())]
    for source in [*sources, *([] if name else [pl.read_parquet(path)])]:
        assert build(source, label="y").feature_names == ["t=a", "t=b"]
    assert not name or build(path, one_hot=name).feature_names == ["id=0", "id=1", "id=3"]


def test_the_summary_points_at_an_index_in_a_csv(write):
    assert "looks like the index that pandas writes; --ignore unnamed_1" in build(write(FRAME.to_csv())).summary


@pytest.mark.parametrize("labels", [("250.1", "250.10"), ("007", "7"), ("250.0", "250.00")])
def test_labels_that_are_one_number_but_may_be_two_classes(write, labels):
    path = write(column(*labels))
    with pytest.raises(InputError, match="column 'c': the labels .* --label-type text .* --label-type number"):
        build(path, label="c")
    assert build(path, label="c", label_type="text").classes.tolist() == list(labels)
    assert build(path, label="c", label_type="number").classes.tolist() == [float(labels[0])]


def test_labels_that_are_plainly_one_class(write):
    assert build(write(column("3", "3.0", "+3", "1e1", "10", "01", "0.50")), label="c").classes.tolist() == [
        0.5,
        1,
        3,
        10,
    ]
    with pytest.raises(InputError, match="line 2: column 'c': 'x' is a word, but --label-type is number"):
        build(write(column("x")), label="c", label_type="number")


def test_a_decimal_is_one_category_at_any_scale():
    tables = [pa.table({"c": pa.array([Decimal("0.0000001")], pa.decimal128(30, scale))}) for scale in (8, 18)]
    data = build([*tables, {"c": [1e-7]}])
    assert data.feature_names == ["c=0.0000001"]
    assert_serves(data, records=[{"c": Decimal("1.0E-7")}, {"c": "1E-7"}, {"c": 1e-7}])


def test_rows_of_text_are_never_opened_as_paths(write, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    write("secret\nx\n", "a")
    encoder = SparseEncoder()
    assert encoder.fit_transform([["a", "b"], ["c", "d"]]).toarray().tolist() == [[1, 0, 1, 0], [0, 1, 0, 1]]
    assert encoder.transform([("c", "b")]).toarray().tolist() == [[0, 1, 1, 0]]


CONTAINERS = {
    "Int64": lambda ids: pd.DataFrame({"a": pd.array(ids, "Int64")}),
    "Int64 with a gap": lambda ids: pd.DataFrame({"a": pd.array([*ids, None], "Int64")}),
    "Arrow-backed": lambda ids: pd.DataFrame({"a": pd.array([*ids, None], "int64[pyarrow]")}),
    "categorical with a gap": lambda ids: pd.DataFrame({"a": pd.Categorical([*ids, None], sorted(set(ids)))}),
    "Arrow with a gap": lambda ids: pa.table({"a": [*ids, None]}),
    "Arrow beside floats": lambda ids: pa.table({"a": ids, "b": [0.5] * len(ids)}),
    "Arrow beside text": lambda ids: pa.table({"a": [*ids, None], "b": ["x"] * (len(ids) + 1)}),
    "polars with a gap": lambda ids: pl.DataFrame({"a": [*ids, None]}),
    "polars beside floats": lambda ids: pl.DataFrame({"a": ids, "b": [0.5] * len(ids)}),
    "rows beside floats": lambda ids: [[each, 0.5] for each in ids],
}


@pytest.mark.parametrize("times", [1, 400])
@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
@needs_fast_encoder
def test_one_hot_encoder_differs_from_scikit_learn_only_where_that_merges_ids(container, times):
    if container is CONTAINERS["Arrow-backed"] and not is_at_least("pandas", "2.2.1"):
        pytest.skip("scikit-learn itself fails on such a column")
    low, high = 2**53, 2**53 + 1
    both = OneHotEncoder().fit(container([low, high] * times))
    assert both.categories_[0][:2].tolist() == [low, high]
    assert both.transform(container([high, low] * times))[:2, :2].toarray().tolist() == [[0, 1], [1, 0]]
    assert both.transform(container([low] * times))[:1, :2].toarray().tolist() == [[1, 0]]
    for seen, unseen in ((low, high), (high, low)):
        one = OneHotEncoder(handle_unknown="ignore").fit(container([seen] * times))
        np.testing.assert_equal(str(one.categories_), str(Reference().fit(container([seen] * times)).categories_))
        assert one.transform(container([seen, unseen] * times))[:2, 0].toarray().tolist() == [[1], [0]]
        with pytest.raises(ValueError, match="Found unknown categories .9007199254740"):
            one.set_params(handle_unknown="error").transform(container([unseen] * times))
        assert len(one.partial_fit(container([unseen] * times)).categories_[0]) == len(both.categories_[0])


@pytest.mark.parametrize("kind", ["one_hot", "multi_hot", "hash"])
def test_a_typed_gap_is_refused_where_training_had_nan_beside_empty_cells(kind, tmp_path):
    frame = pl.DataFrame({"c": [1.5, float("nan"), None], "k": "k"})
    frame.write_csv(tmp_path / "a.csv")
    data = build(tmp_path / "a.csv", **{kind: "c"})
    for form in (frame, frame.to_dicts()):
        with pytest.raises(InputError, match="column 'c'.*give it as text"):
            data.encoding.transform(form)
    assert_serves(data, tmp_path / "a.csv")
    assert_serves(build(tmp_path / "a.csv", missing="NaN", **{kind: "c"}), frame, records=frame.to_dicts())
    assert_serves(build(frame, **{kind: "c"}), tmp_path / "a.csv")


@pytest.mark.parametrize("kind", ["numeric", "bins"])
def test_nan_in_text_is_a_missing_number(kind, tmp_path):
    frame = pl.DataFrame({"c": [1.5, float("nan"), None, 2], "k": "k"})
    frame.write_csv(tmp_path / "a.csv")
    assert_serves(build(tmp_path / "a.csv", **{kind: "c"}), frame, records=frame.to_dicts())
    assert_serves(build(frame, **{kind: "c"}), tmp_path / "a.csv")


@pytest.mark.parametrize("kind", ["one_hot", "hash", "numeric"])
@pytest.mark.parametrize("numbers", [[2234567.25, 3000000.5], [2.0**31, 0.5]])
def test_a_shortened_float32_is_refused_where_training_may_have_been_float64(kind, numbers):
    frame = pd.DataFrame({"c": np.array(numbers, np.float32)})
    data = build(frame.to_dict("records"), **{kind: "c"})
    with pytest.raises(InputError, match="column 'c'.*may be the float32.*convert it to float64"):
        data.encoding.transform(frame)
    assert_serves(data, frame.astype(np.float64))
    assert data.encoding.transform({"c": 0.1}).shape[0] == 1


@pytest.mark.parametrize(
    "groups, cause",
    [
        (np.arange(40, dtype=np.float32) * 1e7, "a float32 this large is rounded"),
        (pd.to_timedelta(np.arange(40), "h"), "a duration cannot name a group"),
    ],
)
def test_groups_that_would_depend_on_the_form_are_refused(groups, cause):
    frame = pd.DataFrame({"g": groups, "k": "k"})
    with pytest.raises(InputError, match=f"column 'g'.*{cause}"):
        build(frame, one_hot="k", holdout=0.5, holdout_by="g")
    assert sum(map(len, build(frame.astype(str), one_hot="k", holdout=0.5, holdout_by="g"))) == 40


@pytest.mark.parametrize("training, held", [("4", "4.0"), ("4.0", "4"), ("True", "true")])
def test_held_out_rows_take_the_spelling_of_the_training_rows(read, training, held):
    rows = "".join(f"{cell},{time}\n" for time, cell in enumerate([training] * 7 + [held, held, "word"]))
    train, test = read("c,t\n" + rows, hash="c", holdout=0.3, holdout_time="t")
    alone = read("c,t\n" + f"{training},0\n", hash="c")
    assert_same_matrix(test.X[:2], train.X[:2])
    assert train.encoding.model.spellings() == alone.encoding.model.spellings()
