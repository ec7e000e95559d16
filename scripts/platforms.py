"""For the scripts that run fastsparse on another platform, from Linux on x86."""

import shutil
import sys
import tempfile
from pathlib import Path

from environment import ROOT, prepare, run

# The main job on text, quoted text and Parquet, and the other kinds of feature on clicks.
JOBS = {
    "ratings.dat": ["--preset", "movielens"],
    "ratings.csv": ["--preset", "movielens", "--block-size", "100000", "--threads", "4"],
    "ratings.parquet": ["--preset", "movielens", "--compress"],
    "clicks.tsv": "--label label --one-hot C1..C8 --hash C9..C26 --bins I1..I6 --numeric I7 --cross C6,C9".split(),
}
COMPARE = """
import sys, numpy as np
here, there = map(np.load, sys.argv[1:])
assert here.files == there.files
for name in here.files:
    np.testing.assert_array_equal(here[name], there[name], name, strict=True)
print(f"{sys.argv[2]}: all {len(here.files)} arrays are equal")
"""


def need(*programs: str) -> None:
    if missing := [program for program in programs if not shutil.which(program)]:
        sys.exit(f"This needs {' and '.join(missing)}.")


def conda_python(folder: Path, platform: str, *packages: str) -> None:
    if not folder.exists():
        run("micromamba", "create", "-qy", "--prefix", folder, "--platform", platform, "-c", "conda-forge", *packages)


def compare_arrays(their_python: list[object]) -> None:
    """Runs each job here and with that Python, and fails unless the outputs hold the same."""
    python = prepare(".venv")
    (ROOT / "build").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as temporary:
        folder = Path(temporary).relative_to(ROOT)
        for name, flags in JOBS.items():
            run(python, "-m", "bench.workloads", folder / name, 50_000)
            outputs = folder / f"{name}.here.npz", folder / f"{name}.there.npz"
            for command, output in zip([[python], their_python], outputs, strict=True):
                run(*command, "-m", "fastsparse", "build", folder / name, "-o", output, "--quiet", *flags)
            run(python, "-c", COMPARE, *outputs)
