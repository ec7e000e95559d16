"""Other libraries take what fastsparse makes, and learn from it."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.tree import DecisionTreeClassifier

import fastsparse

from .storage_support import numbered

EXAMPLE = Path(__file__).parent.parent / "scripts" / "train_movielens.py"
pytestmark = pytest.mark.filterwarnings("ignore:Sparse CS. tensor support")


@pytest.fixture(scope="module")
def colours(tmp_path_factory):
    """The label follows from one feature."""
    colour, noise = np.random.default_rng(0).integers(0, 10, (2, 2000))
    path = tmp_path_factory.mktemp("colours") / "a.npz"
    fastsparse.build({"y": colour % 2, "colour": colour, "noise": noise}, output=path, label="y")
    return path


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize(
    "model",
    [LogisticRegression(solver="liblinear"), LogisticRegression(solver="saga", tol=0.01), DecisionTreeClassifier()],
)
def test_scikit_learn(colours, model, mmap):
    data = fastsparse.load(colours, mmap=mmap)
    assert model.set_params(random_state=0).fit(data.X, data.y).score(data.X, data.y) == 1


def test_partial_fit(colours):
    data, model = fastsparse.load(colours, mmap=True), SGDClassifier(random_state=0)
    for X, y in data.batches(256, seed=0):
        model.partial_fit(X, y, classes=data.classes)
    assert model.score(data.X, data.y) == 1


def test_lightgbm_learns_from_the_libsvm_file_and_predicts_from_the_matrix(colours, cli, tmp_path):
    lightgbm = pytest.importorskip("lightgbm")
    assert cli("export", colours, "--to", "libsvm", "-o", tmp_path / "a.svm")[0] == 0
    options = {"objective": "binary", "verbose": -1, "num_threads": 1}
    model, data = lightgbm.train(options, lightgbm.Dataset(tmp_path / "a.svm"), 10), fastsparse.load(colours)
    np.testing.assert_array_equal(model.predict(data.X) > 0.5, data.y)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
@pytest.mark.parametrize("words", [None, {}, {"compress": True}, {"shard_rows": 70}])
def test_a_torch_product_equals_scipys(torch, tmp_path, layout, words):
    data = numbered(200) if words is None else numbered(200, tmp_path / "a", **words)
    weights, tensor = np.random.default_rng(0).random((data.shape[1], 3)), data.to_torch(layout)
    assert tensor.layout == getattr(torch, f"sparse_{layout}") and tensor.dtype == torch.float64
    np.testing.assert_allclose((tensor @ torch.from_numpy(weights)).numpy(), data.X @ weights)


def test_torch_shares_memory(torch):
    data = numbered(200)
    tensor = data.to_torch()
    places = [each.data_ptr() for each in (tensor.values(), tensor.col_indices(), tensor.crow_indices())]
    assert places == [each.ctypes.data for each in (data.X.data, data.X.indices, data.X.indptr)]
    assert data.to_torch("coo", torch.float64).values().data_ptr() == places[0]
    for dtype in (torch.float32, np.float32, np.dtype("float32"), "float32"):
        tensor = data.to_torch("csr", dtype=dtype)
        assert tensor.dtype == torch.float32 and tensor.col_indices().data_ptr() == places[1]


def test_writing_to_a_mapped_tensor_leaves_the_file_alone(torch, colours):
    tensor = fastsparse.load(colours, mmap=True).to_torch()
    assert tensor.values().mul_(2).sum() == 2 * fastsparse.load(colours).X.sum() == 8000


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_torch_gets_a_scipy_file_in_order(torch, tmp_path, layout):
    scipy.sparse.save_npz(tmp_path / "a.npz", scipy.sparse.csr_matrix(([1.0, 2.0, 4.0], [2, 0, 2], [0, 3])), False)
    tensor = fastsparse.load(tmp_path / "a.npz", mmap=True).to_torch(layout)
    assert tensor.values().tolist() == [2, 5] and tensor.to_dense().tolist() == [[2, 0, 5]]


def test_torch_refuses_a_bad_dtype(torch):
    with pytest.raises(fastsparse.SpecError, match="dtype must be a type of torch or numpy"):
        numbered(5).to_torch(dtype="ones")


def test_a_bad_layout_and_no_torch(monkeypatch):
    data = numbered(5)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(fastsparse.SpecError, match="the layout must be"):
        data.to_torch("bsr")
    with pytest.raises(ImportError, match="pip install torch"):
        data.to_torch()


@pytest.fixture
def example(monkeypatch, capsys):
    """Runs the example, and returns its held-out AUC."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", [str(EXAMPLE), *map(str, arguments)])
        runpy.run_path(str(EXAMPLE), run_name="__main__")
        return float(capsys.readouterr().out.split("held-out AUC: ")[1].split()[0])

    return run


def write_download(write, folder, form):
    """Made-up ratings in the layout of a MovieLens download."""
    rng = np.random.default_rng(0)
    users, movies = rng.integers(1, 41, (2, 4000))
    stars = np.clip(np.rint(1 + users % 3 + movies % 3 + rng.normal(0, 0.5, 4000)), 1, 5).astype(int)
    tables = {
        "ratings": ["userId,movieId,rating,timestamp", *map("{},{},{},978300000".format, users, movies, stars)],
        "movies": ["movieId,title,genres", *(f"{at},Café {at} ({1950 + at % 7}),Drama|War" for at in range(1, 41))],
        "users": ["", *(f"{at},{'FM'[at % 2]},25,{at % 5},00000" for at in range(1, 41))],
    }
    for name, lines in tables.items():
        text = "\n".join(lines) if form == "csv" else "\n".join(lines[1:]).replace(",", "::").encode("latin-1")
        write(text, f"{folder}/{name}.{form}")


@pytest.mark.parametrize("flags", [[], ["--stream"]])
@pytest.mark.parametrize("form", ["csv", "dat"])
def test_the_example_on_made_up_ratings(example, write, tmp_path, form, flags):
    write_download(write, "download", form)
    assert example(tmp_path / "download", *flags) > 0.9


def test_the_guide_runs_as_it_stands(example, cli, write, tmp_path, monkeypatch, capsys):
    write_download(write, "ml-latest-small", "csv")
    monkeypatch.chdir(tmp_path)
    guide, printed = (EXAMPLE.parent.parent / "docs" / "training.md").read_text(), ""
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", guide, re.DOTALL):
        if language == "python":
            exec(code, {})
            printed += capsys.readouterr().out
        for program, *arguments in map(str.split, code.splitlines() if language == "sh" else []):
            assert cli(*arguments)[0] == 0 if program == "fastsparse" else example(*arguments[1:]) > 0.9
    assert "held-out AUC: 0.9" in printed and (tmp_path / "train.svm").exists()


@pytest.mark.parametrize("flags", [[], ["--stream"]])
def test_the_example_on_a_real_download(example, real_data, flags):
    assert example(real_data / "ml-latest-small", *flags) > 0.75


def test_the_example_names_what_it_lacks(example, tmp_path):
    with pytest.raises(SystemExit, match="has no ratings.csv or ratings.dat"):
        example(tmp_path)
