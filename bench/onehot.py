"""Times `fastsparse.sklearn.OneHotEncoder` against scikit-learn's class, after checking that their results are equal.

usage: python -m bench.onehot [targets] [one-row] [kinds] [--rows N] [--sizes N,N] [--repeats N] [--only WORD]
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import scipy.sparse
from sklearn.preprocessing import OneHotEncoder as Reference

from fastsparse.sklearn import OneHotEncoder

from .results import report, times
from .timing import duel
from .workloads import clicks, ratings

Case = tuple[str, Callable[[], Any], Callable[[], Any]]  # a label, the rival's call, and ours
WORST_OF = {"one-row": "`transform` of one row, at worst", "kinds": "Any kind of input, up to 10,000 rows, at worst"}


def click_strings(rows: int) -> pa.Table:
    return pa.concat_tables(clicks(rows)).select([f"C{number}" for number in range(1, 27)])


def rating_integers(rows: int) -> pd.DataFrame:
    return pa.concat_tables(ratings(rows)).select(["movie_id", "user_id", "age", "occupation"]).to_pandas()


def factorize_pipeline(frame: pd.DataFrame) -> scipy.sparse.csr_matrix:
    indices, width = np.empty(frame.shape, np.int32), 0
    for number, (_, column) in enumerate(frame.items()):
        codes, distinct = pd.factorize(column, sort=True, use_na_sentinel=False)
        indices[:, number] = codes + width
        width += len(distinct)
    indptr = np.arange(0, indices.size + 1, frame.shape[1], dtype=np.int32)
    return scipy.sparse.csr_matrix((np.ones(indices.size), indices.ravel(), indptr), (len(frame), width))


def fit_transform(kind: type, X: Any, **parameters: Any) -> Callable[[], Any]:
    return lambda: kind(**parameters).fit_transform(X)


def fitting(label: str, X: Any, **parameters: Any) -> Case:
    return label, fit_transform(Reference, X, **parameters), fit_transform(OneHotEncoder, X, **parameters)


def transforming(label: str, train: Any, test: Any, **parameters: Any) -> Case:
    theirs, ours = (kind(**parameters).fit(train) for kind in (Reference, OneHotEncoder))
    return label, partial(theirs.transform, test), partial(ours.transform, test)


def targets(options: argparse.Namespace) -> Iterator[Case]:
    integers, strings = rating_integers(options.rows), click_strings(options.rows).to_pandas()
    yield fitting("4 integer columns, pandas", integers)
    yield fitting("4 integer columns, numpy", np.ascontiguousarray(integers))
    yield fitting("26 click columns, pandas str", strings)
    yield "the same against factorize", partial(factorize_pipeline, strings), fit_transform(OneHotEncoder, strings)
    yield fitting("26 click columns, objects", strings.astype(object))


def one_row(options: argparse.Namespace) -> Iterator[Case]:
    for size in (10, 1_000, 100_000):
        numbers = np.arange(4 * size).reshape(size, 4)
        words = np.char.add("w", numbers.astype(str)).astype(object)
        frame = pd.DataFrame(words, columns=list("abcd"))
        for name, X in {
            "integers": numbers,
            "objects": words,
            "list": words.tolist(),
            "pandas str": frame,
            "pandas int": pd.DataFrame(numbers, columns=list("abcd")),
            "polars str": pl.from_pandas(frame),
            "Arrow str": pa.table(frame),
        }.items():
            yield transforming(f"one row, {name}, 4 x {size:,} categories", X, X[3:4])


def input_kinds(rows: int) -> dict[str, Callable[[], Any]]:
    table, integers = click_strings(rows).select(["C1", "C3", "C9", "C19"]), rating_integers(rows)
    strings = table.to_pandas()
    mixed = table.append_column("user", pa.array(integers["user_id"]))
    return {
        "list of str": lambda: strings.to_numpy().tolist(),
        "list of int": lambda: integers.to_numpy().tolist(),
        "numpy int": lambda: np.ascontiguousarray(integers),
        "numpy one int column": lambda: integers[["age"]].to_numpy(),
        "numpy distinct int": lambda: np.random.default_rng(0).integers(0, 2**62, (rows, 2)),
        "numpy float": lambda: integers.to_numpy() / 4,
        "numpy bool": lambda: integers.to_numpy() % 2 == 0,
        "numpy date": lambda: integers.to_numpy().astype("M8[D]"),
        "numpy U": lambda: strings.to_numpy().astype("U8"),
        "numpy S": lambda: strings.to_numpy().astype("S8"),
        "numpy object str": lambda: np.ascontiguousarray(strings),
        "numpy object int": lambda: integers.to_numpy().astype(object),
        "pandas int": lambda: integers,
        "pandas object": lambda: strings.astype(object),
        "pandas str": lambda: strings,
        "pandas category": lambda: strings.astype("category"),
        "pandas int category": lambda: integers.astype("category"),
        "pandas nullable": lambda: integers.astype("Int64").mask(integers % 7 == 0),
        "pandas Arrow int": lambda: integers.astype("int64[pyarrow]"),
        "polars str": lambda: pl.from_arrow(table),
        "polars categorical": lambda: pl.DataFrame(table).cast(pl.Categorical),
        "polars int": lambda: pl.from_pandas(integers),
        "polars mixed": lambda: pl.from_arrow(mixed),
        "Arrow str": lambda: table,
        "Arrow int": lambda: pa.table(integers),
        "Arrow mixed": lambda: mixed,
    }


def kinds(options: argparse.Namespace) -> Iterator[Case]:
    for rows in options.sizes:
        for name, make in input_kinds(rows).items():
            X, label = make(), f"{name}, {rows:,} rows"
            yield fitting(f"fit_transform, {label}", X)
            yield transforming(f"transform, {label}", X[: rows // 2], X, handle_unknown="ignore")


def parse_options(description: str, suites: list[str], sizes: list[int]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("suites", nargs="*", metavar="|".join(suites))
    parser.add_argument("--rows", type=int, default=1_000_000, help="rows for `targets`")
    parser.add_argument("--sizes", type=lambda text: list(map(int, text.split(","))), default=sizes)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", default="", help="run the cases whose label has this text")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(suites):
        parser.error(f"no such suite: {', '.join(unknown)}")
    options.suites = options.suites or suites
    return options


def main() -> None:
    suites = {"targets": targets, "one-row": one_row, "kinds": kinds}
    options = parse_options(__doc__, list(suites), sizes=[100, 1_000, 10_000])
    for suite in options.suites:
        ratios = []
        for label, rival, ours in suites[suite](options):
            if options.only in label:
                ratios.append(duel(ours, rival, options.repeats))
                report(suite if suite in WORST_OF else "onehot", label, {"Times as fast": times(ratios[-1])})
        if ratios and suite in WORST_OF:
            report("onehot", WORST_OF[suite], {"Times as fast": times(min(ratios))})


if __name__ == "__main__":
    main()
