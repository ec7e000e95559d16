"""The facts about a matrix or a row, for a terminal."""

import unicodedata
from collections.abc import Iterator, Sequence

from ..engine.summary import unknown_line
from ..errors import counted, printable
from .facts import Facts

_MOST_CLASSES = 12


def size_lines(facts: Facts, location: str) -> list[str]:
    (rows, width) = facts["shape"]
    sizes = {name: _size(size) for name, size in facts["bytes"].items()}
    parts = f" in {facts['parts']:,} parts" if facts["parts"] > 1 else ""
    return [
        f"{location}: {rows:,} x {width:,}, {facts['nnz']:,} non-zeros, {facts['dtype']}{parts}",
        f"density: {100 * facts['density']:.3g}%, {facts['nnz'] / max(rows, 1):,.1f} non-zeros a row",
        f"bytes: dense {sizes['dense']}, COO {sizes['coo']}, CSR {sizes['csr']}, stored {sizes['stored']}",
    ]


def of_matrix(facts: Facts, location: str) -> str:
    lines = [
        *size_lines(facts, location),
        "",
        *table_lines(
            [
                ("feature", "kind", "columns", "width", "used", "missing", "unknown", "commonest"),
                *map(_feature, facts["features"]),
            ],
            "<<>>>>><",
        ),
        "",
        *_drift_lines(facts["features"]),
        *_label_lines(facts["label"], facts["shape"][0]),
    ]
    lines += [] if facts["total_weight"] is None else [f"weights: {facts['total_weight']} in all"]
    lines += [
        f"{'group' if name == facts['group'] else 'kept'}: {name} ({dtype})" for name, dtype in facts["kept"].items()
    ]
    for join in facts["joins"]:
        unmatched = "some rows, perhaps" if join["unmatched"] is None else counted(join["unmatched"], "row")
        lines.append(f"join: {join['file']} on {join['key']}, no match for {unmatched}")
    return "\n".join(map(printable, lines))


def _feature(facts: Facts) -> list[str]:
    counts = [
        "-" if facts[word] is None else f"{facts[word]:,}" for word in ("width", "columns_used", "missing", "unknown")
    ]
    ranges = [
        f"{start}..{stop - 1}"
        for start, stop in [(facts["start"], facts["stop"]), *facts["later_ranges"]]
        if stop > start
    ]
    columns = ", ".join(ranges if len(ranges) <= 2 else [ranges[0], f"{len(ranges) - 1:,} more"]) or "-"
    commonest = ", ".join(f"{shortened(each['value'], 24)} ({each['count']:,})" for each in facts["commonest"][:3])
    return [shortened(facts["name"], 40), facts["kind"].replace("_", "-"), columns, *counts, commonest]


def _drift_lines(features: Sequence[Facts]) -> Iterator[str]:
    for feature in features:
        if named := [(each["value"], each["count"]) for each in feature["commonest_unknown"]]:
            yield unknown_line(feature["name"], named)


def _label_lines(label: Facts | None, rows: int) -> Iterator[str]:
    if label is None:
        yield "label: none"
        return
    counts = label["counts"] or []
    about = [counted(len(counts), "value") if counts else "continuous"]
    if label["type"] == "number":
        about += [
            f"{word} {format(label[word], '.6g' if type(label[word]) is float else '')}"
            for word in ("min", "mean", "max")
        ]
    yield f"label: {label['name']}, {', '.join(about)}"
    shown = counts if len(counts) <= _MOST_CLASSES else sorted(counts, key=lambda each: -each["count"])[:_MOST_CLASSES]
    cells = [
        ("", shortened(str(each["value"]), 40), f"{each['count']:,}", f"{each['count'] / rows:.1%}") for each in shown
    ]
    yield from table_lines(cells, "<<>>")
    if len(counts) > len(shown):
        yield f"  and {counted(len(counts) - len(shown), 'rarer value')}"


def of_row(facts: Facts) -> str:
    lines = [f"row {facts['row']}: {counted(len(facts['entries']), 'non-zero')}"]
    lines += [f"label: {facts['label']['name']}={facts['label']['value']}"] if facts["label"] else []
    lines += [] if facts["weight"] is None else [f"weight: {facts['weight']}"]
    lines += [f"kept: {name}={'' if value is None else value}" for name, value in facts["kept"].items()]
    cells = [(str(entry["column"]), str(entry["data"]), entry["name"]) for entry in facts["entries"]]
    return "\n".join(map(printable, [*lines, *table_lines([("column", "value", "name"), *cells], ">><")]))


def shortened(text: str, room: int) -> str:
    return printable(text if len(text) <= room else text[: room - 3] + "...")


def table_lines(rows: Sequence[Sequence[str]], alignments: str) -> Iterator[str]:
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = (cell + gap if how == "<" else gap + cell for cell, gap, how in zip(row, gaps, alignments, strict=True))
        yield "  ".join(cells).rstrip(" ")


def _width(text: str) -> int:
    return len(text) + sum(unicodedata.east_asian_width(character) in "WF" for character in text)


def _size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB", "TB", "PB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.1f} EB"
