"""Describe a built matrix, or decode one of its rows."""

import argparse
import sys


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a built file, a folder of shards, or a CSR .npz of scipy's")
    parser.add_argument("--row", type=int, metavar="N", help="decode this row, counted from 0, and describe no more")
    parser.add_argument("--json", action="store_true", help="print JSON, for scripts")
    parser.add_argument("--plot", metavar="OUT.png", help="draw the sparsity pattern and each feature's frequencies")


def execute(args: argparse.Namespace) -> None:
    import json

    from ..dataset.dataset import load
    from ..errors import without_secrets
    from ..files.outputs import Outputs
    from ..inspection import facts, text
    from ..inspection.survey import Survey
    from .progress import announce_compiling

    announce_compiling(args.json)
    data = load(args.file, mmap=True)
    row = None if args.row is None else facts.of_row(data, args.row)
    title = without_secrets(args.file)
    with Outputs(data.files) as outputs:
        if args.plot is not None:
            from ..inspection.plot import Plot

            plot = Plot(args.plot, outputs)  # before the long pass, as it may fail
        if row is None or args.plot is not None:
            survey = Survey(data)
        if args.plot is not None:
            plot.draw(survey, title)
            outputs.commit()
    found = row or facts.of_matrix(survey)
    report = json.dumps(found, indent=1) if args.json else text.of_row(row) if row else text.of_matrix(found, title)
    encoding = sys.stdout.encoding or "utf-8"
    print(report.encode(encoding, "backslashreplace").decode(encoding))
