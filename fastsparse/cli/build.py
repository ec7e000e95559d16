"""Encode files as a CSR matrix in an .npz file."""

import argparse
import sys
import time

from ..spec.options import RESULT_OPTIONS, ROW_OPTIONS
from .flags import add_details, add_features, add_holdouts, add_options, add_recipes, spec_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "fastsparse build INPUT... -o OUT.npz [flags]"
    parser.epilog = "example: fastsparse build ratings.csv -o out.npz --label rating --one-hot userId"
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="CSV, JSON Lines or Parquet files, globs, folders, archives, or -"
    )
    parser.add_argument("-o", "--output", metavar="OUT.npz", help="the file, or with --shards the folder, to write")
    add_features(parser)
    add_options(parser.add_argument_group("the label, other roles, and the type"), RESULT_OPTIONS)
    add_options(parser.add_argument_group("choosing rows"), ROW_OPTIONS)
    split = add_holdouts(parser, "rows")
    split.add_argument("--holdout-time", metavar="COL", help="hold the latest rows out, by this column")
    split.add_argument("--holdout-by", metavar="COL", help="hold whole groups out, such as users")
    recipes = add_recipes(parser)
    recipes.add_argument("--print-spec", action="store_true", help="print this command's spec as TOML, and stop")
    add_details(parser)
    add_running_arguments(parser)


def add_running_arguments(parser: argparse.ArgumentParser) -> None:
    output = parser.add_argument_group("output")
    output.add_argument("--compress", action="store_true", help="deflate the arrays")
    output.add_argument("--shards", action="store_true", help="write a folder of parts with int32 indices")
    output.add_argument("--shard-rows", metavar="N", help="the most rows in a part (default: 10,000,000)")
    running = parser.add_argument_group("running")
    running.add_argument("--threads", metavar="N", help="(default: one for each core)")
    running.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster; implies --shards")
    running.add_argument("--spill-dir", metavar="FOLDER", help="for temporary data (default: beside the output)")
    running.add_argument("--block-size", metavar="BYTES", help="of input that a thread takes at a time")
    running.add_argument("--quiet", action="store_true", help="print nothing but errors")


def execute(args: argparse.Namespace) -> None:
    from ..errors import SpecError
    from ..spec.build_options import BuildOptions

    started = time.perf_counter()
    spec = spec_from(args)
    if args.output is None and not args.print_spec:
        raise SpecError("build needs an output: -o OUT.npz")
    options = BuildOptions.taken_from(dict(vars(args)))

    from ..api import run
    from .progress import announce_compiling, progress_bar

    if args.print_spec:
        from ..encoding import Encoding

        whole = Encoding.load(args.like).spec.inherited().updated(**spec) if args.like else spec
        print(whole.without_secrets().to_toml(), end="")
        return
    announce_compiling(args.quiet)
    with progress_bar(args.quiet) as progress:
        result = run(args.inputs, spec, args.spec, args.like or None, options, progress)
    if not args.quiet:
        from ..engine.summary import summarise

        print(summarise(result, time.perf_counter() - started), file=sys.stderr)
