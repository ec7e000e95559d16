"""The command line. Each command is a module with `add_arguments` and `execute`, which imports what it needs."""

import argparse
import gc
import os
import re
import signal
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from types import FrameType
from typing import NoReturn

from .. import __version__
from ..errors import Advice, FastsparseError, SpecError, printable
from ..system import system
from . import build, compile, export, inspect, interactions, spec

COMMANDS = {
    "build": build,
    "interactions": interactions,
    "inspect": inspect,
    "export": export,
    "spec": spec,
    "compile": compile,
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command and returns its exit status: 0 done, 1 bad input, 2 bad usage."""
    parser = argparse.ArgumentParser("fastsparse", description="Encodes categorical data as sparse CSR matrices.")
    parser.add_argument("--version", action="version", version=f"fastsparse {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in COMMANDS.items():
        about = (module.__doc__ or "").splitlines()[0]
        module.add_arguments(commands.add_parser(name, help=about, description=about, allow_abbrev=False))
    try:
        args, extra = parser.parse_known_args(arguments)
        if extra:
            raise SpecError(_unrecognised(extra, commands.choices[args.command]))
        COMMANDS[args.command].execute(args)
    except SystemExit as leaving:
        return int(leaving.code or 0)
    except FastsparseError as error:
        print(f"fastsparse: {printable(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, SpecError) else 1
    except MemoryError:
        advice = Advice("memory follows the distinct values, so {hash} or {ignore} the columns that have most")
        print(
            f"fastsparse: {FastsparseError('out of memory', advice if args.command == 'build' else None)}",
            file=sys.stderr,
        )
        return 1
    return 0


def _unrecognised(extra: list[str], parser: argparse.ArgumentParser) -> str:
    import difflib

    close = difflib.get_close_matches(extra[0], re.findall(r"--[a-z-]+", parser.format_help()), 1)
    advice = f"did you mean {close[0]}?" if close else "see --help"
    advice = advice if extra[0].startswith("-") else "columns go together with commas between, and inputs side by side"
    return f"unrecognized arguments: {' '.join(extra)}; {advice}"


def _stop(number: int, frame: FrameType | None) -> None:
    """Removes unfinished files and dies of the signal, whatever the working threads are in the middle of."""
    for path in list(getattr(sys.modules.get("fastsparse.files.atomic"), "unfinished", ())):
        with suppress(OSError):
            os.unlink(path)
    with suppress(OSError):
        os.write(2, b"\nfastsparse: interrupted\n")
    system.die_of(number)


def run() -> NoReturn:
    """The program: `main`, with prompt signals and without the interpreter's slow clean-up at exit."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy would start threads that spin, for nothing
    gc.set_threshold(250_000)  # more objects than the imports make, so that a small build never collects
    for number in system.STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)
    status = [1]

    def work() -> None:
        with system.console():
            status[0] = main()
            sys.stdout.flush()

    # Only an idle main thread can take a signal during a long sort.
    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    while worker.is_alive():
        worker.join(0.1)
    os._exit(status[0])
