"""Cuts the inputs into the shares that tasks take."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..errors import SpecError
from ..locations import absolute, identity

# The cuts do not depend on the cluster's size, so that a rerun on another cluster keeps finished work.
_SMALLEST_RANGE, _LARGEST_RANGE, _FEWEST_RANGES = 8 << 20, 256 << 20, 8
_BLOCKS_PER_RANGE = 16  # when the block size is given


class File(NamedTuple):
    number: int
    name: str  # as the user gave it
    location: str  # as workers find it
    size: int


class Range(NamedTuple):
    """About the bytes from `start` to `stop` of a file. The rest is known once the ranges before it are done."""

    number: int
    file: File
    start: int
    stop: int
    exact_start: int | None = None  # if the guess at a row's start proved wrong
    first_line: int | None = None
    first_row: int = 0


def files_of(sources: Sequence[Any]) -> list[File]:
    files = []
    for number, source in enumerate(sources):
        if not isinstance(source, str) or (found := identity(source)) is None:
            raise SpecError("--scheduler needs files that every worker can read, not a pipe or a table in memory")
        files.append(File(number, source, absolute(source), found.size))
    return files


def ranges_of(files: Sequence[File], block_size: int | None) -> list[Range]:
    share = -(-sum(file.size for file in files) // _FEWEST_RANGES)
    step = block_size * _BLOCKS_PER_RANGE if block_size else min(max(share, _SMALLEST_RANGE), _LARGEST_RANGE)
    starts = ((file, start) for file in files for start in range(0, max(file.size, 1), step))
    return [Range(number, file, start, min(start + step, file.size)) for number, (file, start) in enumerate(starts)]
