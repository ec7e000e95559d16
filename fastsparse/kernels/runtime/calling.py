"""Declares kernels and calls them.

numba compiles each kernel once. Later runs load the cached object code through llvmlite alone, which saves
numba's start-up: most of the time that a small file takes. Calls go through ctypes, which releases the GIL.
"""

import os
import struct
import sys
import threading
from collections.abc import Callable
from types import ModuleType
from typing import Generic, ParamSpec, TypeVar

import numpy as np

from . import cache, linker
from .descriptors import address
from .primitives import CHECK_BOUNDS, DTYPES

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

_PACKAGE = __name__.removesuffix("runtime.calling")

all_kernels: list["kernel[...]"] = []
all_helpers: list[Callable[..., object]] = []
compile_listeners: list[Callable[[], None]] = []  # called once, before the first compilation
_loading = threading.RLock()


def _renew_lock() -> None:
    global _loading
    _loading = threading.RLock()


os.register_at_fork(after_in_child=_renew_lock)


def helper(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Marks a function that kernels call; it is inlined into them."""
    all_helpers.append(function)
    return function


class kernel(Generic[Arguments]):
    """A function of integers and contiguous arrays that returns an integer. Its annotations are its signature."""

    def __init__(self, function: Callable[Arguments, int]) -> None:
        if not function.__module__.startswith(_PACKAGE):
            raise TypeError(f"a kernel must be defined in {_PACKAGE}*, or the cache would miss a change to it")
        self.function = function
        self.name = f"{function.__module__}.{function.__name__}"  # of its cache file and of its symbol
        annotations = [kind for name, kind in function.__annotations__.items() if name != "return"]
        self.dtypes = [None if kind in (int, bool) else np.dtype(DTYPES[kind]) for kind in annotations]
        # The arguments reach the code as one frame of words: an integer, or an array's address and length.
        self._pack = struct.Struct("".join("q" if dtype is None else "qq" for dtype in self.dtypes)).pack
        self.entry: linker.Entry | None = None
        all_kernels.append(self)

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> int:
        frame: list[object] = []
        for value, dtype in zip(args, self.dtypes, strict=True):
            if dtype is None:
                frame.append(bool(value) if type(value) is np.bool_ else value)
            elif isinstance(value, np.ndarray) and value.dtype == dtype and value.flags.c_contiguous:
                frame += address(value), value.size
            else:
                raise TypeError(f"{self.name} needs a contiguous array of {dtype}")
        return (self.entry or self._load())(self._pack(*frame))

    def _load(self) -> linker.Entry:
        with _loading:
            if self.entry is None and CHECK_BOUNDS:
                self.entry = _compiler().checked_entry(self.function, self.dtypes, all_helpers)
            elif self.entry is None:
                code = cache.read(self.name)
                if code is None:
                    code = self.compile()
                    cache.write(self.name, code)
                self.entry = linker.link(self.name, code)
            return self.entry

    def compile(self) -> bytes:
        compiler = _compiler()
        if compiler.has_usual_settings():
            return compiler.object_code(self.function, self.dtypes, all_helpers, self.name, linker.machine())
        return self._compile_in_another_process(compiler.USUAL_SETTINGS)

    def _compile_in_another_process(self, settings: dict[str, str]) -> bytes:
        """numba's settings hold for a whole process, and the user's own code is to keep those that it has."""
        import subprocess

        program = f"import sys, {self.function.__module__}; sys.stdout.buffer.write({self.name}.compile())"
        environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
        environment |= settings | {"PYTHONPATH": os.pathsep.join(sys.path)}
        return subprocess.check_output([sys.executable, "-c", program], env=environment)


def _compiler() -> ModuleType:
    while compile_listeners:
        compile_listeners.pop()()
    from . import compiler

    return compiler
