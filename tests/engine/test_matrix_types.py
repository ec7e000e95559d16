"""The types of a matrix's arrays."""

import numpy as np
import pytest

import fastsparse
from fastsparse import build
from fastsparse.core import csr


def test_index_width(write, tmp_path, monkeypatch):
    path = write("a,b,c\nx,y,z\nu,v,w\n")
    build(path, {"features": [{"hash": name} for name in "abc"], "hash_width": 2**30}, tmp_path / "wide.npz")
    stored = np.load(tmp_path / "wide.npz")
    assert stored["indices"].dtype == stored["indptr"].dtype == np.int64
    assert (stored["indices"] >> 30).tolist() == [0, 1, 2, 0, 1, 2]
    with pytest.raises(fastsparse.FastsparseError, match="too many to list"):
        _ = fastsparse.load(tmp_path / "wide.npz").feature_names
    path = write("a,b\n" + "x,y\n" * 3)
    for limit, dtype in [(6, np.int32), (5, np.int64)]:
        monkeypatch.setattr(csr, "INT32_LIMIT", limit)
        X = build(path).X
        assert X.indices.dtype == X.indptr.dtype == dtype and X.toarray().tolist() == [[1, 1]] * 3


@pytest.mark.parametrize("dtype", [None, "float64", "int8", "bool", np.uint16])
def test_value_type(write, dtype):
    X = build(write("a\nx\ny\n"), dtype=dtype).X
    assert X.dtype == (dtype or np.float32) and X.toarray().tolist() == [[1, 0], [0, 1]]
