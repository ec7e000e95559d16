"""Files of this version, of scipy, and of nobody: each is read right or refused in words."""

import json
import os
import pickle
import random
import zipfile

import numpy as np
import pytest
import scipy.sparse

import fastsparse
from fastsparse.dataset import dataset
from fastsparse.store import member

from ..storage_support import as_json, members_of, numbered, rewritten
from ..support import ROOT, assert_same_matrix, decoded, is_at_least

# Never build this file again: it stands for those that users have.
STORED, SOURCE = (ROOT / "tests/data/version-1" / f"small.{suffix}" for suffix in ("npz", "csv"))
FUZZ_ROUNDS = 3000 if os.environ.get("HYPOTHESIS_PROFILE") == "thorough" else 100
STORED_ROWS = [
    "town=Alby; zone=1; weekday=0; tags=a; tags=b; size=<number>; age=[-inf, 35); device=#5; "
    "device,age=phone,[-inf, 35); town,device=#1",
    "town=<infrequent>; zone=2; weekday=1; tags=b; size=<missing>; age=[35, inf); device=#1; "
    "device,age=tablet,[35, inf); town,device=#2",
    "town=Alby; zone=1; weekday=0; age=[35, inf); device=#5; device,age=phone,[35, inf); town,device=#1",
    "town=<infrequent>; zone=<missing>; weekday=6; tags=a; tags=c; size=<number>; age=<missing>; device=#2; "
    "device,age=東京,<missing>; town,device=#3",
]


def assert_is_the_stored_dataset(data):
    assert ["; ".join(row) for row in decoded(data)] == STORED_ROWS
    assert data.X[:, 11].toarray().ravel().tolist() == [1.5, 0, 0, -2] and data.X.sum() == 33.5
    assert data.classes[data.y].tolist() == ["yes", "no", "yes", "maybe"]
    kept = {name: column.tolist() for name, column in data.kept.items()}
    assert kept == {"id": [7, 8, 9, 10], "weight": [0.5, 1, 2, 1], "note": ["first", "", "café", "last"]}


@pytest.mark.parametrize("mmap", [False, True])
def test_a_file_of_version_1_opens_whole(mmap):
    data = fastsparse.load(STORED, mmap=mmap)
    assert_is_the_stored_dataset(data)
    assert_same_matrix(scipy.sparse.load_npz(STORED), data.X)
    kinds = {"one_hot", "multi_hot", "numeric", "bins", "hash", "cross", "hash_cross"}
    assert {feature.kind for feature in data.encoding.features} == kinds


def test_a_file_of_version_1_serves_like_without_its_side_file(cli, tmp_path):
    assert cli("build", SOURCE, "-o", tmp_path / "a.npz", "--like", STORED)[0] == 0
    assert_is_the_stored_dataset(fastsparse.load(tmp_path / "a.npz"))
    assert "join: towns.csv on town, no match for 1 row" in cli("inspect", STORED)[1]


def test_the_reference_page_names_every_member_and_vocabulary_array():
    page, members = (ROOT / "docs" / "file-format.md").read_text(), members_of(STORED)
    arrays = {name.split("/")[1].split("_")[-1] for name in json.loads(members["vocabulary_index"].tobytes())}
    assert all(f"{name}`" in page for name in [*(name for name in members if "keep" not in name), *arrays])


DENSE = np.array([[0, 2, 0], [0, 0, 0], [3, 0, 1]])


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize(
    "X",
    [
        *(scipy.sparse.csr_matrix(DENSE.astype(dtype)) for dtype in (bool, np.int8, np.longdouble, complex)),
        scipy.sparse.csr_array(([1.0, 0.0, 2.0], np.array([2, 0, 2]), np.array([0, 3])), (1, 3)),
        *([scipy.sparse.csr_array(DENSE[0])] if is_at_least("scipy", "1.14") else []),
        scipy.sparse.csr_matrix((0, 3)),
        scipy.sparse.csr_matrix((2, 0)),
    ],
)
def test_any_csr_file_of_scipy_opens(tmp_path, X, compressed, mmap):
    scipy.sparse.save_npz(tmp_path / "a.npz", X, compressed)
    data = fastsparse.load(tmp_path / "a.npz", mmap=mmap)
    assert data.X.dtype == X.dtype and (data.y, data.encoding, data.feature_names, data.kept) == (None, None, None, {})
    np.testing.assert_array_equal(data.X.toarray(), np.atleast_2d(X.toarray()))
    assert sum(batch.sum() for batch, _ in data.batches(2, seed=0)) == X.sum()


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize("y, expected", [([1, 2, 3], [1, 2, 3]), ([1], None), (np.array([1, 2, {}]), None)])
def test_a_hand_made_file_with_spare_room_and_foreign_types(tmp_path, monkeypatch, mmap, y, expected):
    monkeypatch.setattr(dataset, "READ_AT_ONCE", 0)
    monkeypatch.setattr(member, "_HELD_IN_MEMORY", 0)
    arrays = {"data": np.array([2, 3, 1, 9], ">f4"), "indices": np.array([1, 0, 2, 99], ">u2")}
    np.savez_compressed(tmp_path / "a.npz", format="csr", shape=(3, 3), indptr=[0, 1, 1, 3], y=y, **arrays)
    data = fastsparse.load(tmp_path / "a.npz", mmap=mmap)
    assert_same_matrix(next(data.batches(5))[0], DENSE)
    assert_same_matrix(fastsparse.load(tmp_path / "a.npz", mmap=mmap).X, DENSE)
    assert (data.y if data.y is None else data.y.tolist()) == expected


def commands(path, folder):
    return [
        ["inspect", path],
        ["inspect", path, "--row", 3, "--json"],
        ["export", path, "--to", "libffm", "--keep-labels", "-o", folder / "out", "--quiet"],
        ["build", SOURCE, "--like", path, "-o", folder / "out", "--quiet"],
    ]


def with_members(**changes):
    return lambda path: rewritten(STORED, path, **changes)


def lzma_copy(path):
    with zipfile.ZipFile(STORED) as source, zipfile.ZipFile(path, "w", zipfile.ZIP_LZMA) as target:
        for name in source.namelist():
            target.writestr(name, source.read(name))


NOT_NPZ = "is damaged, or is not an .npz file"
NOT_OURS = "holds no encoding: fastsparse did not write it"
BAD_FILES = {  # how to make it, what `load` says, and what --like says if it minds
    "absent": (lambda path: None, "No such file", "No such file"),
    "empty": (lambda path: path.touch(), NOT_NPZ, NOT_NPZ),
    "pickle": (lambda path: path.write_bytes(pickle.dumps(DENSE)), NOT_NPZ, NOT_NPZ),
    "truncated": (lambda path: path.write_bytes(STORED.read_bytes()[:-30]), NOT_NPZ, NOT_NPZ),
    "renamed": (
        lambda path: path.write_bytes(b"z.npy".join(STORED.read_bytes().rsplit(b"y.npy", 1))),
        "directory",
        "directory",
    ),
    "lzma": (lzma_copy, "other than deflate", "other than deflate"),
    "dense": (lambda path: np.savez(path, X=DENSE), "holds no sparse matrix", NOT_OURS),
    "csc": (
        lambda path: scipy.sparse.save_npz(path, scipy.sparse.csc_matrix(DENSE)),
        "'csc' format, not CSR",
        NOT_OURS,
    ),
    "newer": (with_members(format_version=np.array(3), format=None), "format version 3", "upgrade it"),
    "encoding": (lambda path: fastsparse.Encoding.load(STORED).save(path), "an encoding without a matrix", None),
    "pickled data": (with_members(data=np.ones(36, object)), "pickled objects", None),
    "no indices": (with_members(indices=None), "it has no indices.npy", None),
    "no kept": (with_members(keep_id=None), "it has no keep_id.npy", None),
    "short y": (with_members(y=np.arange(3)), "y.npy has the wrong type or size", None),
    "float indices": (with_members(indices=np.zeros(36)), "indices.npy has the wrong type", None),
    "shape": (with_members(shape=np.array([4, -1])), "its shape is not a matrix's", None),
    "about": (with_members(about=as_json({"kept": {"a": 1}})), "what it says about the matrix is not sound", None),
    "negative index": (with_members(indices=np.full(36, -1, np.int8)), "indices.npy has a number out of range", None),
    "wrapping index": (with_members(indices=np.full(36, 2**32)), "indices.npy has a number out of range", None),
    "falling indptr": (with_members(indptr=np.array([0, 9, 5, 37, 36])), "indptr.npy has a number out of", None),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_bad_files_are_refused_in_words(cli, tmp_path, name):
    make, message, like_message = BAD_FILES[name]
    make(path := tmp_path / "bad.npz")
    with pytest.raises(fastsparse.InputError, match=message):
        fastsparse.load(path)
    for command, expected in zip(commands(path, tmp_path), [message] * 3 + [like_message], strict=True):
        status, _, error = cli(*command)
        assert status == 0 if expected is None else status == 1 and expected in error and "bad.npz" in error


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"shape": np.array([4, 33])}, "its encoding does not fit the matrix"),
        ({"y": np.array([0, 1, 2, 3])}, "y holds something other than the numbers of its classes"),
        ({"spec": as_json({"features": 1})}, "its encoding is not sound"),
        ({"spec": np.array([{}])}, "pickled objects"),
        ({"vocabulary_index": as_json({"0/gaps": ["|O", 0, 1]})}, "its vocabulary index is not sound"),
        ({"keep_note": np.full(4, -1, np.int32).view("U1")}, "a kept column holds something other than text"),
    ],
)
def test_members_that_disagree(cli, tmp_path, changes, message):
    status, _, error = cli("inspect", rewritten(STORED, tmp_path / "bad.npz", **changes), "--row", 3)
    assert status == 1 and message in error


def test_a_mapped_matrix_is_checked_before_torch_gets_it(tmp_path):
    pytest.importorskip("torch")
    data = fastsparse.load(rewritten(STORED, tmp_path / "bad.npz", indices=np.full(36, 99, np.int32)), mmap=True)
    with pytest.raises(fastsparse.InputError, match="out of range"):
        data.to_torch("csc")


def test_a_file_cut_short_after_opening(tmp_path):
    data = numbered(100, tmp_path / "a.npz", mmap=True)
    os.truncate(tmp_path / "a.npz", 500)
    with pytest.raises(fastsparse.InputError, match="cut short"):
        next(data.batches(5))


def test_folders_that_are_not_whole(cli, tmp_path):
    def refusal():
        status, _, error = cli("inspect", tmp_path)
        assert status == 1
        return error

    numbered(5, tmp_path, shard_rows=2)
    first, second, last = sorted(tmp_path.glob("part*"))
    assert "is one part of a folder" in cli("build", SOURCE, "--like", first, "-o", tmp_path / "a.npz")[2]
    assert len(fastsparse.load(first)) == 2
    last.write_bytes(first.read_bytes())
    assert "does not have the size that the manifest gives" in refusal()
    rewritten(second, tmp_path / "a.npz", y=None).replace(second)
    assert "differs from the other parts in having a label" in refusal()
    second.unlink()
    assert f"{second.name}: cannot be read" in refusal()
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"shape": [5, "wide"]}))
    assert "its sizes are not counts" in refusal()


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.slow
def test_a_flipped_bit_is_refused_or_harmless(tmp_path, compress):
    fastsparse.build(SOURCE, output=tmp_path / "a.npz", like=STORED, compress=compress)
    content, rng, refused = (tmp_path / "a.npz").read_bytes(), random.Random(0), 0
    for _ in range(5 * FUZZ_ROUNDS):
        damaged = bytearray(content)
        damaged[rng.randrange(len(content))] ^= 1 << rng.randrange(8)
        (tmp_path / "a.npz").write_bytes(damaged)
        try:
            assert_is_the_stored_dataset(fastsparse.load(tmp_path / "a.npz"))
        except fastsparse.InputError:
            refused += 1
    assert refused > FUZZ_ROUNDS


def altered_json(value, rng):
    if not isinstance(value, dict | list) or not value or rng.random() < 0.1:
        return rng.choice([None, -1, 0, 1, 2, 8, 2**40, 0.5, True, "", "town", "(", "<u8", "|b1", "<i4", "<f8", [], {}])
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.15:
        del value[key]
    else:
        value[key] = altered_json(value[key], rng)
    return value


def altered(name, array, rng):
    if name in ("spec", "about", "vocabulary_index") and rng.random() < 0.9:
        return as_json(altered_json(json.loads(array.tobytes()), rng))
    if rng.random() < 0.3:
        other_type = np.ones(array.shape, rng.choice(["?", "u1", "u8", "f2", "f4", "c8", "S1", "U1", "M8[s]"]))
        return rng.choice([None, array.ravel()[1:], array.ravel()[:0], array[None], other_type])
    content = np.frombuffer(array.tobytes(), np.uint8).copy()
    for _ in range(rng.randint(1, 3)):
        content[rng.randrange(len(content))] = rng.choice([0, 1, 2, 3, 49, 97, 127, 128, 255])
    return content.view(array.dtype).reshape(array.shape)


@pytest.mark.slow
def test_altered_members_with_sound_checksums_never_crash_a_command(cli, tmp_path):
    members, rng, statuses = members_of(STORED), random.Random(0), set()
    for _ in range(FUZZ_ROUNDS):
        name = rng.choice([*members, *["spec", "vocabulary", "vocabulary_index"] * 4])
        path = rewritten(STORED, tmp_path / "a.npz", **{name: altered(name, members[name], rng)})
        for command in commands(path, tmp_path):
            status, _, error = cli(*command)
            assert status == 0 or error.startswith("fastsparse: ")
            statuses.add(status)
    assert statuses >= {0, 1}
