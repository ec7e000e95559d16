"""What each operating system must provide in its own way."""

import os
import re
import subprocess
import sys
import time
import tomllib

import pytest

from fastsparse import OutputError, Spec, SpecError, build, load

from ..storage_support import numbered
from ..support import ROOT, cells_of

COMMAND = [sys.executable, "-m", "fastsparse"]
only_on_windows = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")


def test_calls_that_differ_are_in_one_place():
    particular = r"\bfcntl|msvcrt|sys\.platform|os\.name\b|os\.(p(read|write)|fsync|replace|kill|getuid|register_at)"
    paths = [path for path in (ROOT / "fastsparse").rglob("*.py") if re.search(particular, path.read_text("utf-8"))]
    assert {path.parent.name for path in paths} == {"system"}


@pytest.mark.parametrize("words", [{}, {"shard_rows": 20}])
def test_an_output_is_replaced_while_it_is_open_and_mapped(tmp_path, words):
    numbered(50, tmp_path / "a", **words)
    earlier = load(tmp_path / "a", mmap=True)
    labels = earlier.y
    assert len(numbered(70, tmp_path / "a", **words)) == 70 and labels.tolist() == list(range(50))
    del earlier, labels
    numbered(60, tmp_path / "a", **words)
    assert not list(tmp_path.rglob(".fastsparse*"))


@only_on_windows
def test_an_output_that_another_program_holds_stays_whole(tmp_path):
    numbered(50, tmp_path / "a.npz")
    with open(tmp_path / "a.npz", "rb"), pytest.raises(OutputError, match="a program has it open; close it there"):
        numbered(70, tmp_path / "a.npz")
    assert os.listdir(tmp_path) == ["a.npz"] and len(load(tmp_path / "a.npz")) == 50
    assert len(numbered(70, tmp_path / "a.npz")) == 70


@only_on_windows
def test_two_outputs_that_differ_in_case_are_one(tmp_path):
    with pytest.raises(SpecError, match="another output"):
        numbered(50, tmp_path / "a.npz", holdout=0.5, holdout_output=tmp_path / "A.npz")


def test_a_living_run_is_not_swept_and_a_killed_one_is(tmp_path):
    with subprocess.Popen([*COMMAND, "build", "-", "-o", tmp_path / "a.npz"], stdin=subprocess.PIPE) as process:
        while not os.listdir(tmp_path) and process.poll() is None:
            time.sleep(0.01)
        time.sleep(0.1)
        numbered(5, tmp_path / "b.npz")
        assert len(os.listdir(tmp_path)) == 2
        process.kill()
    deadline = time.monotonic() + 10  # on Windows the interpreter is a child of the process that was killed
    while len(os.listdir(tmp_path)) > 1 and time.monotonic() < deadline:
        numbered(5, tmp_path / "b.npz")
    assert os.listdir(tmp_path) == ["b.npz"]


@pytest.mark.parametrize("signal", ["SIGINT", "SIGBREAK" if sys.platform == "win32" else "SIGTERM"])
def test_a_signal_removes_the_partial_file(tmp_path, signal):
    program = f"""
import signal, time
from fastsparse import cli
from fastsparse.engine.local import LocalExecutor
signal.signal(signal.SIGINT, signal.default_int_handler)
LocalExecutor.fit = lambda self: (signal.raise_signal(signal.{signal}), time.sleep(30))
cli.run()
"""
    command = [sys.executable, "-c", program, "build", "-", "-o", tmp_path / "a.npz"]
    done = subprocess.run(command, input=b"a\nx\n", capture_output=True, timeout=25)
    assert done.returncode and b"fastsparse: interrupted" in done.stderr and not os.listdir(tmp_path)


def test_redirected_text_is_utf_8_and_piped_bytes_stay_as_they_are(tmp_path):
    rows = '町,b\r\n"東\r\n京\x1a",1\r\n'.encode()
    subprocess.run([*COMMAND, "build", "-", "-o", tmp_path / "a.npz", "--one-hot", "町"], input=rows, check=True)
    assert cells_of(load(tmp_path / "a.npz")) == [["東\r\n京\x1a"]]
    printed = subprocess.check_output([*COMMAND, "spec", tmp_path / "a.npz"]).decode()
    assert Spec(**tomllib.loads(printed)).features[0].one_hot == ("町",)


@pytest.mark.parametrize("file", [r"C:\data\films.csv", "c:/films.csv", "file:///C:/films.csv", r"\\?\C:\films.csv"])
def test_the_colon_of_a_drive_starts_no_key(file):
    assert Spec(join=f"{file}:id").join[0].key == "id"
    with pytest.raises(SpecError, match="--join takes FILE:KEY"):
        Spec(join=file)


def test_files_come_in_one_order_on_every_system(write, tmp_path):
    for name in ("a1/x", "a/x", "B/x"):
        write(f"c\n{name}\n", f"parts/{name}.csv")
    for source in (tmp_path / "parts", tmp_path / "parts/*/*.csv", (tmp_path / "parts").glob("*/*.csv")):
        assert cells_of(build(source)) == [["B/x"], ["a/x"], ["a1/x"]]


@pytest.mark.slow
@pytest.mark.posix
def test_two_large_folders_are_read_within_the_open_files_that_macos_allows(tmp_path):
    numbered(140, tmp_path / "a", shard_rows=1)
    program = "import resource, sys, fastsparse; resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))"
    program += "; both = [fastsparse.load(sys.argv[1]) for _ in 'ab']; print([int(data.y.sum()) for data in both])"
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "a"], cwd=ROOT, text=True)
    assert printed == f"{[sum(range(140))] * 2}\n"
