"""Declares kernels, caches their machine code, and calls it.

numba compiles each kernel once. Later runs load the cached object code through llvmlite alone, which saves
numba's start-up: most of the time that a small file takes. Calls go through ctypes, which releases the GIL.
"""

import ctypes
import functools
import os
import struct
import sys
import threading
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

from .primitives import CHECK_BOUNDS, DTYPES

P = ParamSpec("P")
F = TypeVar("F", bound=Callable[..., Any])

helpers: list[Callable[..., Any]] = []
compile_listeners: list[Callable[[], None]] = []
_loading = threading.RLock()


def _renew_lock() -> None:
    global _loading
    _loading = threading.RLock()


os.register_at_fork(after_in_child=_renew_lock)


def helper(function: F) -> F:
    """Marks a function that kernels call; it is inlined into them."""
    helpers.append(function)
    return function


def address(array: Any) -> int:
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # a quarter of the cost of the general way
    except (TypeError, ValueError):
        return array.ctypes.data


class kernel(Generic[P]):
    """A function of integers and contiguous arrays that returns an integer. Its annotations are its signature."""

    def __init__(self, function: Callable[P, int]) -> None:
        self.function = function
        self.name = f"fastsparse_{function.__name__}"
        kinds = [kind for name, kind in function.__annotations__.items() if name != "return"]
        self.dtypes = [None if kind in (int, bool) else np.dtype(DTYPES[kind]) for kind in kinds]
        self._pack = struct.Struct("".join("q" if dtype is None else "qq" for dtype in self.dtypes)).pack
        self._entry: Callable[[bytes], int] | None = None

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> int:
        frame: list[Any] = []
        value: Any
        for value, dtype in zip(args, self.dtypes, strict=True):
            if dtype is None:
                frame.append(int(value))
            elif value.dtype == dtype and value.flags.c_contiguous:
                frame += address(value), value.size
            else:
                raise TypeError(f"{self.name} needs a contiguous array of {dtype}, not of {value.dtype}")
        return (self._entry or self._load())(self._pack(*frame))

    def _load(self) -> Callable[[bytes], int]:
        with _loading:
            if self._entry is None and CHECK_BOUNDS:
                self._entry = _compiler().checked_entry(self.function, self.dtypes, helpers)
            elif self._entry is None:
                code = _read_cached(self.name)
                if code is None:
                    code = self._compile()
                    _write_cached(self.name, code)
                self._entry = _link(self.name, code)
            return self._entry

    def _compile(self) -> bytes:
        compiler = _compiler()
        if compiler.has_usual_settings():
            return compiler.object_code(self.function, self.dtypes, helpers, self.name, _machine())
        # numba's settings hold for a whole process, and the user's own code is to keep them.
        import subprocess

        own = f"sys.modules[{self.function.__module__!r}].{self.function.__name__}"
        program = f"import sys, {self.function.__module__}; sys.stdout.buffer.write({own}._compile())"
        environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
        environment |= compiler.USUAL_SETTINGS | {"PYTHONPATH": os.pathsep.join(sys.path)}
        return subprocess.run(
            [sys.executable, "-c", program], env=environment, stdout=subprocess.PIPE, check=True
        ).stdout


def _compiler() -> Any:
    while compile_listeners:
        compile_listeners.pop()()
    from . import compiler

    return compiler


@functools.cache
def _processor() -> tuple[str, str, str]:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _machine() -> Any:
    import llvmlite.binding as llvm

    triple, cpu, features = _processor()
    target = llvm.Target.from_triple(triple)
    reloc = "static" if target.name.startswith("x86") else "default"  # what numba gives the same JIT linker
    return target.create_target_machine(cpu, features, opt=3, reloc=reloc, codemodel="jitdefault", jit=True)


@functools.cache
def _linker() -> Any:
    import llvmlite.binding as llvm

    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())


def _link(name: str, code: bytes) -> Callable[[bytes], int]:
    import llvmlite.binding as llvm

    linker = _linker()
    linker.add_object_file(llvm.ObjectFileRef.from_data(code))
    linker.finalize_object()
    return ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_char_p)(linker.get_function_address(name))


@functools.cache
def _cache_folders() -> list[Path]:
    """Never a shared temporary folder: whoever can write the cache can run code."""
    import llvmlite

    here = Path(__file__).parent
    sources = b"".join(path.read_bytes() for path in sorted(here.glob("*.py")))
    platform = repr((_processor(), llvmlite.__version__)).encode()
    version = f"kernels-{zlib.crc32(sources):08x}-{zlib.crc32(platform):08x}"
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "fastsparse", version)]
    personal = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folders = [here / "__pycache__" / version, Path(personal, "fastsparse", version)]
    return [folder for folder in folders if folder.is_absolute()]


def _checksum(code: bytes) -> bytes:
    return zlib.crc32(code).to_bytes(4, "little")


def _read_cached(name: str) -> bytes | None:
    for folder in _cache_folders():
        try:
            stored = (folder / name).read_bytes()
        except OSError:
            continue
        # The checksum also covers a file that another process is still writing.
        if len(stored) > 4 and stored[:4] == _checksum(stored[4:]):
            return stored[4:]
    return None


def _write_cached(name: str, code: bytes) -> None:
    for folder in _cache_folders():
        try:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(_checksum(code) + code)
        except OSError:
            continue
        return
