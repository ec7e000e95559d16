"""Each learner reads the weights and groups of an export."""

import numpy as np
import pytest
from sklearn.datasets import load_svmlight_file

from fastsparse import build

ROWS = {"y": [1, 0, 0, 1, 0], "x": list("abcab"), "w": [2.5, 1, 0, 0.125, 3], "q": ["z", "z", "", "", "a"]}


@pytest.fixture
def export(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(form, *flags, rows=ROWS, **words):
        words = words or {"weight": "w", "group": "q"}
        build(rows, output="parts", shard_rows=3, label="y", one_hot="x", **words)
        return cli("export", "parts", "--to", form, "-o", "out.txt", *flags)[::2]

    return run


def test_lightgbm(export):
    lightgbm = pytest.importorskip("lightgbm")
    assert export("lightgbm")[0] == export("lightgbm")[0] == 0
    rows = lightgbm.Dataset("out.txt", params={"verbose": -1}).construct()
    assert rows.get_weight().tolist() == ROWS["w"] and rows.get_group().tolist() == [2, 2, 1]
    status, message = export("lightgbm", group="q")
    assert status == 2 and "LightGBM would read out.txt.weight" in message


@pytest.mark.filterwarnings("ignore:.*Text file input")
def test_xgboost(export):
    xgboost = pytest.importorskip("xgboost")
    assert "cannot train on groups with a weight for each row" in export("xgboost")[1]
    assert export("xgboost", "--no-groups")[0] == export("xgboost", "--no-groups")[0] == 0
    rows = xgboost.DMatrix("out.txt?format=libsvm")
    assert rows.get_weight().tolist() == ROWS["w"]
    xgboost.train({"objective": "binary:logistic"}, rows, 1)
    for form, words in [("libsvm", {}), ("xgboost", {"group": "q"})]:
        assert export(form, **words)[0] == 0
        rows = xgboost.DMatrix("out.txt?format=libsvm")
        assert np.diff(rows.get_uint_info("group_ptr")).tolist() == [2, 2, 1]
        xgboost.train({"objective": "rank:ndcg"}, rows, 1)


def test_scikit_learn(export):
    assert "--to xgboost" in export("libsvm")[1]
    _, y, groups = load_svmlight_file("out.txt", query_id=True)
    assert (y.tolist(), groups.tolist(), np.loadtxt("out.txt.weight").tolist()) == (
        ROWS["y"],
        [1, 1, 2, 2, 3],
        ROWS["w"],
    )


@pytest.mark.parametrize("groups, shown", [(list("abbba"), "'a'"), ([None, 1.5, 1.5, None, None], "''")])
def test_scattered_groups_are_refused(export, groups, shown):
    status, message = export("libsvm", rows=ROWS | {"q": groups})
    assert status == 1 and f"the group {shown} are not consecutive" in message and "--no-groups" in message
    assert export("libsvm", "--no-groups", rows=ROWS | {"q": groups})[0] == 0
    assert "does nothing" in export("libsvm", "--no-groups", weight="w")[1]
