"""Reads the text of one cell as the value that it spells."""

import re
from typing import NamedTuple

from .. import origins

NUMBER = re.compile(
    r"(?P<sign>[+-]?)(?=[.,]?[0-9])(?P<whole>[0-9]*)(?:(?P<point>[.,])(?P<fraction>[0-9]*))?"
    r"(?:(?P<letter>[eE])(?P<exponent>[+-]?[0-9]{1,3}))?"
)
TIME = re.compile(
    r"(?=.)(?P<date>[0-9]{4}-[0-9]{2}-[0-9]{2})?"
    r"(?:(?P<separator>(?(date)[T ]))(?P<minutes>[0-9]{2}:[0-9]{2})"
    r"(?:(?P<seconds>:[0-9]{2})(?:(?P<point>[.,])(?P<fraction>[0-9]+))?|(?(date)|(?!)))"
    r"(?P<zone>Z|[+-][0-9]{2}(?::?[0-9]{2}){0,2})?)?"
)
MIDNIGHT = "00:00:00"
GAP = "nan"  # polars and Arrow write NaN where pandas leaves the cell empty

# The other values that have several spellings, and the one that stands for each.
CONSTANTS = {
    **dict.fromkeys(["true", "True", "TRUE"], "true"),
    **dict.fromkeys(["false", "False", "FALSE"], "false"),
    **dict.fromkeys(["inf", "Inf", "INF"], "inf"),
    **dict.fromkeys(["-inf", "-Inf", "-INF"], "-inf"),
    **dict.fromkeys(["", "nan", "NaN"], GAP),
}


class Number(NamedTuple):
    negative: bool
    digits: str  # without zeros at either end, so empty for zero
    magnitude: int  # the power of ten of the first digit


class Time(NamedTuple):
    date: str  # empty for a time of day
    clock: str  # HH:MM:SS
    fraction: str  # of a second, without zeros at the end
    offset: int | None  # seconds ahead of UTC


Value = Number | Time | str  # a str is one of the constants


def read_value(text: str, origin: int) -> Value | None:
    """None for a word: text that has no other spelling."""
    if text in CONSTANTS:
        return CONSTANTS[text]
    if match := NUMBER.fullmatch(text):
        return _number(match, origin) if match["point"] in (None, origins.decimal_mark(origin)) else None
    if match := TIME.fullmatch(text):
        return _time(match)
    return None


def _number(match: re.Match[str], origin: int) -> Number:
    negative = match["sign"] == "-" or origin == origins.NEGATIVE_ZERO
    from_first = (match["whole"] + (match["fraction"] or "")).lstrip("0")
    if not from_first:
        return Number(negative, "", 0)
    magnitude = len(from_first) - 1 - len(match["fraction"] or "") + int(match["exponent"] or 0)
    return Number(negative, from_first.rstrip("0"), magnitude)


def _time(match: re.Match[str]) -> Time:
    clock = match["minutes"] + (match["seconds"] or ":00") if match["minutes"] else MIDNIGHT
    offset = read_offset(match["zone"]) if match["zone"] else None
    return Time(match["date"] or "", clock, (match["fraction"] or "").rstrip("0"), offset)


def read_offset(zone: str) -> int:
    """The seconds of `Z`, `+01`, `-0130` or `+01:30`."""
    digits = zone[1:].replace(":", "").ljust(6, "0")
    seconds = int(digits[:2]) * 3600 + int(digits[2:4]) * 60 + int(digits[4:])
    return -seconds if zone.startswith("-") else seconds


class Padding(NamedTuple):
    """The zeros that a number's text has beyond those that programs write for any number."""

    leading: int = 0
    trailing: int = 0


def padding_of(text: str) -> Padding:
    """`007` and `1.10` are padded; `0.5`, `3.0` and `1.0E-7` are not. `12e4`, likely an id, counts as padded."""
    match = NUMBER.fullmatch(text)
    if not match:
        return Padding()
    whole = match["whole"]
    if match["exponent"]:
        return Padding(leading=max(len(whole) - 1, 0))
    fraction = "" if match["fraction"] in (None, "0") else match["fraction"]
    leading = max(len(whole) - max(len(whole.lstrip("0")), 1), 0)
    return Padding(leading, len(fraction) - len(fraction.rstrip("0")))
