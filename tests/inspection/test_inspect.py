import json
import os
import sys
import tracemalloc

import numpy as np
import pytest
import scipy.sparse

import fastsparse
from fastsparse.dataset import batches
from fastsparse.inspection import survey

TOWNS = "y,id,town,tags,size\nyes,7,Alby,a|b,0.5\nno,8,,,\nyes,9,Alby,b,0\nyes,10,Brill,b,2\n"
WORDS = {"label": "y", "keep": "id", "one_hot": "town", "multi_hot": "tags", "numeric": "size"}
ODD = ["$x^$ and $\\bad{$", "\x1b[31m\x07\x9b\u202e", "東京", "_under"]


@pytest.fixture
def towns(write, tmp_path):
    fastsparse.build(write(TOWNS), output=tmp_path / "a.npz", **WORDS)
    return tmp_path / "a.npz"


@pytest.fixture
def facts(cli):
    def run(*arguments):
        status, printed, error = cli("inspect", *arguments, "--json")
        assert status == 0, error
        return json.loads(printed, parse_constant=pytest.fail)

    return run


def columns(found, *words):
    return [tuple(feature[word] for word in words) for feature in found["features"]]


@pytest.mark.parametrize("words", [{}, {"compress": True}, {"shard_rows": 3}])
def test_the_facts_of_a_small_matrix(write, tmp_path, facts, words):
    fastsparse.build(write(TOWNS), output=tmp_path / "a", **WORDS, **words)
    found = facts(tmp_path / "a")
    assert (found["shape"], found["nnz"], found["density"], found["dtype"]) == ([4, 7], 11, 11 / 28, "float64")
    assert [found["bytes"][layout] for layout in ("dense", "coo", "csr")] == [224, 176, 152]
    assert columns(found, "name", "start", "stop", "width", "nnz", "missing", "unknown", "empty_rows") == [
        ("town", 0, 3, 3, 4, 1, 0, 0),
        ("tags", 3, 5, 2, 4, 1, 0, 1),
        ("size", 5, 7, 2, 3, 1, 0, 1),
    ]
    assert [tuple(each.values()) for each in found["features"][1]["commonest"]] == [("b", 4, 3), ("a", 3, 1)]
    assert found["label"]["counts"] == [{"value": "no", "count": 1}, {"value": "yes", "count": 3}]
    row = facts(tmp_path / "a", "--row", 3)
    assert (row["label"]["value"], row["kept"]) == ("yes", {"id": 10})
    assert [(each["name"], each["data"]) for each in row["entries"]] == [
        ("town=Brill", 1),
        ("tags=b", 1),
        ("size=<number>", 2),
    ]


def test_the_text(cli, towns):
    lines = [" ".join(line.split()) for line in cli("inspect", towns)[1].splitlines()]
    assert lines[0].endswith("4 x 7, 11 non-zeros, float64") and "dense 224 B, COO 176 B, CSR 152 B" in lines[2]
    assert {"town one-hot 0..2 3 3 1 0 Alby (2), Brill (1), <missing> (1)", "yes 3 75.0%", "kept: id (int64)"} < set(
        lines
    )
    row = cli("inspect", towns, "--row", 1)[1]
    assert all(text in row for text in ("label: y=no", "kept: id=8", "town=<missing>", "size=<missing>"))


def test_unknown_values_are_counted_and_missing_is_not_guessed(write, tmp_path, facts):
    trained = fastsparse.build(write("a,b,c\nx,x,1\nx,x,2\ny,,3\n"), one_hot="a,b", numeric="c", min_frequency=2)
    fastsparse.build(write("a,b,c\nz,x,\n,,\nx,x,1\n"), output=tmp_path / "test.npz", like=trained)
    assert columns(facts(tmp_path / "test.npz"), "unknown", "missing") == [(2, None), (0, None), (2, 2)]


def test_labels_with_many_values(cli, tmp_path, facts):
    y = np.arange(10_001) / 2
    fastsparse.build({"y": y, "a": y % 2}, output=tmp_path / "a.npz", label="y")
    label = facts(tmp_path / "a.npz")["label"]
    assert (label["min"], label["mean"], label["max"], label["counts"]) == (0, pytest.approx(2500), 5000, None)
    assert "label: y, continuous, min 0, mean 2500, max 5000" in cli("inspect", tmp_path / "a.npz")[1]
    fastsparse.build({"y": y[:20], "a": y[:20]}, output=tmp_path / "a.npz", label="y")
    assert "and 8 rarer values" in cli("inspect", tmp_path / "a.npz")[1]


@pytest.mark.parametrize("limits", [None, (16, 50)])
def test_hashed_features_of_2_to_the_30_are_counted_exactly_in_little_memory(tmp_path, facts, monkeypatch, limits):
    rng = np.random.default_rng(0)
    table = {name: rng.zipf(1.3, 3000) for name in "abcd"}
    features = [{"hash": "a"}, {"one_hot": "d"}, {"hash": "b"}, {"hash": "c"}]
    data = fastsparse.build(table, output=tmp_path / "a.npz", features=features, hash_width=2**30)
    if limits:
        monkeypatch.setattr(survey, "DENSE_COLUMNS", limits[0])
        monkeypatch.setattr(survey, "SPARSE_COLUMNS", limits[1])
        monkeypatch.setattr(batches, "RANGE_ENTRIES", 1000)
    tracemalloc.start()
    found = facts(tmp_path / "a.npz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300e6
    for feature in found["features"]:
        own = data.X.indices[(data.X.indices >= feature["start"]) & (data.X.indices < feature["stop"])]
        used, counts = np.unique(own, return_counts=True)
        best = np.argsort(-counts, kind="stable")[:5]
        assert (feature["columns_used"], feature["nnz"]) == (len(used), 3000)
        assert [(each["column"], each["count"]) for each in feature["commonest"]] == list(
            zip(used[best], counts[best], strict=True)
        )


@pytest.mark.parametrize("dense", [[[0, np.nan, np.inf], [0, 2, 0]], [[1j]], np.zeros((0, 3)), np.zeros((2, 0))])
def test_files_of_scipy(cli, tmp_path, facts, dense):
    X = scipy.sparse.csr_matrix(np.array(dense))
    scipy.sparse.save_npz(tmp_path / "a.npz", X)
    found = facts(tmp_path / "a.npz", "--plot", tmp_path / "a.png")
    assert (found["shape"], found["nnz"], found["label"]) == (list(X.shape), X.nnz, None)
    assert "label: none" in cli("inspect", tmp_path / "a.npz")[1]
    if X.nnz:
        assert [each["column"] for each in facts(tmp_path / "a.npz", "--row", 0)["entries"]] == X[0].indices.tolist()


@pytest.mark.parametrize("row", [-1, 4])
def test_a_row_that_is_not_there(cli, towns, row):
    status, _, error = cli("inspect", towns, "--row", row)
    assert status == 1 and f"there is no row {row}: it has 4 rows, counted from 0" in error


@pytest.mark.filterwarnings("error")
def test_odd_characters_stay_text(cli, tmp_path, facts):
    path = tmp_path / "$odd$.npz"
    fastsparse.build({"y": ODD, "k": ODD} | {name: ODD for name in ODD}, output=path, label="y", keep="k")
    for flags in ([], ["--row", 1], ["--json"], ["--plot", tmp_path / "a.svg"]):
        status, printed, _ = cli("inspect", path, *flags)
        assert status == 0 and printed.replace("\n", "").isprintable()
    assert "東京" in printed and r"\x1b[31m" in printed
    assert [feature["name"] for feature in facts(path)["features"]] == ODD
    assert ODD[0] in (tmp_path / "a.svg").read_text()


@pytest.mark.parametrize("features", [3, 60])
def test_the_plot_is_a_picture_in_colour(cli, tmp_path, features):
    from matplotlib.image import imread

    fastsparse.build({f"c{at}": np.arange(50) % (at + 1) for at in range(features)}, output=tmp_path / "a.npz")
    assert cli("inspect", tmp_path / "a.npz", "--plot", tmp_path / "a.png")[0] == 0
    picture = imread(tmp_path / "a.png")
    assert all(np.ptp(half[..., :3], axis=2).max() > 0.5 for half in np.array_split(picture, 2))


def test_plot_refusals(cli, towns, tmp_path, monkeypatch):
    before = towns.rename(towns := tmp_path / "a.png").read_bytes()
    assert "is also an input" in cli("inspect", towns, "--plot", towns)[2] and towns.read_bytes() == before
    assert "must end in one of '.png'" in cli("inspect", towns, "--plot", tmp_path / "a.txt")[2]
    assert "cannot write" in cli("inspect", towns, "--plot", tmp_path / "nowhere" / "a.png")[2]
    monkeypatch.delitem(sys.modules, "fastsparse.inspection.plot")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "--plot needs matplotlib" in cli("inspect", towns, "--plot", tmp_path / "b.png")[2]
    assert sorted(os.listdir(tmp_path)) == ["a.png", "data.csv"]
