"""Every way to read a column of objects gives scikit-learn's categories and ordinals."""

import numpy as np
import pytest
from sklearn.preprocessing import OrdinalEncoder as Reference

from fastsparse.sklearn import OrdinalEncoder, columns, objects


class Caseless(str):
    def __eq__(self, other):
        return self.lower() == str(other).lower()

    def __hash__(self):
        return hash(self.lower())


LATE_CELLS = {
    "strings": ["", "\xe9", "\U0001f600", "long " * 40],
    "usual gaps": [None, "", np.nan],
    "a step of gaps": [None] * 20,
    "other gaps": [None, float("nan"), np.float32("nan")],
    "NUL": ["a\0", "\0", None],
    "numpy string": [np.str_("new")],
    "surrogate": ["\ud800"],
    "subclass": [Caseless("WORD 1")],
}


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("late", LATE_CELLS.values(), ids=LATE_CELLS)
def test_cells_that_first_come_in_a_later_step(monkeypatch, late, shared):
    monkeypatch.setattr(columns, "FEW_ROWS", 0)
    monkeypatch.setattr(objects, "STEP_ROWS", 8)
    monkeypatch.setattr(objects, "JOINED_ROWS", 3)
    monkeypatch.setattr(objects, "LEAST_ROWS", 0)
    monkeypatch.setattr(objects, "SHARED_ROWS", 0)
    words = [f"word {number % 5}" for number in range(20)]
    cells = [*words, *late, "last"] * (3 if shared else 1)
    X = np.array([cells, cells[::-1]], object).T.copy()
    assert objects.shares_objects(X[:, 0]) == shared
    ours, theirs = OrdinalEncoder(min_frequency=2), Reference(min_frequency=2)
    np.testing.assert_array_equal(ours.fit_transform(X), theirs.fit_transform(X))
    np.testing.assert_array_equal(ours.transform(X), theirs.transform(X))
    assert repr(ours.categories_) == repr(theirs.categories_)


def test_identities_are_ids_and_cannot_be_written():
    column = np.array([["a", 1], [None, 2], [2.5, 3]], object)[::-1, 0]
    ids = objects.identities(column)
    assert ids.tolist() == list(map(id, column))
    assert not ids.flags.writeable
