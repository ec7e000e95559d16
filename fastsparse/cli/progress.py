"""What a terminal shows while a command works."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ..engine.progress import Progress
from ..kernels.runtime import calling

if TYPE_CHECKING:
    from tqdm import tqdm

_DELAY = 0.25  # seconds; a shorter run is not worth importing tqdm for


class Bar(Progress):
    def __init__(self) -> None:
        self._bar: tqdm | None = None
        self._lock = threading.Lock()
        self._started = time.monotonic()
        self._stage = ""
        self._total: int | None = None
        self._rows = self._bytes = 0

    def begin(self, stage: str, total_bytes: int | None) -> None:
        self.close()
        self._stage = stage
        self._total = total_bytes
        self._rows = self._bytes = 0
        self.advance(0, 0)

    def advance(self, rows: int, nbytes: int) -> None:
        with self._lock:
            self._rows = self._rows + rows
            self._bytes = self._bytes + nbytes
            if self._bar is None and time.monotonic() - self._started > _DELAY:
                from tqdm import tqdm

                tqdm.set_lock(threading.RLock())  # its own lock leaves a semaphore behind
                self._bar = tqdm(
                    desc=self._stage, total=self._total, initial=self._bytes, unit="B", unit_scale=True, leave=False
                )
            if self._bar is not None:
                self._bar.set_postfix_str(f"{self._rows:,} rows", refresh=False)
                self._bar.update(self._bytes - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


@contextmanager
def progress_bar(quiet: bool) -> Iterator[Progress]:
    if quiet or not sys.stderr.isatty():
        yield Progress()
        return
    bar = Bar()
    try:
        yield bar
    finally:
        bar.close()


def announce_compiling(quiet: bool) -> None:
    message = "fastsparse: compiling kernels that this job is the first to need; later runs skip this"
    calling.compile_listeners[:] = [] if quiet else [lambda: print(message, file=sys.stderr)]
