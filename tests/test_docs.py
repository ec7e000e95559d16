"""The manual's examples run, and it mentions every flag."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from bench import workloads
from fastsparse import build, load
from fastsparse.cli import COMMANDS

from .clusters import unused_port
from .support import ROOT, as_csv

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT)}
RUN_ELSEWHERE = {"training.md", "interactions.md", "clicks.md"}  # each guide has a test module of its own


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if page.name not in RUN_ELSEWHERE], ids=lambda page: page.name)
@pytest.mark.posix
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tests").symlink_to(ROOT / "tests")
    for seed, name in enumerate(["train.dat", "test.dat"]):
        workloads.write(tmp_path / name, workloads.ratings(2000, seed))
    program = f'fastsparse() {{ "{sys.executable}" -m fastsparse "$@"; }}\n'
    names = {"__name__": "example"}
    for language, code in re.findall(r"^```(sh|python|toml)\n(.*?)^```", page.read_text(), re.M | re.S):
        if '__name__ == "__main__"' in code:  # it starts processes, which import it
            Path("example.py").write_text(code)
            subprocess.run([sys.executable, "example.py"], check=True, env=ENVIRONMENT)
        elif language == "python":
            exec(code, names)
        elif language == "toml":
            Path("example.toml").write_text(code)
            assert build("train.dat", "example.toml").X.nnz
        elif not re.search(r"scripts/|pip install", code):
            subprocess.run(["sh", "-ec", program + code], check=True, env=ENVIRONMENT)


def text_blocks(page):
    return re.findall(r"^```text\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S)


@pytest.mark.slow
@pytest.mark.posix
def test_the_commands_that_start_a_cluster(tmp_path):
    """With loopback for the network, and the test's folder for /data."""
    commands = text_blocks("cluster.md")[0].replace("/data", str(tmp_path)).replace("10.0.0.1", "127.0.0.1")
    port = unused_port()
    scheduler, settings, worker, client = re.findall(r"^\w.*", commands.replace("8786", str(port)), re.M)
    names = ["label", *(f"C{number}" for number in range(1, 27))]
    for day in range(2):
        (tmp_path / f"day_{day}").write_text(as_csv(names, [[day, *range(day, day + 26)]]))
    quiet = "--no-dashboard --dashboard-address 127.0.0.1:0"
    servers = [
        f"exec {scheduler} --port {port} {quiet}",
        f"{settings}; exec {worker} --host 127.0.0.1 --no-nanny {quiet}",
    ]
    environment = ENVIRONMENT | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    with ExitStack() as running:
        for server in servers:
            running.callback(running.enter_context(subprocess.Popen(server, shell=True, env=environment)).kill)
        subprocess.run(f"python -m {client}", shell=True, check=True, env=environment, timeout=120)
    assert load(tmp_path / "train").shape == (2, 52)


@pytest.mark.slow
def test_the_commands_that_time_a_cluster(tmp_path):
    environment = ENVIRONMENT | {"FASTSPARSE_BENCH_DATA": str(tmp_path)}  # or these timings would reach the page
    for command in text_blocks("cluster.md")[1].replace("4000000", "2000").splitlines():
        subprocess.run([sys.executable, *command.split()[1:]], check=True, cwd=tmp_path, env=environment)


TRY_LENGTH = """
import fastsparse, pytest
from distributed import Client

if __name__ == "__main__":
    here = fastsparse.load("here.npz")
    assert here.X.indices.tolist() == [5, 0, 4] and here.feature_names[4] == "town=4 bytes"
    with Client(n_workers=1, host="127.0.0.1", dashboard_address=None) as client:
        there = fastsparse.build("towns.csv", output="there", length="town", block_size=1, client=client)
    assert (there.X != here.X).nnz == 0
    served = fastsparse.Encoding.load("there").transform([{"town": " Rome"}, {"town": "Amsterdam"}])
    assert served.toarray().tolist() == [[0, 0, 0, 0, 1, 0], [0] * 6]
    strict = fastsparse.build("towns.csv", length="town", unknown="error").encoding
    with pytest.raises(fastsparse.InputError, match="record 2: 'town' has a value that training did not see"):
        strict.transform([{"town": "Rome"}, {"town": "Amsterdam"}])
"""


@pytest.mark.slow
def test_the_guides_new_kind_of_feature_works_everywhere(tmp_path):
    package = tmp_path / "fastsparse"
    shutil.copytree(ROOT / "fastsparse", package)
    (module,) = re.findall(r"^```py\n(.*?)^```", (ROOT / "docs/architecture.md").read_text(), re.M | re.S)
    (package / "model/features/length.py").write_text(module)
    kinds = package / "spec/kinds.py"
    kinds.write_text(kinds.read_text().replace("KINDS = {", "KINDS = {" + text_blocks("architecture.md")[1]))
    (tmp_path / "towns.csv").write_text("id,town\n1,Paris\n2,\n3,Oslo\n")
    (tmp_path / "try_length.py").write_text(TRY_LENGTH)
    for command in ("-m fastsparse build towns.csv -o here.npz --length town", "try_length.py"):
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        subprocess.run([sys.executable, *command.split()], check=True, cwd=tmp_path, env=environment)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_is_in_the_manual(cli, command):
    manual = "".join(page.read_text() for page in PAGES)
    flags = set(re.findall(r"--[a-z][a-z-]+[a-z]\b(?!-)", cli(command, "--help")[1])) - {"--help", "--output"}
    assert flags and not [flag for flag in flags if flag not in manual]


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text())]
    assert links and not [link for page, link in links if not (page.parent / link).exists()]
