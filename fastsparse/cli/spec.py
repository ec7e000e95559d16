"""Print the spec of a built file or of a preset, as TOML."""

import argparse

from ..spec import Spec
from ..spec.spec import preset_names


def add_arguments(parser: argparse.ArgumentParser) -> None:
    chosen = parser.add_mutually_exclusive_group(required=True)
    chosen.add_argument("file", nargs="?", metavar="FILE", help="a built file, folder of shards or saved encoding")
    chosen.add_argument("--preset", metavar="NAME", help=", ".join(preset_names()))


def execute(args: argparse.Namespace) -> None:
    from ..encoding import Encoding

    print((Spec.preset(args.preset) if args.preset else Encoding.load(args.file).spec).to_toml(), end="")
