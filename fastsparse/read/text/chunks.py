"""Reads text in chunks that need not end with a row. Threads read those of a plain file side by side."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from ...core.scratch import Scratch
from ...files.changes import changed_error
from ...files.positional import read_some
from ..bytes import ByteSource

_FIRST_SIZE = 1 << 20  # small, since other threads wait for the first chunk of a build
_CHUNK = Scratch()


class Chunk(NamedTuple):
    """It lies in the scratch of the thread that read it."""

    buffer: np.ndarray  # one spare byte, the last of the earlier text, the new text, and spare room
    start: int  # of the new text
    stop: int
    nbytes: int  # of the file, for the progress bar
    at_end: bool  # of the data
    at_limit: bool


ChunkReader = Callable[[], Chunk]  # to be called by the thread that drew it, before it draws another


class Chunking(NamedTuple):
    size: int  # of the new text
    overlap: int  # the most bytes of earlier text that a chunk repeats
    spare: int  # after the text

    def size_at(self, position: int) -> int:
        return self.size if position else min(self.size, _FIRST_SIZE)


def chunks_of(data: ByteSource, chunking: Chunking, limit: int | None) -> Iterator[ChunkReader]:
    """From where `data` is to its end, or `limit` bytes of it."""
    size = data.size_if_positional()
    return _from_stream(data, chunking, limit) if size is None else _from_file(data, chunking, limit, size)


def _from_stream(data: ByteSource, chunking: Chunking, limit: int | None) -> Iterator[ChunkReader]:
    earlier = np.empty(0, np.uint8)
    position = 0
    reported = 0
    is_last = False
    while not is_last:
        wanted = chunking.size_at(position) if limit is None else min(chunking.size_at(position), limit - position)
        start = 1 + len(earlier)
        buffer = _CHUNK.get(start + wanted + chunking.spare)
        buffer[1:start] = earlier
        got = data.fill(buffer[start : start + wanted].data)
        position += got
        earlier = buffer[max(start + got - chunking.overlap, 1) : start + got].copy()
        chunk = Chunk(buffer, start, start + got, data.progress() - reported, got < wanted, position == limit)
        reported += chunk.nbytes
        is_last = chunk.at_end or chunk.at_limit
        yield partial(Chunk, *chunk)


def _from_file(data: ByteSource, chunking: Chunking, limit: int | None, file_size: int) -> Iterator[ChunkReader]:
    first = data.raw.tell()
    end = file_size if limit is None else first + limit

    def read(offset: int) -> Chunk:
        repeated = min(chunking.overlap, offset - first)
        wanted = min(chunking.size_at(offset - first), end - offset)
        buffer = _CHUNK.get(1 + repeated + wanted + chunking.spare)
        with data.errors():
            if read_some(data.raw, buffer[1 : 1 + repeated + wanted], offset - repeated) < repeated + wanted:
                raise changed_error(data.name)
        is_last = offset + wanted == end
        nbytes = wanted + (first if offset == first else 0)
        at_limit = is_last and limit is not None
        return Chunk(buffer, 1 + repeated, 1 + repeated + wanted, nbytes, is_last and not at_limit, at_limit)

    return (partial(read, offset) for offset in chain([first], range(first + chunking.size_at(0), end, chunking.size)))
