"""Where arrays wait between the passes."""

import os
import threading
from typing import IO, Any, NamedTuple

import numpy as np

from ..core.parallel import scratch
from ..errors import OutputError, printable

MEMORY_BUDGET = 32 << 20


class Stored(NamedTuple):
    offset: int
    nbytes: int
    dtype: np.dtype


Handle = Stored | np.ndarray


def write_at(file: IO[bytes], data: Any, offset: int) -> None:
    view = memoryview(data).cast("B") if len(data) else memoryview(b"")
    while view:
        written = os.pwrite(file.fileno(), view, offset)
        view, offset = view[written:], offset + written


class Spill:
    """Keeps the first arrays in memory and the rest in a file in `folder`, or all in memory if that is None.

    The file has no name, so nothing is left behind however the process ends.
    """

    def __init__(self, folder: str | None) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._file: IO[bytes] | None = None
        self._in_memory = self._size = 0

    def put(self, array: np.ndarray) -> Handle:
        try:
            with self._lock:
                if self._folder is None or self._in_memory + array.nbytes <= MEMORY_BUDGET:
                    self._in_memory += array.nbytes
                    offset = None
                else:
                    if self._file is None:
                        import tempfile

                        self._file = tempfile.TemporaryFile(dir=self._folder, buffering=0)
                    offset, self._size = self._size, self._size + array.nbytes
            if offset is None or self._file is None:
                return array.copy()
            write_at(self._file, np.ascontiguousarray(array), offset)
        except OSError as error:
            where = printable(str(self._folder))
            raise OutputError(f"cannot spill to {where}: {error.strerror}; --spill-dir names another folder") from None
        return Stored(offset, array.nbytes, array.dtype)

    def get(self, handle: Handle, start: int = 0, stop: int | None = None, reuse: str | None = None) -> np.ndarray:
        """The array or a slice of it, not to be changed. `reuse` names a scratch buffer to read it into."""
        if isinstance(handle, np.ndarray):
            return handle[start:stop]
        assert self._file is not None
        count = (handle.nbytes // handle.dtype.itemsize if stop is None else stop) - start
        array = scratch(reuse, count, handle.dtype) if reuse else np.empty(count, handle.dtype)
        view, offset = array.view(np.uint8), handle.offset + start * handle.dtype.itemsize
        while len(view):
            got = os.preadv(self._file.fileno(), [view.data], offset)
            assert got, "the spill file is shorter than what was written to it"
            view, offset = view[got:], offset + got
        return array

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
