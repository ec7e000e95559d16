"""Make a user x item matrix of ratings or clicks."""

import argparse
import sys
import time

from ..spec.options import PAIR_OPTIONS, RESULT_OPTIONS, ROW_OPTIONS
from .build import add_running_arguments
from .flags import add_details, add_features, add_holdouts, add_options, add_recipes, spec_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "fastsparse interactions INPUT... -o OUT.npz --user COL --item COL [flags]"
    parser.epilog = (
        "example: fastsparse interactions ratings.csv -o out.npz --user userId --item movieId --value rating"
    )
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="events, in any form that `build` reads")
    parser.add_argument("-o", "--output", required=True, metavar="OUT.npz", help="the file, or the folder of --shards")
    add_options(parser.add_argument_group("the matrix"), PAIR_OPTIONS | {"where": ROW_OPTIONS["where"]})
    split = add_holdouts(parser, "pairs")
    split.add_argument("--holdout-last", action="append", metavar="N", help="hold each user's latest pairs out")
    split.add_argument("--holdout-time", metavar="COL", help="the time of an event, also for --duplicates last")
    add_features(parser, for_pairs=True)
    add_options(
        parser.add_argument_group("other roles, and the type"),
        {word: RESULT_OPTIONS[word] for word in ("ignore", "dtype")},
    )
    add_recipes(parser, for_pairs=True)
    add_details(parser)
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
