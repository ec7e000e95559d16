"""Declares kernels and calls them.

numba compiles each kernel once. Later runs load the cached object code through llvmlite alone, which saves
numba's start-up: most of the time that a small file takes. Calls go through ctypes, which releases the GIL.
"""

import struct
import threading
from collections.abc import Callable
from typing import Generic, ParamSpec, TypeVar

import numpy as np

from ...system import system
from . import cache, linker
from .descriptors import address
from .primitives import CHECK_BOUNDS, DTYPES

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

_PACKAGE = __name__.removesuffix("runtime.calling")

# What most builds call. Since they compile faster together, the first use of one also compiles all that follow it.
_USUAL = """
    tidy.tidy split.split look_up.look_up fill.fill_rows table.insert fill.row_lengths ragged.merge_rows
    numbers.number_keys text.split_items shapes.mask_digits text.trim text.sort_keys numbers.parse_floats table.narrow
    shapes.sift text.pack text.regroup table.rehash table.place_ids text.is_bare
"""

all_kernels: list["kernel[...]"] = []
all_helpers: list[Callable[..., object]] = []
compile_listeners: list[Callable[[], None]] = []  # called once, before the first compilation
_compiled: dict[str, bytes] = {}  # by this process, which may have nowhere to cache them
_through_numba = CHECK_BOUNDS
_loading = threading.RLock()


def _renew_lock() -> None:
    global _loading
    _loading = threading.RLock()


system.after_fork(_renew_lock)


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
            if self.entry is None:
                self.entry = _linked(self.name) or self._as_numba_function()
            return self.entry

    def _as_numba_function(self) -> linker.Entry:
        from . import compiler

        _announce_compiling()
        return compiler.numba_entry(self.function, self.dtypes, all_helpers)


def _linked(name: str) -> linker.Entry | None:
    """None where object code cannot be had: in a program that embeds Python, or with a numba that has changed."""
    global _through_numba
    if _through_numba:
        return None
    try:
        return linker.link(name, _object_code(name))
    except Exception:
        _through_numba = True  # or each kernel would start workers in vain
        return None


def _object_code(name: str) -> bytes:
    if code := _compiled.get(name) or cache.read(name):
        return code
    from .workers import compile_all

    usual = [_PACKAGE + each for each in _USUAL.split()]
    wanted = usual[usual.index(name) :] if name in usual else [name]
    _announce_compiling()
    codes = compile_all([each for each in wanted if each == name or not _is_ready(each)], linker.processor())
    cache.write(linker.processor(), codes)
    _compiled.update(codes)
    return codes[name]


def _is_ready(name: str) -> bool:
    return name in _compiled or cache.read(name) is not None


def _announce_compiling() -> None:
    while compile_listeners:
        compile_listeners.pop()()


def every_kernel() -> list["kernel[...]"]:
    import pkgutil
    from importlib import import_module

    for module in pkgutil.iter_modules(import_module(_PACKAGE[:-1]).__path__, _PACKAGE):
        import_module(module.name)
    return all_kernels
