"""Row selectors and assemblers that the package does not have work on both executors."""

import numpy as np
import pytest

import fastsparse
from fastsparse.engine import build as build_module

from ..clusters import BLOCK, client, s3_port  # noqa: F401
from ..plug_ins import EveryOtherRowAssembler, WithoutCommonest
from ..support import assert_same_matrix, cells_of

ROWS = [(number, "common" if number % 3 else f"v{number % 7}") for number in range(3000)]


@pytest.fixture(params=["here", "cluster"])
def build(request, write, tmp_path):
    path = write("row,value\n" + "".join(f"{number},{value}\n" for number, value in ROWS))
    where = {"client": request.getfixturevalue("client")} if request.param == "cluster" else {}
    words = {"one_hot": "value", "keep": "row", "block_size": BLOCK, "shards": True} | where
    return lambda name, **more: fastsparse.build(path, output=tmp_path / name, **words, **more)


@pytest.mark.slow
def test_a_selector_that_learns_and_drops_rows_runs_before_the_holdout(build, monkeypatch, tmp_path):
    unfiltered = build("a", holdout=0.3, holdout_output=tmp_path / "a held")[1].kept["row"]
    usual = build_module.selectors_for
    monkeypatch.setattr(build_module, "selectors_for", lambda *given: [WithoutCommonest("value"), *usual(*given)])
    training, held = build("b", holdout=0.3, holdout_output=tmp_path / "b held")
    assert held.kept["row"].tolist() == [number for number in unfiltered if number % 3 == 0]
    assert sorted([*training.kept["row"], *held.kept["row"]]) == list(range(0, 3000, 3))
    assert cells_of(training) == [[ROWS[number][1]] for number in training.kept["row"]]
    assert "value=common" not in training.feature_names


def test_an_assembler_decides_the_rows_of_the_matrix(build, monkeypatch):
    whole = build("a")
    monkeypatch.setattr(build_module, "RowAssembler", EveryOtherRowAssembler)
    halved = build("b", shard_rows=100)
    np.testing.assert_array_equal(halved.kept["row"], whole.kept["row"][::2])
    assert_same_matrix(halved.X, whole.X[::2])
