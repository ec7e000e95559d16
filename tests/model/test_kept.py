"""Columns kept beside the matrix."""

import numpy as np
import pytest

from fastsparse import build

from ..support import labelled


@pytest.mark.parametrize(
    "cells, expected",
    [
        (["7", "-3", "9223372036854775807"], np.array([7, -3, 2**63 - 1])),
        (["0.50", "", "2"], np.array([0.5, np.nan, 2])),
        *[(cells, np.array(cells)) for cells in (["007", "7"], ["1", "9223372036854775808"], ["é中😀", ""])],
        *[(cells, np.array(cells)) for cells in (["9007199254740993", ""], ["12e3", "1"], ["1.5", "1.2.3"])],
    ],
)
def test_kept_columns_lose_nothing(write, tmp_path, cells, expected):
    data = build(labelled(write, cells), keep="y", output=tmp_path / "a.npz", block_size=3)
    assert data.feature_names == ["x=a"] and data.kept["y"].dtype.kind == expected.dtype.kind
    np.testing.assert_array_equal(np.load(tmp_path / "a.npz")["keep_y"], expected)


def test_kept_columns_under_like(write):
    data = build(labelled(write, ["007"]), keep="y")
    assert build(labelled(write, ["12345"]), like=data).kept["y"].tolist() == ["12345"]
    assert build(write("x\na\n"), like=data).kept == {}
