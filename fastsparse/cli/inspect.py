"""Describe a built matrix, or decode one of its rows."""

import argparse
import sys


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a built file, a folder of shards, or a CSR .npz of scipy's")
    one = parser.add_mutually_exclusive_group()
    one.add_argument("--row", type=int, metavar="N", help="decode this row, counted from 0, and describe no more")
    one.add_argument("--user", metavar="ID", help="likewise the row of this user, in a user x item matrix")
    parser.add_argument("--json", action="store_true", help="print JSON, for scripts")
    parser.add_argument("--plot", metavar="OUT.png", help="draw the sparsity pattern and each feature's frequencies")


def execute(args: argparse.Namespace) -> None:
    import json

    from ..dataset.dataset import load
    from ..dataset.interactions import Interactions
    from ..errors import InputError, SpecError, without_secrets
    from ..files.outputs import Outputs
    from ..inspection import facts, pairs, text
    from ..inspection.survey import Survey
    from .progress import announce_compiling

    announce_compiling(args.json)
    data = load(args.file, mmap=True)
    if not isinstance(data, Interactions):
        if args.user is not None:
            raise SpecError("--user needs a matrix that `interactions` made")
        row = None if args.row is None else facts.of_row(data, args.row)
    else:
        number = args.row if args.user is None else data.user_index(args.user, default=-1)
        if args.user is not None and number < 0:
            raise InputError(f"there is no user {args.user!r}", args.file)
        row = None if number is None else pairs.facts_of_user(data, number)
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
    if isinstance(data, Interactions):
        found = row or pairs.facts_of_pairs(data, survey)
        report = pairs.text_of_user(row) if row else pairs.text_of_pairs(found, title)
    else:
        found = row or facts.of_matrix(survey)
        report = text.of_row(row) if row else text.of_matrix(found, title)
    report = json.dumps(found, indent=1) if args.json else report
    encoding = sys.stdout.encoding or "utf-8"
    print(report.encode(encoding, "backslashreplace").decode(encoding))
