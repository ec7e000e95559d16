"""Filters, samples, weights, scales, several holdouts and growing give one machine's result, in shards too."""

import pytest

from fastsparse import build

from ..clusters import BLOCK, client, s3_port, submitted  # noqa: F401
from ..sharding import HEADER, RICH, assert_as_in_one_piece, sales
from ..support import as_csv

SPEC = RICH | {"positive": ">=4", "weight": "when", "group": "shop", "scale": "standard"}
CHOICES = {"where": ["mood!=calm", "year>1990"], "sample_negatives": 0.5}
SPLITS = [None, {"holdout": [0.1, 0.2]}, {"holdout": [0.2, 0.1], "holdout_time": "when"}]
SPLITS += [{"holdout_after": [7000, 9000], "holdout_time": "when"}]


@pytest.fixture(params=["shards", pytest.param("cluster", marks=pytest.mark.slow)])
def check(request, out):
    is_local = request.param == "shards"
    running = {"shard_rows": 40} if is_local else {"client": request.getfixturevalue("client")}
    return lambda *arguments, **words: assert_as_in_one_piece(out, *arguments, block_size=BLOCK, **running, **words)


@pytest.mark.slow
@pytest.mark.parametrize("split", SPLITS)
def test_choosing_rows(check, source, split):
    assert check(source, SPEC, split, choices=CHOICES).weights.max() > 10_000


def test_ranges_in_which_no_row_passes(check, source):
    assert len(check(source, RICH | {"label": "mood", "positive": "glad"}, choices={"where": "user>65"})) < 30


@pytest.mark.parametrize("choices", [{}, {"grow": True}, {"grow": True, **CHOICES}])
def test_a_later_day(check, source, write, choices):
    rows = sales(seed=2)
    rows[555][-1] = ""  # a gap that training did not have, in one part only
    first = build(source, SPEC, where="user<20")
    later = check(write(as_csv(HEADER, rows), "later.csv"), like=first, choices=choices)
    assert (
        later.shape[1] > first.shape[1] if choices else later.about["unseen_gaps"] and "unknown shop" in later.summary
    )


@pytest.mark.slow
def test_an_unknown_value_that_is_rare_in_one_range_is_counted_exactly(client, write, out, submitted):  # noqa: F811
    cells = ["new"] * 500 + [str(at) if at % 4000 else "new" for at in range(20_000)]
    path = write("c\n" + "\n".join(cells))
    data = assert_as_in_one_piece(out, path, like=build({"c": ["a"]}), client=client, block_size=2000)
    assert data.about["commonest_unknown"] == [[["new", 505]]] and submitted["count_unknown"]
