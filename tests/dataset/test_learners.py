"""Matrices as other libraries' learners take them."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.tree import DecisionTreeClassifier

import fastsparse

pytestmark = pytest.mark.filterwarnings("ignore:Sparse CS. tensor support")


@pytest.fixture(scope="module")
def colours(tmp_path_factory):
    """The label follows from one feature."""
    colour, noise = np.random.default_rng(0).integers(0, 10, (2, 2000))
    path = tmp_path_factory.mktemp("colours") / "a.npz"
    fastsparse.build({"y": colour % 2, "colour": colour, "noise": noise}, output=path, label="y")
    return path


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


def test_writing_to_a_mapped_tensor_leaves_the_file_alone(torch, colours):
    tensor = fastsparse.load(colours, mmap=True).to_torch()
    assert tensor.values().mul_(2).sum() == 2 * fastsparse.load(colours).X.sum() == 8000
