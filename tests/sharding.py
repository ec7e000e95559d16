"""Data and comparisons for the tests of shards and of the cluster."""

import json
import random
import re

import numpy as np
import scipy.sparse

import fastsparse
from fastsparse.model.stored import stored_state

from .support import as_csv, assert_same_matrix

HEADER = ["stars", "mood", "user", "shop", "tags", "price", "when", "title", "weight"]
EVERY_KIND = [
    {"one_hot": "user,year"},
    {"one_hot": "shop", "min_frequency": 12},
    {"multi_hot": "tags", "max_categories": 9},
    {"numeric": "weight"},
    {"bins": "price", "bin_count": 4},
    {"bins": "when", "bin_strategy": "uniform"},
    {"hash": "user,title", "hash_width": 64},
    {"cross": "mood,price"},
    {"hash_cross": "user,shop", "hash_width": 32},
]
RICH = {"label": "stars", "features": EVERY_KIND, "extract": r"year=title:\((\d{4})\)$", "keep": "user,price,title"}
PLAIN = {"label": "stars", "one_hot": "user,shop"}


def sales(count=600, seed=0):
    """Rows whose users, shops and tags drift, so that no two ranges see the same ones."""
    draw = random.Random(seed)
    return [
        [
            draw.randint(1, 5),
            draw.choice(["glad", "sad", "calm"] if row > count // 2 else ["sad", "calm"]),
            draw.randrange(row // 8 + 3),
            f"shop{draw.randrange(row // 40, row // 40 + 9 + 3 * seed)}",
            "|".join(draw.sample("abcdefghijklmnop"[: 4 + row // 50], draw.randrange(4))),
            "" if row % 97 == 50 else round(draw.lognormvariate(2, 1), 2),
            draw.randrange(10_000),
            f"Tale {draw.randrange(40)}, part 2 ({draw.randint(1990, 1999)})",
            draw.randint(-2, 9),
        ]
        for row in range(count)
    ]


def sales_csv(count=600, seed=0):
    return as_csv(HEADER, sales(count, seed))


def manifest_of(folder):
    return json.loads((folder / "manifest.json").read_text())


def parts_of(folder):
    return [folder / part["file"] for part in manifest_of(folder)["parts"]]


def stamps(folder, pattern="part-*"):
    """What shows that a file was written again."""
    return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.glob(pattern)}


def summary_counts(dataset):
    """The summary without what rightly differs: the outputs' names, the number of parts and the time."""
    lines = [re.sub(r"^\S+: (.* non-zeros, \w+).*", r"\1", line) for line in dataset.summary.splitlines()]
    return lines[:-1]


def assert_same_dataset(actual, expected):
    assert_same_matrix(actual.X, expected.X)
    assert actual.X.dtype == expected.X.dtype
    assert actual.about == expected.about and list(actual.kept) == list(expected.kept)
    pairs = [(actual.y, expected.y), (actual.weights, expected.weights), (actual.classes, expected.classes)]
    for ours, theirs in [*pairs, *zip(actual.kept.values(), expected.kept.values(), strict=True)]:
        np.testing.assert_array_equal(ours, theirs, strict=True)
    np.testing.assert_array_equal(actual.codes().numbers, expected.codes().numbers)
    np.testing.assert_equal(stored_state(actual.encoding.model), stored_state(expected.encoding.model))


def assert_sound_folder(folder, expected):
    """It loads as the expected data, scipy alone reads its parts, and it holds nothing else."""
    assert_same_dataset(fastsparse.load(folder), expected)
    parts = parts_of(folder)
    assert_same_matrix(scipy.sparse.vstack([scipy.sparse.load_npz(part) for part in parts], "csr"), expected.X)
    types = set()
    for part in parts:
        with np.load(part) as members:
            assert members["indices"].dtype == members["indptr"].dtype == np.int32
            dtypes = [members[name].dtype for name in members.files if name == "y" or name.startswith("keep_")]
            types.add(tuple("text" if dtype.kind == "U" else dtype for dtype in dtypes))
    assert len(types) == 1
    assert set(folder.iterdir()) == {*parts, folder / "manifest.json", folder / manifest_of(folder)["encoding"]}


def assert_as_in_one_piece(folder, source, spec=None, holdout=None, like=None, choices=None, **running):
    """Builds a folder, and held-out ones beside it, and compares them with a build in memory. Returns the first."""
    words = {"like": like, **(holdout or {}), **(choices or {})}
    expected = fastsparse.build(source, spec, **words)
    expected = expected if holdout else [expected]
    folders = [folder, *(folder.with_name("held" + "+" * at) for at in range(len(expected) - 1))]
    actual = fastsparse.build(source, spec, folder, holdout_output=folders[1:], **words, **running)
    actual = actual if holdout else [actual]
    for each, ours, theirs in zip(folders, actual, expected, strict=True):
        assert_same_dataset(ours, theirs)
        assert_sound_folder(each, theirs)
        assert summary_counts(ours) == summary_counts(theirs)
    return actual[0]
