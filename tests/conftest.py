import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", max_examples=60, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=2000, derandomize=False)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))

collect_ignore = ["cli/test_process.py"] if sys.platform == "win32" else []  # it imports modules of POSIX


def pytest_runtest_setup(item):
    if sys.platform == "win32" and item.get_closest_marker("posix"):
        pytest.skip("needs POSIX")


@pytest.fixture
def real_data():
    folder = os.environ.get("FASTSPARSE_TEST_DATA")
    if not folder:
        pytest.skip("FASTSPARSE_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture
def write(tmp_path):
    """Writes text or bytes to a file in the test's folder, and returns its path."""

    def write(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def cli(capsys):
    """Runs a command in this process. Returns its exit status, standard output and standard error."""
    from fastsparse.cli import main

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def read(write):
    """Builds from a file with this content."""
    import fastsparse

    return lambda content, name="data.csv", **words: fastsparse.build(write(content, name), **words)


@pytest.fixture
def source(write):
    """A file with every kind of column, for the tests of shards and clusters."""
    from .sharding import sales_csv

    return write(sales_csv())


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def advised(cli, tmp_path):
    """Builds with a command that must be refused, and again with the flags that the message shows. Returns the data."""
    import shlex

    import fastsparse

    def follow(advice, *arguments):
        command = ["build", *arguments, "-o", tmp_path / "advised.npz"]
        status, _, message = cli(*command)
        assert status == 1 and advice in message, message
        status, _, message = cli(*command, *shlex.split(advice))
        assert status == 0, message
        return fastsparse.load(tmp_path / "advised.npz")

    return follow
