"""A whole spec as a transformer."""

import pickle

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from fastsparse import Spec, build
from fastsparse.sklearn import SparseEncoder
from fastsparse.spec.options import FEATURE_OPTIONS

from ..support import assert_same_matrix


def test_sparse_encoder_never_encodes_the_label_or_a_kept_column(write):
    frame, side = pd.DataFrame({"k": [1, 2], "w1": [2, 3], "w2": [4, 5]}), write("k,v\n1,10\n2,20\n")
    for spec, names in [
        ({"header": True, "columns": "a,y,w", "label": "y", "keep": "w,gone"}, ["a=1", "a=2"]),
        ({"join": f"{side}:k", "label": "v", "keep": "w1..w2"}, ["k=1", "k=2"]),
        ({"header": True, "columns": "w1,k,w2", "one_hot": "w1"}, ["w1=1", "w1=2"]),
    ]:
        encoder = SparseEncoder(spec)
        assert_same_matrix(encoder.fit_transform(frame), encoder.transform(frame))
        assert encoder.get_feature_names_out().tolist() == names


def test_sparse_encoder_in_a_search():
    frame = pd.DataFrame({"town": list("abcd") * 10, "tags": ["x|y", "y"] * 20, "n": range(40)})
    specs = [Spec(label="y", keep="id", numeric="n"), Spec(label="y", one_hot="town", multi_hot="tags")]
    pipeline = make_pipeline(SparseEncoder(), LogisticRegression())
    search = GridSearchCV(pipeline, {"sparseencoder__spec": specs}, cv=2).fit(frame, frame.town.isin(["a", "b"]))
    best = pickle.loads(pickle.dumps(search.best_estimator_))
    assert search.best_score_ == 1 and best.predict(frame[:3]).tolist() == [True, True, False]
    assert best[:-1].get_feature_names_out().tolist() == ["town=a", "town=b", "town=c", "town=d", "tags=x", "tags=y"]
    assert_same_matrix(best[0].transform(frame), build(frame, one_hot="town", multi_hot="tags").X)


def test_each_option_is_a_parameter():
    assert set(SparseEncoder().get_params()) == {"spec", "dtype", *FEATURE_OPTIONS}
    encoder = clone(SparseEncoder({"hash": "a", "hash_width": 4}).set_params(hash_width=8, dtype=np.int8))
    X = encoder.fit_transform({"a": ["x"]})
    assert X.shape == (1, 8) and X.dtype == np.int8


def test_options_are_tuned_one_by_one():
    frame = pd.DataFrame({"town": list("abcd") * 20, "n": [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3] * 5})
    encoder = SparseEncoder({"one_hot": "town", "bins": "n", "bin_strategy": "uniform"})
    grid = {"sparseencoder__max_categories": [2, None], "sparseencoder__bin_count": [2, 4]}
    search = GridSearchCV(make_pipeline(encoder, LogisticRegression(C=100)), grid, cv=2, error_score="raise")
    search.fit(frame, frame.town.isin(["a", "b"]) & (frame.n == 1))
    assert search.best_params_ == {"sparseencoder__max_categories": None, "sparseencoder__bin_count": 4}


def test_a_pickle_from_before_the_options_were_parameters():
    earlier = SparseEncoder.__new__(SparseEncoder)
    earlier.spec = {"one_hot": "a"}
    assert clone(pickle.loads(pickle.dumps(earlier))).fit_transform({"a": ["x", "y"]}).shape == (2, 2)
