"""Times `fastsparse.sklearn.OrdinalEncoder` against scikit-learn's class, after checking that their results are equal.

usage: python -m bench.ordinal [targets] [kinds] [--rows N] [--sizes N,N] [--repeats N] [--only WORD]
"""

import argparse
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl
from sklearn.preprocessing import OrdinalEncoder as Reference

from fastsparse.sklearn import OrdinalEncoder

from .onehot import Case, click_strings, input_kinds, parse_options
from .results import report, times
from .timing import fastest

WORST_OF = {"kinds": "Any kind of input, up to 10,000 rows, at worst"}
LENIENT = {"handle_unknown": "use_encoded_value", "unknown_value": -1}


def cases(label: str, X: Any, train: Any, **parameters: Any) -> Iterator[Case]:
    """`transform` is that of an encoder fitted on `train`."""
    theirs, ours = Reference(**parameters), OrdinalEncoder(**parameters)
    yield f"fit_transform, {label}", lambda: theirs.fit_transform(X), lambda: ours.fit_transform(X)
    yield f"fit, {label}", lambda: theirs.fit(X).categories_, lambda: ours.fit(X).categories_
    theirs.fit(train)
    ours.fit(train)
    yield f"transform, {label}", lambda: theirs.transform(X), lambda: ours.transform(X)


def targets(options: argparse.Namespace) -> Iterator[Case]:
    table = click_strings(options.rows)
    inputs: dict[str, Callable[[], Any]] = {
        "pandas str": table.to_pandas,
        "polars": lambda: pl.from_arrow(table),
        # An object for each distinct string of a column, which its cells share.
        "shared objects": lambda: table.to_pandas().astype("category").astype(object).to_numpy(),
        "an object a cell": lambda: table.to_pandas().to_numpy(object),
    }
    for name, make in inputs.items():
        X = make()
        yield from cases(f"26 click columns, {name}", X, X)


def kinds(options: argparse.Namespace) -> Iterator[Case]:
    for rows in options.sizes:
        for name, make in input_kinds(rows).items():
            X = make()
            yield from cases(f"{name}, {rows:,} rows", X, X[: rows // 2 + 1], **LENIENT)


def are_equal(ours: Any, theirs: Any) -> bool:
    """For two outputs, or two lists of categories."""
    if isinstance(ours, list):
        return repr([each.tolist() for each in ours]) == repr([each.tolist() for each in theirs])
    return ours.dtype == theirs.dtype and np.array_equal(ours, theirs, equal_nan=True)


def main() -> None:
    suites = {"targets": targets, "kinds": kinds}
    options = parse_options(__doc__, list(suites), sizes=[1, 100, 10_000])
    for suite in options.suites:
        ratios = []
        for label, rival, ours in suites[suite](options):
            if options.only in label:
                if not are_equal(ours(), rival()):
                    raise SystemExit(f"the results differ: {label}")
                mine, other = fastest(options.repeats, ours, rival)
                ratios.append(other / mine)
                report(
                    f"ordinal {suite}" if suite in WORST_OF else "ordinal", label, {"Times as fast": times(ratios[-1])}
                )
        if ratios and suite in WORST_OF:
            report("ordinal", WORST_OF[suite], {"Times as fast": times(min(ratios))})


if __name__ == "__main__":
    main()
