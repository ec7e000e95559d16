"""Integers that scikit-learn turns into float64, where two above 2^53 can become one."""

from typing import Any, NamedTuple

import numpy as np

EXACT_FLOATS = 2**53


class Rounded(NamedTuple):
    """A column as scikit-learn would see it, which has lost digits, and as it is."""

    floats: np.ndarray
    exact: np.ndarray


def may_be_rounded(floats: np.ndarray) -> bool:
    return floats.dtype == np.float64 and bool(np.count_nonzero(np.abs(floats) >= EXACT_FLOATS))


def joint_dtype(earlier: np.ndarray, later: np.ndarray) -> type | None:
    """For joining two batches' values, or None for numpy's choice. numpy would spell numbers out beside text."""
    kinds = {earlier.dtype.kind, later.dtype.kind}
    return None if len(kinds) == 1 or kinds <= set("biuf") else object


def is_lossy(value: Any) -> bool:
    return isinstance(value, int | np.integer) and int(value) != float(value)


def beside_exact(floats: np.ndarray, integers: np.ndarray) -> np.ndarray | Rounded:
    """`floats` has NaN for each gap, and `integers` has the cells that are no gap."""
    if not any(map(is_lossy, integers[(integers > EXACT_FLOATS) | (integers < -EXACT_FLOATS)].tolist())):
        return floats
    if len(integers) == len(floats):
        return Rounded(floats, integers)
    exact = np.full(len(floats), np.nan, object)
    exact[floats == floats] = integers.astype(object)
    return Rounded(floats, exact)
