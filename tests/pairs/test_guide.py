"""The guide to the user x item matrix runs as it stands."""

import re
import shlex
import shutil

import numpy as np
import pytest

from ..support import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*BLAS is configured")]


@pytest.fixture
def guide(cli, tmp_path, monkeypatch):
    """Runs it in the test's folder, and returns the names that its Python code has set."""

    def run():
        monkeypatch.chdir(tmp_path)
        names = {}
        for language, code in re.findall(
            r"```(sh|python)\n(.*?)```", (ROOT / "docs/interactions.md").read_text(), re.S
        ):
            if language == "python":
                exec(code, names)
            for command in code.replace("\\\n", "").splitlines() if language == "sh" else []:
                status, _, message = cli(*shlex.split(command)[1:])
                assert status == 0, message
        return names

    return run


def test_on_made_up_tastes(guide, write):
    """Each user rates most of the films of one of ten kinds."""
    rng = np.random.default_rng(0)
    pairs = [(user, 10 * film + user % 10) for user in range(300) for film in rng.permutation(15)[:12]]
    ratings = (f"{user},{film},4,{time}\n" for time, (user, film) in enumerate(pairs))
    write("userId,movieId,rating,timestamp\n" + "".join(ratings), "ml-latest-small/ratings.csv")
    films = (f"{film},Film {film} (1999),Kind {film % 10}\n" for film in range(150))
    write("movieId,title,genres\n" + "".join(films), "ml-latest-small/movies.csv")
    names = guide()
    assert names["hit_rate"] > 0.9 > 0.3 > names["popular_hit_rate"]


def test_on_the_real_download_the_model_beats_popularity(guide, real_data, tmp_path):
    shutil.copytree(real_data / "ml-latest-small", tmp_path / "ml-latest-small")
    names = guide()
    assert names["hit_rate"] > 1.2 * names["popular_hit_rate"] > 0
