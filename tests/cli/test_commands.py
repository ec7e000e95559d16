"""The command's output, exit statuses and imports."""

import subprocess
import sys

import numpy as np

import fastsparse
from bench import workloads
from fastsparse import build

from ..support import RATINGS_FLAGS


def test_notes_on_features_that_say_nothing():
    table = {"y": ["no", "no."] * 50, "n": [0] * 99 + [5], "tags": ["a|b"] * 100}
    summary = build(table, label="y", extract=r"x=tags:\d", one_hot="x,tags", bins="n").summary
    for note in ["'x' is <missing> in every row", "try --bin-strategy log", "see --multi-hot", "'no' and 'no.'"]:
        assert note in summary


def test_slips_on_the_command_line(cli, write, tmp_path):
    path, other, output = write("user,film\n1,2\n"), write("precious", "other.csv"), tmp_path / "a.bin"
    assert cli("build", path, "-o", output)[0] == cli("build", path, "-o", output)[0] == 0
    for arguments, cause in [
        (["--hash", "user", "--hash-width", 8, "--hash", "film", "--hash-width", 4], "holds for the whole command"),
        (["--onehot", "user"], "did you mean --one-hot?"),
        (["--one-hot", "user", "film"], "commas between"),
        (["--one-hot", "usr"], "did you mean 'user'?"),
        (["--spec", output], "goes to --like"),
        (["--join", f"{write('2::x' + chr(10), 'side.dat')}:film"], "name the columns with --join-columns"),
        (["-o", other], "exists and is not an .npz file"),
    ]:
        status, _, message = cli("build", path, "-o", tmp_path / "b.npz", *arguments)
        assert status and cause in message
    assert other.read_text() == "precious"


def test_public_names():
    names = [
        "Codes",
        "Dataset",
        "Encoding",
        "FastsparseError",
        "InputError",
        "Interactions",
        "OutputError",
        "Spec",
        "SpecError",
        "build",
        "interactions",
        "load",
    ]
    assert fastsparse.__all__ == names and all(hasattr(fastsparse, name) for name in [*names, "sklearn", "movielens"])
    assert not hasattr(fastsparse, "other")


def test_the_file_is_the_same_however_it_is_made(cli, tmp_path):
    path, files = workloads.generate(tmp_path / "ratings.csv", 3000), set()
    for how in (["--threads", 1], ["--threads", 5, "--block-size", 999], ["--reader", "pyarrow"]):
        assert cli("build", path, "-o", tmp_path / "a.npz", *RATINGS_FLAGS, *how)[0] == 0
        files.add((tmp_path / "a.npz").read_bytes())
    assert len(files) == 1 and np.load(tmp_path / "a.npz")["indices"].dtype == np.int32


def test_exit_statuses(cli, write, tmp_path):
    path, output = write("a,b\n1,2\n"), tmp_path / "a.npz"
    assert cli("build", path, "-o", output)[0] == 0
    for arguments, status, cause in [
        ([path], 2, "needs an output"),
        ([path, "-o", output, "--nonsense"], 2, "unrecognized"),
        ([path, "-o", output, "--spec", write("label = ", "a.toml")], 2, "a.toml: Invalid value"),
        ([path, "-o", tmp_path / "b.npz", "--like", output, "--one-hot", "a"], 2, "--one-hot cannot be combined"),
        ([path, "-o", output, "--like", output], 2, "also an input"),
        ([path, "-o", output, "--label", "c"], 1, "there is no column 'c'"),
    ]:
        result = cli("build", *arguments)
        assert result[0] == status and cause in result[2]


def test_a_warm_build_imports_only_what_it_needs(write, tmp_path):
    def imported(*arguments):
        command = [sys.executable, "-X", "importtime", "-m", "fastsparse", *arguments]
        lines = subprocess.run(command, check=True, capture_output=True, text=True).stderr.splitlines()
        return {line.rpartition("|")[2].strip() for line in lines}

    arguments = ["build", workloads.generate(tmp_path / "ratings.tsv", 9), "-o", tmp_path / "a.npz", *RATINGS_FLAGS]
    imported(*arguments)
    assert not imported(*arguments) & {"numba", "pandas", "scipy", "sklearn", "tqdm"}
    assert "numpy" not in imported("build", "--help")
