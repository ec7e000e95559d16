"""Checks the entries of a spec's lists, which may come as tables or in the form of their flags."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping

from ..errors import Advice, SpecError, flag, printable, quoted
from .checks import Check, Given, one_of, text, words
from .joins import GivenTable
from .kinds import KINDS
from .options import FEATURE_OPTIONS, READING_OPTIONS, TIME_OPTIONS, TIME_PARTS, Option
from .sections import Section, Words

_Checks = Mapping[str, Check]


def checks_of(table: Mapping[str, Option]) -> dict[str, Check]:
    return {word: option.check for word, option in table.items()}


def check_words(
    given: Given, checks: _Checks, where: str, required: Iterable[str] = (), known: Iterable[str] = ()
) -> Words:
    if not isinstance(given, Mapping):
        raise SpecError(f"{where} must be a table with the keys {', '.join(checks)}")
    checked = {}
    for word, value in given.items():
        key = printable(f"{where}.{word}" if where else word)
        if word not in checks:
            import difflib

            close = difflib.get_close_matches(str(word), list(known or checks), 1)
            keys = ", ".join(known or checks)
            advice = Advice("did you mean {0}?", close[0]) if close else Advice("the keys are {0}", keys)
            raise SpecError(f"{key} is not a key here", advice)
        try:
            checked[word] = checks[word](value)
        except ValueError as error:
            name = key if where else f"{key} ({flag(word)})"
            raise SpecError(f"{name} must be {error}, not {printable(repr(value)[:80])}") from None
    for word in required:
        if word not in checked:
            raise SpecError(f"{where}.{word} is required")
    return checked


def _from_flag(entry: Given, word: str, shape: str, pattern: str) -> Given:
    if not isinstance(entry, str):
        return entry
    match = re.fullmatch(pattern, entry, re.DOTALL)
    if not match:
        raise SpecError(f"{flag(word)} takes {shape}, not {quoted(entry)}")
    return match.groupdict()


def _feature(entry: Given, where: str) -> Section:
    kinds = [word for word in entry if word in KINDS] if isinstance(entry, Mapping) else []
    if len(kinds) != 1:
        raise SpecError(f"{where} must have exactly one of the keys {', '.join(KINDS)}")
    checks: dict[str, Check] = {kinds[0]: words} | checks_of(
        {word: FEATURE_OPTIONS[word] for word in KINDS[kinds[0]].options}
    )
    checked = check_words(entry, checks, where)
    if not checked[kinds[0]]:
        raise SpecError(f"{where}.{kinds[0]} names no column")
    return Section(checked)


def _extract(entry: Given, where: str) -> Section:
    entry = _from_flag(entry, "extract", "NAME=COL:REGEX", r"(?P<name>[^=]+)=(?P<column>[^:]+):(?P<pattern>.+)")
    checks = {"name": text, "column": text, "pattern": text}
    return Section(check_words(entry, checks, where, required=checks))


def _time(entry: Given, where: str) -> Section:
    entry = _from_flag(entry, "time", "NAME=COL:PART", r"(?P<name>[^=]+)=(?P<column>.+):(?P<part>[^:]+)")
    checks: dict[str, Check] = {"name": text, "column": text, "part": one_of(*TIME_PARTS)}
    return Section(check_words(entry, checks | checks_of(TIME_OPTIONS), where, required=checks))


def _side_file(value: Given) -> str:
    is_table = (
        hasattr(type(value), "schema") or hasattr(value, "columns") or isinstance(value, list | Mapping | Iterator)
    )
    return GivenTable.of(value) if is_table else text(os.fspath(value) if isinstance(value, os.PathLike) else value)


def _key(value: Given) -> str | tuple[str, ...]:
    """Whether text with commas is several columns shows only when the side file is open."""
    names = (text(value),) if isinstance(value, str) else words(value)
    if len(set(names)) < max(len(names), 1):
        raise ValueError("a name, or a list of different names")
    return names if len(names) > 1 else names[0]


def _join(entry: Given, where: str) -> Section:
    # The colon in `scheme://user:password@host` starts no key, and nor does that of a drive, as in `C:\films.csv`.
    without_key = r"[^/]+://[^/:]*:[^:]*$|(?:file:/*|\\\\\?\\)?[A-Za-z]:[\\/][^:]*$"
    entry = _from_flag(entry, "join", "FILE:KEY", rf"(?!{without_key})(?P<file>.+):(?P<key>[^:]+)")
    checks: dict[str, Check] = {"file": _side_file, "key": _key, "side_key": _key, "prefix": text}
    return Section(check_words(entry, checks | checks_of(READING_OPTIONS), where, required=["file", "key"]))


ENTRY_CHECKS = {"features": _feature, "extract": _extract, "time": _time, "join": _join}
