"""Write a built matrix as libsvm or libffm text."""

import argparse
import sys

FORMATS = ["libsvm", "lightgbm", "libffm"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a built file, a folder of shards, or a CSR .npz of scipy's")
    parser.add_argument(
        "--to", required=True, choices=FORMATS, help="the format; lightgbm is libsvm that shows its full width"
    )
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help="the file to write")
    parser.add_argument("--one-based", action="store_true", help="count columns from 1, as liblinear and libsvm do")
    labels = parser.add_mutually_exclusive_group()
    labels.add_argument("--positive-from", type=float, metavar="N", help="write 1 for labels of N or more, else 0")
    labels.add_argument("--keep-labels", action="store_true", help="write libffm text even with more than two classes")
    parser.add_argument("--threads", metavar="N", help="(default: one for each core)")
    parser.add_argument("--quiet", action="store_true", help="print nothing but errors")


def execute(args: argparse.Namespace) -> None:
    from ..core.parallel import default_threads
    from ..dataset.dataset import load
    from ..dataset.export import TextFormat, export
    from ..errors import counted, printable, without_secrets
    from ..spec.build_options import BuildOptions
    from .progress import announce_compiling

    threads = BuildOptions(threads=args.threads).threads or default_threads()
    announce_compiling(args.quiet)
    data = load(args.file, mmap=True)
    size = export(data, args.output, TextFormat(args.to, args.one_based, args.positive_from, args.keep_labels), threads)
    if not args.quiet:
        columns = f"{counted(data.shape[1], 'column')} counted from {int(args.one_based)}"
        output = printable(without_secrets(args.output))
        print(f"{output}: {counted(len(data), 'row')}, {columns}, {size:,} bytes", file=sys.stderr)
        if not data.has_label:
            print("note: there is no label, so every line starts with 0", file=sys.stderr)
