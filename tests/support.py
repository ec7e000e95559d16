"""Helpers that several test modules share."""

import csv
import io
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from packaging.version import Version

from fastsparse.sklearn.versions import IS_KNOWN

ROOT = Path(__file__).parent.parent
YEAR = r"year=title:\((\d{4})\)$"
RATINGS_FLAGS = ["--label", "rating", "--extract", YEAR, "--one-hot", "movie_id,year", "--multi-hot", "genres"]
RATINGS_FLAGS += ["--one-hot", "user_id,gender,age,occupation"]
needs_fast_encoder = pytest.mark.skipif(not IS_KNOWN, reason="this scikit-learn is newer than the fast encoder knows")


def is_at_least(library, least):
    return Version(version(library)) >= Version(least)


def assert_same_matrix(actual, expected):
    """Equal entries, with ours in canonical form: sorted, without duplicates or stored zeros."""
    actual = scipy.sparse.csr_matrix((actual.data, actual.indices, actual.indptr), actual.shape, copy=True)
    actual.check_format(full_check=True)
    assert actual.has_canonical_format and actual.data.all()
    expected = scipy.sparse.csr_matrix(expected, copy=True)
    expected.sum_duplicates()
    expected.eliminate_zeros()
    assert actual.shape == expected.shape
    for name in ("indptr", "indices", "data"):
        np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name), name)


def decoded(dataset):
    """The names of the columns that each row sets."""
    X, names = dataset.X, dataset.feature_names
    return [
        [names[column] for column in X.indices[start:end]] for start, end in zip(X.indptr, X.indptr[1:], strict=False)
    ]


def as_csv(header, rows, line_end="\n"):
    text = io.StringIO()
    csv.writer(text, lineterminator="\r\n").writerows([header, *rows])
    return text.getvalue() if line_end == "\r\n" else text.getvalue().replace("\r\n", line_end)


def cells_of(dataset):
    """The text of each cell of a dataset whose features are all one-hot, with "" for a missing one."""
    return [[name.split("=", 1)[1].replace("<missing>", "") for name in row] for row in decoded(dataset)]


def labelled(write, labels, name="data.csv"):
    return write("x;y\n" + "".join(f"a;{each}\n" for each in labels), name)
