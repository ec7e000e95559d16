"""How time and memory grow, what start-up costs, and what limits more cores.

usage: python -m bench.scaling [start-up] [floor] [serial] [growth]
"""

import cProfile
import os
import pstats
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa

from fastsparse.cli import main as fastsparse_main

from . import workloads
from .inputs import FOLDER, input_file
from .race import RATINGS, measure, our_command
from .timing import duration, medians, report

OUTPUT = FOLDER / "out.npz"
MAIN_INPUTS = ("ratings-20000000.tsv", "clicks-4000000.tsv")
WITHOUT_THE_GIL = ("pwrite", "preadv", "readinto", "crc32", "argsort", "posix_fallocate", "'fill'", "'take'", "'close'")


def start_up() -> None:
    seconds = statistics.median(measure([sys.executable, "-m", "fastsparse", "build", "--help"])[0] for _ in range(9))
    report("--help", duration(seconds), "0.15 s", seconds < 0.15)
    with tempfile.TemporaryDirectory() as cache:
        seconds, _ = measure(["/usr/bin/env", f"NUMBA_CACHE_DIR={cache}", *our_command("ratings-1000.tsv", OUTPUT)])
    report("the first run, which compiles", duration(seconds), "10 s", seconds < 10)


def floor() -> None:
    """Reading the input and writing as many bytes as the output has, on one thread, with no work between."""
    for name in MAIN_INPUTS:
        measure(our_command(name, OUTPUT))
        size, buffer = OUTPUT.stat().st_size, bytearray(1 << 20)

        def read(name: str = name, buffer: bytearray = buffer) -> None:
            with input_file(name).open("rb", buffering=0) as file:
                while file.readinto(buffer):
                    pass

        def write(size: int = size, buffer: bytearray = buffer) -> None:
            OUTPUT.unlink()
            with OUTPUT.open("wb", buffering=0) as file:
                for _ in range(size // len(buffer)):
                    file.write(buffer)

        reading, writing = medians(5, read, write)
        report(
            f"only reading and writing, {name}", f"{duration(reading)}, and {duration(writing)} for {size / 1e9:.2f} GB"
        )


def serial() -> None:
    """Profiles one thread. The profiler's own cost counts as time under the GIL, so the shares err high."""
    for name in MAIN_INPUTS:
        profiles = []
        for _ in range(4):
            OUTPUT.unlink(missing_ok=True)
            profile = cProfile.Profile()
            profile.runcall(fastsparse_main, [*map(str, our_command(name, OUTPUT)[3:]), "--threads", "1"])
            profiles.append(pstats.Stats(profile))
        stats = min(profiles, key=lambda each: each.total_tt)
        own, within = (
            {f"{os.path.basename(file)}:{function}": entry[at] for (file, _, function), entry in stats.stats.items()}
            for at in (2, 3)
        )
        free = own["native.py:__call__"] + sum(t for key, t in own.items() if any(w in key for w in WITHOUT_THE_GIL))
        shares = {
            "GIL": stats.total_tt - free,
            "reading and cutting": within["delimited.py:blocks"],
            "inserting": within["dictionary.py:_insert"],
            "writing": sum(t for key, t in own.items() if "pwrite" in key),
        }
        figures = ", ".join(f"{what} {seconds / stats.total_tt:.0%}" for what, seconds in shares.items())
        report(f"one at a time, {name}", f"of {duration(stats.total_tt)}: {figures}")


def measurements(rows: int) -> Path:
    path, rng = FOLDER / f"measurements-{rows}.tsv", np.random.default_rng(0)
    if not path.exists():
        steps = range(rows // workloads.STEP)
        workloads.write(path, (pa.table({name: rng.normal(size=workloads.STEP) for name in "yabc"}) for _ in steps))
    return path


def growth() -> None:
    """The same job on an input, and on that input several times over or on a larger one."""
    ratings, numbers = (
        input_file("ratings-20000000.tsv"),
        ["--label", "y", "--numeric", "a", "--bins", "b", "--hash", "c"],
    )
    tags = ["--label", "label", "--multi-hot", "tags"]
    for what, flags, inputs in [
        ("ratings: 20M, 100M, 200M rows", RATINGS, [[ratings] * times for times in (1, 5, 10)]),
        ("ratings as shards: 200M rows", [*RATINGS, "--shards"], [[ratings] * 10]),
        (
            "numeric, bins, hash, label, all distinct: 2M, 20M rows",
            numbers,
            [[measurements(n * 10**6)] for n in (2, 20)],
        ),
        ("tag lists: 4M, 40M rows", tags, [[input_file("tags-4000000.tsv")] * times for times in (1, 10)]),
        (
            "2,000 columns: 100,000, 500,000 rows",
            ["--label", "label"],
            [[input_file("wide-100000.csv")] * n for n in (1, 5)],
        ),
        ("distinct values: 3M, 30M", ["--label", "label"], [[input_file(f"uuids-{n}000000.tsv")] for n in (3, 30)]),
    ]:
        figures = []
        for paths in inputs:
            with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
                command = [sys.executable, "-m", "fastsparse", "build", *paths, "-o", Path(folder, "out"), "--quiet"]
                figures.append("{:.1f} s, {:,.0f} MB".format(*measure([*command, *flags])))
        report(what, "; ".join(figures))


def main(arguments: list[str]) -> None:
    suites = {"start-up": start_up, "floor": floor, "serial": serial, "growth": growth}
    for name in arguments or suites:
        suites[name]()
    OUTPUT.unlink(missing_ok=True)


if __name__ == "__main__":
    main(sys.argv[1:])
