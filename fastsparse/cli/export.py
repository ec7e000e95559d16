"""Write a built matrix as text for other learners, or its codes as Parquet."""

import argparse
import sys

FORMATS = ["libsvm", "lightgbm", "xgboost", "libffm", "parquet"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a built file, a folder of shards, or a CSR .npz of scipy's")
    parser.add_argument(
        "--to",
        required=True,
        choices=FORMATS,
        help="lightgbm and xgboost are libsvm as those want it; parquet has codes",
    )
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help="the file to write")
    parser.add_argument("--one-based", action="store_true", help="count columns from 1, as liblinear and libsvm do")
    labels = parser.add_mutually_exclusive_group()
    labels.add_argument("--positive-from", type=float, metavar="N", help="write 1 for labels of N or more, else 0")
    labels.add_argument("--keep-labels", action="store_true", help="write libffm text even with more than two classes")
    parser.add_argument("--no-groups", action="store_true", help="leave the groups out of the text")
    parser.add_argument("--threads", metavar="N", help="(default: one for each core)")
    parser.add_argument("--quiet", action="store_true", help="print nothing but errors")


def execute(args: argparse.Namespace) -> None:
    from ..core.parallel import default_threads
    from ..dataset.dataset import load
    from ..dataset.export import ExportFormat, export
    from ..errors import counted, printable, without_secrets
    from ..spec.build_options import BuildOptions
    from .progress import announce_compiling

    threads = BuildOptions(threads=args.threads).threads or default_threads()
    announce_compiling(args.quiet)
    data = load(args.file, mmap=True)
    form = ExportFormat(args.to, args.one_based, args.positive_from, args.keep_labels, args.no_groups)
    size, side_files = export(data, args.output, form, threads)
    is_text = args.to != "parquet"
    columns = f"{counted(data.shape[1], 'column')} counted from {int(args.one_based)}" if is_text else "as codes"
    lines = [f"{args.output}: {counted(len(data), 'row')}, {columns}, {size:,} bytes"]
    lines += [f"{file}: the {'weights' if file.endswith('.weight') else 'group sizes'}" for file in side_files]
    if side_files and args.to != "lightgbm":
        lines.append("note: hand those to the learner yourself; XGBoost finds weights only in the text of --to xgboost")
    if is_text and not data.has_label:
        lines.append("note: there is no label, so every line starts with 0")
    if not args.quiet:
        print(*(printable(without_secrets(line)) for line in lines), sep="\n", file=sys.stderr)
