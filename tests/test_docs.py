"""The manual's examples run, and it mentions every flag."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from bench import workloads
from fastsparse import build
from fastsparse.cli import COMMANDS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RUN_ELSEWHERE = {"training.md", "cluster.md", "performance.md"}  # they need a download, a cluster or an hour


@pytest.mark.parametrize("page", [page for page in PAGES if page.name not in RUN_ELSEWHERE], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tests").symlink_to(ROOT / "tests")
    for seed, name in enumerate(["train.dat", "test.dat"]):
        workloads.write(tmp_path / name, workloads.ratings(2000, seed))
    program = f'fastsparse() {{ "{sys.executable}" -m fastsparse "$@"; }}\n'
    names = {"__name__": "example"}
    for language, code in re.findall(r"^```(sh|python|toml)\n(.*?)^```", page.read_text(), re.M | re.S):
        if language == "python":
            exec(code, names)
        elif language == "toml":
            Path("example.toml").write_text(code)
            assert build("train.dat", "example.toml").X.nnz
        elif not re.search(r"scripts/|pip install", code):
            subprocess.run(["sh", "-ec", program + code], check=True, env=os.environ | {"PYTHONPATH": str(ROOT)})


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_is_in_the_manual(cli, command):
    manual = "".join(page.read_text() for page in PAGES)
    flags = set(re.findall(r"--[a-z][a-z-]+[a-z]\b(?!-)", cli(command, "--help")[1])) - {"--help", "--output"}
    assert flags and not [flag for flag in flags if flag not in manual]


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text())]
    assert links and not [link for page, link in links if not (page.parent / link).exists()]
