"""Times what a click model needs: codes, batches of them, a filter, growing, and serving many candidates.

usage: python -m bench.learners [--rounds N] [--earlier FOLDER] [WORD...]

Words choose among codes, batches, where, grow and candidates. FOLDER has another version's `fastsparse` package,
which then serves the candidates as records. Without it, this version does.
"""

import argparse
import json
import os
import subprocess
import sys
import zlib
from collections import deque
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

import fastsparse

from .inputs import FOLDER, input_file
from .machine import OUR_SETTINGS, describe
from .processes import OUTPUT, Run, best, build_command, fastsparse_command, measure, prepare
from .race import NAMES, RATINGS_20M, TRAINED
from .results import aim, duration, report, times
from .timing import fastest

CLICKS = "clicks-4000000.tsv"
LATER_CLICKS = "clicks-4000000-later.tsv"
RARE = ("--min-frequency", "10")
FILTERS = {RATINGS_20M: "occupation<10", CLICKS: "I1>=2"}
IDS = FOLDER / "ids.npy"
TABLE = FOLDER / "ids.parquet"
_OUR_CODES = """import os, sys, fastsparse
ids = fastsparse.build(sys.argv[1], None, sys.argv[2], label="label", one_hot="C1..C26", min_frequency=10).codes().ids
if sys.argv[3] != "-":
    __import__("numpy").save(sys.argv[3], ids)
os._exit(0)"""


def in_turns(rounds: int, *jobs: Callable[[], Run]) -> list[Run]:
    """After a round that warms caches."""
    return [best(list(runs[1:])) for runs in zip(*([job() for job in jobs] for _ in range(rounds + 1)), strict=True)]


def make_codes(who: str, output: Path | str) -> Run:
    """`output` is an .npy or Parquet file, or - to end with the codes in memory."""
    TABLE.unlink(missing_ok=True)
    path = str(input_file(CLICKS))
    if who != "fastsparse":
        return measure(
            [sys.executable, str(Path(__file__).with_name("rivals.py")), f"codes-{who}", path, str(output)], {}
        )
    if output != TABLE:
        return measure([sys.executable, "-c", _OUR_CODES, path, str(OUTPUT), str(output)])
    TRAINED.unlink(missing_ok=True)
    runs = [
        build_command(CLICKS, RARE, TRAINED),
        fastsparse_command("export", TRAINED, "--to", "parquet", "-o", TABLE, "--quiet"),
    ]
    seconds, cpu_seconds, megabytes = zip(*map(measure, runs), strict=True)
    return Run(sum(seconds), sum(cpu_seconds), max(megabytes))


def codes(rounds: int) -> None:
    runners = ("fastsparse", "polars", "arrow")
    digests = set()
    for who in runners:
        make_codes(who, IDS)
        digests.add(zlib.crc32(np.load(IDS)))
        make_codes(who, TABLE)
        digests.add(
            zlib.crc32(np.column_stack(pq.read_table(TABLE, columns=[f"C{at}" for at in range(1, 27)]).columns))
        )
    if len(digests) > 1:
        raise SystemExit("the codes differ")
    IDS.unlink()
    for title, output, target in [
        ("clicks 4M to codes in memory", "-", 3),
        ("clicks 4M to codes in Parquet", TABLE, None),
    ]:
        ours, *theirs = in_turns(rounds, *(lambda who=who, output=output: make_codes(who, output) for who in runners))
        rival, who = min(zip(theirs, runners[1:], strict=True))
        _report(title, ours, f"{NAMES.get(who, who)} {rival}", rival.seconds / ours.seconds, target)
    TABLE.unlink(missing_ok=True)


def _report(title: str, ours: object, against: str, ratio: float, target: float | None) -> None:
    cells = {"fastsparse": str(ours), "Against": against, "Ratio": times(ratio), "Aim": aim(ratio, target)}
    report("learners", title, cells)


def batches(rounds: int) -> None:
    for name in (CLICKS, RATINGS_20M):
        measure(build_command(name))
        data = fastsparse.load(OUTPUT)
        calls = (
            lambda data=data, codes=codes: deque(data.batches(4096, seed=0, codes=codes), 0) for codes in (True, False)
        )
        ours, rows = fastest(rounds, *calls)
        title = f"Shuffled batches of 4,096 codes, {name.partition('-')[0]}"
        _report(title, duration(ours), f"CSR rows {duration(rows)}", rows / ours, 1)


def where(rounds: int) -> None:
    for name, condition in FILTERS.items():
        commands = build_command(name), build_command(name, ("--where", condition))
        whole, ours = in_turns(rounds, *(lambda command=command: measure(command) for command in commands))
        kind, rows = Path(name).stem.split("-")
        title = f"`--where` keeping {len(fastsparse.load(OUTPUT)) / int(rows):.0%} of {kind}"
        _report(title, ours, f"no filter {whole}", whole.seconds / ours.seconds, 1)


def grow(rounds: int) -> None:
    for flags in ((), RARE):
        measure(build_command(CLICKS, flags, TRAINED))
        commands = build_command(LATER_CLICKS, flags), build_command(LATER_CLICKS, ("--like", str(TRAINED), "--grow"))
        fresh, ours = in_turns(rounds, *(lambda command=command: measure(command) for command in commands))
        (loading,) = fastest(rounds, lambda: fastsparse.Encoding.load(TRAINED))
        against = f"a fresh build {fresh}; loading {duration(loading)}"
        title = "`--grow` by a second day of clicks 4M" + (", with rare values" if flags else "")
        _report(title, ours, against, fresh.seconds / (ours.seconds - loading), round(1 / 1.3, 2))


def candidates(rounds: int, earlier: Path | None) -> None:
    def timed(how: str, package: Path | None) -> dict[str, list]:
        files = map(input_file, ["ratings-1000000.tsv", "clicks-1000000.csv"])
        environment = (
            os.environ | OUR_SETTINGS | {"PYTHONPATH": str(package or Path(fastsparse.__file__).parent.parent)}
        )
        command = [sys.executable, Path(__file__).with_name("candidates.py"), how, *files]
        return json.loads(subprocess.check_output(command, env=environment))

    runs = [(timed("shared", None), timed("records", earlier)) for _ in range(rounds)]
    for what in runs[0][0]:
        (ours, digest), (theirs, other_digest) = (min(run[side][what] for run in runs) for side in range(2))
        if digest != other_digest:
            raise SystemExit(f"the rows of {what} differ")
        against = f"as records{' in 0.1.0' if earlier else ''} {duration(theirs)}"
        _report(f"1,000 candidates, {what}", duration(ours), against, theirs / ours, 5 if earlier else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--earlier", type=Path)
    arguments = parser.parse_args()
    describe()
    prepare()
    for part in (codes, batches, where, grow):
        if not arguments.words or part.__name__ in arguments.words:
            part(arguments.rounds)
    if not arguments.words or "candidates" in arguments.words:
        candidates(arguments.rounds, arguments.earlier)
    OUTPUT.unlink(missing_ok=True)
    TRAINED.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
