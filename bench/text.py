"""Times `fastsparse.sklearn`'s vectorizers against scikit-learn's, after checking that their results are equal.

usage: python -m bench.text [targets] [small] [--megabytes N] [--sizes N,N] [--repeats N] [--only WORD]
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise, product
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from sklearn.feature_extraction import text as reference

import fastsparse.sklearn

from .results import aim, report, times
from .timing import duel

Case = tuple[str, Callable[[], Any], Callable[[], Any], float]  # a label, the rival's call, ours, and the aim
VECTORIZERS = ["CountVectorizer", "TfidfVectorizer"]
WORDS = 200_000
LETTERS = np.array(list("etaoinshrdlcumwfgypbvkjxqz"))


def words(random: np.random.Generator) -> np.ndarray:
    """Made-up ones. As in English, the common ones are short, and some letters are far more common than others."""
    ranks = np.arange(1, WORDS + 1)
    ends = np.cumsum(1 + random.poisson(0.8 + 0.6 * np.log(ranks)))
    shares = 0.87 ** np.arange(len(LETTERS))
    letters = "".join(random.choice(LETTERS, ends[-1], p=shares / shares.sum()))
    return np.array([letters[start:end] for start, end in pairwise([0, *ends.tolist()])], object)


def corpus(rows: int, words_in_a_row: int) -> list[str]:
    """A word's share is inverse to its rank, which is Zipf's law. Some have a capital, and some a comma after them."""
    random = np.random.default_rng(0)
    plain = words(random)
    forms = np.array([plain, [word.capitalize() for word in plain], plain + ","], object)
    shares = 1 / np.arange(1, WORDS + 1)
    ends = np.cumsum(1 + random.poisson(words_in_a_row - 1, rows))
    ranks = random.choice(WORDS, ends[-1], p=shares / shares.sum())
    drawn = forms[random.choice(3, ends[-1], p=[0.8, 0.1, 0.1]), ranks].tolist()
    return [" ".join(drawn[start:end]) + "." for start, end in pairwise([0, *ends.tolist()])]


def corpus_of_size(size: int) -> list[str]:
    documents = corpus(size // 500, 100)  # more than enough
    return documents[: np.cumsum(list(map(len, documents))).searchsorted(size) + 1]


def kinds_of(name: str) -> tuple[type, type]:
    return getattr(reference, name), getattr(fastsparse.sklearn, name)


def fit_transform(kind: type, documents: Any, **parameters: Any) -> Callable[[], Any]:
    return lambda: kind(**parameters).fit_transform(documents)


def targets(options: argparse.Namespace) -> Iterator[Case]:
    documents = corpus_of_size(options.megabytes * 10**6)
    for (longest, target), name in product([(1, 15), (2, 10)], VECTORIZERS):
        theirs, ours = (fit_transform(kind, documents, ngram_range=(1, longest)) for kind in kinds_of(name))
        yield f"`{name}`, {options.megabytes} MB, `ngram_range=(1, {longest})`", theirs, ours, target


def small(options: argparse.Namespace) -> Iterator[Case]:
    forms = {"list": list, "pandas": pd.Series, "polars": pl.Series, "numpy": np.array, "Arrow": pa.array}
    for length in (4, 40):
        train = corpus(max(*options.sizes, 1_000), length)
        for name, longest in product(VECTORIZERS, (1, 2)):
            fitted = [kind(ngram_range=(1, longest)).fit(train) for kind in kinds_of(name)]
            for rows, (form, convert) in product(options.sizes, forms.items()):
                documents = convert(train[:rows])
                inputs = train[:rows] if form == "Arrow" else documents, documents  # scikit-learn refuses Arrow
                label = f"{name}, (1, {longest}), {form}, {rows:,} x {length} words"
                pairs = zip(kinds_of(name), inputs, strict=True)
                theirs, ours = (fit_transform(kind, own, ngram_range=(1, longest)) for kind, own in pairs)
                yield f"fit_transform, {label}", theirs, ours, 1
                theirs, ours = (partial(each.transform, own) for each, own in zip(fitted, inputs, strict=True))
                yield f"transform, {label}", theirs, ours, 1


def main() -> None:
    suites = {"targets": targets, "small": small}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suites", nargs="*", metavar="|".join(suites))
    parser.add_argument("--megabytes", type=int, default=50, help="of text for `targets`")
    parser.add_argument("--sizes", type=lambda text: list(map(int, text.split(","))), default=[1, 100, 10_000])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", default="", help="run the cases whose label has this text")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(suites):
        parser.error(f"no such suite: {', '.join(unknown)}")
    for suite in options.suites or suites:
        ratios = []
        for label, rival, ours, target in suites[suite](options):
            if options.only in label:
                ratios.append(duel(ours, rival, options.repeats))
                cells = {"Times as fast": times(ratios[-1]), "Aim": aim(ratios[-1], target)}
                report("text" if suite == "targets" else "small-text", label, cells)
        if ratios and suite == "small":
            label = f"Any kind of input, up to {max(options.sizes):,} rows, at worst"
            report("text", label, {"Times as fast": times(min(ratios)), "Aim": aim(min(ratios), 1)})


if __name__ == "__main__":
    main()
