"""The training guide and its script."""

import re
import runpy
import sys

import numpy as np
import pytest

from .support import ROOT

EXAMPLE = ROOT / "scripts" / "train_movielens.py"


@pytest.fixture
def example(monkeypatch, capsys):
    """Runs the example, and returns its held-out AUC."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", [str(EXAMPLE), *map(str, arguments)])
        runpy.run_path(str(EXAMPLE), run_name="__main__")
        return float(capsys.readouterr().out.split("held-out AUC: ")[1].split()[0])

    return run


def write_download(write, folder, form):
    """Made-up ratings in the layout of a MovieLens download."""
    rng = np.random.default_rng(0)
    users, movies = rng.integers(1, 41, (2, 4000))
    stars = np.clip(np.rint(1 + users % 3 + movies % 3 + rng.normal(0, 0.5, 4000)), 1, 5).astype(int)
    tables = {
        "ratings": ["userId,movieId,rating,timestamp", *map("{},{},{},978300000".format, users, movies, stars)],
        "movies": ["movieId,title,genres", *(f"{at},Café {at} ({1950 + at % 7}),Drama|War" for at in range(1, 41))],
        "users": ["", *(f"{at},{'FM'[at % 2]},25,{at % 5},00000" for at in range(1, 41))],
    }
    for name, lines in tables.items():
        text = "\n".join(lines) if form == "csv" else "\n".join(lines[1:]).replace(",", "::").encode("latin-1")
        write(text, f"{folder}/{name}.{form}")


@pytest.mark.parametrize("flags", [[], ["--stream"]])
@pytest.mark.parametrize("form", ["csv", "dat"])
def test_the_example_on_made_up_ratings(example, write, tmp_path, form, flags):
    write_download(write, "download", form)
    assert example(tmp_path / "download", *flags) > 0.9


def test_the_guide_runs_as_it_stands(example, cli, write, tmp_path, monkeypatch, capsys):
    write_download(write, "ml-latest-small", "csv")
    monkeypatch.chdir(tmp_path)
    guide, printed = (EXAMPLE.parent.parent / "docs" / "training.md").read_text(), ""
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", guide, re.DOTALL):
        if language == "python":
            exec(code, {})
            printed += capsys.readouterr().out
        for program, *arguments in map(str.split, code.splitlines() if language == "sh" else []):
            assert cli(*arguments)[0] == 0 if program == "fastsparse" else example(*arguments[1:]) > 0.9
    assert "held-out AUC: 0.9" in printed and (tmp_path / "train.svm").exists()


@pytest.mark.parametrize("flags", [[], ["--stream"]])
def test_the_example_on_a_real_download(example, real_data, flags):
    assert example(real_data / "ml-latest-small", *flags) > 0.75


def test_the_example_names_what_it_lacks(example, tmp_path):
    with pytest.raises(SystemExit, match="has no ratings.csv or ratings.dat"):
        example(tmp_path)
