import gc
import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import scipy.sparse

import fastsparse
from fastsparse.core import csr
from fastsparse.dataset import batches, dataset
from fastsparse.store import opening
from fastsparse.system import system

from ..storage_support import numbered
from ..support import assert_same_matrix

ROWS = 150_000  # enough for every array to have several spans
FORMS = {
    "plain": {},
    "compressed": {"compress": True},
    "shards": {"shard_rows": 41_000},
    "compressed shards": {"shard_rows": 70_001, "compress": True},
}


@pytest.fixture(autouse=True)
def small_windows(monkeypatch):
    monkeypatch.setattr(dataset, "READ_AT_ONCE", 0)
    monkeypatch.setattr(batches, "RUN_COST", 1000)
    monkeypatch.setattr(batches, "RANGE_ROWS", 50_000)
    monkeypatch.setattr(batches, "RANGE_ENTRIES", 30_000)


@pytest.fixture(scope="module")
def whole():
    return numbered(ROWS)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forms")
    for name, words in FORMS.items():
        numbered(ROWS, folder / name, **words)
    return folder


def order_of(data, **how):
    return np.concatenate([y for _, y in data.batches(7000, **how)])


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shuffle", [False, True])
def test_every_row_comes_once_with_its_label_in_full_batches(whole, stored, form, shuffle):
    found = list(fastsparse.load(stored / form).batches(4096, shuffle=shuffle, seed=1))
    assert [X.shape[0] for X, _ in found] == [len(y) for _, y in found] == [4096] * (ROWS // 4096) + [ROWS % 4096]
    assert all(X.indices.dtype == X.indptr.dtype == np.int32 for X, _ in found)
    order = np.concatenate([y for _, y in found])
    np.testing.assert_array_equal(np.sort(order) if shuffle else order, np.arange(ROWS))
    assert_same_matrix(scipy.sparse.vstack([X for X, _ in found]), whole.X[order])
    np.testing.assert_array_equal(order, order_of(whole, shuffle=shuffle, seed=1))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("mmap", [False, True])
def test_whole_arrays_are_the_same_in_every_form(whole, stored, form, mmap):
    data = fastsparse.load(stored / form, mmap=mmap)
    assert_same_matrix(data.X, whole.X)
    np.testing.assert_array_equal(data.y, whole.y)
    np.testing.assert_array_equal(order_of(data), whole.y)


@pytest.mark.parametrize("form", ["plain", "compressed"])
def test_scipy_reads_members_of_many_spans(whole, stored, form):
    assert_same_matrix(scipy.sparse.load_npz(stored / form), whole.X)


def test_a_mapped_array_is_an_aligned_view_of_the_file(tmp_path):
    numbered(100, tmp_path / "a.npz")
    data = fastsparse.load(tmp_path / "a.npz", mmap=True)
    for array in (data.X.data, data.X.indices, data.X.indptr, data.y):
        assert array.ctypes.data % 64 == 0 and not array.flags.writeable
    with open(tmp_path / "a.npz", "r+b") as file:
        file.seek((tmp_path / "a.npz").read_bytes().index(data.y.tobytes()))
        file.write(b"\x07")
    assert data.y[0] == 7


def test_the_seed_decides_the_order(whole):
    assert (order_of(whole, seed=1) == order_of(whole, shuffle=True, seed=1)).all()
    assert (order_of(whole, seed=1) == order_of(whole, seed=2)).mean() < 0.01
    assert (order_of(whole, shuffle=True) == order_of(whole, shuffle=True)).mean() < 0.01


def test_each_shuffled_batch_is_a_fair_sample_of_a_sorted_file(whole):
    order = order_of(whole, seed=0)
    for batch in order.reshape(-1, 5000):
        assert np.abs(np.bincount(batch * 10 // ROWS, minlength=10) - 500).max() < 120
    assert abs(np.corrcoef(order, np.arange(ROWS))[0, 1]) < 0.02
    assert (np.abs(np.diff(order)) == 1).mean() < 0.001


def test_a_shuffle_reads_long_runs_and_each_byte_about_once(stored, monkeypatch):
    monkeypatch.setattr(batches, "RUN_COST", 4000)
    monkeypatch.setattr(batches, "default_threads", lambda: 1)
    sizes, read = [], system.read_at
    monkeypatch.setattr(system, "read_at", lambda *arguments: sizes.append(read(*arguments)) or sizes[-1])
    order_of(fastsparse.load(stored / "plain"), seed=0)
    assert sum(sizes) < 2.2 * (stored / "plain").stat().st_size  # once to verify, once to use
    assert len(sizes) < ROWS / 100


def test_a_window_is_freed_before_the_next_without_the_collector(stored, monkeypatch):
    monkeypatch.setattr(batches, "RUN_COST", 200)
    monkeypatch.setattr(batches, "default_threads", lambda: 2)
    data = fastsparse.load(stored / "plain")
    order_of(data)  # so that every span has been verified
    gc.disable()
    tracemalloc.start()
    try:
        assert sum(len(y) for _, y in data.batches(1000, seed=0)) == ROWS
        assert tracemalloc.get_traced_memory()[1] < (stored / "plain").stat().st_size / 3
    finally:
        tracemalloc.stop()
        gc.enable()


@pytest.mark.parametrize("size", [1, 3, 10, 11])
def test_tiny_shards_with_few_open_at_once(tmp_path, monkeypatch, size):
    monkeypatch.setattr(opening, "_OPEN_SHARDS", 2)
    data = numbered(10, tmp_path / "parts", shard_rows=2)
    for shuffle in (False, True):
        found = list(data.batches(size, shuffle))
        order = np.concatenate([y for _, y in found])
        assert len(found) == -(-10 // size) and sorted(order) == list(range(10))
        assert_same_matrix(scipy.sparse.vstack([X for X, _ in found]), data.X[order])


def test_batches_of_an_int64_file_are_int32(tmp_path, monkeypatch):
    monkeypatch.setattr(csr, "INT32_LIMIT", 500)
    data = numbered(1000, tmp_path / "a.npz")
    assert data.X.indices.dtype == np.int64
    for X, y in data.batches(50, seed=0):
        assert X.indices.dtype == X.indptr.dtype == np.int32
        assert_same_matrix(X, data.X[y])


def test_changing_a_batch_leaves_the_dataset_alone():
    data = numbered(100)
    for X, y in data.batches(30):
        X.data[:], y[:] = 0, 0
    assert data.X.data.all() and data.y[-1] == 99


@pytest.mark.parametrize("compressed", [False, True])
def test_a_scipy_file_has_batches_without_labels(whole, tmp_path, compressed):
    scipy.sparse.save_npz(tmp_path / "a.npz", whole.X[:20_000], compressed)
    data = fastsparse.load(tmp_path / "a.npz")
    assert_same_matrix(scipy.sparse.vstack([X for X, _ in data.batches(999)]), whole.X[:20_000])
    found = list(data.batches(999, seed=0))
    assert all(y is None for _, y in found) and sum(X.nnz for X, _ in found) == data.entries
    assert os.listdir(tmp_path) == ["a.npz"]


@pytest.mark.parametrize("size", [0, -1, 2.5, None])
def test_a_bad_size_is_refused_at_once(whole, size):
    with pytest.raises(fastsparse.SpecError, match="batch size must be a whole number"):
        whole.batches(size)


@pytest.mark.parametrize("form", ["plain", "compressed"])
@pytest.mark.parametrize("shuffle", [False, True])
def test_no_damaged_row_is_handed_out(whole, stored, tmp_path, form, shuffle):
    content = bytearray((stored / form).read_bytes())
    content[len(content) // 2] ^= 1
    (tmp_path / "a.npz").write_bytes(content)
    with pytest.raises(fastsparse.InputError, match="is damaged"):
        for X, y in fastsparse.load(tmp_path / "a.npz").batches(4096, shuffle):
            assert_same_matrix(X, whole.X[y])
    with pytest.raises(fastsparse.InputError, match="is damaged"):
        _ = fastsparse.load(tmp_path / "a.npz").X


STREAM_UNDER_A_CAP = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))
import fastsparse
for shuffle in (False, True):
    rows = labels = columns = 0
    for X, y in fastsparse.load(sys.argv[1]).batches(4096, shuffle):
        rows, labels, columns = rows + len(y), labels + int(y.sum()), columns + int(X.indices.sum())
    print(rows, labels, columns)
"""


@pytest.mark.large
@pytest.mark.parametrize("compress", [False, True])
def test_past_4_gib(tmp_path, compress):
    import zipfile

    import pyarrow as pa

    step, steps, features = 100_000, 55, 100
    cells = {f"c{at}": (np.arange(step) + at) % 10 for at in range(features)}
    blocks = (pa.record_batch({"y": np.arange(step) + step * number, **cells}) for number in range(steps))
    source = pa.RecordBatchReader.from_batches(pa.record_batch({"y": cells["c0"], **cells}).schema, blocks)
    path, rows = tmp_path / "large.npz", step * steps
    try:
        fastsparse.build(source, output=path, label="y", dtype="float64", compress=compress)
        with zipfile.ZipFile(path) as archive:
            assert archive.getinfo("data.npy").file_size > 2**32 and (compress or path.stat().st_size > 2**32)
            assert archive.testzip() is None
        X = scipy.sparse.load_npz(path)
        assert X.shape == (rows, 10 * features) and X.nnz == rows * features and X.data.min() == X.data.max() == 1
        assert X[-1].indices.tolist() == [10 * at + (9 + at) % 10 for at in range(features)]
        expected = f"{rows} {rows * (rows - 1) // 2} {int(X.indices.sum())}"
        del X
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # each of its threads would take from the cap
        printed = subprocess.check_output([sys.executable, "-c", STREAM_UNDER_A_CAP, path], env=environment, text=True)
        assert printed.splitlines() == [expected] * 2
    finally:
        path.unlink(missing_ok=True)
