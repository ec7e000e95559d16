"""What our OrdinalEncoder adds to scikit-learn's, and what its caches and threads must not break."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import OrdinalEncoder as Reference

from fastsparse.sklearn import OrdinalEncoder

from ..support import needs_fast_encoder
from .test_one_hot import frame

LENIENT = {"handle_unknown": "use_encoded_value", "unknown_value": -1}


def test_input_large_enough_for_threads_and_blocks():
    train, test = frame(70_000), frame(50_000, 1)
    ours, theirs = (kind(min_frequency=2, **LENIENT) for kind in (OrdinalEncoder, Reference))
    np.testing.assert_array_equal(ours.fit_transform(train), theirs.fit_transform(train), strict=True)
    found = ours.transform(test)
    np.testing.assert_array_equal(found, theirs.transform(test), strict=True)
    assert found.flags.c_contiguous


@needs_fast_encoder
def test_pandas_na_is_nan(both_paths):
    X = pd.DataFrame({"a": pd.Series(["b", pd.NA, ""], dtype="string")})
    encoder = OrdinalEncoder(encoded_missing_value=-2)
    assert encoder.fit_transform(X).tolist() == encoder.transform(X).tolist() == [[1], [-2], [0]]


@needs_fast_encoder
def test_large_ids_stay_apart(both_paths):
    X = pd.DataFrame({"a": pd.Series([2**53 + 1, None, 2**53], dtype="Int64")})
    encoder = OrdinalEncoder(encoded_missing_value=-2)
    assert encoder.fit_transform(X).tolist() == encoder.transform(X).tolist() == [[1], [-2], [0]]


def test_parameters_set_after_fit_take_effect():
    encoder, probe = OrdinalEncoder().fit(np.array([["a"], [np.nan]], object)), np.array([["z"], [np.nan]], object)
    with pytest.raises(ValueError, match="unknown categories"):
        encoder.transform(probe)
    assert encoder.set_params(**LENIENT, encoded_missing_value=-2).transform(probe).tolist() == [[-1], [-2]]
    found = encoder.set_params(unknown_value=7, dtype=np.int8).transform(probe)
    assert (found.tolist(), found.dtype) == ([[7], [-2]], np.int8)


def test_a_category_can_be_appended_after_fit():
    encoder = OrdinalEncoder(**LENIENT).fit([["a"], ["b"]])
    assert encoder.transform([["z"]]).tolist() == [[-1]]
    encoder.categories_[0] = np.append(encoder.categories_[0], "z")
    assert encoder.transform([["z"]]).tolist() == [[2]]


@needs_fast_encoder
@pytest.mark.parametrize(("last", "parameters"), [(np.nan, {}), (2.0, {"min_frequency": 2})])
def test_no_category_can_be_added_beside_nan_or_infrequent_ones(last, parameters):
    encoder = OrdinalEncoder(**parameters).fit([[1.0], [1.0], [last]])
    encoder.categories_[0] = np.array([0.0, 1.0, last])
    with pytest.raises(ValueError, match="has changed since"):
        encoder.transform([[1.0]])


def test_a_pickle_serves_our_class_and_the_one_for_newer_versions():
    X = frame(600)
    encoder = OrdinalEncoder(max_categories=5)
    expected = encoder.fit_transform(X)
    plain = Reference()
    vars(plain).update(encoder.__getstate__())
    for each in (pickle.loads(pickle.dumps(encoder)), plain):
        np.testing.assert_array_equal(each.transform(X), expected)


def test_fit_transform_honours_a_subclass():
    class Shifted(OrdinalEncoder):
        def transform(self, X):
            return super().transform(X) + 1

    assert Shifted().fit_transform([[5], [9]]).tolist() == [[1], [2]]


def test_the_parents_fit_can_be_called_directly():
    assert Reference.fit(OrdinalEncoder(), [[5], [9]]).transform([[9]]).tolist() == [[1]]
