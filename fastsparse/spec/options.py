"""The words of a spec. Flags, TOML and Python all take their names, checks and defaults from these tables."""

from typing import NamedTuple

from .checks import (
    Check,
    OptionValue,
    categories,
    column_names,
    count_or_fraction,
    dtype,
    edges,
    encoding,
    escape,
    fraction,
    mark,
    one_of,
    separator,
    switch,
    text,
    whole,
    words,
)
from .conditions import conditions, criterion
from .kinds import single_kind


class Option(NamedTuple):
    check: Check
    default: OptionValue | None
    metavar: str  # empty for a switch
    help: str


READING_OPTIONS = {
    "separator": Option(separator, None, "TEXT", "between fields (default: recognise , ; | :: tab or spaces)"),
    "columns": Option(column_names, None, "COLS", "the names of the columns, for a file without a header"),
    "header": Option(switch, False, "", "the first row is a header, whatever it looks like; --columns renames it"),
    "no_header": Option(switch, False, "", "beside --columns: the first row is data, whatever it looks like"),
    "by_position": Option(switch, False, "", "under --like, --columns renames a header even if it has those names"),
    "encoding": Option(encoding, "utf-8", "NAME", "the text encoding"),
    "quote": Option(mark, None, "CHAR", "encloses a value (default: \"); 'none' makes quotes ordinary text"),
    "escape": Option(escape, "none", "CHAR", "'\\' for a database's text, or '\\\"' for Spark's CSV"),
    "comment": Option(mark, None, "CHAR", "lines that start with it are skipped"),
    "skip_rows": Option(whole(0), None, "N", "lines to drop from the top of each file"),
    "missing": Option(words, (), "WORDS", "cells that count as missing besides the empty one, such as NA,?"),
    "decimal": Option(one_of(".", ","), ".", "CHAR", "the decimal mark of numbers"),
    "thousands": Option(one_of(*",.' _", "none"), None, "CHAR", "between the groups of digits, as in 1,200.25"),
    "bad_rows": Option(one_of("error", "skip", "pad"), "error", "error|skip|pad", "for a row of the wrong length"),
    "blank_lines": Option(
        one_of("skip", "missing"),
        None,
        "skip|missing",
        "for an empty line in a file of one column, or bare separators at the end of a file without a label",
    ),
    "member": Option(text, None, "NAME", "the file, or pattern of files, to read from an archive of several"),
    "allow_absent": Option(switch, False, "", "a field that no JSON record has is missing, and no error"),
    "reader": Option(
        one_of("auto", "pyarrow"), "auto", "auto|pyarrow", "pyarrow has it parse all text, JSON values and Parquet"
    ),
}

FEATURE_OPTIONS = {
    "min_frequency": Option(count_or_fraction, None, "N", "rarer values share one infrequent column"),
    "max_categories": Option(whole(1), None, "N", "the most columns a feature gets, the infrequent one included"),
    "unknown": Option(
        one_of("infrequent", "ignore", "error"),
        "infrequent",
        "infrequent|ignore|error",
        "for a value that training did not see",
    ),
    "categories": Option(
        categories, None, "A,B", "the values that get columns, in this order, in place of learnt ones"
    ),
    "item_separator": Option(
        text, None, "TEXT", "between the items of a cell (default: recognise A|B or a printed list)"
    ),
    "ngrams": Option(whole(1, 20), 1, "N", "--text also counts runs of up to N words"),
    "tf_idf": Option(switch, False, "", "--text holds tf-idf, learnt from the training rows, in place of counts"),
    "hash_width": Option(whole(1, 2**31), 2**20, "N", "the number of columns of each hashed feature"),
    "log_scale": Option(switch, False, "", "numeric features hold sign(x) * log(1 + |x|)"),
    "scale": Option(
        one_of("standard", "max-abs"), None, "standard|max-abs", "of numeric features, learnt from the training rows"
    ),
    "bin_strategy": Option(one_of("quantile", "uniform", "log"), "quantile", "quantile|uniform|log", "for bin edges"),
    "bin_count": Option(whole(2, 10_000), 5, "N", "the number of quantile or uniform bins"),
    "bin_edges": Option(edges, None, "A,B", "the edges between bins, in place of a strategy"),
}

TIME_OPTIONS = {
    "time_format": Option(text, "iso", "FORMAT", "iso, epoch, epoch_ms, or a strptime format such as %y%m%d%H"),
    "time_zone": Option(text, "UTC", "ZONE", "the zone whose clock gives the parts of a time"),
}

RESULT_OPTIONS = {
    "label": Option(text, None, "COL", "the column to store as y"),
    "positive": Option(criterion, None, "'>=4'", "the label becomes 1 where this holds, and else 0"),
    "label_type": Option(
        one_of("auto", "text", "number"),
        "auto",
        "auto|text|number",
        "text takes even numbers as class names; number takes 007 and 7 as one class",
    ),
    "weight": Option(text, None, "COL", "the column to store as each row's weight"),
    "group": Option(text, None, "COL", "the column to store as each row's group, such as its query"),
    "keep": Option(words, (), "COLS", "more columns to store beside the matrix, such as ids"),
    "ignore": Option(words, (), "COLS", "columns to leave out"),
    "dtype": Option(dtype, None, "TYPE", "of the values (default: float32, or float64 if a feature stores numbers)"),
}

REST_OPTIONS = {"rest": Option(single_kind, None, "KIND", "for the columns without a role, such as one-hot or hash")}

LIST_OPTIONS = {"lists": Option(words, (), "COLS", "columns of text that --hash and the crosses take item by item")}

# They are true of one build, so --like does not inherit them.
ROW_OPTIONS = {
    "where": Option(conditions, (), "'COL>=4'", "keep the rows that pass: = != < <= > >=; it repeats"),
    "sample_negatives": Option(fraction, None, "F", "keep this share of the training rows labelled 0, weighted 1/F"),
}

PAIR_OPTIONS = {
    "user": Option(text, None, "COL", "a row for each of its values"),
    "item": Option(text, None, "COL", "a column for each of its values"),
    "value": Option(text, None, "COL", "the entry (default: the number of the pair's events)"),
    "duplicates": Option(one_of("sum", "mean", "max", "last"), None, "sum|mean|max|last", "for a pair that repeats"),
    "min_user": Option(whole(1), None, "N", "drop users with fewer items, until none is left to drop"),
    "min_item": Option(whole(1), None, "N", "drop items with fewer users, likewise"),
}

NANOSECONDS = 10**9  # in a second
EPOCH_UNITS = {"epoch": 1, "epoch_ms": 1000}
TIME_PARTS = ("year", "month", "day", "weekday", "hour", "minute")
OPTIONS = (
    READING_OPTIONS
    | FEATURE_OPTIONS
    | TIME_OPTIONS
    | RESULT_OPTIONS
    | REST_OPTIONS
    | LIST_OPTIONS
    | ROW_OPTIONS
    | PAIR_OPTIONS
)
