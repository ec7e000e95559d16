"""Times `build` on words and on lists with values.

usage: python -m bench.words [files] [frames] [--repeats N]
"""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl
import scipy.sparse
from sklearn.feature_extraction.text import CountVectorizer

import fastsparse

from .inputs import FOLDER
from .processes import OUTPUT, fastsparse_command, measure, prepare
from .results import report, times
from .text import corpus, corpus_of_size
from .timing import duel

Matrix = scipy.sparse.csr_matrix


def files() -> None:
    """The larger file has the same reviews ten times, and so the same vocabulary."""
    prepare()
    lines = "".join(f'{at % 5},"{review}"\n' for at, review in enumerate(corpus_of_size(200 * 10**6)))
    path = FOLDER / "reviews.csv"
    for size, repeats in [("200 MB", 1), ("2 GB", 10)]:
        with path.open("w") as file:
            file.writelines(["stars,review\n", *[lines] * repeats])
        command = fastsparse_command("build", path, "-o", OUTPUT, "--quiet", "--label", "stars", "--text", "review")
        for title, flags in [("Counts", []), ("`--tf-idf`", ["--tf-idf"])]:
            report("words", f"Reviews, {size}", {title: str(measure([*command, *flags]))})
    path.unlink()
    OUTPUT.unlink()


def lists_of(rows: int) -> pl.DataFrame:
    """Five weighted names in a row, of 5,000, and three tags of 200. Weights are eighths, so that sums are exact."""
    random = np.random.default_rng(0)
    names, weights = random.zipf(1.3, (5, rows)) % 5000, random.integers(1, 80, (5, rows)) / 8
    items = [
        pl.format("n{}:{}", pl.lit(pl.Series(own)), pl.lit(pl.Series(each)))
        for own, each in zip(names, weights, strict=True)
    ]
    tags = [pl.format("t{}", pl.lit(pl.Series(own))) for own in random.zipf(1.3, (3, rows)) % 200]
    users = pl.format("u{}", pl.lit(pl.Series(random.integers(1000, 3000, rows))))
    return pl.select(user=users, tags=pl.concat_str(tags, separator="|"), interests=pl.concat_str(items, separator="|"))


def _matrix(lengths: pl.Series, columns: np.ndarray, values: np.ndarray) -> Matrix:
    matrix = Matrix((values, columns, np.append(0, lengths.to_numpy().cumsum(dtype=np.int64))))
    matrix.sum_duplicates()
    return matrix


def _ranks(values: pl.Series) -> pl.Series:
    return values.cast(pl.Enum(values.unique().sort())).to_physical().cast(pl.Int32)


def polars_weighted(frame: pl.DataFrame) -> Matrix:
    lists = frame["interests"].str.split("|")
    names, weights = lists.explode().str.split_exact(":", 1).struct.unnest()
    return _matrix(lists.list.len(), _ranks(names).to_numpy(writable=True), weights.cast(float).to_numpy(writable=True))


def polars_cross(frame: pl.DataFrame) -> Matrix:
    lists = frame["tags"].str.split("|")
    lengths = lists.list.len()
    tags = _ranks(lists.explode()).to_numpy()
    keys = np.repeat(_ranks(frame["user"]).to_numpy() * (tags.max() + 1), lengths.to_numpy()) + tags
    columns = np.cumsum(np.bincount(keys) > 0, dtype=np.int32) - 1
    matrix = _matrix(lengths, columns[keys], np.ones(len(keys), np.float32))
    matrix.data[:] = 1
    return matrix


def count_vectorizer(frame: pl.DataFrame) -> Matrix:
    return CountVectorizer().fit_transform(frame["title"].to_list()).sorted_indices()


def frames(repeats: int) -> None:
    cases: list[tuple[str, dict[str, str], str, Callable[[pl.DataFrame], Matrix]]] = [
        ("weighted", {"weighted": "interests"}, "polars", polars_weighted),
        ("cross with a list", {"cross": "user,tags", "lists": "tags"}, "polars", polars_cross),
        ("text, titles", {"text": "title"}, "CountVectorizer", count_vectorizer),
    ]
    for rows in (1_000, 1_000_000):
        frame = lists_of(rows).with_columns(title=pl.Series(corpus(rows, 6)))
        for title, words, name, rival in cases:
            ratio = duel(partial(_built, frame, words), partial(rival, frame), repeats)
            report("lists", title, {"Rival": name, f"{rows:,} rows": times(ratio)})


def _built(frame: pl.DataFrame, words: dict[str, str]) -> Matrix:
    return fastsparse.build(frame, words).X


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suites", nargs="*", metavar="files|frames")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    suites = {"files": files, "frames": partial(frames, options.repeats)}
    if unknown := set(options.suites) - set(suites):
        parser.error(f"no such suite: {', '.join(unknown)}")
    for suite in options.suites or suites:
        suites[suite]()


if __name__ == "__main__":
    main()
