"""Compile all kernels now, so that no later run has to."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example, in a Dockerfile: RUN fastsparse compile --portable"
    parser.add_argument("--portable", action="store_true", help="for any x86-64 processor with AVX2, or any 64-bit ARM")


def execute(args: argparse.Namespace) -> None:
    from ..errors import Advice, FastsparseError, OutputError, printable
    from ..kernels.runtime import cache, calling, linker, workers

    processor = linker.portable_processor() if args.portable else linker.processor()

    def store(codes: dict[str, bytes]) -> str:
        if folder := cache.write(processor, codes):
            return printable(str(folder))
        tried = " or ".join(printable(str(each.parent)) for each in cache.folders(processor))
        raise OutputError(f"cannot write to {tried}", Advice("name another folder in NUMBA_CACHE_DIR"))

    store({})  # to fail before the work, not after it
    found = {kernel.name: cache.read_for(processor, kernel.name) for kernel in calling.every_kernel()}
    codes = {name: code for name, code in found.items() if code}
    try:
        codes |= workers.compile_all([name for name in found if name not in codes], processor)
    except OSError as error:
        raise FastsparseError(f"cannot compile: {error}") from None
    print(f"{len(codes)} kernels for {printable(processor.name)} are in {store(codes)}")
