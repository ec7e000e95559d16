"""Runs and measures whole processes."""

import compileall
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import fastsparse

from .inputs import FOLDER, input_file
from .machine import OUR_SETTINGS

OUTPUT = FOLDER / "out.npz"
RATINGS = ["--label", "rating", "--extract", r"year=title:\((\d{4})\)$", "--one-hot", "movie_id,year"]
RATINGS += ["--multi-hot", "genres", "--one-hot", "user_id,gender,age,occupation"]
FLAGS = {
    "ratings": RATINGS,
    "clicks": ["--label", "label", "--one-hot", "C1..C26"],
    "tags": ["--label", "label", "--multi-hot", "tags"],
}
# A child inherits its parent's peak memory, so a small process in between does the measuring.
_MEASURE = """import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes)
sys.exit(status != 0)"""


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # at the peak

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.cpu_seconds:.1f} s CPU, {self.megabytes:,.0f} MB"


def best(runs: list[Run]) -> Run:
    """The fastest, with the most memory of any."""
    return min(runs)._replace(megabytes=max(run.megabytes for run in runs))


def fastsparse_command(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "fastsparse", *map(str, arguments)]


def build_command(name: str, more: tuple[str, ...] = (), output: Path = OUTPUT) -> list[str]:
    """For the input of that name, with its usual flags and some more."""
    path = input_file(name)
    flags = [] if {"--like", "--preset"} & set(more) else FLAGS.get(name.partition("-")[0], ["--label", "label"])
    if "joined" in name:
        more = ("--join", f"{path}/movies.tsv:movie_id", "--join", f"{path}/users.tsv:user_id", *more)
        path /= "ratings.tsv"
    return fastsparse_command("build", path, "-o", output, "--quiet", *flags, *more)


def measure(command: list[str], settings: dict[str, str] = OUR_SETTINGS) -> Run:
    OUTPUT.unlink(missing_ok=True)
    printed = subprocess.check_output([sys.executable, "-S", "-c", _MEASURE, *command], env=os.environ | settings)
    return Run(*map(float, printed.split()[-3:]))


def prepare() -> None:
    """As after installing and a first run."""
    compileall.compile_dir(Path(fastsparse.__file__).parent, quiet=1)
    measure(fastsparse_command("compile"))
