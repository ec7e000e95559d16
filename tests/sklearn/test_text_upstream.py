"""scikit-learn's own tests of its vectorizers, run from the installed package on our classes."""

import importlib.util
import sys

import pytest
from sklearn.feature_extraction.tests import test_text
from sklearn.utils import estimator_checks

from fastsparse.sklearn import CountVectorizer, TfidfVectorizer, documents


def _import_tests():
    """Runs the module afresh, since its parameters capture the classes when it is imported."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sklearn.feature_extraction.text.CountVectorizer", CountVectorizer)
        patch.setattr("sklearn.feature_extraction.text.TfidfVectorizer", TfidfVectorizer)
        module = importlib.util.module_from_spec(test_text.__spec__)
        test_text.__spec__.loader.exec_module(module)
    return module


pytestmark = pytest.mark.filterwarnings("ignore:The parameter 'token_pattern'", "ignore:matching against an empty")
upstream = _import_tests()
globals().update((name, test) for name, test in vars(upstream).items() if name.startswith("test_"))


@pytest.fixture(autouse=True, params=[-1, documents.SMALL_SIZE], ids=["engine", "small"])
def both_paths(request, monkeypatch):
    monkeypatch.setattr(documents, "SMALL_SIZE", request.param)
    monkeypatch.setitem(sys.modules, upstream.__name__, upstream)  # where pickle looks for the module's functions


@pytest.fixture
def global_random_seed():
    """scikit-learn has this fixture in a conftest.py that does not reach here."""
    return 42


def test_our_classes_are_the_ones_under_test():
    assert (upstream.CountVectorizer, upstream.TfidfVectorizer) == (CountVectorizer, TfidfVectorizer)
    assert test_text.CountVectorizer is not CountVectorizer


@pytest.mark.parametrize("kind", [CountVectorizer, TfidfVectorizer])
def test_parameters_are_validated(kind):
    estimator_checks.check_param_validation(kind.__name__, kind())
