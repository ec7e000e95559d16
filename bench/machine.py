"""Describes this machine, and holds fastsparse to what an ordinary processor has."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

from .results import report

_LIBRARIES = ["numba", "numpy", "pyarrow", "scipy", "polars", "duckdb", "pandas", "scikit-learn", "distributed"]
_IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
# For the kernels, and for the two libraries that have AVX-512 code of their own on fastsparse's path.
AVX2_ONLY = {
    "NUMBA_CPU_NAME": "x86-64-v3",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "ARROW_USER_SIMD_LEVEL": "AVX2",
}
OUR_SETTINGS = AVX2_ONLY if _IS_X86 else {}


def use_ordinary_kernels() -> None:
    """In this process. It leaves the libraries alone, since the rivals share them."""
    if _IS_X86:
        os.environ["NUMBA_CPU_NAME"] = AVX2_ONLY["NUMBA_CPU_NAME"]


def describe() -> None:
    import llvmlite.binding as llvm

    about = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", about.read_text()) if about.exists() else None
    processor = f"{named[1] if named else platform.processor()} ({llvm.get_host_cpu_name()})"
    report("machine", "Processor", {"": f"{processor}, {os.cpu_count()} cores, on {platform.system()}"})
    versions = [f"Python {platform.python_version()}", *(f"{name} {version(name)}" for name in _LIBRARIES)]
    report("machine", "Versions", {"": ", ".join(versions)})
