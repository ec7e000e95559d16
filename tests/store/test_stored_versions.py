"""What a release stored keeps opening whole, and keeps encoding its training input as it did."""

import csv
import json
import pickle

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import scipy.sparse

from fastsparse import Encoding, InputError, build, load
from fastsparse.core.json_arrays import json_array
from fastsparse.model.stored import stored_state
from fastsparse.spec import options

from ..storage_support import members_of, rewritten
from ..support import ROOT, assert_same_matrix, is_at_least

# Never write these files again: they stand for those that users have.
FOLDER = ROOT / "tests/data" / "version-1"
SALES, TYPED = FOLDER / "sales.csv", FOLDER / "typed.parquet"
EXPECTED = scipy.sparse.load_npz(FOLDER / "sales.npz")


def unpickled(name):
    if not is_at_least("numpy", "1.26.1"):
        pytest.skip("this numpy opens no array that numpy 2 pickled")
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


ENCODINGS = {
    "file": lambda: load(FOLDER / "sales.npz").encoding,
    "shards": lambda: Encoding.load(FOLDER / "shards"),
    "saved encoding": lambda: Encoding.load(FOLDER / "encoding.npz"),
    "pickled encoding": lambda: unpickled("encoding"),
    "pickled SparseEncoder": lambda: unpickled("sparse_encoder").encoding_,
}


@pytest.mark.parametrize("name", ["sales.npz", "compressed.npz", "shards"])
def test_a_matrix_opens_whole(name):
    data = load(FOLDER / name)
    assert_same_matrix(data.X, EXPECTED)
    assert data.classes[data.y].tolist() == ["yes", "no", "yes", "maybe", "no", "yes"]
    assert data.kept["id"].tolist() == list(range(7, 13))
    assert data.kept["note"].tolist() == ["first", "", "café", "last", "x", "y"]


def test_every_kind_of_feature_is_there_under_its_names():
    encoding = ENCODINGS["file"]()
    assert len({feature.kind for feature in encoding.features}) == 7
    unhashed = [range(each.start, each.stop) for each in encoding.features if "hash" not in each.kind]
    names = ["=".join(pair) for columns in unhashed for pair in encoding.describe(columns)]
    assert names == [name.removesuffix(" (2)") for name in (FOLDER / "names.txt").read_text("utf-8").splitlines()]


@pytest.mark.parametrize("opened", ENCODINGS.values(), ids=ENCODINGS)
def test_an_encoding_encodes_its_training_text_as_before(opened, tmp_path):
    header, *rows = (line.split(",") for line in SALES.read_text("utf-8").splitlines())
    records = [dict(zip(header, row, strict=True)) for row in rows]
    later = build(SALES, like=opened(), output=tmp_path / "a.npz")
    assert_same_matrix(later.X, EXPECTED)
    for encoding in (opened(), Encoding.load(tmp_path / "a.npz"), pickle.loads(pickle.dumps(opened()))):
        assert_same_matrix(encoding.transform(SALES), EXPECTED)
        assert_same_matrix(encoding.transform(records), EXPECTED)


def test_an_encoding_of_a_typed_table_encodes_it_as_before():
    data = load(FOLDER / "typed.npz")
    assert_same_matrix(build(TYPED, like=data).X, data.X)


def test_pickled_objects_keep_working(monkeypatch):
    monkeypatch.chdir(FOLDER)
    assert_same_matrix(unpickled("sparse_encoder").transform(SALES), EXPECTED)
    assert unpickled("one_hot_encoder").transform([["Brill", 3]]).toarray().tolist() == [[0, 1, 1, 0]]
    assert build(SALES, unpickled("spec"), item_separator="|").encoding.spec == ENCODINGS["file"]().spec


def test_an_inherited_skip_of_version_1_drops_only_what_is_no_row(read, tmp_path):
    spec = json.loads(members_of(FOLDER / "small.npz")["spec"].tobytes())
    header, rows = (FOLDER / "small.csv").read_text("utf-8").split("\n", 1)
    spec = json.dumps(spec | {"columns": header.split(","), "skip_rows": 1}).encode()
    like = rewritten(FOLDER / "small.npz", tmp_path / "a.npz", spec=np.frombuffer(spec, np.uint8))
    assert len(read("a,b,c,d,e,f,g,h,i,j\n" + rows, like=like)) == 4
    with pytest.raises(InputError, match="may be data"):
        read(rows, like=like)


def test_a_stored_encoding_outlasts_a_change_of_the_defaults(tmp_path, monkeypatch):
    table = {"c": ["a|b", "c;d"], "t": ["2024-03-01T10:00Z"] * 2}
    data = build(table, output=tmp_path / "a.npz", hash="c", multi_hot="c", time="h=t:hour", one_hot="h")
    stored, pickled = json.loads(members_of(tmp_path / "a.npz")["spec"].tobytes()), pickle.dumps(data.encoding)
    assert stored["hash_width"] == 2**20 and Encoding.load(tmp_path / "a.npz").spec == data.encoding.spec
    for word, default in {"hash_width": 8, "time_zone": "Asia/Tokyo", "decimal": ","}.items():
        monkeypatch.setitem(options.OPTIONS, word, options.OPTIONS[word]._replace(default=default))
    assert build(table, hash="c").shape[1] == 8
    for encoding in (Encoding.load(tmp_path / "a.npz"), pickle.loads(pickled)):
        assert_same_matrix(encoding.transform(table), data.X)
    assert_same_matrix(ENCODINGS["file"]().transform(SALES), EXPECTED)


def test_counts_are_stored_where_a_limit_needed_them(tmp_path):
    build({"c": list("aabac")}, output=tmp_path / "a.npz", min_frequency=2)
    build({"c": ["a"]}, like=tmp_path / "a.npz", output=tmp_path / "b.npz")
    state = stored_state(Encoding.load(tmp_path / "b.npz").model)
    assert state["0/counts"].tolist() == [3, 1, 1] and state["0/rows"].tolist() == [5]


def test_an_encoding_of_version_1_grows_with_counts_from_zero(tmp_path):
    old = Encoding.load(FOLDER / "encoding.npz")
    assert_same_matrix(build(SALES, like=old, grow=True).X, EXPECTED)
    row = next(csv.DictReader(SALES.read_text(encoding="utf-8").splitlines()))
    for rows, new_names in [(1, []), (2, ["Zed"])]:
        grown = build([row | {"town": "Zed"}] * rows, like=old, grow=True).encoding
        assert grown.features[: len(old.features)] == old.features
        assert grown.categories("town") == old.categories("town") + new_names


def test_codes_of_version_1_do_not_take_a_gap_for_zero(tmp_path):
    with np.load(FOLDER / "sales.npz") as file:
        about = json.loads(file["about"].tobytes())
    assert len(load(FOLDER / "sales.npz").codes().ids) == EXPECTED.shape[0]
    about["unknown"] = [1] * len(about["unknown"])
    changed = rewritten(FOLDER / "sales.npz", tmp_path / "a.npz", about=json_array(about))
    with pytest.raises(InputError, match="does not tell the gaps.*--like"):
        load(changed).codes()


@pytest.mark.posix
def test_time_formats_of_version_1_read_as_they_did():
    encoding = unpickled("times")
    rows = encoding.transform({"clock": "115", "epoch": "1700000000", "named": "2024-03-15 23:00 GMT"})
    assert encoding.describe(rows.indices) == [("clock_hour", "11"), ("epoch_hour", "22"), ("named_hour", "23")]


def without_zone_rules(times):
    raise pa.ArrowInvalid("Cannot locate timezone")


@pytest.mark.posix
@pytest.mark.parametrize("local_timestamp", [pc.local_timestamp, without_zone_rules])
def test_times_and_join_keys_that_are_read_otherwise_today_encode_as_before(tmp_path, monkeypatch, local_timestamp):
    monkeypatch.setattr(pc, "local_timestamp", local_timestamp)
    text = FOLDER / "lenient.csv"
    data = load(FOLDER / "lenient.npz")
    assert ("late_hour", "13") in data.encoding.describe(data.X[0].indices)
    assert ("region", "<missing>") in data.encoding.describe(data.X[0].indices)
    assert_same_matrix(build(text, like=data, output=tmp_path / "a.npz").X, data.X)
    header, *rows = (line.split(",") for line in text.read_text("utf-8").splitlines())
    records = [dict(zip(header, row, strict=True)) for row in rows]
    assert_same_matrix(Encoding.load(tmp_path / "a.npz").transform(records), data.X)
    with pytest.raises(InputError, match="'2023-02-30 23:00 PST' is not a time"):
        data.encoding.transform(records[0] | {"zone": "2023-02-30 23:00 PST"})
