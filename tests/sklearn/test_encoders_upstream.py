"""scikit-learn's own tests and checks, run from the installed package on our encoders."""

import importlib.util

import pytest
from sklearn.base import clone
from sklearn.preprocessing.tests import test_encoders
from sklearn.utils import estimator_checks

from fastsparse.sklearn import OneHotEncoder, OrdinalEncoder


def _import_tests():
    """Runs the module afresh, since its parameters capture the classes when it is imported."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sklearn.preprocessing.OneHotEncoder", OneHotEncoder)
        patch.setattr("sklearn.preprocessing.OrdinalEncoder", OrdinalEncoder)
        module = importlib.util.module_from_spec(test_encoders.__spec__)
        test_encoders.__spec__.loader.exec_module(module)
    return module


pytestmark = [pytest.mark.filterwarnings("ignore:Found unknown categories"), pytest.mark.usefixtures("both_paths")]
ORDINAL = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
upstream = _import_tests()
globals().update((name, test) for name, test in vars(upstream).items() if name.startswith("test_"))


@pytest.mark.parametrize("kind", [OneHotEncoder, OrdinalEncoder])
def test_our_class_is_the_one_under_test(kind):
    assert getattr(upstream, kind.__name__) is kind
    assert getattr(test_encoders, kind.__name__) is not kind


@estimator_checks.parametrize_with_checks([OneHotEncoder(handle_unknown="ignore"), ORDINAL])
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
@pytest.mark.parametrize(
    "encoder",
    [OneHotEncoder(handle_unknown="ignore"), OneHotEncoder(handle_unknown="ignore", sparse_output=False), ORDINAL],
)
def test_checks_that_scikit_learn_runs_only_on_its_own_classes(check, encoder):
    check(type(encoder).__name__, clone(encoder))
