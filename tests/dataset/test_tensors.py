"""Sparse tensors for PyTorch."""

import sys

import numpy as np
import pytest
import scipy.sparse

import fastsparse

from ..storage_support import numbered

pytestmark = pytest.mark.filterwarnings("ignore:Sparse CS. tensor support")


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
@pytest.mark.parametrize("words", [None, {}, {"compress": True}, {"shard_rows": 70}])
def test_a_torch_product_equals_scipys(torch, tmp_path, layout, words):
    data = numbered(200) if words is None else numbered(200, tmp_path / "a", **words)
    weights, tensor = np.random.default_rng(0).random((data.shape[1], 3)), data.to_torch(layout)
    assert tensor.layout == getattr(torch, f"sparse_{layout}") and tensor.dtype == torch.float64
    np.testing.assert_allclose((tensor @ torch.from_numpy(weights)).numpy(), data.X @ weights)


def test_torch_shares_memory(torch):
    data = numbered(200)
    tensor = data.to_torch()
    places = [each.data_ptr() for each in (tensor.values(), tensor.col_indices(), tensor.crow_indices())]
    assert places == [each.ctypes.data for each in (data.X.data, data.X.indices, data.X.indptr)]
    assert data.to_torch("coo", torch.float64).values().data_ptr() == places[0]
    for dtype in (torch.float32, np.float32, np.dtype("float32"), "float32"):
        tensor = data.to_torch("csr", dtype=dtype)
        assert tensor.dtype == torch.float32 and tensor.col_indices().data_ptr() == places[1]


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_torch_gets_a_scipy_file_in_order(torch, tmp_path, layout):
    scipy.sparse.save_npz(tmp_path / "a.npz", scipy.sparse.csr_matrix(([1.0, 2.0, 4.0], [2, 0, 2], [0, 3])), False)
    tensor = fastsparse.load(tmp_path / "a.npz", mmap=True).to_torch(layout)
    assert tensor.values().tolist() == [2, 5] and tensor.to_dense().tolist() == [[2, 0, 5]]


def test_torch_refuses_a_bad_dtype(torch):
    with pytest.raises(fastsparse.SpecError, match="dtype must be a type of torch or numpy"):
        numbered(5).to_torch(dtype="ones")


def test_a_bad_layout_and_no_torch(monkeypatch):
    data = numbered(5)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(fastsparse.SpecError, match="the layout must be"):
        data.to_torch("bsr")
    with pytest.raises(ImportError, match="pip install torch"):
        data.to_torch()
