"""Matrices and altered files for the tests of storage."""

import io
import json
import zipfile

import numpy as np

import fastsparse


def numbered(rows, output=None, **words):
    """A Dataset whose label is the row's number, with rows of uneven length, some of them empty."""
    rng = np.random.default_rng(rows)
    tags = np.array(["", "a", "a|b", "b|c|d", "a|b|c|d|e"])[rng.integers(0, 5, rows)]
    table = {"y": np.arange(rows), "tags": tags, "size": rng.integers(0, 4, rows) * rng.random(rows)}
    return fastsparse.build(table, output=output, label="y", multi_hot="tags", numeric="size", **words)


def members_of(path):
    with np.load(path) as stored:
        return dict(stored)


def as_json(value):
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def rewritten(source, target, **changes):
    """A copy with sound checksums in which members are replaced or, by None, removed."""
    with zipfile.ZipFile(target, "w") as archive:
        for name, array in (members_of(source) | changes).items():
            if array is not None:
                np.save(content := io.BytesIO(), array)
                archive.writestr(f"{name}.npy", content.getvalue())
    return target
