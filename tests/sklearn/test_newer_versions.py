"""With a scikit-learn that is newer than the fast encoder knows, only its public API is used."""

import ast
import subprocess
import sys

import pytest
from sklearn.preprocessing import OneHotEncoder as Reference
from sklearn.utils import estimator_checks

from fastsparse.sklearn import OneHotEncoder
from fastsparse.sklearn.plain import PlainEncoder

from ..support import ROOT, needs_fast_encoder
from .test_one_hot import assert_same, frame

NEWER = """
import sys, sklearn
sklearn.__version__ = "1.99.dev0"
from fastsparse.sklearn import OneHotEncoder, OrdinalEncoder, SparseEncoder
encoder = OneHotEncoder().partial_fit([["b"]]).partial_fit([["a"]])
print(encoder.transform([["b"]]).indices, SparseEncoder().fit_transform([["b"], ["a"]]).indices)
print(OrdinalEncoder().fit_transform([["b"], ["a"]]).ravel())
print("fastsparse.sklearn.internals" in sys.modules)
"""


def test_a_newer_version_gets_the_plain_encoder():
    assert subprocess.check_output([sys.executable, "-c", NEWER], text=True) == "[1] [1 0]\n[1. 0.]\nFalse\n"


def test_private_names_are_imported_in_one_module():
    private = set()
    for path in (ROOT / "fastsparse").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and not node.level and node.module.startswith("sklearn"):
                private.update(path.name for alias in node.names if "._" in f"{node.module}.{alias.name}")
    assert private == {"internals.py"}


@pytest.mark.parametrize(
    "parameters", [{}, {"min_frequency": 0.01, "drop": "first"}, {"max_categories": 3, "handle_unknown": "ignore"}]
)
@pytest.mark.parametrize("form", [lambda X: X, lambda X: X[["number"]].to_numpy(), lambda X: X.to_numpy().tolist()])
def test_partial_fit_equals_fit(parameters, form):
    X = form(frame(3000))
    encoder, expected = PlainEncoder(**parameters).fit(X[:1]), Reference(**parameters).fit(X)
    encoder.partial_fit(X[1:90]).partial_fit(X[90:])
    assert_same(encoder.transform(X), expected.transform(X))
    assert list(encoder.get_feature_names_out()) == list(expected.get_feature_names_out())
    assert [each.dtype for each in encoder.categories_] == [each.dtype for each in expected.categories_]


def test_a_refused_batch_changes_nothing():
    encoder = PlainEncoder(categories=[["a", "b"]]).partial_fit([["a"]])
    with pytest.raises(ValueError, match="unknown categories"):
        encoder.partial_fit([["c"]])
    assert encoder.partial_fit([["b"]]).transform([["b"]]).indices.tolist() == [1]


@needs_fast_encoder
def test_a_pickle_of_the_fast_encoder_transforms_but_takes_no_more_batches():
    encoder = PlainEncoder()
    encoder.__setstate__(OneHotEncoder().fit([["a"], ["b"]]).__getstate__())
    assert encoder.transform([["b"]]).indices.tolist() == [1]
    with pytest.raises(ValueError, match="another version of scikit-learn. Call `fit` again"):
        encoder.partial_fit([["c"]])
    assert encoder.fit([["a"]]).partial_fit([["c"]]).transform([["c"]]).indices.tolist() == [1]


@estimator_checks.parametrize_with_checks([PlainEncoder(handle_unknown="ignore")])
def test_estimator_checks(estimator, check):
    check(estimator)
