"""Compiles kernels in other processes.

There they can compile side by side, and under settings of their own: numba's hold for a whole process, and the user's
code is to keep those that it has. A worker reads a kernel's name from a line, and answers with a line of hex digits.
"""

import os
import subprocess
import sys
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module

from .linker import Processor, link, machine

_MOST_WORKERS = 4  # each takes 200 MB and half a second to start
_KERNELS_WORTH_A_WORKER = 3
# `compiler.object_code` does the optimising. A setting that is given here cannot come from numba's file of settings.
_SETTINGS = {
    "NUMBA_OPT": "0",
    "NUMBA_LOOP_VECTORIZE": "0",
    "NUMBA_DISABLE_JIT": "0",
    "NUMBA_BOUNDSCHECK": "0",
    "NUMBA_DEBUGINFO": "0",
    "NUMBA_ENABLE_PROFILING": "0",
    "NUMBA_DEBUG_JIT": "0",
    "OPENBLAS_NUM_THREADS": "1",
}


def compile_all(names: Sequence[str], processor: Processor) -> dict[str, bytes]:
    """The object code of each kernel. It raises OSError if a worker cannot start or fails."""
    waiting = deque(names)
    count = max(min(os.cpu_count() or 1, _MOST_WORKERS, len(names) // _KERNELS_WORTH_A_WORKER), 1)
    with ThreadPoolExecutor(count) as pool:
        try:
            shares = list(pool.map(lambda _: _compile_some(waiting, processor), range(count)))
        finally:
            waiting.clear()  # so that Ctrl-C waits for one kernel at most
    return {name: code for share in shares for name, code in share.items()}


def _compile_some(waiting: deque[str], processor: Processor) -> dict[str, bytes]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    environment |= _SETTINGS | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable or "python", "-P", "-m", __name__, *processor]
    pipe = subprocess.PIPE
    codes = {}
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment) as worker:
        assert worker.stdin is not None and worker.stdout is not None
        with suppress(IndexError):  # no kernel is left
            while True:
                name = waiting.popleft()
                worker.stdin.write(f"{name}\n".encode())
                worker.stdin.flush()
                codes[name] = _answer(name, worker.stdout.readline())
    return codes


def _answer(name: str, line: bytes) -> bytes:
    with suppress(ValueError):
        if line.endswith(b"\n") and (code := bytes.fromhex(line.decode())):
            return code
    raise OSError(f"compiling {name} failed: {line.decode(errors='replace').strip() or 'the process ended'}")


def _serve(processor: Processor) -> None:
    import gc

    gc.disable()  # numba makes many objects and frees few, so collecting would take a tenth of the time
    sys.modules["scipy"] = None  # type: ignore[assignment]  # or numba would import it, to look for BLAS
    from . import calling, compiler

    target = machine(processor)
    for name in map(str.strip, sys.stdin):
        module, _, function = name.rpartition(".")
        try:
            kernel = getattr(import_module(module), function)
            code = compiler.object_code(kernel.function, kernel.dtypes, calling.all_helpers, name, target)
            link(name, code)  # LLVM ends the process if it cannot, and that had better be this one
            answer = code.hex()
        except Exception as error:
            answer = ascii(error)
        print(answer, flush=True)


if __name__ == "__main__":
    _serve(Processor(*sys.argv[1:]))
    os._exit(0)  # without the interpreter's slow clean-up
