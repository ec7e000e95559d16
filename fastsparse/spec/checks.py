"""Checks of what users give. Each returns the value in its one spelling, or raises ValueError with what it must be."""

import codecs
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping, Set
from numbers import Integral, Real
from typing import SupportsFloat, TypeAlias

MAX_COLUMNS = 100_000
IN_QUOTES_ONLY = '\\"'  # as an escape: a backslash, but only within quotes
DTYPES = ("float32", "float64", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "bool")


# What a flag, a TOML file or a keyword can give for one word of a spec.
Given: TypeAlias = "str | float | os.PathLike[str] | type | Iterable[Given] | Mapping[str, Given] | None"
OptionValue = str | bool | int | float | tuple[str, ...] | tuple[float, ...]
Check = Callable[[Given], OptionValue]


def text(value: Given) -> str:
    if not isinstance(value, str) or not value or re.search("[\ud800-\udfff]", value):
        raise ValueError("text that is not empty")
    return value


def _items(value: Given) -> Iterable[Given]:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",")]
    if not isinstance(value, Iterable):
        raise ValueError
    return value


def words(value: Given) -> tuple[str, ...]:
    """`a,b` or a list. Only a list can name something that holds a comma."""
    try:
        return tuple(text(str(item) if isinstance(item, Integral) else item) for item in _items(value))
    except (TypeError, ValueError):
        raise ValueError("a list of names, or names with commas between") from None


def expand_ranges(names: tuple[str, ...]) -> tuple[str, ...]:
    """Spells out `C1..C26`."""
    expanded: list[str] = []
    for name in names:
        match = re.fullmatch(r"(.*?)([0-9]{1,9})\.\.\1([0-9]{1,9})", name)
        if match and 0 <= int(match[3]) - int(match[2]) < MAX_COLUMNS:
            expanded += [f"{match[1]}{n:0{len(match[2])}}" for n in range(int(match[2]), int(match[3]) + 1)]
        else:
            expanded.append(name)
    return tuple(expanded)


def whole(low: int, high: int = 2**62) -> Callable[[Given], int]:
    def check(value: Given) -> int:
        value = int(value) if isinstance(value, str) and re.fullmatch("[0-9]+", value) else value
        if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
            raise ValueError(f"a whole number from {low:,}" + (f" to {high:,}" if high < 2**62 else ""))
        return int(value)

    return check


def fraction(value: Given) -> float:
    if isinstance(value, str) and re.fullmatch(r"[0-9]*\.?[0-9]+(e-[0-9]+)?", value):
        value = float(value)
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError("a fraction between 0 and 1")
    return float(value)


def count_or_fraction(value: Given) -> float:
    for check in (whole(1), fraction):
        try:
            return check(value)
        except ValueError:
            continue
    raise ValueError("a whole number from 1, or a fraction of the rows")


def one_of(*choices: str) -> Callable[[Given], str]:
    def check(value: Given) -> str:
        if value not in choices:
            raise ValueError("one of " + ", ".join(map(repr, choices)))
        return value

    return check


def switch(value: Given) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def separator(value: Given) -> str:
    value = "\t" if value == "tab" else text(value).replace("\\t", "\t")
    value = re.sub(r"\\x([0-7][0-9a-fA-F])", lambda match: chr(int(match[1], 16)), value)
    if "\n" in value or "\r" in value:
        raise ValueError("text without a line break")
    return value


def mark(value: Given) -> str:
    if value in ("", "none"):
        return "none"
    if not isinstance(value, str) or len(value) != 1 or not "!" <= value <= "~":
        raise ValueError("one ASCII character, or 'none'")
    return value


def escape(value: Given) -> str:
    try:
        return IN_QUOTES_ONLY if value == IN_QUOTES_ONLY else mark(value)
    except ValueError:
        raise ValueError(f"one ASCII character, '{IN_QUOTES_ONLY}' or 'none'") from None


def encoding(value: Given) -> str:
    try:
        "".encode(text(value))
    except LookupError:
        raise ValueError("the name of a text encoding, such as 'latin-1' or 'utf-16'") from None
    return codecs.lookup(text(value)).name


def edges(value: Given) -> tuple[float, ...]:
    try:
        numbers = tuple(float(item if isinstance(item, SupportsFloat) else text(item)) for item in _items(value))
    except (TypeError, ValueError):
        numbers = ()
    if not numbers or not all(map(math.isfinite, numbers)) or list(numbers) != sorted(set(numbers)):
        raise ValueError("finite numbers in rising order")
    return numbers


def categories(value: Given) -> tuple[str, ...]:
    """Numbers are taken as their text, and None as the missing value."""
    try:
        given = ["" if item is None or item != item else item for item in _items(value)]
    except (TypeError, ValueError):
        given = []
    is_nested = any(isinstance(item, Iterable) and not isinstance(item, str) for item in given)
    if not given or is_nested or isinstance(value, Set):  # a set has no order
        raise ValueError("a list of values, or values with commas between")
    return tuple(item and text(item) for item in map(str, given))


def dtype(value: Given) -> str:
    return one_of(*DTYPES)(value if isinstance(value, str) else getattr(value, "__name__", str(value)))


def column_names(value: Given) -> tuple[str, ...]:
    return expand_ranges(words(value))
