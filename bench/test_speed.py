"""pytest-benchmark runs, for comparing one change with another: `pytest bench --benchmark-autosave`."""

import pytest

import fastsparse

from .inputs import input_file

RATINGS_SPEC = fastsparse.Spec.preset("movielens").only(["label", "extract", "features"])
CLICKS_SPEC = {"label": "label", "one_hot": "C1..C26"}


@pytest.mark.parametrize("reader", ["auto", "pyarrow"])
@pytest.mark.parametrize("suffix", ["tsv", "dat", "csv"])
def test_ratings(benchmark, tmp_path, suffix, reader):
    path = input_file(f"ratings-1000000.{suffix}")
    assert len(benchmark(fastsparse.build, path, RATINGS_SPEC, tmp_path / "a.npz", reader=reader)) == 1_000_000


@pytest.mark.parametrize(
    "spec", [CLICKS_SPEC, {"hash": "C1..C26"}, {"bins": "I1..I13"}], ids=["one-hot", "hash", "bins"]
)
def test_clicks(benchmark, tmp_path, spec):
    assert len(benchmark(fastsparse.build, input_file("clicks-1000000.csv"), spec, tmp_path / "a.npz")) == 1_000_000
