"""The cache of machine code, the bounds checks, and the threads."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from fastsparse import InputError
from fastsparse.core import dictionary
from fastsparse.core.cells import Integers, Texts
from fastsparse.core.parallel import parallel_map
from fastsparse.kernels import compiler, fill, native, primitives

COUNT = "import sys, numpy; from fastsparse.core.csr import count_codes"
COUNT += "; print(count_codes(numpy.array([1, 1]), {}), 'numba' in sys.modules)"


def python(*arguments, **environment):
    command, root = [sys.executable, *arguments], Path(__file__).parent.parent
    return subprocess.run(command, cwd=root, env=os.environ | environment, capture_output=True, text=True)


def test_cached_code_runs_without_numba_unless_it_is_damaged(tmp_path):
    def run():
        return python("-c", COUNT.format(2), NUMBA_CACHE_DIR=str(tmp_path)).stdout

    assert [run(), run()] == ["[0 2] True\n", "[0 2] False\n"]
    (cached,) = tmp_path.rglob("fastsparse_*")
    cached.write_bytes(cached.read_bytes()[:-9])
    assert [run(), run()] == ["[0 2] True\n", "[0 2] False\n"]


def test_bounds_checks_catch_a_stray_index():
    assert "IndexError" in python("-c", COUNT.format(1), NUMBA_BOUNDSCHECK="1").stderr


def test_no_kernel_leaves_its_buffers():
    modules = [f"tests/test_{name}.py" for name in ("categories", "features", "readers_agree", "labels_and_holdout")]
    result = python("-m", "pytest", "-q", "-x", "-p", "no:cacheprovider", *modules, NUMBA_BOUNDSCHECK="1")
    assert result.returncode == 0, result.stdout


def test_kernels_refuse_what_would_crash_them():
    with pytest.raises(TypeError, match="contiguous array of int64"):
        fill.row_lengths(*[np.zeros(4, np.int32)] * 3)
    with pytest.raises(TypeError, match="only inside a compiled kernel"):
        primitives.count_bits(1)

    def raising(number):
        if number:
            raise ValueError
        return 0

    with pytest.raises(TypeError, match="can raise or allocate"):
        compiler.object_code(raising, [None], [], "raising", native._machine())


def test_long_values_with_one_hash_stay_apart(monkeypatch):
    # With a known seed, a word that equals it zeroes the product that would have told these apart.
    monkeypatch.setattr(dictionary, "SEED", int.from_bytes(b"the seed", "little"))
    values = Texts.of(f"{number:020}the seed" for number in range(300))
    table = dictionary.Dictionary()
    assert table.add(values).tolist() == table.find(values).tolist() == list(range(300))
    assert len(set(table.integers().tolist())) == 1


def test_the_limit_on_distinct_values(monkeypatch):
    monkeypatch.setattr(dictionary, "MAX_VALUES", 100)
    with pytest.raises(InputError, match="more than 100 distinct values; encode it with --hash"):
        dictionary.Dictionary().add(Integers(np.arange(10_000)))


def test_the_earliest_failure_is_the_one_raised():
    def work(number):
        time.sleep(0.05 * (number == 3))
        if number >= 3:
            raise KeyError(number)
        return number

    assert parallel_map(work, iter(range(3)), 4) == [0, 1, 2]
    with pytest.raises(KeyError, match="3"):
        parallel_map(work, iter(range(9)), 4)
