"""What start-up costs, what a second core gives, and how time and memory grow.

usage: python -m bench.scaling [start-up] [threads] [locks] [growth]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa

from . import workloads
from .inputs import FOLDER, input_file
from .machine import OUR_SETTINGS
from .processes import OUTPUT, RATINGS, best, build_command, fastsparse_command, measure, prepare
from .results import aim, duration, report, times

ROUNDS = 7
# Each with a file of the same kind that is so small as to take start-up alone.
THREADED = {
    "ratings 20M, TSV": ("ratings-20000000.tsv", "ratings-1000.tsv"),
    "clicks 4M, TSV": ("clicks-4000000.tsv", "clicks-1000.tsv"),
    "ratings 20M, in 20 gzip files": ("ratings-20000000-gzips.tsv", "ratings-1000.tsv"),
}


def start_up() -> None:
    asking = best([measure(fastsparse_command("build", "--help")) for _ in range(ROUNDS)])
    report("start-up", "`--help`", {"Time": duration(asking.seconds)})
    for title, command in {
        "The first ratings build on a machine": build_command("ratings-1000.tsv"),
        "`fastsparse compile`": fastsparse_command("compile"),
    }.items():
        with tempfile.TemporaryDirectory() as cache:
            run = measure(command, OUR_SETTINGS | {"NUMBA_CACHE_DIR": cache})
        report("start-up", title, {"Time": f"{run.seconds:.1f} s, {run.cpu_seconds:.1f} s CPU"})


def threads() -> None:
    for title, (large, small) in THREADED.items():
        commands = [build_command(small), *(build_command(large, ("--threads", count)) for count in "12")]
        rounds = [[measure(command).seconds for command in commands] for _ in range(ROUNDS)]
        start, one, two = map(min, zip(*rounds, strict=True))
        ratio = (one - start) / (two - start)
        report("cores", title, {"Two threads against one": times(ratio), "Aim": aim(ratio, 1.8)})


def locks() -> None:
    """py-spy samples a build on one thread. What a lock covers is told by the functions on the stack."""

    def samples(name: str, *flags: str) -> dict[str, int]:
        with tempfile.TemporaryDirectory() as folder:
            record = ["py-spy", "record", "--format", "raw", "--rate", "1000", "--nonblocking", "-o", f"{folder}/raw"]
            command = [*record, *flags, "--", *build_command(name, ("--threads", "1"))]
            OUTPUT.unlink(missing_ok=True)
            subprocess.run(command, env=os.environ | OUR_SETTINGS, capture_output=True)
            lines = [line.rpartition(" ") for line in Path(folder, "raw").read_text().splitlines()]
        return {stack: int(count) for stack, _, count in lines if "_run_stages" in stack and "importlib" not in stack}

    for title, (name, _) in THREADED.items():
        every = samples(name, "--idle")
        counts = {"Holding the GIL": sum(samples(name, "--gil").values())}
        for what, function in {"Inserting, all columns": "_insert_into", "The system's writes": "write_at"}.items():
            counts[what] = sum(count for stack, count in every.items() if f"{function} (" in stack)
        report("cores", title, {what: f"{count / sum(every.values()):.1%}" for what, count in counts.items()})


def measurements(rows: int) -> Path:
    path, rng = FOLDER / f"measurements-{rows}.tsv", np.random.default_rng(0)
    if not path.exists():
        steps = range(rows // workloads.STEP)
        workloads.write(path, (pa.table({name: rng.normal(size=workloads.STEP) for name in "yabc"}) for _ in steps))
    return path


def growth() -> None:
    """Jobs that the races have in a smaller size, and one in two sizes."""
    ratings = [input_file("ratings-20000000.tsv")] * 10
    numbers = ["--label", "y", "--numeric", "a", "--bins", "b", "--hash", "c"]
    label = ["--label", "label"]
    for title, arguments in {
        "ratings 200M": [*ratings, *RATINGS],
        "ratings 200M, as shards": [*ratings, *RATINGS, "--shards"],
        "Long tag lists, 40M": [*[input_file("tags-4000000.tsv")] * 10, *label, "--multi-hot", "tags"],
        "2,000 columns, 500,000 rows": [*[input_file("wide-100000.csv")] * 5, *label],
        "UUIDs that never repeat, 30M": [input_file("uuids-30000000.tsv"), *label],
        "Numeric, binned and hashed measurements, 2M": [measurements(2_000_000), *numbers],
        "The same, 20M": [measurements(20_000_000), *numbers],
    }.items():
        with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
            run = measure(fastsparse_command("build", *arguments, "-o", Path(folder, "out"), "--quiet"))
        report("growth", title, {"fastsparse": str(run)})


def main(arguments: list[str]) -> None:
    suites = {"start-up": start_up, "threads": threads, "locks": locks, "growth": growth}
    prepare()
    for name in arguments or suites:
        suites[name]()
    OUTPUT.unlink(missing_ok=True)


if __name__ == "__main__":
    main(sys.argv[1:])
