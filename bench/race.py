"""Races whole processes, from a file to an .npz, and checks that the matrices are equal.

usage: python -m bench.race [--rounds N] [--list] [WORD...]

Words choose the races whose titles hold them. Each job is timed in one race, and later races reuse its runs.
"""

import argparse
import sys
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .inputs import FOLDER, input_file
from .machine import describe
from .processes import OUTPUT, Run, best, build_command, measure, prepare
from .results import aim, report, times

LIBRARIES = ("polars", "arrow")
ALL = ("polars", "arrow", "duckdb")
PYARROW = ("--reader", "pyarrow")
ONE_THREAD = ("--threads", "1")
CRITEO = ("--preset", "criteo")
TRAINED = FOLDER / "trained.npz"
NAMES = {"arrow": "pyarrow", "duckdb": "DuckDB", "sklearn": "scikit-learn"}
RATINGS_20M = "ratings-20000000.tsv"


class Job(NamedTuple):
    """`who` is fastsparse, or a pipeline of `rivals.py`."""

    who: str
    input: str
    flags: tuple[str, ...] = ()

    def run(self) -> Run:
        if self.who == "fastsparse":
            return measure(build_command(self.input, self.flags))
        script = Path(__file__).with_name("rivals.py")
        return measure([sys.executable, *map(str, [script, self.who, input_file(self.input), OUTPUT, *self.flags])], {})


class Race(NamedTuple):
    title: str
    input: str
    rivals: tuple[str, ...]
    target: float | None = None
    flags: tuple[str, ...] = ()
    plain: str | None = None  # the rivals' input, if they are given the same rows in an easier form

    def jobs(self) -> list[Job]:
        threads = self.flags[1:] if self.flags == ONE_THREAD else ()
        rivals = [Job(who, self.plain or self.input, threads) for who in self.rivals]
        return [Job("fastsparse", self.input, self.flags), *rivals]


RACES = {
    "main": [
        Race("ratings 20M, TSV", RATINGS_20M, ALL, 4),
        Race("ratings 20M, quoted CSV", "ratings-20000000.csv", ALL, 3.5),
        Race("ratings 20M, `::`", "ratings-20000000.dat", ("duckdb",), 6),
        Race("ratings 20M, Parquet", "ratings-20000000.parquet", LIBRARIES, 3),
        Race("ratings 5M, JSON Lines", "ratings-5000000.jsonl", ALL, 1),
        Race("clicks 4M, TSV", "clicks-4000000.tsv", LIBRARIES, 3.5),
        Race("clicks 4M, Parquet", "clicks-4000000.parquet", LIBRARIES, 3),
        Race("clicks 4M, criteo preset", "clicks-4000000.tsv", ("criteo-polars", "criteo-arrow"), 3, CRITEO),
        Race("clicks 1M, CSV", "clicks-1000000.csv", (*ALL, "sklearn"), 2.2),
        Race("ratings 1M, TSV", "ratings-1000000.tsv", (*ALL, "sklearn"), 1.5),
        Race("ratings 1,000, TSV", "ratings-1000.tsv", ALL),
    ],
    "shapes": [
        Race("One thread, ratings 20M", RATINGS_20M, LIBRARIES, flags=ONE_THREAD),
        Race("Sorted, ratings 20M", "ratings-20000000-sorted.tsv", LIBRARIES),
        Race("Every field quoted, ratings 20M", "ratings-20000000-quoted.csv", LIBRARIES),
        Race("1,000 files, ratings 10M", "ratings-10000000-files.tsv", LIBRARIES),
        Race("2,000 columns, 100,000 rows", "wide-100000.csv", LIBRARIES),
        Race("100-byte URLs, 5M", "urls-5000000.tsv", LIBRARIES),
        Race("Chinese text, 20M", "chinese-20000000.tsv", LIBRARIES),
        Race("Long tag lists, 4M", "tags-4000000.tsv", LIBRARIES),
        Race("UUIDs that never repeat, 10M", "uuids-10000000.tsv", LIBRARIES),
        Race("The same UUIDs with `--like`", "uuids-10000000.tsv", LIBRARIES, flags=("--like", str(TRAINED))),
        Race("`--reader pyarrow`, ratings 20M", RATINGS_20M, ALL, flags=PYARROW),
        Race("`--reader pyarrow`, clicks 4M", "clicks-4000000.tsv", LIBRARIES, flags=PYARROW),
    ],
    "forms": [
        Race("CRLF, ratings 20M", "ratings-20000000-crlf.tsv", ALL, plain=RATINGS_20M),
        Race("gzip, ratings 20M", "ratings-20000000.tsv.gz", ALL, plain=RATINGS_20M),
        Race("Two joins for the merged file, ratings 20M", "ratings-20000000-joined.tsv", ALL, plain=RATINGS_20M),
        Race("`, ` between fields, clicks 1M", "clicks-1000000-spaced.csv", ALL, plain="clicks-1000000.csv"),
    ],
}


def signature(path: Path) -> list:
    """Equal for equal matrices and labels."""
    with np.load(path) as stored:
        names = {"shape": np.int64, "indptr": np.int32, "indices": np.int32, "data": np.float32, "y": np.int8}
        return [zlib.crc32(stored[name].astype(dtype, copy=False)) for name, dtype in names.items() if name in stored]


class Track:
    """Times jobs, and remembers them."""

    def __init__(self, rounds: int) -> None:
        self._rounds = rounds
        self._runs: dict[Job, list[Run]] = {}
        self._signatures: dict[Job, list] = {}

    def race(self, race: Race) -> dict[str, str]:
        ours, *rivals = race.jobs()
        if "--like" in race.flags:
            measure(build_command(race.input, output=TRAINED))
        new = [job for job in (ours, *rivals) if job not in self._runs]
        for job in new:  # the first round also warms caches
            self._runs[job] = [job.run()]
            self._signatures[job] = signature(OUTPUT)
        if differing := [job.who for job in rivals if self._signatures[job] != self._signatures[ours]]:
            raise SystemExit(f"{differing} give another matrix for {race.title}")
        nearest = min(self._runs[job][0].seconds for job in rivals)
        for job in new:
            if job == ours or self._runs[job][0].seconds < 2 * nearest:
                self._runs[job] += [job.run() for _ in range(self._rounds - 1)]
        rival = min(rivals, key=lambda job: best(self._runs[job]))
        name = rival.who.removeprefix("criteo-")
        ratio = best(self._runs[rival]).seconds / best(self._runs[ours]).seconds
        return {
            "fastsparse": str(best(self._runs[ours])),
            "Fastest rival": f"{NAMES.get(name, name)} {best(self._runs[rival])}",
            "Ratio": times(ratio),
            "Aim": aim(ratio, race.target),
        }


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--list", action="store_true")
    args = parser.parse_args(arguments)
    chosen = [(table, race) for table, races in RACES.items() for race in races]
    chosen = [(table, race) for table, race in chosen if all(word in race.title for word in args.words)]
    if args.list:
        print(*(race.title for _, race in chosen), sep="\n")
        return
    describe()
    prepare()
    track = Track(args.rounds)
    for table, race in chosen:
        report(table, race.title, track.race(race))
    OUTPUT.unlink(missing_ok=True)
    TRAINED.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
