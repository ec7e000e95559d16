"""What our OneHotEncoder adds to scikit-learn's, and what its caches and threads must not break."""

import copy
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
import sklearn
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder as Reference

from fastsparse.core import csr
from fastsparse.sklearn import OneHotEncoder

from ..support import needs_fast_encoder


def frame(rows, seed=0):
    rng = np.random.default_rng(seed)
    words = pd.Series(rng.zipf(1.3, rows)).astype(str).mask(rng.random(rows) < 0.1)
    return pd.DataFrame({"word": words, "boxed": words.astype(object), "number": rng.integers(-9, 40, rows)})


def assert_same(found, expected):
    assert (type(found), found.shape) == (type(expected), expected.shape)
    for part in ("indptr", "indices", "data"):
        np.testing.assert_array_equal(getattr(found, part), getattr(expected, part), strict=True)


def test_input_large_enough_for_threads_and_long_chunks():
    train, test = pd.concat([frame(40_000), frame(30_000, 1)]), frame(60_000, 2)
    ours, theirs = (kind(min_frequency=2, handle_unknown="ignore") for kind in (OneHotEncoder, Reference))
    assert_same(ours.fit_transform(train), theirs.fit_transform(train))
    assert_same(ours.transform(test), theirs.transform(test))
    assert list(ours.get_feature_names_out()) == list(theirs.get_feature_names_out())


def test_huge_ids(both_paths):
    assert OneHotEncoder().fit_transform([[2], [4_000_000_000_000]]).toarray().tolist() == [[1, 0], [0, 1]]
    tracemalloc.start()
    try:
        assert OneHotEncoder().fit_transform(np.arange(100_000)[:, None] * 40_000_000).shape == (100_000, 100_000)
        assert tracemalloc.get_traced_memory()[1] < 40e6
    finally:
        tracemalloc.stop()


def test_numbers_and_text_never_merge(both_paths):
    with pytest.raises(TypeError, match=r"uniformly strings or numbers. Got \['int', 'str'\]"):
        OneHotEncoder().fit(np.array([[17], ["flute"], ["17"]], object))
    encoder = OneHotEncoder(handle_unknown="ignore").fit([["17"]])
    assert encoder.transform(np.array([["17"], [17], [b"17"]], object)).toarray().tolist() == [[1], [0], [0]]
    with pytest.raises(TypeError, match="uniformly strings or numbers"):
        encoder.partial_fit([[17]])


@pytest.mark.parametrize(("limit", "dtype"), [(8, np.int32), (7, np.int64)])
@needs_fast_encoder
def test_indices_widen_only_when_they_must(both_paths, monkeypatch, limit, dtype):
    monkeypatch.setattr(csr, "INT32_LIMIT", limit)
    X = [[0, 1], [1, 0], [1, 1], [0, 0]]
    matrix = OneHotEncoder().fit_transform(X)
    assert matrix.indices.dtype == matrix.indptr.dtype == dtype
    assert (matrix != Reference().fit_transform(X)).nnz == 0


@pytest.mark.parametrize("dtype", [object, "string", "string[python]", pd.ArrowDtype(pa.string())])
@needs_fast_encoder
def test_pandas_na_is_nan(both_paths, dtype):
    X = pd.DataFrame({"a": pd.Series(["b", pd.NA, "", pd.NA], dtype=dtype)})
    encoder = OneHotEncoder()
    assert encoder.fit_transform(X).indices.tolist() == encoder.transform(X).indices.tolist() == [1, 2, 0, 2]
    assert list(encoder.get_feature_names_out()) == ["a_", "a_b", "a_nan"]


@needs_fast_encoder
def test_null_in_an_arrow_dictionary_is_none(both_paths):
    encoder = OneHotEncoder()
    assert encoder.fit_transform(pa.table({"a": pa.array(["b", None, "a"]).dictionary_encode()})).indices.tolist() == [
        1,
        2,
        0,
    ]
    assert encoder.categories_[0].tolist() == ["a", "b", None]


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"min_frequency": 0.01, "drop": "first"},
        {"categories": [["2", "1"], ["1", np.nan], [0, 5]], "max_categories": 2, "handle_unknown": "ignore"},
    ],
)
def test_partial_fit_equals_fit(parameters):
    X, encoder = frame(3000), OneHotEncoder(**parameters)
    for batch in (X[:1], X[1:90], X[90:]):
        encoder.partial_fit(batch).transform(batch)
    assert_same(encoder.transform(X), Reference(**parameters).fit_transform(X))


def test_refused_batch_changes_nothing():
    encoder = OneHotEncoder(drop=["a"], min_frequency=0.4).partial_fit([["a"], ["b"]])
    with pytest.raises((AttributeError, ValueError)):  # "a" would become infrequent
        encoder.partial_fit([["c"]] * 9)
    assert encoder.transform([["a"], ["b"]]).toarray().tolist() == [[0], [1]]


@needs_fast_encoder
def test_edits_after_fit_take_effect():
    encoder = OneHotEncoder(min_frequency=2, handle_unknown="ignore").fit([["a"], ["a"], ["b"]])
    probe = [["a"], ["z"]]
    assert encoder.transform(probe).toarray().tolist() == [[1, 0], [0, 0]]
    assert encoder.set_params(handle_unknown="infrequent_if_exist").transform(probe).indices.tolist() == [0, 1]
    encoder.categories_[0][0] = "z"
    assert encoder.transform(probe).indices.tolist() == [1, 0]
    encoder.categories_[0] = np.array(["a", "z"], object)
    assert encoder.transform(probe).indices.tolist() == [0, 1]
    encoder.categories_ = [np.array(["a"], object)]
    with pytest.raises(ValueError, match="has changed since"):
        encoder.transform(probe)


@pytest.mark.parametrize("duplicate", [lambda same: same, copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
@needs_fast_encoder
def test_large_categories_refuse_edits_in_place_even_in_copies(duplicate):
    original = OneHotEncoder().fit(np.arange(5000)[:, None])
    original.transform([[7]])
    encoder = duplicate(original)
    assert encoder.transform([[7]]).indices.tolist() == [7]
    with pytest.raises(ValueError, match="read-only"):
        encoder.categories_[0][0] = -1
    encoder.categories_[0] = encoder.categories_[0][::-1].copy()
    assert encoder.transform([[7]]).indices.tolist() == [4992]


def test_threads_share_a_fitted_encoder():
    X = frame(4000)
    encoder, expected = OneHotEncoder().fit(X), Reference().fit_transform(X)
    parts = [slice(start, start + size) for start in range(0, 3000, 200) for size in (1, 900)]
    with ThreadPoolExecutor(4) as pool:
        for part, found in zip(parts, pool.map(lambda part: encoder.transform(X[part]), parts), strict=True):
            assert_same(found, expected[part])


@pytest.mark.slow
def test_grid_search_over_a_column_transformer():
    X = frame(900)

    def scores(kind, jobs):
        encode = make_column_transformer((kind(handle_unknown="ignore"), ["word", "number"]))
        grid = {f"columntransformer__{kind.__name__.lower()}__max_categories": [3, None]}
        search = GridSearchCV(make_pipeline(encode, LogisticRegression()), grid, cv=2, n_jobs=jobs, error_score="raise")
        return search.fit(X, X["number"] % 2).cv_results_["mean_test_score"].tolist()

    assert scores(OneHotEncoder, 2) == scores(Reference, 1)


def test_output_containers():
    X = frame(600)
    ours, theirs = (kind(sparse_output=False).set_output(transform="pandas") for kind in (OneHotEncoder, Reference))
    pd.testing.assert_frame_equal(ours.fit_transform(X), theirs.fit_transform(X))


@pytest.mark.skipif("sparse_interface" not in sklearn.get_config(), reason="the setting came later")
def test_sparse_arrays_on_request():
    with sklearn.config_context(sparse_interface="sparray"):
        assert type(OneHotEncoder().fit_transform(frame(600))) is scipy.sparse.csr_array


def test_fit_transform_honours_a_subclass():
    class Doubled(OneHotEncoder):
        def transform(self, X):
            return 2 * super().transform(X)

    assert Doubled().fit_transform([[1], [2]]).data.tolist() == [2, 2]
