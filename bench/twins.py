"""Times partitioned folders and archives against plain files of the same rows, and checks that the matrices are equal.

usage: python -m bench.twins [--rounds N]
"""

import argparse
import sys

from .inputs import input_file
from .machine import describe
from .processes import OUTPUT, Run, best, build_command, measure, prepare
from .race import signature
from .results import report

RATINGS = "ratings-20000000"
TWINS = {
    "TSV in 21 partitions": (f"{RATINGS}-partitions.tsv", f"{RATINGS}-grouped.tsv"),
    "Parquet in 21 partitions": (f"{RATINGS}-partitions.parquet", f"{RATINGS}-grouped.parquet"),
    "tar": (f"{RATINGS}.tsv.tar", f"{RATINGS}.tsv"),
    "zip": (f"{RATINGS}.tsv.zip", f"{RATINGS}.tsv"),
    "tar.gz": (f"{RATINGS}.tsv.tar.gz", f"{RATINGS}.tsv"),
}
ALLOWED = 1.2
# With the quickest inflater that Python has. A zip's one file starts after its local header.
_INFLATE = """import struct, sys
from isal import isal_zlib
file = open(sys.argv[1], "rb", buffering=0)
is_zip = sys.argv[1].endswith(".zip")
file.seek(30 + sum(struct.unpack("<26xHH", file.read(30))) if is_zip else 0)
inflater = isal_zlib.decompressobj(-15 if is_zip else 31)
while not inflater.eof:
    inflater.decompress(file.read(1 << 16))"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = range(parser.parse_args().rounds)
    describe()
    prepare()
    timed: dict[str, tuple[Run, list]] = {}
    for title, pair in TWINS.items():
        for name in (name for name in pair if name not in timed):
            command = build_command(name)
            timed[name] = best([measure(command) for _ in rounds]), signature(OUTPUT)
        (ours, matrix), (plain, plain_matrix) = map(timed.__getitem__, pair)
        if matrix != plain_matrix:
            raise SystemExit(f"{title} gives another matrix")
        inflating = 0.0
        if pair[0].endswith((".zip", ".gz")):
            command = [sys.executable, "-c", _INFLATE, str(input_file(pair[0]))]
            inflating = best([measure(command) for _ in rounds]).seconds
        ratio = (ours.seconds - inflating) / plain.seconds
        cells = {"fastsparse": str(ours), "The plain file": f"{plain.seconds:.2f} s"}
        cells["Inflating alone"] = f"{inflating:.2f} s" if inflating else ""
        cells["Ratio, without that"] = f"{ratio:.2f}" + (f", over {ALLOWED}" if ratio > ALLOWED else "")
        report("twins", title, cells)
    OUTPUT.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
