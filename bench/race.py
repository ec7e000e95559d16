"""Races whole processes, from a file to an .npz, and checks that the matrices are equal.

usage: python -m bench.race [--rounds N] [--list] [WORD...]

Words choose the races whose titles hold them. Runs are interleaved, and times are medians.
"""

import argparse
import compileall
import json
import statistics
import subprocess
import sys
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

import fastsparse

from .inputs import FOLDER, input_file

RATINGS = ["--label", "rating", "--extract", r"year=title:\((\d{4})\)$", "--one-hot", "movie_id,year"]
RATINGS += ["--multi-hot", "genres", "--one-hot", "user_id,gender,age,occupation"]
RATINGS_SPEC = fastsparse.Spec.preset("movielens").only(["label", "extract", "features"])
CLICKS_SPEC = {"label": "label", "one_hot": "C1..C26"}
FLAGS = {
    "ratings": RATINGS,
    "clicks": ["--label", "label", "--one-hot", "C1..C26"],
    "tags": ["--label", "label", "--multi-hot", "tags"],
}
LIBRARIES, ALL = ("polars", "arrow"), ("polars", "arrow", "duckdb")
PYARROW = ("--reader", "pyarrow")
# A child inherits its parent's peak memory, so a small process in between does the measuring.
MEASURE = """import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024))
sys.exit(status != 0)"""


class Race(NamedTuple):
    """A rival is a pipeline of `rivals.py`, or another input for fastsparse itself."""

    title: str
    input: str
    rivals: tuple[str, ...]
    target: float | None
    flags: tuple[str, ...] = ()


RACES = [
    Race("ratings 20M, TSV", "ratings-20000000.tsv", ALL, 4),
    Race("ratings 20M, ::", "ratings-20000000.dat", ("duckdb",), 6),
    Race("ratings 20M, quoted CSV", "ratings-20000000.csv", ALL, 2),
    Race("ratings 20M, Parquet", "ratings-20000000.parquet", LIBRARIES, 2),
    Race("clicks 4M, TSV", "clicks-4000000.tsv", LIBRARIES, 4),
    Race("clicks 4M, Parquet", "clicks-4000000.parquet", LIBRARIES, 2),
    Race("clicks 4M, criteo preset", "clicks-4000000.tsv", ("criteo-polars", "criteo-arrow"), 3),
    Race("clicks 1M, CSV", "clicks-1000000.csv", (*ALL, "sklearn"), 2.5),
    Race("ratings 1M, TSV", "ratings-1000000.tsv", (*ALL, "sklearn"), 1.1),
    Race("ratings 1,000, TSV", "ratings-1000.tsv", ALL, None),
    Race("pyarrow reader: ratings 20M, TSV", "ratings-20000000.tsv", LIBRARIES, 2, PYARROW),
    Race("pyarrow reader: ratings 20M, ::", "ratings-20000000.dat", ("duckdb",), 2, PYARROW),
    Race("pyarrow reader: clicks 4M, TSV", "clicks-4000000.tsv", LIBRARIES, 2, PYARROW),
    Race("shape: one thread, ratings 20M", "ratings-20000000.tsv", LIBRARIES, 2, ("--threads", "1")),
    Race("shape: sorted, ratings 20M", "ratings-20000000-sorted.tsv", LIBRARIES, 2),
    Race("shape: every field quoted, ratings 20M", "ratings-20000000-quoted.csv", LIBRARIES, 2),
    Race("shape: 1,000 files, ratings 10M", "ratings-10000000-files.tsv", LIBRARIES, 2),
    Race("shape: 2,000 columns, 100,000 rows", "wide-100000.csv", LIBRARIES, 2),
    Race("shape: 100-byte URLs, 5M", "urls-5000000.tsv", LIBRARIES, 2),
    Race("shape: UUIDs that never repeat, 10M", "uuids-10000000.tsv", LIBRARIES, 2),
    Race("shape: Chinese text, 20M", "chinese-20000000.tsv", LIBRARIES, 2),
    Race("shape: long tag lists, 4M", "tags-4000000.tsv", LIBRARIES, 2),
    Race("shape: --like with 10M values", "uuids-10000000.tsv", LIBRARIES, 2, ("--like",)),
    Race("twin: CRLF, ratings 20M", "ratings-20000000-crlf.tsv", ("ratings-20000000.tsv",), 1 / 1.3),
    Race("twin: ', ', clicks 1M", "clicks-1000000-spaced.csv", ("clicks-1000000.csv",), 1 / 1.3),
    Race("twin: gzip, ratings 20M", "ratings-20000000.tsv.gz", ("ratings-20000000.tsv",), 1),
    Race("twin: joins, ratings 20M", "ratings-20000000-joined.tsv", ("ratings-20000000.tsv",), 1),
]


def our_command(name: str, output: Path, more: tuple[str, ...] = ()) -> list:
    path, flags = input_file(name), FLAGS.get(name.partition("-")[0], ["--label", "label"])
    if "joined" in name:
        path, more = (
            path / "ratings.tsv",
            ("--join", f"{path}/movies.tsv:movie_id", "--join", f"{path}/users.tsv:user_id"),
        )
    if more == ("--like",):
        trained = FOLDER / f"{name}.npz"
        subprocess.run(our_command(name, trained), check=True)
        flags, more = [], ("--like", str(trained))
    if "--preset" in more:
        flags = []
    return [sys.executable, "-m", "fastsparse", "build", path, "-o", output, "--quiet", *flags, *more]


def measure(command: list) -> tuple[float, float]:
    """Seconds and peak megabytes."""
    seconds, megabytes = subprocess.check_output([sys.executable, "-S", "-c", MEASURE, *command]).split()[-2:]
    return float(seconds), float(megabytes)


def signature(path: Path) -> list:
    """Equal for equal matrices and labels."""
    with np.load(path) as stored:
        names = {"shape": np.int64, "indptr": np.int32, "indices": np.int32, "data": np.float32, "y": np.int8}
        return [zlib.crc32(stored[name].astype(dtype, copy=False)) for name, dtype in names.items()]


def run(race: Race, rounds: int) -> dict:
    output, rival_script = FOLDER / "out.npz", Path(__file__).with_name("rivals.py")
    threads = race.flags[1:] if "--threads" in race.flags else ()
    criteo = ("--preset", "criteo") if "criteo" in race.title else ()
    commands = {"fastsparse": our_command(race.input, output, race.flags + criteo)}
    for rival in race.rivals:
        own = "." in rival
        commands[rival] = (
            our_command(rival, output)
            if own
            else [sys.executable, rival_script, rival, input_file(race.input), output, *threads]
        )
    signatures, warm_up = {}, {}
    for name, command in commands.items():  # a round that warms caches, and is the one checked
        output.unlink(missing_ok=True)
        warm_up[name], signatures[name] = measure(command)[0], signature(output)
        assert signatures[name] == signatures["fastsparse"], f"{name} gives another matrix for {race.title}"
    nearest = min(warm_up[rival] for rival in race.rivals)
    runs = {name: [] for name in commands if name == "fastsparse" or warm_up[name] < 2.5 * nearest}
    for _ in range(rounds):
        for name in runs:
            output.unlink()
            runs[name].append(measure(commands[name]))
    output.unlink()
    times = {name: [seconds for seconds, _ in own] for name, own in runs.items()}
    if race.input.endswith(".gz"):  # the twin is allowed the fastest decompression too
        inflate = "import sys; from isal import igzip; f = igzip.open(sys.argv[1])\nwhile f.read(1 << 20): pass"
        extra = min(measure([sys.executable, "-c", inflate, input_file(race.input)])[0] for _ in range(rounds))
        times[race.rivals[0]] = [seconds + extra for seconds in times[race.rivals[0]]]
    ours = times.pop("fastsparse")
    best = min(times, key=lambda name: statistics.median(times[name]))
    return {
        "title": race.title,
        "seconds": statistics.median(ours),
        "megabytes": max(peak for _, peak in runs["fastsparse"]),
        "rival": "plain file" if "." in best else best.removeprefix("criteo-"),
        "rival_seconds": statistics.median(times[best]),
        "rival_megabytes": max(peak for _, peak in runs[best]),
        "ratio": statistics.median(times[best]) / statistics.median(ours),
        "ratio_of_fastest": min(map(min, times.values())) / min(ours),
        "target": race.target,
    }


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--list", action="store_true")
    args = parser.parse_args(arguments)
    races = [race for race in RACES if all(word in race.title for word in args.words)]
    if args.list:
        print(*(race.title for race in races), sep="\n")
        return
    compileall.compile_dir(Path(fastsparse.__file__).parent, quiet=1)  # as installing it does
    print("| Workload | fastsparse | Fastest rival | Ratio | Of fastest runs | Target |\n|---|---|---|---|---|---|")
    kept = FOLDER / "results.json"
    for race in races:
        result = run(race, args.rounds)
        target = (
            ""
            if race.target is None
            else f"{race.target:.2g}x" + (" (missed)" if result["ratio"] < race.target else "")
        )
        ours = "{seconds:.2f} s, {megabytes:,.0f} MB".format(**result)
        theirs = "{rival} {rival_seconds:.2f} s, {rival_megabytes:,.0f} MB".format(**result)
        ratios = "{ratio:.2f}x | {ratio_of_fastest:.2f}x".format(**result)
        print(f"| {race.title} | {ours} | {theirs} | {ratios} | {target} |", flush=True)
        kept.write_text(json.dumps((json.loads(kept.read_text()) if kept.exists() else {}) | {race.title: result}))


if __name__ == "__main__":
    main()
