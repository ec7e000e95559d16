import os
import re

import numpy as np
import pytest
import scipy.sparse
from sklearn.datasets import load_svmlight_file

import fastsparse
from fastsparse.dataset import batches

from ..storage_support import numbered, rewritten
from ..support import assert_same_matrix

TOWNS = "y,town,tags,size\nyes,Alby,a|b,0.5\nno,Brill,,0\nyes,Alby,b,-3\n"


@pytest.fixture
def towns(write, tmp_path):
    fastsparse.build(
        write(TOWNS), output=tmp_path / "a.npz", label="y", one_hot="town", multi_hot="tags", numeric="size"
    )
    return tmp_path / "a.npz"


@pytest.fixture
def exported(cli, tmp_path):
    def run(source, *flags, to="libsvm"):
        if scipy.sparse.issparse(source):
            scipy.sparse.save_npz(tmp_path / "foreign.npz", source, compressed=False)
            source = tmp_path / "foreign.npz"
        status, _, error = cli("export", source, "--to", to, "-o", tmp_path / "out.txt", *flags)
        assert status == 0, error
        return (tmp_path / "out.txt").read_text()

    return run


def test_the_lines_of_each_format(towns, exported):
    assert exported(towns) == "1 0:1 2:1 3:1 4:0.5\n0 1:1\n1 0:1 3:1 4:-3\n"
    assert exported(towns, "--one-based") == "1 1:1 3:1 4:1 5:0.5\n0 2:1\n1 1:1 4:1 5:-3\n"
    assert exported(towns, to="libffm") == "1 0:0:1 1:2:1 1:3:1 2:4:0.5\n0 0:1:1\n1 0:0:1 1:3:1 2:4:-3\n"
    assert exported(towns, "--one-based", to="libffm").startswith("1 0:1:1 1:3:1 1:4:1 2:5:0.5\n")


@pytest.mark.parametrize("words", [{}, {"compress": True}, {"shard_rows": 700}, {"dtype": "float32"}])
def test_scikit_learn_reads_back_the_same_matrix_at_any_thread_count(tmp_path, exported, monkeypatch, words):
    monkeypatch.setattr(batches, "RANGE_ENTRIES", 100)
    data = numbered(3000, tmp_path / "a", **words)
    assert exported(tmp_path / "a", "--threads", 1) == exported(tmp_path / "a", "--threads", 5)
    X, y = load_svmlight_file(tmp_path / "out.txt", n_features=data.shape[1], zero_based=True)
    assert_same_matrix(X, data.X)
    np.testing.assert_array_equal(y, data.y)


def one_row(values):
    return scipy.sparse.csr_matrix((values, np.arange(len(values)), [0, len(values)]))


def test_floats_are_as_short_and_as_exact_as_python_writes_them(exported):
    rng = np.random.default_rng(0)
    edges = np.concatenate([2.0 ** np.arange(-1074, 1024), [float(f"1e{power}") for power in range(-323, 309)]])
    values = [rng.integers(0, 2**64, 50_000, np.uint64).view(np.float64), edges, np.nextafter(edges, 0)]
    values += [np.nextafter(edges, np.inf), rng.integers(1, 10**6, 20_000) / 10.0 ** rng.integers(-12, 12, 20_000)]
    values = np.concatenate([*values, 5e-324 * np.arange(300), [np.finfo(float).max, np.inf, -np.inf, -0.0]])
    values = values[~np.isnan(values)]
    written = [entry.split(":")[1] for entry in exported(one_row(values)).split()[1:]]
    assert written == [
        repr(value).removesuffix(".0").replace("e+", "e").replace("e-0", "e-") for value in values.tolist()
    ]


@pytest.mark.parametrize(
    "values, text",
    [
        (np.array([2**63 - 1, -(2**53) - 1]), "0 0:9223372036854775807 1:-9007199254740993\n"),
        (np.array([True]), "0 0:1\n"),
        (np.array([255], np.uint8), "0 0:255\n"),
        (np.array([np.nan, 0.1], np.float32), "0 0:nan 1:0.10000000149011612\n"),
    ],
)
def test_other_types(exported, values, text):
    assert exported(one_row(values)) == text


def test_columns_of_every_length(exported):
    columns = sorted({10**power + step for power in range(18) for step in (-1, 0, 1)} | set(range(0, 10**8, 99_991)))
    X = scipy.sparse.csr_matrix((np.ones(len(columns)), columns, [0, 0, len(columns)]), (2, 10**18))
    assert exported(X) == "0\n0 " + " ".join(f"{column}:1" for column in columns) + "\n"


def test_unsorted_and_repeated_columns_of_a_scipy_file_are_put_in_order(exported):
    assert exported(scipy.sparse.csr_matrix(([1.0, 2.0, 4.0], [2, 0, 2], [0, 3]))) == "0 0:2 2:5\n"


def test_three_hashed_features_of_2_to_the_30(tmp_path, exported):
    features = [{"hash": name} for name in "abc"]
    data = fastsparse.build(dict.fromkeys("abc", ["x"]), output=tmp_path / "a.npz", features=features, hash_width=2**30)
    expected = " ".join(f"{field}:{column}:1" for field, column in enumerate(data.X.indices))
    assert data.X.indices[-1] > 2**31 and exported(tmp_path / "a.npz", to="libffm") == f"0 {expected}\n"


def test_the_summary_says_when_there_is_no_label(cli, tmp_path):
    fastsparse.build({"a": ["x"]}, output=tmp_path / "a.npz")
    arguments = "export", tmp_path / "a.npz", "--to", "libsvm", "-o", tmp_path / "out"
    assert "1 row, 1 column counted from 0, 6 bytes\nnote: there is no label" in cli(*arguments)[2]
    assert cli(*arguments, "--quiet") == (0, "", "")


def test_no_input_is_overwritten(cli, tmp_path, towns):
    numbered(10, tmp_path / "parts", shard_rows=5)
    os.link(towns, tmp_path / "link")
    cases = [(towns, towns), (towns, tmp_path / "link")]
    for source, output in cases + [(tmp_path / "parts", path) for path in (tmp_path / "parts").iterdir()]:
        before = output.read_bytes()
        status, _, error = cli("export", source, "--to", "libsvm", "-o", output)
        assert status == 2 and "is also an input" in error and output.read_bytes() == before


def test_a_failure_midway_leaves_the_earlier_output(cli, tmp_path, write, monkeypatch):
    monkeypatch.setattr(batches, "RANGE_ENTRIES", 20)
    indices = numbered(500, tmp_path / "a.npz").X.indices.copy()
    indices[400] = 99
    bad, output = rewritten(tmp_path / "a.npz", tmp_path / "bad.npz", indices=indices), write("earlier", "out.svm")
    status, _, error = cli("export", bad, "--to", "libsvm", "-o", output, "--threads", 4)
    assert status == 1 and "indices.npy has a number out of range" in error
    assert output.read_text() == "earlier" and sorted(os.listdir(tmp_path)) == ["a.npz", "bad.npz", "out.svm"]


@pytest.mark.parametrize(
    "values, to, output, message",
    [
        ([1.0], "libffm", "out", "has no encoding to take libffm's fields from"),
        ([1j], "libsvm", "out", "complex128 numbers that the text formats cannot hold"),
        (np.array([2**63], np.uint64), "libsvm", "out", "uint64 numbers that the text formats cannot hold"),
        ([1.0], "libsvm", "-", "the output must be a file"),
        ([1.0], "libsvm", "nowhere/out", "cannot write nowhere/out"),
    ],
)
def test_refusals(cli, tmp_path, monkeypatch, values, to, output, message):
    monkeypatch.chdir(tmp_path)
    scipy.sparse.save_npz("a.npz", one_row(values))
    status, _, error = cli("export", "a.npz", "--to", to, "-o", output)
    assert status and message in error and os.listdir() == ["a.npz"]


def test_the_first_line_shows_the_full_width(tmp_path, exported):
    fastsparse.build({"c": ["a", "b", "a"]}, output=tmp_path / "parts", shard_rows=2)
    assert exported(tmp_path / "parts", to="lightgbm") == "0 0:1 1:0\n0 1:1\n0 0:1\n"
    assert exported(tmp_path / "parts", "--one-based", to="lightgbm") == "0 1:1 2:0\n0 2:1\n0 1:1\n"
    assert exported(tmp_path / "parts") == "0 0:1\n0 1:1\n0 0:1\n"


@pytest.mark.parametrize(
    "labels, refusal",
    [
        ([0, 1, 0], None),
        ([-1, 1, 1], None),
        (["no", "yes", "no"], None),
        ([1, 2, 1], "labels such as 1, 2: libffm knows two classes.*--positive-from"),
        ([-1, 0, 1], "labels such as -1, 0"),
        ([0, 0.5, 1], "labels such as 0, 0.5"),
        (["a", "b", "c"], "has 3 classes: .*pass --keep-labels"),
    ],
)
def test_libffm_gets_no_labels_that_it_would_misread(cli, tmp_path, exported, labels, refusal):
    data = fastsparse.build({"y": labels, "c": ["x"] * 3}, output=tmp_path / "a", label="y", shard_rows=1)
    status, _, error = cli("export", tmp_path / "a", "--to", "libffm", "-o", tmp_path / "out.txt")
    assert status == bool(refusal) and re.search(refusal or "3 rows", error)

    def labels_with(*flags):
        return [float(line.split()[0]) for line in exported(tmp_path / "a", *flags, to="libffm").splitlines()]

    assert labels_with("--keep-labels") == data.y.tolist()
    if "--positive-from" in error:
        assert labels_with("--positive-from", labels[1]) == [label >= labels[1] for label in labels]


@pytest.mark.parametrize(
    "flags, message",
    [
        (["--keep-labels"], "--keep-labels is for --to libffm"),
        (["--positive-from", "nan"], "takes a finite number"),
        (["--positive-from", "1"], "has no numeric label for --positive-from"),
    ],
)
def test_flags_for_labels_that_cannot_apply(cli, towns, tmp_path, flags, message):
    status, _, error = cli("export", towns, "--to", "libsvm", "-o", tmp_path / "out.txt", *flags)
    assert status and message in error
