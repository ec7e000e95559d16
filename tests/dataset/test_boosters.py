"""LightGBM and XGBoost take the matrix with its names, and its export."""

import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn.metrics import roc_auc_score

import fastsparse

from ..test_training_guide import write_download

pytestmark = pytest.mark.filterwarnings("ignore:.*Text file input has been deprecated")
LIGHTGBM = {"objective": "binary", "verbose": -1, "num_threads": 1, "deterministic": True}
XGBOOST = {"objective": "binary:logistic", "nthread": 1}


@pytest.fixture(params=["made up", pytest.param("real", marks=pytest.mark.slow)])
def split(request, cli, write, tmp_path):
    """The training guide's, and the AUC that a model must beat."""
    write_download(write, "download", "csv")
    is_real = request.param == "real"
    folder = request.getfixturevalue("real_data") / "ml-latest-small" if is_real else tmp_path / "download"
    paths = tmp_path / "train.npz", tmp_path / "test.npz"
    flags = "--preset", "ml-latest", "--holdout", 0.2, "--holdout-output", paths[1]
    assert cli("build", folder / "ratings.csv", "-o", paths[0], *flags)[0] == 0
    return *map(fastsparse.load, paths), 0.65 if is_real else 0.85


@pytest.fixture
def exported(cli):
    def run(data, to):
        output = f"{data.files[0]}.svm"
        assert cli("export", data.files[0], "--to", to, "--positive-from", 4, "-o", output)[0] == 0
        return output

    return run


def test_lightgbm(split, exported):
    train, test, least = split
    named = lightgbm.Dataset(train.X, train.y >= 4, feature_name=train.plain_feature_names)
    from_matrix = lightgbm.train(LIGHTGBM, named, 40)
    from_text = lightgbm.train(LIGHTGBM, lightgbm.Dataset(exported(train, "lightgbm")), 40)
    assert from_matrix.feature_name() == train.plain_feature_names
    for model in (from_matrix, from_text):
        assert model.num_feature() == train.shape[1]
        np.testing.assert_array_equal(model.predict(exported(test, "lightgbm")), model.predict(test.X))
        assert roc_auc_score(test.y >= 4, model.predict(test.X)) > least


def test_xgboost(split, exported):
    train, test, least = split
    names = train.plain_feature_names
    from_matrix = [xgboost.DMatrix(each.X, each.y >= 4, feature_names=names) for each in (train, test)]
    from_text = [xgboost.DMatrix(f"{exported(each, 'libsvm')}?format=libsvm") for each in (train, test)]
    predictions = [xgboost.train(XGBOOST, fit, 40).predict(held) for fit, held in (from_matrix, from_text)]
    np.testing.assert_array_equal(*predictions)
    assert roc_auc_score(test.y >= 4, predictions[0]) > least


def test_a_last_column_that_comes_late_or_never(tmp_path, exported):
    values = ["a", "b"] * 5000 + ["z"] * 500
    labels = [5 * (value == "z") for value in values]
    train = fastsparse.build({"y": labels, "c": values}, output=tmp_path / "train.npz", label="y")
    test = fastsparse.build({"y": [0, 0], "c": ["a", "b"]}, output=tmp_path / "test.npz", like=train)
    model = lightgbm.train(LIGHTGBM, lightgbm.Dataset(exported(train, "lightgbm")), 40)
    np.testing.assert_array_equal(model.predict(train.X) > 0.5, train.y > 0)
    np.testing.assert_array_equal(model.predict(exported(test, "lightgbm")), model.predict(test.X))
    model = xgboost.train(XGBOOST, xgboost.DMatrix(train.X, train.y > 0), 10)
    assert model.predict(xgboost.DMatrix(f"{exported(test, 'libsvm')}?format=libsvm")).max() < 0.5


def test_awkward_names_survive_saving_a_model(tmp_path):
    words = [
        "a b",
        "a_b",
        "a\tb",
        "a\nb",
        "[x]",
        "(x)",
        "{x}",
        "<3",
        "lt3",
        'say "hi"',
        "k:v",
        "k,v",
        "é\\",
        "a=b",
        None,
    ]
    table = {"the word": words * 40, "n": list(range(600)), "m": [1.5] * 600}
    data = fastsparse.build(table, one_hot=["the word"], bins="n", bin_edges=[7], numeric="m")
    names, y = data.plain_feature_names, np.arange(600) % 15 < 7
    assert len(set(names)) == data.shape[1]
    assert {"the_word=(missing)", "the_word=a_b_2", "n=(-inf;_7)", "m=(number)"} <= set(names)
    model = lightgbm.train(LIGHTGBM, lightgbm.Dataset(data.X, y, feature_name=names), 2)
    model = lightgbm.Booster(model_str=model.model_to_string())
    assert model.feature_name() == model.dump_model()["feature_names"] == names
    xgboost.train(XGBOOST, xgboost.DMatrix(data.X, y, feature_names=names), 2).save_model(tmp_path / "model.json")
    assert xgboost.Booster(model_file=tmp_path / "model.json").feature_names == names
