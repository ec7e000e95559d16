"""The flags that describe a spec."""

import argparse
from collections.abc import Mapping
from functools import partial
from typing import Any

from ..errors import flag
from ..spec import Spec
from ..spec.kinds import KINDS
from ..spec.options import (
    FEATURE_OPTIONS,
    LIST_OPTIONS,
    OPTIONS,
    READING_OPTIONS,
    REST_OPTIONS,
    TIME_OPTIONS,
    TIME_PARTS,
    Option,
)
from ..spec.sections import Words
from ..spec.spec import preset_names

_LISTS = ("keep", "ignore", "lists", "missing")  # with commas between their items
_REPEATABLE = (*_LISTS, "where")


class _Once(argparse.Action):
    """Feature flags are ordered, so a user may expect an option to bind to the one before it."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, value: Any, option: str | None = None
    ) -> None:
        if getattr(namespace, self.dest) not in (None, value):
            parser.error(f"{option} holds for the whole command; a --spec file can set options for each feature")
        setattr(namespace, self.dest, value)


class _OfLastJoin(argparse.Action):
    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, value: Any, option: str | None = None
    ) -> None:
        if not namespace.join:
            parser.error(f"{option} belongs after the --join that it is for")
        last = Spec(join=namespace.join[-1]).join[0]
        namespace.join[-1] = {**last, self.dest.removeprefix("join_"): value}


def add_options(group: argparse._ArgumentGroup, options: Mapping[str, Option]) -> None:
    for word, option in options.items():
        shown = f" (default: {option.default})" if option.default else ""
        text = (option.help + shown).replace("%", "%%")
        if option.metavar:
            group.add_argument(
                flag(word), help=text, metavar=option.metavar, action="append" if word in _REPEATABLE else _Once
            )
        else:
            group.add_argument(flag(word), help=text, action="store_const", const=True)


def _feature_entry(kind: str, columns: str) -> dict[str, str]:
    return {kind: columns}


def add_features(parser: argparse.ArgumentParser, for_pairs: bool = False) -> None:
    about = "These repeat, take columns as a,b or C1..C26, and lay the matrix out in the order typed. "
    if for_pairs:
        about += "They encode tables that --join finds by the user or by the item; with none, all of their columns."
    else:
        about += "With none, every column that has no other role is one-hot encoded."
    features = parser.add_argument_group("features", about)
    for name, kind in KINDS.items():
        features.add_argument(
            flag(name),
            dest="features",
            action="append",
            type=partial(_feature_entry, name),
            metavar="A,B" if kind.combines else "COLS",
            help=kind.help,
        )
    add_options(features, REST_OPTIONS)


def add_recipes(parser: argparse.ArgumentParser, for_pairs: bool = False) -> argparse._ArgumentGroup:
    recipes = parser.add_argument_group("later data, and whole recipes")
    like = "the ids and features of an earlier matrix" if for_pairs else "the columns of a built file or an encoding"
    recipes.add_argument("--like", metavar="TRAINED", help=f"use {like}")
    recipes.add_argument("--grow", action="store_true", help="beside --like: add what is new, after all that is there")
    recipes.add_argument("--spec", metavar="FILE.toml", help="the same words in a file; flags add to it")
    recipes.add_argument("--preset", metavar="NAME", help=", ".join(preset_names(for_pairs)))
    return recipes


def add_holdouts(parser: argparse.ArgumentParser, what: str) -> argparse._ArgumentGroup:
    split = parser.add_argument_group("splitting", "A holdout and its output repeat, for validation and test sets.")
    split.add_argument(
        "--holdout", action="append", metavar="FRACTION", help=f"of the {what}, to leave out of training"
    )
    split.add_argument("--holdout-after", action="append", metavar="TIME", help="hold out from that time on")
    split.add_argument("--holdout-output", action="append", metavar="FILE", help=f"where the held-out {what} go")
    split.add_argument("--seed", metavar="N", help="of the draws (default: 0)")
    return split


def add_details(parser: argparse.ArgumentParser) -> None:
    """The flags that most commands can do without."""
    add_options(parser.add_argument_group("options of features"), FEATURE_OPTIONS | LIST_OPTIONS)
    more = parser.add_argument_group("more columns")
    more.add_argument("--extract", action="append", metavar="NAME=COL:REGEX", help="the first group of a match")
    more.add_argument("--join", action="append", metavar="FILE:KEY", help="the columns of a side table; KEY may be A,B")
    for word, about in [("columns", "the names of its columns"), ("separator", "between its fields")]:
        metavar = READING_OPTIONS[word].metavar
        more.add_argument(flag(f"join_{word}"), action=_OfLastJoin, metavar=metavar, help=f"after a --join: {about}")
    more.add_argument("--time", action="append", metavar="NAME=COL:PART", help=", ".join(TIME_PARTS))
    add_options(more, TIME_OPTIONS)
    add_options(parser.add_argument_group("reading"), READING_OPTIONS)


def spec_from(args: argparse.Namespace, for_pairs: bool = False) -> Spec:
    words: Words = {word: getattr(args, word, None) for word in [*OPTIONS, "features", "extract", "time", "join"]}
    words |= {word: ",".join(words[word]) for word in _LISTS if words[word]}
    return Spec.combined(
        args.spec, args.preset, {word: value for word, value in words.items() if value is not None}, for_pairs
    )
