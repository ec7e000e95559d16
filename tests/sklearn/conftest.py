import pytest

from fastsparse.sklearn import columns


@pytest.fixture(params=[0, columns.FEW_ROWS], ids=["many rows", "few rows"])
def both_paths(request, monkeypatch):
    monkeypatch.setattr(columns, "FEW_ROWS", request.param)
