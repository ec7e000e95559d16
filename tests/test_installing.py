"""The package as users install it, outside the checkout."""

import os
import subprocess
import sys

import pytest
import scipy.sparse

from bench import workloads
from fastsparse import build

from .support import RATINGS_FLAGS, ROOT, assert_same_matrix


@pytest.mark.installs
@pytest.mark.parametrize("how", ["sdist", "git"])
def test_the_installed_package_runs_the_main_job(tmp_path, how):
    def run(*command):
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, check=True, stderr=subprocess.PIPE, text=True
        ).stderr

    run(sys.executable, "-m", "venv", "env")
    package = f"git+{ROOT.as_uri()}"
    if how == "sdist":  # `build` makes the wheel from it
        run("git", "clone", "--quiet", ROOT, "clone")
        run("env/bin/pip", "install", "--quiet", "build", "twine")
        run("env/bin/python", "-m", "build", "--outdir", ".", "clone")
        run("env/bin/twine", "check", "--strict", *tmp_path.glob("fastsparse-*"))
        package = next(tmp_path.glob("fastsparse-*.whl"))
    run("env/bin/pip", "install", "--quiet", package)
    path = workloads.generate(tmp_path / "ratings.dat", 1000)
    assert "compiling" in run("env/bin/fastsparse", "build", path, "-o", "a.npz", *RATINGS_FLAGS)
    assert "compiling" not in run("env/bin/python", "-m", "fastsparse", "build", path, "-o", "a.npz", *RATINGS_FLAGS)
    run("env/bin/fastsparse", "build", path, "-o", "b.npz", "--preset", "movielens")
    for name in ("a.npz", "b.npz"):
        assert_same_matrix(scipy.sparse.load_npz(tmp_path / name), build(path, preset="movielens").X)
