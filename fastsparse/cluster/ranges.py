"""Cuts the inputs into the shares that tasks take."""

from collections.abc import Sequence
from typing import NamedTuple

from ..errors import SpecError
from ..read.sources import Source

# The cuts do not depend on the cluster's size, so that a rerun on another cluster keeps finished work.
_SMALLEST_RANGE = 8 << 20
_LARGEST_RANGE = 256 << 20
_FEWEST_RANGES = 8
_BLOCKS_PER_RANGE = 16  # when the block size is given


class InputFile(NamedTuple):
    number: int
    source: Source  # as workers find it
    size: int


class InputRange(NamedTuple):
    """About the bytes from `start` to `stop` of a file. The rest is known once the ranges before it are done."""

    number: int
    file: InputFile
    start: int
    stop: int
    exact_start: int | None = None  # if the guess at a row's start proved wrong
    first_line: int | None = None
    first_row: int = 0


def input_files(sources: Sequence[Source]) -> list[InputFile]:
    files = []
    for number, source in enumerate(sources):
        if (found := source.identity()) is None:
            raise SpecError(
                "--scheduler needs files that every worker can read, not a pipe, a generator or a table in memory"
            )
        files.append(InputFile(number, source.for_workers(), found.size))
    return files


def ranges_of(files: Sequence[InputFile], block_size: int | None) -> list[InputRange]:
    share = -(-sum(file.size for file in files) // _FEWEST_RANGES)
    step = block_size * _BLOCKS_PER_RANGE if block_size else min(max(share, _SMALLEST_RANGE), _LARGEST_RANGE)
    ranges: list[InputRange] = []
    for file in files:
        size = step if file.source.can_be_divided else max(file.size, 1)
        for start in range(0, max(file.size, 1), size):
            ranges.append(InputRange(len(ranges), file, start, min(start + size, file.size)))
    return ranges
