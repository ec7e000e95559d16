"""Races `fastsparse interactions` as a whole process, and checks that the matrices are equal.

usage: python -m bench.pairs [--rounds N] [WORD...]

Words choose the rows whose titles hold them.
"""

import argparse
import sys
from pathlib import Path
from typing import NamedTuple

from .inputs import FOLDER, input_file
from .machine import describe
from .processes import OUTPUT, Run, best, fastsparse_command, measure, prepare
from .race import NAMES, signature
from .results import aim, report, times

HELD = FOLDER / "held.npz"
RIVALS = ("polars", "arrow", "duckdb", "pandas")
SUMMED = ["--user", "user", "--item", "item", "--value", "rating", "--duplicates", "sum", "--quiet"]
SPLIT = ["--min-user", 5, "--min-item", 5, "--holdout-last", 1, "--holdout-time", "time", "--holdout-output", HELD]


class Race(NamedTuple):
    title: str
    input: str
    target: float | None = None
    is_split: bool = False
    rivals: tuple[str, ...] = RIVALS

    @property
    def outputs(self) -> list[Path]:
        return [OUTPUT, HELD] if self.is_split else [OUTPUT]

    def run(self, who: str) -> Run:
        HELD.unlink(missing_ok=True)
        path = input_file(self.input)
        if who == "fastsparse":
            return measure(fastsparse_command("interactions", path, "-o", OUTPUT, *SUMMED, *SPLIT * self.is_split))
        script = Path(__file__).with_name("pair_rivals.py")
        return measure([sys.executable, *map(str, [script, who, path, *self.outputs])], {})


RACES = [
    Race("events 20M", "events-20000000.csv", 2),
    Race("reviews 10M", "reviews-10000000.csv", 2.5),
    Race("events 20M, 5-core and leave-last-out", "events-20000000.csv", 3, is_split=True),
    Race("reviews 10M, 5-core and leave-last-out", "reviews-10000000.csv", 3, is_split=True),
    Race("events 100,000", "events-100000.csv"),
    Race("events 200M", "events-200000000.csv", rivals=()),
    Race("events 200M, a tenth from one user and a tenth for one item", "events-200000000-heavy.csv", rivals=()),
]


def cells_of(race: Race, rounds: int) -> dict[str, str]:
    runs, signatures = {}, {}
    for who in ("fastsparse", *race.rivals):  # the first round also warms caches
        runs[who] = [race.run(who)]
        signatures[who] = list(map(signature, race.outputs))
        if signatures[who] != signatures["fastsparse"]:
            raise SystemExit(f"{who} gives another matrix for {race.title}")
    if not race.rivals:
        return {"fastsparse": str(runs["fastsparse"][0])}
    nearest = min(runs[who][0].seconds for who in race.rivals)
    close = [who for who in race.rivals if runs[who][0].seconds < 1.5 * nearest]
    for _ in range(rounds - 1):
        for who in ("fastsparse", *close):
            runs[who].append(race.run(who))
    rival = min(close, key=lambda who: best(runs[who]))
    ratio = best(runs[rival]).seconds / best(runs["fastsparse"]).seconds
    return {
        "fastsparse": str(best(runs["fastsparse"])),
        "Fastest rival": f"{NAMES.get(rival, rival)} {best(runs[rival])}",
        "Ratio": times(ratio),
        "Aim": aim(ratio, race.target),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    describe()
    prepare()
    for race in RACES:
        if not arguments.words or any(word in race.title for word in arguments.words):
            report("pairs", race.title, cells_of(race, arguments.rounds))
    OUTPUT.unlink(missing_ok=True)
    HELD.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
