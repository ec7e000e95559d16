"""Compiles kernels with numba. Imported only when the cache lacks one."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from numba import types
from numba.extending import intrinsic, register_jitable

from .operations import Builder, Context, Span

Function = Callable[..., Any]

OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_rewrites": True}
_registered: set[Function] = set()


def _entry(function: Function, dtypes: Sequence[np.dtype | None], helpers: Sequence[Function]) -> Callable[[int], int]:
    """Wraps a kernel as a function of one address, at which its arguments lie as 64-bit words."""
    for helper in {*helpers, function} - _registered:
        register_jitable(no_cfunc_wrapper=True, **OPTIONS)(helper)
        _registered.add(helper)
    arguments = types.Tuple([types.int64 if dtype is None else Span(dtype) for dtype in dtypes])

    @intrinsic
    def unpack(typing_context: Any, frame: Any) -> Any:
        def emit(context: Context, builder: Builder, signature: Any, args: Any) -> Any:
            return builder.load(builder.inttoptr(args[0], context.get_value_type(arguments).as_pointer()), align=1)

        return arguments(frame), emit

    def entry(frame: int) -> int:
        return function(*unpack(frame))  # type: ignore[call-arg]

    return entry


def object_code(
    function: Function,
    dtypes: Sequence[np.dtype | None],
    helpers: Sequence[Function],
    name: str,
    machine: llvm.TargetMachine,
) -> bytes:
    """Machine code that exports the kernel under `name` and needs nothing of numba.

    The whole kernel is optimised here, once, so numba's own optimising of each helper is best switched off.
    """
    compiled = numba.cfunc(types.int64(types.int64), **OPTIONS)(_entry(function, dtypes, helpers))
    # numba calls the kernel from a wrapper that reports exceptions. Only by inlining can LLVM see that there are none.
    # It is asked for in the text, since llvmlite 0.45 would put the attribute on the result and not on the function.
    text = compiled.inspect_llvm().replace("{ noinline }", "{ alwaysinline }")
    module = llvm.parse_assembly(re.sub(r"(?m)^(define .*?)((?: #\d+)? \{)$", r"\1 alwaysinline\2", text))
    for defined in [*module.functions, *module.global_variables]:
        if defined.name == compiled.native_name:
            defined.name = name
        elif not defined.is_declaration:
            defined.linkage = "internal"
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization = True
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)
    outside = [each.name for each in module.functions if each.is_declaration and not each.name.startswith("llvm.")]
    if any(symbol.startswith(("numba", "Py", "NRT")) for symbol in outside):
        raise TypeError(f"{name} can raise or allocate, which kernels must not: it calls {outside}")
    return machine.emit_object(module)


def numba_entry(
    function: Function, dtypes: Sequence[np.dtype | None], helpers: Sequence[Function]
) -> Callable[[bytes], int]:
    """The kernel as an ordinary numba function, in which a failed bounds check can raise IndexError."""
    compiled = numba.njit(types.int64(types.int64), nogil=True, **OPTIONS)(_entry(function, dtypes, helpers))
    return lambda frame: compiled(np.frombuffer(frame, np.uint8).ctypes.data)
