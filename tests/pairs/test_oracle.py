"""Every combination of the flags gives the oracle's matrices, however the work is divided."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastsparse import InputError, interactions

from ..clusters import client, s3_port  # noqa: F401
from ..support import assert_same_matrix
from . import oracle

ROLES = {"user": "user", "item": "item"}
ENTRIES = [{}, *({"value": "value", "duplicates": rule} for rule in ("sum", "mean", "max", "last"))]
CORES = [{}, {"min_user": 3}, {"min_item": 3}, {"min_user": 3, "min_item": 4}]
SPLITS = [{}, {"holdout_last": 1}, {"holdout_last": 3}, {"holdout_after": 6}, {"holdout": 0.3, "seed": 1}]
SPLITS += [{"holdout_last": [2, 1]}, {"holdout_after": [4, 7]}]
LIKES = [None, "like", "grow"]
FLAGS = list(itertools.product(ENTRIES, CORES, SPLITS, LIKES))
# Sums of these are exact in any order. The last list needs all the bits of a float64.
VALUES = [[1, 2, 3, 4.5], [-2, 0, 2], [0.5, 2**30 + 1, 2**-10, 2**40 + 1]]


def made_up(seed, rows=150, users=25, items=20, values=VALUES[0], spelling="{}"):
    """Events in which the first user and the first item have a large share, and many times are equal."""
    rng = np.random.default_rng(seed)
    drawn = {name: (count * rng.random(rows) ** 2.5).astype(int) for name, count in [("user", users), ("item", items)]}
    ids = {name: list(map(spelling.format, numbers)) for name, numbers in drawn.items()}
    return pd.DataFrame(ids | {"value": rng.choice(values, rows), "time": rng.integers(0, 10, rows)})


def check(folder, events, flags, form="csv", to_files=False, **running):
    entry, core, split, like = flags
    words = entry | core | split
    if "holdout_last" in split or "holdout_after" in split or (entry.get("duplicates") == "last" and like):
        words["holdout_time"] = "time"
    expected_words = {word: value for word, value in words.items() if word not in ("holdout", "seed")}
    if like:
        earlier = interactions(events[: len(events) // 3 + 1], **ROLES)
        words |= {"like": earlier, "grow": like == "grow"}
        expected_words |= {"like": (list(earlier.user_ids), list(earlier.item_ids)), "grow": like == "grow"}
    expected = oracle.interactions(events, **expected_words)

    source = events if form == "frame" else folder / f"events.{form}"
    if form != "frame":
        getattr(events, f"to_{form}")(source, index=False)
    if to_files:
        count = max(map(np.size, split.values()), default=0)
        running |= {"output": folder / "train", "holdout_output": [folder / f"test{at}" for at in range(count)]}
    try:
        found = interactions(source, **ROLES, **words, **running)
    except InputError as error:
        assert "leave" in str(error) and (expected is None or "holdout" in split), error
        return
    if "holdout" not in split:
        return oracle.assert_as_expected(found, expected)
    train, test = found
    assert not train.X.multiply(test.X).nnz
    assert_same_matrix(train.X + test.X, expected[0][0])
    assert_same_matrix(test.X, interactions(events, **ROLES, **words)[1].X)


@pytest.mark.slow
def test_every_combination_of_flags(tmp_path):
    for seed, flags in enumerate(FLAGS):
        events = made_up(seed, values=VALUES[seed % 7 % 3])
        check(tmp_path, events, flags, block_size=[None, 64, 700][seed % 11 % 3], threads=seed % 13 % 3 + 1)


@settings(max_examples=settings.default.max_examples * 2 // 3)
@given(
    events=st.builds(
        made_up,
        seed=st.integers(0, 1000),
        rows=st.sampled_from([200, 40, 3, 1]),
        users=st.sampled_from([30, 5, 1]),
        items=st.sampled_from([20, 3000, 1]),
        values=st.sampled_from(VALUES),
        spelling=st.sampled_from(["{}", "id-{}", "a rather long name {}"]),
    ),
    flags=st.sampled_from(FLAGS),
    form=st.sampled_from(["csv", "parquet", "frame"]),
    storing=st.sampled_from(
        [{}, {"to_files": True}, {"to_files": True, "compress": True}, {"to_files": True, "shard_rows": 7}]
    ),
    block_size=st.sampled_from([None, 30, 200, 1000]),
    threads=st.integers(1, 4),
)
def test_any_input_divided_in_any_way(tmp_path_factory, events, flags, form, storing, block_size, threads):
    check(tmp_path_factory.mktemp("pairs"), events, flags, form, **storing, block_size=block_size, threads=threads)


@pytest.mark.slow
@pytest.mark.parametrize("first", range(5))
def test_every_combination_on_a_cluster(client, tmp_path_factory, first):  # noqa: F811
    for seed in range(first, len(FLAGS), 5):
        events = made_up(seed, values=VALUES[seed % 7 % 3])
        folder = tmp_path_factory.mktemp("pairs")
        check(folder, events, FLAGS[seed], to_files=True, client=client, block_size=[None, 60, 150][seed % 11 % 3])
        assert not list(folder.glob("*/.*")), "no file of the workers is left"


@pytest.mark.slow
def test_a_cluster_names_the_lines_of_a_repeat(client, write, out):  # noqa: F811
    source = write("user,item,value\n" + "".join(f"{row},1,1\n" for row in range(500)) + "3,1,2\n")
    with pytest.raises(InputError, match="line 502.*comes again, after line 5"):
        interactions(source, output=out, **ROLES, value="value", client=client, block_size=60)


@pytest.mark.slow
@pytest.mark.parametrize("flags", FLAGS[::37])
def test_inputs_with_several_ranges_of_the_usual_size(tmp_path, flags):
    events = made_up(0, rows=700_000, users=20_000, items=3000)
    events.loc[::2, "user"] = "7"  # more than a range holds
    check(tmp_path, events, flags)


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["ml-latest-small", "movietweetings"])
def test_real_ratings(real_data, folder):
    names = ["user", "item", "value", "time"]
    if folder == "movietweetings":
        files = [real_data / folder / name for name in ("ratings.dat", "movies.dat")]
        form = {"sep": "::", "engine": "python", "dtype": str, "keep_default_na": False}
    else:
        files = [real_data / folder / name for name in ("ratings.csv", "movies.csv")]
        form = {"header": 0, "dtype": str}
    events = pd.read_csv(files[0], names=names, **form)
    movies = pd.read_csv(files[1], names=["item", "title", "genres"], **form)
    words = {"value": "value", "min_user": 5, "min_item": 5, "holdout_last": 1, "holdout_time": "time"}
    has_header = "header" in form
    join = {"file": files[1], "key": "item", "columns": ["item", "title", "genres"], "header": has_header}
    found = interactions(files[0], columns=names, header=has_header, **ROLES, **words, join=[join], multi_hot="genres")
    oracle.assert_as_expected(found, oracle.interactions(events, **words))

    genres = movies.drop_duplicates().set_index("item").genres.loc[found[0].item_ids].str.get_dummies("|")
    for data in found:
        at = [data.item_feature_names.index(f"genres={name}") for name in genres]
        np.testing.assert_array_equal(data.item_features[:, at].toarray(), genres)
