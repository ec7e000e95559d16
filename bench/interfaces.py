"""Times each Python way in, in a warm process, against the fastest code that gives the same matrix.

usage: python -m bench.interfaces [--rows N,N] [--rounds N] [WORD]
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import scipy.sparse
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction import FeatureHasher
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder

import fastsparse
from fastsparse import movielens
from fastsparse.sklearn import SparseEncoder

from . import tutorial, workloads
from .inputs import input_file
from .onehot import factorize_pipeline
from .results import duration, report, times
from .timing import check_equal, duel, fastest

IDS = ["movie_id", "user_id", "gender", "age", "occupation"]
CLICKS = [f"C{number}" for number in range(1, 27)]
MOST_SLOW_ROWS = 1_000_000  # for rivals that loop in Python
Duel = tuple[str, Callable[[], Any], str, Callable[[], Any]]


def built(source: Any, **words: Any) -> Callable[[], Any]:
    return lambda: fastsparse.build(source, **words).X


def hashed_by_scikit_learn(table: pa.Table) -> Any:
    rows = zip(*(table[name].fill_null("").to_pylist() for name in CLICKS), strict=True)
    records = [dict(zip(CLICKS, row, strict=True)) for row in rows]
    return partial(FeatureHasher(alternate_sign=False, dtype=np.float32).transform, records)


def duels(rows: int) -> Iterator[Duel]:
    table = pa.concat_tables(workloads.ratings(rows))
    frame, path = table.to_pandas(), input_file(f"ratings-{rows}.tsv")
    factorized = partial(factorize_pipeline, frame[IDS])
    for kind, source in {"pandas": frame, "Arrow": table, "polars": pl.from_arrow(table)}.items():
        yield f"build, {kind}", built(source, one_hot=IDS), "factorize", factorized

    def from_file() -> Any:
        return factorize_pipeline(pd.read_csv(path, sep="\t", usecols=IDS, engine="pyarrow")[IDS])

    yield "build, a file", built(path, one_hot=IDS), "read_csv, factorize", from_file
    ours, theirs = SparseEncoder({"one_hot": IDS}), make_column_transformer((OneHotEncoder(), IDS))
    yield (
        "SparseEncoder.fit_transform",
        partial(ours.fit_transform, frame),
        "ColumnTransformer",
        partial(theirs.fit_transform, frame),
    )
    yield (
        "SparseEncoder.transform",
        partial(ours.fit(frame).transform, frame),
        "ColumnTransformer",
        partial(theirs.fit(frame).transform, frame),
    )

    def crossed() -> Any:
        return factorize_pipeline((frame.movie_id * 100 + frame.age).to_frame())

    yield "cross", built(frame, cross="movie_id,age"), "factorize", crossed
    rng = np.random.default_rng(0)
    numbers = pd.DataFrame({"a": rng.normal(size=rows), "b": rng.lognormal(size=rows)})
    binner = KBinsDiscretizer(8, subsample=None)
    yield (
        "quantile bins",
        built(numbers, bins="a,b", bin_count=8),
        "KBinsDiscretizer",
        partial(binner.fit_transform, numbers),
    )
    yield "numeric", built(numbers, numeric="a,b"), "csr_matrix", lambda: scipy.sparse.csr_matrix(numbers.to_numpy())
    instants = pd.DataFrame({"t": pd.to_datetime(rng.integers(10**9, 2 * 10**9, rows), unit="s")})

    def hours(instants: pd.DataFrame) -> Any:
        parsed = pd.to_datetime(instants.t)
        return factorize_pipeline(pd.DataFrame({"h": parsed.dt.hour, "m": parsed.dt.month}))

    for kind, source in {"timestamps": instants, "ISO text": instants.astype(str)}.items():
        parts = built(source, time=["h=t:hour", "m=t:month"], one_hot="h,m")
        yield f"time parts, {kind}", parts, "pandas", partial(hours, source)
    if rows <= MOST_SLOW_ROWS:
        clicks = pa.concat_tables(workloads.clicks(rows))
        yield "hash, 26 columns", built(clicks, hash=CLICKS), "FeatureHasher", hashed_by_scikit_learn(clicks)


def report_ratio(what: str, rival: str, rows: int, ratio: float) -> None:
    report("interfaces", what, {"Rival": rival, f"{rows:,} rows": times(ratio)})


def the_tutorial(rows: int, rounds: int) -> None:
    path, prefix = input_file(f"ratings-{rows}.dat"), 100
    encoders = movielens.fit_encoders(path)
    for key in set(encoders) - {"movie_type"}:  # the tutorial has scikit-learn's own
        encoders[key] = OneHotEncoder().fit(encoders[key].categories_[0][:, None])
    X, labels = movielens.gen_res(path, encoders)
    check_equal(X[:prefix], tutorial.gen_res(path, encoders, prefix)[0])
    ours, theirs = fastest(
        rounds, partial(movielens.gen_res, path, encoders), partial(tutorial.gen_res, path, encoders, prefix)
    )
    report_ratio("gen_res", "the tutorial, scaled from 100 rows", rows, theirs * rows / prefix / ours)
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "x.npz"), Path(folder, "y.txt")
        movielens.save_dataset(*paths, X, labels)
        del X, labels

        def by_hand() -> Any:
            one_hot = pl.read_csv(paths[1], has_header=False).to_numpy()
            return scipy.sparse.load_npz(paths[0]), one_hot.argmax(axis=1) + 1

        ratio = duel(lambda: movielens.load_dataset(*paths)[0], lambda: by_hand()[0], rounds)
        report_ratio("load_dataset", "load_npz, polars", rows, ratio)


def serving() -> None:
    encoding = fastsparse.build(input_file("ratings-1000000.dat"), preset="movielens").encoding
    records = next(workloads.ratings(20_000)).to_pylist()
    new_titles = [record | {"title": f"Film {number} (1990)"} for number, record in enumerate(records * 5)]
    for what, chosen in {"one record": records, "one record, with a title never seen": new_titles}.items():
        turns = cycle(chosen)
        (seconds,) = fastest(51, lambda turns=turns: encoding.transform([next(turns)]))
        report("serving", what, {"Time": duration(seconds)})


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("word", nargs="?", default="")
    parser.add_argument("--rows", default="1000,1000000,20000000")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args(arguments)
    if args.word in "serving":
        serving()
    for rows in map(int, args.rows.split(",")):
        for what, ours, rival, theirs in duels(rows):
            if args.word in what:
                report_ratio(what, rival, rows, duel(ours, theirs, args.rounds))
        if args.word in "gen_res":
            the_tutorial(rows, args.rounds)


if __name__ == "__main__":
    main()
