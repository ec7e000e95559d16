"""scikit-learn's own tests and checks, run from the installed package on our class."""

import importlib.util

import pytest
from sklearn.preprocessing.tests import test_encoders
from sklearn.utils import estimator_checks

from fastsparse.sklearn import OneHotEncoder, columns


def _import_tests():
    """Runs the module afresh, since its parameters capture the class when it is imported."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sklearn.preprocessing.OneHotEncoder", OneHotEncoder)
        module = importlib.util.module_from_spec(test_encoders.__spec__)
        test_encoders.__spec__.loader.exec_module(module)
    return module


pytestmark = pytest.mark.filterwarnings("ignore:Found unknown categories")
upstream = _import_tests()
globals().update(
    (name, test) for name, test in vars(upstream).items() if name.startswith("test_") and "_ordinal_" not in name
)


@pytest.fixture(autouse=True, params=[0, columns.FEW_ROWS], ids=["many rows", "few rows"])
def both_paths(request, monkeypatch):
    monkeypatch.setattr(columns, "FEW_ROWS", request.param)


def test_our_class_is_the_one_under_test():
    assert upstream.OneHotEncoder is OneHotEncoder
    assert test_encoders.OneHotEncoder is not OneHotEncoder


@estimator_checks.parametrize_with_checks([OneHotEncoder(handle_unknown="ignore")])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_global_output_transform_pandas,
        estimator_checks.check_param_validation,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
    ],
)
@pytest.mark.parametrize("sparse_output", [True, False])
def test_checks_that_scikit_learn_runs_only_on_its_own_classes(check, sparse_output):
    check("OneHotEncoder", OneHotEncoder(handle_unknown="ignore", sparse_output=sparse_output))
