"""Names the processors that kernels are compiled for, and loads object code into the process with llvmlite alone."""

import ctypes
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import llvmlite.binding as llvm

Entry = Callable[[bytes], int]  # a loaded kernel, which takes its arguments as one frame

_AVX2_LEVEL = "x86-64-v3"
_AVX2_LEVEL_FEATURES = {"+avx2", "+bmi", "+bmi2", "+f16c", "+fma", "+lzcnt", "+movbe", "+popcnt"}


class Processor(NamedTuple):
    """In LLVM's words. Without features, it has those that go with its name."""

    triple: str
    name: str
    features: str = ""

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")


@cache
def processor() -> Processor:
    """This machine's, unless numba's settings name another."""
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    name = os.environ.get("NUMBA_CPU_NAME")
    # numba would give a named processor this machine's features, so that the code ran on no older one.
    features = ""
    if not name:
        with suppress(RuntimeError):  # LLVM cannot list them on every system
            features = llvm.get_host_cpu_features().flatten()
    features = os.environ.get("NUMBA_CPU_FEATURES", features)
    return Processor(llvm.get_process_triple(), name or llvm.get_host_cpu_name(), features)


def portable_processor() -> Processor:
    """What nearly every processor of this family can run."""
    return Processor(processor().triple, _AVX2_LEVEL if processor().is_x86 else "generic")


def usable_processors() -> list[Processor]:
    """Those whose code may be loaded here, the best first."""
    own = processor()
    is_chosen = os.environ.get("NUMBA_CPU_NAME") or "NUMBA_CPU_FEATURES" in os.environ
    if is_chosen or (own.is_x86 and not _AVX2_LEVEL_FEATURES.issubset(own.features.split(","))):
        return [own]
    return [own, portable_processor()]


def machine(chosen: Processor) -> "llvm.TargetMachine":
    import llvmlite.binding as llvm

    processor()  # which initialises LLVM
    reloc = "static" if chosen.is_x86 else "default"  # what numba gives the same JIT linker
    return llvm.Target.from_triple(chosen.triple).create_target_machine(
        chosen.name, chosen.features, opt=3, reloc=reloc, codemodel="jitdefault", jit=True
    )


@cache
def _engine() -> "llvm.ExecutionEngine":
    import llvmlite.binding as llvm

    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine(processor()))


def link(name: str, code: bytes) -> Entry:
    import llvmlite.binding as llvm

    engine = _engine()
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    if not (address := engine.get_function_address(name)):
        raise OSError(f"the object code lacks {name}")
    return ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_char_p)(address)
