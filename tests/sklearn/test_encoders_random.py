"""Compares our encoders with scikit-learn's over random data and parameters. ENCODER_EXAMPLES asks for a longer run."""

import os
import re
import warnings
from unittest import mock

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from hypothesis import HealthCheck, Phase, assume, given, settings
from hypothesis import strategies as st
from sklearn import preprocessing

from fastsparse.sklearn import OneHotEncoder, OrdinalEncoder, base, categories, columns, dense, matrix, objects

from ..support import is_at_least

WORDS = ["", "a", "b", " a", "A", "a\0", "a\0b", "\xe9", "e\u0301", "\uffff", "\U0001f600", "long " * 9, "long " * 8]
# The values that a column of each type draws from.
POOLS = {
    "text": WORDS,
    "gappy text": [*WORDS[:4], None],
    "object": [*WORDS[:4], None, np.nan, float("nan"), "\ud800", np.str_("b")],
    "number object": [0, 1, True, 1.0, 2.5, 2**70, None, np.nan],
    "mixed object": [17, 17.0, "flute", "17", b"17"],
    "bytes": [b"", b"a", b"a\0b", b"\x7f"],  # scikit-learn fails on other bytes in a list with text
    "int64": [0, 1, 2, -1, -(2**63), 2**63 - 1, 4_000_000_000_000],
    "int8": [0, 1, 2, -128, 127],
    "uint64": [0, 1, 2**63, 2**64 - 1, 2**64 - 4097],  # no two make one float, where we would differ
    "gappy int": [0, 1, 2, None],
    "float64": [0.0, -0.0, 1.0, 2.0, 0.1, np.nan, -np.nan],
    "float32": [0.0, 1.0, 0.1, np.nan],
    "bool": [False, True],
    "gappy bool": [False, True, None],
    "datetime64[s]": [0, 86_400, -5],
}
TYPED = ["int64", "int8", "uint64", "float64", "float32", "bool"]
ARROW_TYPES = {"text": "string", "gappy text": "large_string", "gappy int": "int32", "gappy bool": "bool"}
NAN_STRINGS = [pd.StringDtype("python", np.nan)] if is_at_least("pandas", "2.3") else []
PANDAS_TYPES = {
    "text": ["str", "string", "string[python]", "category", object, pd.ArrowDtype(pa.string())],
    "gappy text": ["str", "category", object, *NAN_STRINGS],
    "gappy int": ["Int64", "category", "int32[pyarrow]", "Float32"],
    "gappy bool": ["boolean", "category", "bool[pyarrow]"],
    "int8": ["int8", "category", "Int8", "Sparse[int8]"],
    "bool": ["bool", "category"],
    "float32": ["float32", "category"],
    "datetime64[s]": ["datetime64[s]", "datetime64[s, UTC]"],
}


def numpy_array(kinds, cells, choice):
    dtype = {"text": "U", "bytes": "S"}.get(kinds[0], kinds[0] if kinds[0] in [*TYPED, "datetime64[s]"] else object)
    array = np.array(cells, dtype).T
    return np.ascontiguousarray(array) if choice % 2 else array


def rows_list(kinds, cells, choice):
    return [list(row) for row in zip(*cells, strict=True)]


def pandas_frame(kinds, cells, choice):
    frame = {}
    for number, (kind, column) in enumerate(zip(kinds, cells, strict=True)):
        dtypes = PANDAS_TYPES.get(kind, [kind if kind in TYPED else object])
        frame[f"c{number}"] = pd.Series([column[-1], *column], dtype=dtypes[(choice + number) % len(dtypes)])
    return pd.DataFrame(frame)[1:]


def arrow_table(kinds, cells, choice):
    arrays = [pa.array([column[-1], *column], ARROW_TYPES.get(k, k)) for k, column in zip(kinds, cells, strict=True)]
    chunked = [pa.chunked_array([array[1 : 1 + choice], array[1 + choice :]]) for array in arrays]
    return pa.table(chunked, [f"c{number}" for number in range(len(kinds))])


def polars_frame(kinds, cells, choice):
    frame = pl.DataFrame(arrow_table(kinds, cells, choice))
    return frame.cast({pl.String: pl.Categorical}) if choice % 2 else frame


CONTAINERS = {
    numpy_array: list(POOLS),
    rows_list: list(POOLS),
    pandas_frame: list(POOLS),
    arrow_table: [*ARROW_TYPES, *TYPED],
    polars_frame: [*ARROW_TYPES, *TYPED],
}


def one_hot_parameters(draw, train):
    return {
        "drop": draw(st.sampled_from([None, None, "first", "if_binary", [column[0] for column in train]])),
        "dtype": draw(st.sampled_from([np.float64, np.float32, np.int8, bool])),
        "handle_unknown": draw(st.sampled_from(["error", "ignore", "infrequent_if_exist", "warn"])),
        "sparse_output": draw(st.booleans()),
    }


def ordinal_parameters(draw, train):
    unknown_value = draw(st.sampled_from([-1, -1, None, None, np.nan, 2, 99]))
    return {
        "dtype": draw(st.sampled_from([np.float64, np.float64, np.float32, np.int64, np.int8, object])),
        "encoded_missing_value": draw(st.sampled_from([np.nan, -1, -2, 2])),
        "handle_unknown": "error" if unknown_value is None else "use_encoded_value",
        "unknown_value": unknown_value,
    }


@st.composite
def problems(draw, own_parameters):
    container, choice = draw(st.sampled_from(list(CONTAINERS))), draw(st.integers(0, 11))
    kinds = draw(st.lists(st.sampled_from(CONTAINERS[container]), min_size=1, max_size=3))
    kinds = kinds[:1] * len(kinds) if container is numpy_array else kinds

    def cells():
        rows = draw(st.integers(1, 14))
        return [draw(st.lists(st.sampled_from(POOLS[kind]), min_size=rows, max_size=rows)) for kind in kinds]

    train, test = cells(), cells()
    parameters = own_parameters(draw, train) | {
        "max_categories": draw(st.sampled_from([None, None, 1, 2, 3])),
        "min_frequency": draw(st.sampled_from([None, None, 2, 0.3])),
    }
    train, test = container(kinds, train, choice), container(kinds, test, choice)
    has_large = bool({"int64", "uint64"} & set(kinds))
    # Where numpy rounds the large integers of one list and not of the other, only we recognise them.
    if container is rows_list and has_large:
        assume(np.array(train).dtype.kind == np.array(test).dtype.kind)
    # scikit-learn cannot count bytes or dates against given categories.
    if draw(st.integers(0, 3)) == 0 and not {"bytes", "mixed object", "datetime64[s]"} & set(kinds):
        # Large integers that are given stay exact, where scikit-learn rounds them beside another type.
        assume(not has_large or len(set(kinds)) == 1 or container is pandas_frame)
        given_categories = outcome(lambda: preprocessing.OneHotEncoder().fit(test).categories_, raw=True)
        parameters["categories"] = given_categories if isinstance(given_categories, list) else "auto"
    return parameters, train, test


def described(result):
    if scipy.sparse.issparse(result):
        return type(result), result.shape, described([result.data, result.indices, result.indptr])
    if isinstance(result, np.ndarray):
        return result.dtype, result.shape, repr(result.tolist())
    return [described(each) for each in result] if isinstance(result, list) else result


def outcome(call, raw=False):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warnings.filterwarnings("ignore", "invalid value encountered in cast")  # from a step that ours does not take
        try:
            result = call()
        except (AttributeError, IndexError, OverflowError, TypeError, ValueError) as error:
            # Unknown values are listed in the order of a set, which varies from run to run.
            message = str(error)
            return type(error), sorted(re.split(r"\[|\]|, ", message)) if "Found unknown" in message else message
    return result if raw else (described(result), [(each.category, str(each.message)) for each in caught])


def behaviour(encoder, train, test):
    yield outcome(lambda: encoder.fit_transform(train))
    if hasattr(encoder, "_n_features_outs") or hasattr(encoder, "_missing_indices"):  # what `fit` sets last
        for name in ("categories_", "drop_idx_", "infrequent_categories_", "n_features_in_", "feature_names_in_"):
            yield outcome(lambda name=name: getattr(encoder, name))
        yield outcome(encoder.get_feature_names_out)
        yield outcome(lambda: encoder.transform(test))
        yield outcome(lambda: encoder.inverse_transform(encoder.transform(train)))
    if isinstance(encoder, preprocessing.OrdinalEncoder):  # whose `fit` alone takes a shorter way
        yield outcome(lambda: encoder.fit(train).categories_)


def quick(examples):
    return settings(
        max_examples=int(os.environ.get("ENCODER_EXAMPLES", examples)),
        derandomize=True,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )


def assert_alike(ours, theirs, problem):
    parameters, train, test = problem
    expected = list(behaviour(theirs(**parameters), train, test))
    assert list(behaviour(ours(**parameters), train, test)) == expected
    with (
        mock.patch.object(columns, "FEW_ROWS", 0),
        mock.patch.object(matrix, "BLOCK_ROWS", 4),
        mock.patch.object(base, "THREADED_ROWS", 8),
        mock.patch.multiple(dense, BLOCK_CELLS=6, LEAST_BLOCK_ROWS=1),
        mock.patch.multiple(objects, STEP_ROWS=5, JOINED_ROWS=2, LEAST_ROWS=4, SHARED_ROWS=6),
        mock.patch.object(categories, "UNCODED_ROWS", 7),
    ):
        assert list(behaviour(ours(**parameters), train, test)) == expected


@pytest.mark.slow
@quick(400)
@given(problems(one_hot_parameters))
def test_one_hot_encoders_behave_alike(problem):
    assert_alike(OneHotEncoder, preprocessing.OneHotEncoder, problem)


@quick(100)
@given(problems(ordinal_parameters))
def test_ordinal_encoders_behave_alike(problem):
    assert_alike(OrdinalEncoder, preprocessing.OrdinalEncoder, problem)
