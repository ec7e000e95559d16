"""Virtual environments for the other scripts."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def run(*command: object, **settings: str) -> None:
    """In the checkout. If it fails, so does the script."""
    if status := subprocess.run(list(map(str, command)), cwd=ROOT, env=os.environ | settings).returncode:
        sys.exit(status)


def python_in(folder: str) -> Path:
    return ROOT / folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def create(folder: str) -> Path:
    """With the Python that PYTHON names, or else this one."""
    base = os.environ.get("PYTHON", sys.executable)
    if subprocess.run([base, "-c", "import sys; sys.exit(sys.version_info < (3, 11))"]).returncode:
        sys.exit("fastsparse needs Python 3.11 or later; name one in PYTHON.")
    print(f"Installing into {folder} ...", file=sys.stderr, flush=True)
    run(base, "-m", "venv", ROOT / folder)
    install(folder, "--upgrade", "pip")  # an old one takes minutes to resolve the extras
    return python_in(folder)


def install(folder: str, *arguments: object) -> None:
    run(python_in(folder), "-m", "pip", "install", "--quiet", *arguments)


def is_current(folder: str) -> bool:
    noted = ROOT / folder / "installed.toml"
    return noted.exists() and noted.read_bytes() == (ROOT / "pyproject.toml").read_bytes()


def note_current(folder: str) -> None:
    (ROOT / folder / "installed.toml").write_bytes((ROOT / "pyproject.toml").read_bytes())


def prepare(folder: str, extras: str = "") -> Path:
    """The Python of an environment with the checkout in it. Its programs come first on PATH."""
    if not is_current(folder):
        create(folder)
        install(folder, "--editable", f".{extras}")
        note_current(folder)
    os.environ["PATH"] = f"{python_in(folder).parent}{os.pathsep}{os.environ['PATH']}"
    return python_in(folder)


def run_tests(python: Path, arguments: list[str]) -> None:
    run(python, "-m", "fastsparse", "compile")  # or each process of the tests would compile the same kernels
    run(python, "-m", "pytest", "--numprocesses", "auto", "--dist", "loadfile", *arguments)
