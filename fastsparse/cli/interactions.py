"""Make a user x item matrix of ratings or clicks."""

import argparse
import sys
import time

from ..spec.options import PAIR_OPTIONS
from .build import add_running_arguments, add_storing_arguments
from .flags import add_options, add_spec_arguments, spec_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "fastsparse interactions INPUT... -o OUT.npz --user COL --item COL [flags]"
    parser.epilog = (
        "example: fastsparse interactions ratings.csv -o out.npz --user userId --item movieId --value rating"
    )
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="events, in any form that `build` reads")
    parser.add_argument("-o", "--output", required=True, metavar="OUT.npz", help="the file, or the folder of --shards")
    add_options(parser.add_argument_group("the matrix"), PAIR_OPTIONS)
    split = parser.add_argument_group("splitting")
    split.add_argument("--holdout-last", metavar="N", help="hold each user's latest pairs out")
    split.add_argument("--holdout-after", metavar="TIME", help="hold the events from that time on out")
    split.add_argument("--holdout-time", metavar="COL", help="the time of an event, also for --duplicates last")
    split.add_argument("--holdout", metavar="FRACTION", help="hold pairs out at random")
    split.add_argument("--seed", metavar="N", help="of those draws (default: 0)")
    split.add_argument("--holdout-output", metavar="FILE", help="where the held-out pairs go")
    add_spec_arguments(parser, for_pairs=True)
    output = parser.add_argument_group("output")
    output.add_argument("--grow", action="store_true", help="beside --like: append new ids, and drop no event")
    add_storing_arguments(output)
    add_running_arguments(parser)


def execute(args: argparse.Namespace) -> None:
    from ..spec.build_options import PairOptions

    started = time.perf_counter()
    spec = spec_from(args, for_pairs=True)
    options = PairOptions.taken_from(dict(vars(args)))

    from ..pairs_api import run
    from .progress import announce_compiling, progress_bar

    announce_compiling(args.quiet)
    with progress_bar(args.quiet) as progress:
        result = run(args.inputs, spec, args.spec, args.like or None, options, progress)
    if not args.quiet:
        from ..engine.pairs.summary import summarise_pairs

        print(summarise_pairs(result, time.perf_counter() - started), file=sys.stderr)
