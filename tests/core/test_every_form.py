"""Train on any form of a frame and serve any other: the rows are the same, for every kind of feature."""

import os
from importlib import import_module

import numpy as np
import pytest
import scipy.sparse

from fastsparse import InputError, build
from fastsparse.model.features.numbers import NumberFeature
from fastsparse.spec.kinds import KINDS, LIST_KINDS

from ..forms import COLUMNS, forms_of, random_frame

AT_ONCE = 4
ROUNDS = 20 if os.environ.get("HYPOTHESIS_PROFILE") == "thorough" else 1
SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, ROUNDS * len(COLUMNS) // AT_ONCE))]
ROWS = 48  # more records than are served one by one


def drawn(seed, size):
    """Each round of seeds has every kind of column once."""
    round_number, turn = divmod(seed, len(COLUMNS) // AT_ONCE)
    kinds = np.random.default_rng(round_number).permutation(list(COLUMNS))[turn * AT_ONCE :][:AT_ONCE].tolist()
    return kinds, random_frame(np.random.default_rng(seed), kinds, size)


def features_for(frame, names, as_lists=True):
    """Every kind in the registry on every column, unless the kind needs numbers and the column has none.

    The kinds for lists make hashes and crosses take items too. A time's colon would part a name from a weight.
    """
    features = []
    for kind in KINDS if as_lists else [kind for kind in KINDS if kind not in LIST_KINDS]:
        for name in names:
            if kind == "weighted" and any(":" in str(value) for value in frame[name]):
                continue
            feature = {kind: [name, "other"] if KINDS[kind].together else [name]}
            try:
                build(frame, features=[feature])
            except InputError as error:
                assert "is not a finite number" in str(error)
            else:
                features.append(feature)
    return features


def differing(encoding, X, expected):
    """The features in which two matrices differ."""
    columns = (X != expected).nonzero()[1]
    return [each[:2] for each in encoding.features if ((columns >= each.start) & (columns < each.stop)).any()]


def loses_zone(frame):
    """Parquet gives a categorical column of zoned times back in UTC."""
    return any(getattr(getattr(dtype, "categories", None), "tz", None) for dtype in frame.dtypes)


def unless_zone_differs(encode, *arguments):
    try:
        return encode(*arguments)
    except InputError as error:
        assert "is not in the time zone that the column had" in str(error)
        return None


def singly(encoding, records):
    return scipy.sparse.vstack([encoding.transform([record]) for record in records], format="csr")


@pytest.mark.slow
@pytest.mark.parametrize("as_lists", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_every_pair_of_forms_gives_the_same_rows(seed, as_lists, tmp_path):
    names, frame = drawn(seed, 2 * ROWS)
    spec = {
        "features": [*features_for(frame, names, as_lists), {"one_hot": [f"end of {name}" for name in names]}],
        "extract": [{"name": f"end of {name}", "column": name, "pattern": "..?.?$"} for name in names],
    }
    training_forms = forms_of(frame[:ROWS], tmp_path / "training")
    serving_forms = forms_of(frame, tmp_path / "serving")  # the later rows have values that training lacks
    for trained_on, source in training_forms.items():
        data = build(source, spec)
        encoding = data.encoding
        served = {name: unless_zone_differs(encoding.transform, form) for name, form in serving_forms.items()}
        expected = served[trained_on]
        assert not differing(encoding, expected[:ROWS], data.X), trained_on
        for name, X in served.items():
            assert X is None or not differing(encoding, X, expected), (trained_on, name)
        some = slice(ROWS - 8, ROWS + 4)
        assert not differing(encoding, singly(encoding, serving_forms["records"][some]), expected[some]), trained_on
        assert all(X is not None for X in served.values()) or loses_zone(frame)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_typed_input_and_a_text_one_in_one_build_share_their_columns(seed, tmp_path):
    names, frame = drawn(seed, ROWS)
    forms = forms_of(frame, tmp_path / "forms")
    # A measurement is the number that each input gives, and pandas may write a float32 with all its digits.
    features = features_for(frame, names, as_lists=seed % 2)
    measures = {
        kind for kind in KINDS if issubclass(import_module(f"fastsparse.model.features.{kind}").FEATURE, NumberFeature)
    }
    spec = {"features": [each for each in features if not (measures & set(each) and "float32" in str(each))]}
    for text in ("pandas.csv", "polars.csv", "arrow.csv"):
        alone = build([forms[text]] * 2, spec)
        for pair in ([forms[text], forms["arrow.feather"]], [frame, forms[text]]):
            both = build(pair, spec)
            assert both.encoding.features == alone.encoding.features, text
            assert not differing(alone.encoding, both.X, alone.X), text


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_join_keys_and_holdout_groups_are_the_same_in_every_form(seed, tmp_path):
    names, frame = drawn(seed, ROWS)
    frame["row"] = range(ROWS)
    forms = forms_of(frame, tmp_path / "forms")
    for name in names:
        words = {"one_hot": "other", "keep": "row", "holdout": 0.5, "holdout_by": name}
        held = set()
        for form in forms.values():
            try:
                held.add(tuple(build(form, **words)[1].kept["row"]))
            except InputError as error:  # a boolean has two groups, which may fall on one side
                held.add(error.cause)
        assert len(held) == 1 or name == "float32 of any size", name  # above 2^24, its forms are other integers

        side = frame[[name, "row"]].dropna().drop_duplicates(name).set_axis([name, "first"], axis=1)
        firsts = dict(zip(side[name], side["first"] + 0.5, strict=True))
        expected = [firsts.get(value, 0) for value in frame[name]]
        side_forms = forms_of(side.assign(first=side["first"] + 0.5).reset_index(drop=True), tmp_path / name)
        for side_form in ("pandas.csv", "polars.csv", "arrow.csv", "pandas.parquet"):
            for form_name, form in forms.items():
                data = build(form, join={"file": side_forms[side_form], "key": name}, numeric="first")
                assert data.X[:, 0].toarray().ravel().tolist() == expected, (name, side_form, form_name)
