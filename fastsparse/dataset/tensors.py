"""A scipy matrix as a sparse tensor of PyTorch's."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.csr import Matrix
from ..errors import FastsparseError, SpecError, printable

if TYPE_CHECKING:
    import torch


def to_torch(matrix: Callable[[], Matrix], layout: str, dtype: "torch.dtype | None") -> "torch.Tensor":
    if layout not in ("csr", "csc", "coo"):
        raise SpecError(f"the layout must be 'csr', 'csc' or 'coo', not {layout!r}")
    torch = imported_torch("to_torch")
    dtype = _torch_dtype(torch, dtype)
    X = matrix()
    if not X.has_canonical_format:  # torch takes it on trust, and another program's file may not have it
        X = X.copy()
        X.sum_duplicates()
    X = X.tocsc() if layout == "csc" else X
    values = torch.from_numpy(np.require(X.data, requirements="A")).to(dtype=dtype)
    if layout == "coo":
        places = np.empty((2, X.nnz), np.int64)
        places[0] = np.repeat(np.arange(X.shape[0], dtype=X.indptr.dtype), np.diff(X.indptr))
        places[1] = X.indices
        return torch.sparse_coo_tensor(
            torch.from_numpy(places), values, X.shape, is_coalesced=True, check_invariants=False
        )
    indptr, indices = (torch.from_numpy(np.require(array, requirements="A")) for array in (X.indptr, X.indices))
    make = torch.sparse_csr_tensor if layout == "csr" else torch.sparse_csc_tensor
    return make(indptr, indices, values, X.shape, check_invariants=False)


def imported_torch(user: str) -> Any:
    try:
        import torch
    except ImportError:
        raise MissingTorch(f"{user} needs PyTorch: pip install torch") from None
    return torch


class MissingTorch(FastsparseError, ImportError):
    """So that the usual `except ImportError` works too."""


def _torch_dtype(torch: Any, dtype: Any) -> Any:
    if dtype is None or isinstance(dtype, torch.dtype):
        return dtype
    found = getattr(torch, dtype if isinstance(dtype, str) else getattr(dtype, "__name__", str(dtype)), None)
    if not isinstance(found, torch.dtype):
        raise SpecError(f"dtype must be a type of torch or numpy, or its name, not {printable(repr(dtype))}")
    return torch.float64 if dtype is float else found
