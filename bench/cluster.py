"""One and two single-threaded Dask workers against the two-thread build on one machine.

usage: python -m bench.cluster FILE [--repeats N] [--hashed] [--stock]

FILE is a ratings or clicks file from `bench.workloads`. The clusters are started and warm before any timing, so the
local build runs in this process, warm as well. Outputs go to a temporary folder, which TMPDIR chooses.
"""

import argparse
import logging
import os
import shutil
import tempfile
import time
import zlib
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from distributed import Client, LocalCluster

import fastsparse

from .machine import use_ordinary_kernels
from .results import duration, report, times

RATINGS = {
    "label": "rating",
    "extract": r"year=title:\((\d{4})\)$",
    "features": [{"one_hot": "movie_id,year"}, {"multi_hot": "genres"}, {"one_hot": "user_id,gender,age,occupation"}],
}
CLICKS = {"label": "label", "one_hot": "C1..C26"}
HASHED = {"ratings": {"label": "rating", "hash": "movie_id,user_id"}, "clicks": {"label": "label", "hash": "C1..C26"}}
# As docs/cluster.md starts workers. With Dask's own setting, glibc gives every freed array back to the system.
KEEP_FREED_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(1 << 30), "MALLOC_MMAP_THRESHOLD_": str(32 << 20)}


def start_cluster(workers: int, running: ExitStack) -> Client:
    cluster = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.ERROR,
    )
    return running.enter_context(Client(running.enter_context(cluster), set_as_default=False))


def checksums(data: fastsparse.Dataset) -> tuple:
    """The same for equal data, however it is cut into parts."""
    sums = [0] * 4
    for part in data.parts:
        X = part.matrix()
        arrays = X.data, X.indices, np.diff(X.indptr), part.array("y")
        sums = [zlib.crc32(array, crc) for array, crc in zip(arrays, sums, strict=True)]
    return data.shape, *sums


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--hashed", action="store_true", help="hash the ids, which needs no counting pass")
    parser.add_argument("--stock", action="store_true", help="leave the workers' allocator as Dask sets it")
    args = parser.parse_args()
    use_ordinary_kernels()
    os.environ.update({} if args.stock else KEEP_FREED_MEMORY)
    kind = "ratings" if args.file.name.startswith("ratings") else "clicks"
    spec = (HASHED if args.hashed else {"ratings": RATINGS, "clicks": CLICKS})[kind]
    with ExitStack() as running:
        folder = Path(running.enter_context(tempfile.TemporaryDirectory())) / "run"
        ways = {
            "local, two threads": {"threads": 2},
            "one worker": {"client": start_cluster(1, running)},
            "two workers": {"client": start_cluster(2, running)},
        }
        seconds, results = {name: [] for name in ways}, set()
        for repeat in range(args.repeats + 1):
            for name, words in ways.items():
                folder.mkdir()
                started = time.perf_counter()
                data = fastsparse.build(args.file, spec, folder / "out", **words)
                if repeat:
                    seconds[name].append(time.perf_counter() - started)
                else:  # the round that warms up
                    results.add(checksums(data))
                del data
                shutil.rmtree(folder)
            if len(results) != 1:
                raise SystemExit(f"the results differ: {results}")
    local, one, two = map(min, seconds.values())
    for rival, theirs in {"one worker": one, "two local threads": local}.items():
        cells = {"fastsparse": duration(two), "Ratio": times(theirs / two)}
        report("storage", f"Two Dask workers, against {rival}", cells)


if __name__ == "__main__":
    main()
