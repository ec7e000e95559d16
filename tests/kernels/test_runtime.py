"""The cache of machine code, and the bounds checks."""

import os
import subprocess
import sys
import time

import numba
import numpy as np
import pytest

from fastsparse.kernels import fill
from fastsparse.kernels.runtime import cache, calling, compiler, linker, primitives

from ..support import ROOT

COUNT = "import sys, numpy; from fastsparse.core.csr import count_codes"
COUNT += "; print(count_codes(numpy.array([1, 1]), {}), 'numba' in sys.modules,"
COUNT += " 'fastsparse.kernels.runtime.workers' in sys.modules)"
COMPILED, CACHED, THROUGH_NUMBA = "[0 2] False True\n", "[0 2] False False\n", "[0 2] True True\n"
RUN_AND_LIST_UNUSED = """
import importlib, pkgutil, sys, pytest
from fastsparse import kernels
from fastsparse.kernels.runtime.calling import all_kernels
status = pytest.main(sys.argv[1:])
for module in pkgutil.walk_packages(kernels.__path__, "fastsparse.kernels."):
    importlib.import_module(module.name)
print("unused:", [kernel.name for kernel in all_kernels if kernel.entry is None])
sys.exit(status)
"""


def python(*arguments, **environment):
    command, root = [sys.executable, *arguments], ROOT
    return subprocess.run(command, cwd=root, env=os.environ | environment, capture_output=True, text=True)


@pytest.mark.slow
def test_cached_code_runs_without_numba_unless_it_is_damaged(tmp_path):
    def run():
        return python("-c", COUNT.format(2), NUMBA_CACHE_DIR=str(tmp_path)).stdout

    assert [run(), run()] == [COMPILED, CACHED]
    (cached,) = tmp_path.rglob("fastsparse.kernels.fill.*")
    cached.write_bytes(cached.read_bytes()[:-9])
    assert [run(), run()] == [COMPILED, CACHED]


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault",
    ["import sys; sys.executable = '/no/python'", "import llvmlite.binding as llvm; del llvm.ObjectFileRef.from_data"],
    ids=["no process can start", "llvmlite has changed"],
)
def test_without_object_code_kernels_run_through_numba(tmp_path, fault):
    program = f"{fault}; {COUNT.format(2)}"
    assert python("-c", program, NUMBA_CACHE_DIR=str(tmp_path)).stdout == THROUGH_NUMBA


@pytest.mark.skipif(not linker.processor().is_x86, reason="it names x86 processors")
@pytest.mark.slow
def test_numbas_settings_choose_the_processor(tmp_path):
    choices = [{}, {"NUMBA_CPU_NAME": "nehalem"}, {"NUMBA_CPU_NAME": "nehalem", "NUMBA_CPU_FEATURES": "+avx,+avx2"}]
    for chosen in choices:
        assert python("-c", COUNT.format(2), NUMBA_CACHE_DIR=str(tmp_path), **chosen).stdout == COMPILED
    assert len({path.read_bytes() for path in tmp_path.rglob("fastsparse.kernels.fill.*")}) == 3


@pytest.mark.slow
def test_after_compiling_ahead_for_any_processor_no_run_compiles(tmp_path):
    done = python("-m", "fastsparse", "compile", "--portable", NUMBA_CACHE_DIR=str(tmp_path))
    (folder,) = (tmp_path / "fastsparse").iterdir()
    names = {kernel.name for kernel in calling.every_kernel()}
    assert done.stdout == f"{len(names)} kernels for {linker.portable_processor().name} are in {folder}\n"
    assert {path.name for path in folder.iterdir()} == names
    assert python("-c", COUNT.format(2), NUMBA_CACHE_DIR=str(tmp_path)).stdout == CACHED


def test_compiling_ahead_says_what_stops_it(tmp_path):
    (tmp_path / "file").touch()
    refused = python("-m", "fastsparse", "compile", NUMBA_CACHE_DIR=str(tmp_path / "file"))
    assert refused.returncode == 1 and "name another folder in NUMBA_CACHE_DIR" in refused.stderr
    program = "import sys; sys.executable = '/no/python'; from fastsparse.cli import main; sys.exit(main(['compile']))"
    failed = python("-c", program, NUMBA_CACHE_DIR=str(tmp_path))
    assert failed.returncode == 1 and "cannot compile: " in failed.stderr and "Traceback" not in failed.stderr


def test_stale_caches_are_pruned_and_nothing_else(tmp_path):
    ages = {"kernels-00000000-00000000": 40, "kernels-11111111-00000000": 20, cache._prefix() + "0" * 8: 40, "own": 40}
    for name, days in ages.items():
        (tmp_path / "fastsparse" / name).mkdir(parents=True)
        os.utime(tmp_path / "fastsparse" / name, (time.time() - days * 86_400,) * 2)
    assert python("-c", COUNT.format(2), NUMBA_CACHE_DIR=str(tmp_path)).stdout == COMPILED
    assert [(tmp_path / "fastsparse" / name).exists() for name in ages] == [False, True, True, True]


def test_the_cache_is_keyed_by_numbas_version(monkeypatch):
    before = cache.folders.__wrapped__(linker.processor())
    assert numba.__version__.encode() in cache._numba_version()
    monkeypatch.setattr(cache, "_numba_version", lambda: b"another")
    assert before != cache.folders.__wrapped__(linker.processor())


def test_a_kernel_is_known_by_its_module_and_must_lie_where_the_cache_looks():
    assert fill.count_codes.name == "fastsparse.kernels.fill.count_codes"
    with pytest.raises(TypeError, match="must be defined in fastsparse.kernels"):
        calling.kernel(python)


def test_bounds_checks_catch_a_stray_index():
    assert "IndexError" in python("-c", COUNT.format(1), NUMBA_BOUNDSCHECK="1").stderr


@pytest.mark.slow
def test_no_kernel_leaves_its_buffers():
    """Reruns tests with bounds checks, and sees to it that they reach every kernel."""
    tests = ["model", "core/test_spelling.py", "read/test_readers_agree.py", "engine/test_holdout.py"]
    tests += ["dataset/test_export.py", "inspection/test_inspect.py", "core/test_one_value.py"]
    tests += ["sklearn/test_text.py", "core/test_ragged.py"]
    tests += ["core/test_dictionary.py", "read/test_parquet_pages.py", "read/test_json_lines.py"]
    tests += ["pairs/test_oracle.py", "dataset/test_codes.py", "engine/test_growing.py"]
    arguments = ["-q", "-x", "-p", "no:cacheprovider", *(f"tests/{name}" for name in tests)]
    result = python("-c", RUN_AND_LIST_UNUSED, *arguments, NUMBA_BOUNDSCHECK="1")
    assert result.returncode == 0, result.stdout
    assert result.stdout.splitlines()[-1] == "unused: []"


def test_kernels_refuse_what_would_crash_them():
    with pytest.raises(TypeError, match="contiguous array of int64"):
        fill.row_lengths(*[np.zeros(4, np.int32)] * 3)
    with pytest.raises(TypeError, match="only inside a compiled kernel"):
        primitives.count_bits(1)

    def raising(number):
        return len(range(0, 9, number))  # a step of 0 is a ValueError

    with pytest.raises(TypeError, match="can raise or allocate"):
        compiler.object_code(raising, [None], [], "raising", linker.machine(linker.processor()))
