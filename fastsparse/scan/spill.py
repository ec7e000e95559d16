"""Where arrays wait between the passes."""

import threading
from typing import IO, NamedTuple

import numpy as np

from ..core.scratch import Scratch
from ..errors import Advice, OutputError, printable
from ..files.positional import read_into, write_at

MEMORY_BUDGET = 32 << 20


class OnDisk(NamedTuple):
    offset: int
    nbytes: int
    dtype: np.dtype


Handle = OnDisk | np.ndarray  # what `Spill.get` takes to give an array back


class Spill:
    """Keeps the first arrays in memory and the rest in a file in `folder`, or all in memory if that is None.

    The file has no name, so nothing is left behind however the process ends.
    """

    def __init__(self, folder: str | None) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._file: IO[bytes] | None = None
        self._bytes_in_memory = 0
        self._bytes_on_disk = 0

    def put(self, array: np.ndarray) -> Handle:
        try:
            with self._lock:
                file = self._file_for(array.nbytes)
                offset = self._bytes_on_disk
                self._bytes_on_disk += array.nbytes if file else 0
            if file is None:
                return array.copy()
            write_at(file, np.ascontiguousarray(array), offset)
        except OSError as error:
            cause = f"cannot spill to {printable(str(self._folder))}: {error.strerror}"
            raise OutputError(cause, Advice("{spill_dir} names another folder")) from None
        return OnDisk(offset, array.nbytes, array.dtype)

    def _file_for(self, nbytes: int) -> IO[bytes] | None:
        """None if that many more bytes may stay in memory."""
        if self._folder is None or self._bytes_in_memory + nbytes <= MEMORY_BUDGET:
            self._bytes_in_memory += nbytes
            return None
        if self._file is None:
            import tempfile

            self._file = tempfile.TemporaryFile(dir=self._folder, buffering=0)
        return self._file

    def get(self, handle: Handle, start: int = 0, stop: int | None = None, into: Scratch | None = None) -> np.ndarray:
        """The array or a slice of it, not to be changed. It may or may not come in the scratch."""
        if isinstance(handle, np.ndarray):
            return handle[start:stop]
        count = (handle.nbytes // handle.dtype.itemsize if stop is None else stop) - start
        array = into.get(count, handle.dtype) if into else np.empty(count, handle.dtype)
        self.copy_into(handle, start, array)
        return array

    def copy_into(self, handle: Handle, start: int, out: np.ndarray) -> None:
        """Fills `out` from that element on."""
        if isinstance(handle, np.ndarray):
            out[:] = handle[start : start + len(out)]
        else:
            assert self._file is not None
            read_into(self._file, out.view(np.uint8), handle.offset + start * handle.dtype.itemsize)

    @property
    def is_empty(self) -> bool:
        return not self._bytes_in_memory and not self._bytes_on_disk

    def empty(self) -> None:
        """Voids all handles. The file keeps its pages, which take new arrays twice as fast as fresh ones do."""
        self._bytes_in_memory = 0
        self._bytes_on_disk = 0

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
