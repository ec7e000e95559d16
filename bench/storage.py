"""Times compressing, loading and exporting against scipy and scikit-learn.

usage: python -m bench.storage FILE [--only compress load batches export] [--rounds N]

FILE is a ratings text file from bench.workloads. Files are written to a temporary folder,
which needs room for three times the input.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import scipy.sparse

import fastsparse

from .results import duration, report, times
from .timing import check_equal, fastest

PREFIX_ROWS = 500_000  # dump_svmlight_file takes the same time for every row, and a long one


def compare(what: str, ours: float, rival: str, theirs: float) -> None:
    cells = {"fastsparse": duration(ours), "Against": f"{rival} {duration(theirs)}", "Ratio": times(theirs / ours)}
    report("storage", what, cells)


def command(*arguments: Any) -> None:
    subprocess.run([sys.executable, "-m", "fastsparse", *map(str, arguments), "--quiet"], check=True)


def build(source: Path, output: Path, *flags: str) -> None:
    output.unlink(missing_ok=True)
    command("build", source, "-o", output, "--preset", "movielens", *flags)


def compress(source: Path, plain: Path, rounds: int) -> None:
    ours, theirs, X = plain.with_name("ours.npz"), plain.with_name("scipy.npz"), fastsparse.load(plain).X
    seconds = fastest(rounds, lambda: build(source, ours, "--compress"), lambda: scipy.sparse.save_npz(theirs, X))
    check_equal(scipy.sparse.load_npz(ours), X)
    compare("A whole `--compress` build", seconds[0], "`save_npz` alone", seconds[1])
    mine, other = (f"{path.stat().st_size / 1e6:.0f} MB" for path in (ours, theirs))
    report("storage", "Its size", {"fastsparse": mine, "Against": f"`save_npz` {other}"})


def load(source: Path, plain: Path, rounds: int) -> None:
    def mapped() -> Any:
        data = fastsparse.load(plain, mmap=True)
        return data.X, data.y

    report("storage", "`load(mmap=True)`", {"fastsparse": duration(*fastest(rounds, mapped))})
    build(source, packed := plain.with_name("packed.npz"), "--compress")
    for path, name in ((plain, ""), (packed, ", compressed")):
        check_equal(fastsparse.load(path).X, scipy.sparse.load_npz(path))
        seconds = fastest(
            rounds, lambda path=path: fastsparse.load(path).X, lambda path=path: scipy.sparse.load_npz(path)
        )
        compare(f"`load`{name}", seconds[0], "`load_npz`", seconds[1])


def batches(source: Path, plain: Path, rounds: int) -> None:
    build(source, packed := plain.with_name("packed.npz"), "--compress")
    for path, name in ((plain, ""), (packed, ", compressed")):
        data = fastsparse.load(path)

        def epoch(shuffle: bool, data: Any = data) -> None:
            if sum(X.nnz for X, _ in data.batches(4096, shuffle)) != data.entries:
                sys.exit("the batches lack entries")

        rates = [len(data) / seconds / 1e6 for seconds in fastest(rounds, lambda: epoch(False), lambda: epoch(True))]
        figures = f"{rates[0]:.0f}M rows/s in order, {rates[1]:.0f}M shuffled"
        report("storage", f"Batches of 4,096{name}", {"fastsparse": figures})


def export(source: Path, plain: Path, rounds: int) -> None:
    from sklearn.datasets import dump_svmlight_file

    data, ours, theirs = fastsparse.load(plain), plain.with_name("ours.txt"), plain.with_name("theirs.txt")
    X, y = next(data.batches(PREFIX_ROWS))

    def run() -> None:
        ours.unlink(missing_ok=True)
        command("export", plain, "--to", "libsvm", "-o", ours)

    seconds = fastest(rounds, run, lambda: dump_svmlight_file(X, y, str(theirs)))
    with ours.open("rb") as text:
        if text.read(theirs.stat().st_size) != theirs.read_bytes():
            sys.exit("the texts differ")
    compare("`export`", seconds[0], "`dump_svmlight_file`, scaled,", seconds[1] * len(data) / X.shape[0])


BENCHMARKS = {"compress": compress, "load": load, "batches": batches, "export": export}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=BENCHMARKS)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        build(args.file, plain := Path(folder, "plain.npz"))
        for name in args.only:
            BENCHMARKS[name](args.file, plain, args.rounds)


if __name__ == "__main__":
    main()
