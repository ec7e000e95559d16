"""The program as a process: full disks, signals, pipes and memory caps."""

import ctypes
import gzip
import os
import pty
import re
import resource
import shutil
import signal
import subprocess
import sys
import termios
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

import fastsparse

from ..support import cells_of

BUILD = [sys.executable, "-m", "fastsparse", "build"]
HEADER, ROWS = b"a,b\n", b"".join(b"u%d,%d\n" % (n % 1000, n % 7) for n in range(50_000))
EARLIER = b"the earlier output"


@pytest.fixture(scope="module", autouse=True)
def compiled(tmp_path_factory):
    """So that no process below spends its time or its limits on compiling."""
    output = tmp_path_factory.mktemp("warm") / "o.npz"
    subprocess.run([*BUILD, "-", "-o", output], input=HEADER + ROWS + b'"x",1\n', check=True)


@pytest.fixture
def output(write):
    return write(EARLIER, "out/matrix.npz")


def assert_untouched(output):
    assert os.listdir(output.parent) == [output.name] and output.read_bytes() == EARLIER


def assert_fails(arguments, output, message, status=1, program=BUILD, **options):
    result = subprocess.run([*program, *arguments, "-o", output], capture_output=True, text=True, timeout=60, **options)
    assert result.returncode == status and re.fullmatch(f"fastsparse: .*{message}.*\n", result.stderr), result.stderr


def limit(kind, size):
    return lambda: resource.setrlimit(kind, (size, size))


def obey_permissions():
    """Makes root, too, respect a folder's mode in the program that this process starts."""
    if os.geteuid() == 0 and sys.platform == "linux":
        drop_from_bounding_set, override_permissions = 24, 1
        ctypes.CDLL(None).prctl(drop_from_bounding_set, override_permissions, 0, 0, 0)


@contextmanager
def read_only(*folders):
    for folder in folders:
        folder.chmod(0o555)
    try:
        if (
            subprocess.run(["touch", folders[0] / "x"], preexec_fn=obey_permissions, capture_output=True).returncode
            == 0
        ):
            pytest.skip("this user can write anywhere")
        yield
    finally:
        for folder in folders:
            folder.chmod(0o755)


@contextmanager
def waiting_on_a_pipe(output, *flags, data=HEADER + ROWS):
    """A build that has taken more than a pipe holds, and awaits the rest."""
    with subprocess.Popen(
        [*BUILD, "-", "-o", output, *flags], stdin=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        try:
            process.stdin.write(data)
            process.stdin.flush()
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("flags", [[], ["--compress"]])
def test_no_room_for_the_output(write, output, flags):
    full = limit(resource.RLIMIT_FSIZE, 4096)
    assert_fails([write(HEADER + ROWS), *flags], output, "cannot write .*matrix.npz: File too large", preexec_fn=full)
    assert_untouched(output)


def test_no_room_for_the_spill(write, output):
    early = "import fastsparse.cli, fastsparse.scan.spill as spill; spill.MEMORY_BUDGET = 0; fastsparse.cli.run()"
    message = f"cannot spill to {output.parent}: File too large; --spill-dir"
    program, full = [sys.executable, "-c", early, "build"], limit(resource.RLIMIT_FSIZE, 4096)
    assert_fails([write(HEADER + ROWS)], output, message, program=program, preexec_fn=full)
    assert_untouched(output)


def test_an_unwritable_folder_is_found_before_the_input_is_read(output, tmp_path):
    silent, held_open = os.pipe()
    options = {"stdin": silent, "preexec_fn": obey_permissions}
    assert_fails(["-"], tmp_path / "absent" / "o.npz", "cannot write .*No such file", **options)
    assert_fails(["-"], output.parent, "cannot write .*not a regular file", **options)
    assert_fails(["-", "--spill-dir", tmp_path / "absent"], output, "cannot write .*absent", **options)
    with read_only(output.parent):
        assert_fails(["-"], output, "cannot write .*Permission denied", **options)
    assert_untouched(output)
    os.close(silent), os.close(held_open)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(HEADER + ROWS)[:-20], "data.csv: the gzip data is damaged or cut short"),
        (HEADER + ROWS + b'x,"open\n' + ROWS, "data.csv, line 50002: a quote opens here and never closes"),
    ],
    ids=["truncated archive", "unclosed quote"],
)
def test_input_that_fails_late(write, output, content, message):
    assert_fails([write(content), "--block-size", "30000"], output, message)
    assert_untouched(output)


def test_bad_input_is_reported_while_its_pipe_stays_open(output):
    data = HEADER + ROWS + b"short\n" + b"x,1\n" * 3000
    with waiting_on_a_pipe(output, "--block-size", "8000", "--threads", "1", data=data) as process:
        assert process.wait(30) == 1 and b"line 50002" in process.stderr.read()
    assert_untouched(output)


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("threads", ["1", "3"])
def test_a_signal_while_blocked_on_a_pipe(output, number, threads):
    earlier = signal.signal(number, signal.SIG_DFL)  # a background job would hand down "ignore"
    with waiting_on_a_pipe(output, "--block-size", "30000", "--threads", threads) as process:
        signal.signal(number, earlier)
        assert len(os.listdir(output.parent)) == 2
        process.send_signal(number)
        assert process.wait(5) == -number and process.stderr.read() == b"\nfastsparse: interrupted\n"
    assert_untouched(output)


def test_a_signal_while_busy(write, output):
    endless = [write(HEADER + ROWS * 20)] * 2000
    with subprocess.Popen([*BUILD, *endless, "-o", output, "--quiet"]) as process:
        while len(os.listdir(output.parent)) < 2 and process.poll() is None:
            time.sleep(0.01)
        time.sleep(0.3)
        process.terminate()
        assert process.wait(5) == -signal.SIGTERM
    assert_untouched(output)


def test_the_next_run_sweeps_up_after_a_kill_but_spares_a_living_run(write, output):
    path, other = write("a\nx\n"), output.with_name("other.npz")
    with waiting_on_a_pipe(output):
        fastsparse.build(path, output=other)
        assert len(os.listdir(output.parent)) == 3
    assert len(os.listdir(output.parent)) == 3
    subprocess.run([*BUILD, path, "-o", other], check=True)
    other.unlink()
    assert_untouched(output)


def test_an_output_that_is_an_input(output, tmp_path):
    (tmp_path / "soft.csv").symlink_to(output)
    os.link(output, tmp_path / "hard.csv")
    for source in (output, tmp_path / "soft.csv", tmp_path / "hard.csv", output.parent / "*", "-"):
        with open(output) as file:
            assert_fails([source], output, "is also an input", status=2, stdin=file)
    assert_untouched(output)


def test_a_new_output_keeps_the_old_one_s_mode_and_links(write, output, tmp_path):
    output.chmod(0o600)
    (tmp_path / "link.npz").symlink_to(output)
    fastsparse.build(write("a\nx\n"), output=tmp_path / "link.npz")
    assert cells_of(fastsparse.load(output)) == [["x"]] and output.stat().st_mode & 0o777 == 0o600


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize(
    ("start", "filler", "mebibytes", "message"),
    [
        (b"", b"x", 4000, "line 1: the row is longer than 64 MiB"),
        (HEADER + ROWS + b'x,"', b"y,z\n", 4000, "line 50002: the row is longer than 64 MiB"),
        (b"", b"x,", 30, "line 1: there are more than 100,000 columns"),
    ],
    ids=["endless line", "endless quote", "columns"],
)
def test_limits_hold_under_a_memory_cap(write, output, start, filler, mebibytes, message):
    bomb = write(gzip.compress(start) + gzip.compress(filler * ((1 << 20) // len(filler))) * mebibytes)
    assert_fails([bomb, "--threads", "2"], output, message, preexec_fn=limit(resource.RLIMIT_DATA, 800 << 20))
    assert_untouched(output)


@pytest.mark.slow
def test_a_read_only_install(write, tmp_path):
    site, home = tmp_path / "site", tmp_path / "home"
    shutil.copytree(Path(fastsparse.__file__).parent, site / "fastsparse", ignore=shutil.ignore_patterns("__pycache__"))
    home.mkdir()
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_", "XDG_"))}
    with read_only(home, site, *(path for path in site.rglob("*") if path.is_dir())):
        result = subprocess.run(
            [*BUILD, write("a\nx\n"), "-o", tmp_path / "o.npz"],
            cwd=site, env=inherited | {"HOME": str(home)}, preexec_fn=obey_permissions, capture_output=True, text=True,
        )  # fmt: skip
    assert result.returncode == 0 and "compiling kernels" in result.stderr, result.stderr
    assert cells_of(fastsparse.load(tmp_path / "o.npz")) == [["x"]]
    assert not list(site.rglob("__pycache__")) and not os.listdir(home)


def test_the_bar_shows_only_on_a_terminal(write, output):
    endless = [*BUILD, *[write(HEADER + ROWS * 20)] * 2000, "-o", output]
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 120))
    shown, bar = b"", rb"reading: +\d+%.*<\d+:\d\d, +[\d.]+[kMG]B/s, [\d,]+ rows"
    with subprocess.Popen(endless, stderr=terminal) as process:
        os.close(terminal)
        with suppress(OSError):
            while not re.search(bar, shown) and (more := os.read(screen, 4096)):
                shown += more
        process.terminate()
    os.close(screen)
    assert re.search(bar, shown), shown
    with waiting_on_a_pipe(output, "--block-size", "30000") as process:
        time.sleep(0.4)  # longer than the bar waits
        summary = process.communicate(ROWS)[1]
    assert summary.startswith(bytes(output) + b": 100,000 x 1,007") and b"\r" not in summary
