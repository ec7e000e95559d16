"""The words of a spec. Flags, TOML and Python all take their names, checks and defaults from these tables."""

import codecs
import math
import re
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple

MAX_COLUMNS = 100_000
DTYPES = ("float32", "float64", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "bool")


class Option(NamedTuple):
    check: Callable[[Any], Any]  # returns the value in its one spelling, or raises ValueError with what it must be
    default: Any
    metavar: str  # empty for a switch
    help: str


class Kind(NamedTuple):
    """A kind of feature. Its code is the module of the same name in `features`."""

    options: tuple[str, ...]
    together: bool  # whether the columns of one flag make one feature, not one each
    help: str


def text(value: Any) -> str:
    if not isinstance(value, str) or not value or re.search("[\ud800-\udfff]", value):
        raise ValueError("text that is not empty")
    return value


def words(value: Any) -> tuple[str, ...]:
    """`a,b` or a list. Only a list can name something that holds a comma."""
    items = [item.strip() for item in value.split(",")] if isinstance(value, str) else value
    try:
        return tuple(text(str(item) if isinstance(item, Integral) else item) for item in items)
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


def whole(low: int, high: int = 2**62) -> Callable[[Any], int]:
    def check(value: Any) -> int:
        value = int(value) if isinstance(value, str) and re.fullmatch("[0-9]+", value) else value
        if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
            raise ValueError(f"a whole number from {low:,}" + (f" to {high:,}" if high < 2**62 else ""))
        return int(value)

    return check


def fraction(value: Any) -> float:
    if isinstance(value, str) and re.fullmatch(r"[0-9]*\.?[0-9]+(e-[0-9]+)?", value):
        value = float(value)
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError("a fraction between 0 and 1")
    return float(value)


def count_or_fraction(value: Any) -> float:
    for check in (whole(1), fraction):
        try:
            return check(value)
        except ValueError:
            continue
    raise ValueError("a whole number from 1, or a fraction of the rows")


def one_of(*choices: str) -> Callable[[Any], str]:
    def check(value: Any) -> str:
        if value not in choices:
            raise ValueError("one of " + ", ".join(map(repr, choices)))
        return value

    return check


def switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def separator(value: Any) -> str:
    value = "\t" if value == "tab" else text(value).replace("\\t", "\t")
    value = re.sub(r"\\x([0-7][0-9a-fA-F])", lambda match: chr(int(match[1], 16)), value)
    if "\n" in value or "\r" in value:
        raise ValueError("text without a line break")
    return value


def mark(value: Any) -> str:
    if value in ("", "none"):
        return "none"
    if not isinstance(value, str) or len(value) != 1 or not "!" <= value <= "~":
        raise ValueError("one ASCII character, or 'none'")
    return value


def encoding(value: Any) -> str:
    try:
        "".encode(text(value))
    except LookupError:
        raise ValueError("the name of a text encoding, such as 'latin-1' or 'utf-16'") from None
    return codecs.lookup(value).name


def edges(value: Any) -> tuple[float, ...]:
    try:
        numbers = tuple(map(float, value.split(",") if isinstance(value, str) else value))
    except (TypeError, ValueError):
        numbers = ()
    if not numbers or not all(map(math.isfinite, numbers)) or list(numbers) != sorted(set(numbers)):
        raise ValueError("finite numbers in rising order")
    return numbers


def dtype(value: Any) -> str:
    return one_of(*DTYPES)(value if isinstance(value, str) else getattr(value, "__name__", str(value)))


def column_names(value: Any) -> tuple[str, ...]:
    return expand_ranges(words(value))


READING = {
    "separator": Option(separator, None, "TEXT", "between fields (default: recognise , ; | :: or tab)"),
    "columns": Option(column_names, None, "COLS", "the names of the columns, for a file without a header"),
    "header": Option(switch, False, "", "the first row is a header, whatever it looks like; --columns renames it"),
    "by_position": Option(switch, False, "", "under --like, --columns renames a header even if it has those names"),
    "encoding": Option(encoding, "utf-8", "NAME", "the text encoding"),
    "quote": Option(mark, None, "CHAR", "encloses a value (default: \"); 'none' makes quotes ordinary text"),
    "escape": Option(mark, "none", "CHAR", "makes the next character ordinary text"),
    "skip_rows": Option(whole(0), None, "N", "lines to drop from the top of each file"),
    "missing": Option(words, (), "WORDS", "cells that count as missing besides the empty one, such as NA,?"),
    "decimal": Option(one_of(".", ","), ".", "CHAR", "the decimal mark of numbers"),
    "bad_rows": Option(one_of("error", "skip", "pad"), "error", "error|skip|pad", "for a row of the wrong length"),
    "blank_lines": Option(
        one_of("skip", "missing"),
        None,
        "skip|missing",
        "for an empty line in a file of one column, or bare separators at the end of a file without a label",
    ),
    "reader": Option(one_of("auto", "pyarrow"), "auto", "auto|pyarrow", "pyarrow turns the vector splitter off"),
}

POLICY = {
    "min_frequency": Option(count_or_fraction, None, "N", "rarer values share one infrequent column"),
    "max_categories": Option(whole(1), None, "N", "the most columns a feature gets, the infrequent one included"),
    "unknown": Option(
        one_of("infrequent", "ignore", "error"),
        "infrequent",
        "infrequent|ignore|error",
        "for a value that training did not see",
    ),
    "item_separator": Option(text, "|", "TEXT", "between the items of a multi-hot cell"),
    "hash_width": Option(whole(1, 2**31), 2**20, "N", "the number of columns of each hashed feature"),
    "log_scale": Option(switch, False, "", "numeric features hold sign(x) * log(1 + |x|)"),
    "bin_strategy": Option(one_of("quantile", "uniform", "log"), "quantile", "quantile|uniform|log", "for bin edges"),
    "bin_count": Option(whole(2, 10_000), 5, "N", "the number of quantile or uniform bins"),
    "bin_edges": Option(edges, None, "A,B", "the edges between bins, in place of a strategy"),
}

TIMES = {
    "time_format": Option(text, "iso", "FORMAT", "iso, epoch, epoch_ms, or a strptime format such as %y%m%d%H"),
    "time_zone": Option(text, "UTC", "ZONE", "the zone whose clock gives the parts of a time"),
}

RESULT = {
    "label": Option(text, None, "COL", "the column to store as y"),
    "label_type": Option(
        one_of("auto", "text", "number"),
        "auto",
        "auto|text|number",
        "text takes even numbers as class names; number takes 007 and 7 as one class",
    ),
    "keep": Option(words, (), "COLS", "columns to store beside the matrix: ids, weights, groups"),
    "ignore": Option(words, (), "COLS", "columns to leave out"),
    "dtype": Option(dtype, None, "TYPE", "of the values (default: float32, or float64 with a numeric feature)"),
}

_VOCABULARY = ("min_frequency", "max_categories", "unknown")
KINDS = {
    "one_hot": Kind(_VOCABULARY, False, "a column for each value"),
    "multi_hot": Kind((*_VOCABULARY, "item_separator"), False, "a column for each item of a list such as A|B"),
    "numeric": Kind(("log_scale", "unknown"), False, "the number itself"),
    "bins": Kind(("bin_strategy", "bin_count", "bin_edges", "unknown"), False, "a column for each range of numbers"),
    "hash": Kind(("hash_width",), True, "hashed into one shared space, with no vocabulary"),
    "cross": Kind(_VOCABULARY, True, "a column for each combination of values"),
    "hash_cross": Kind(("hash_width",), True, "combinations of values, hashed"),
}

TIME_PARTS = ("year", "month", "day", "weekday", "hour", "minute")
OPTIONS = READING | POLICY | TIMES | RESULT


def flag(word: str) -> str:
    return "--" + word.replace("_", "-")
