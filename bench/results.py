"""Prints figures as they are measured, and keeps them for `bench.page`."""

import json

from .inputs import FOLDER

_KEPT = FOLDER / "tables.json"


def kept() -> dict[str, dict[str, dict[str, str]]]:
    """By table, row and column."""
    return json.loads(_KEPT.read_text()) if _KEPT.exists() else {}


def forget() -> None:
    _KEPT.unlink(missing_ok=True)


def report(table: str, row: str, cells: dict[str, str]) -> None:
    print(f"{row:<51} " + "; ".join(f"{column}: {text}" for column, text in cells.items() if text), flush=True)
    tables = kept()
    tables.setdefault(table, {}).setdefault(row, {}).update(cells)
    _KEPT.parent.mkdir(parents=True, exist_ok=True)
    _KEPT.write_text(json.dumps(tables))


def duration(seconds: float) -> str:
    if seconds >= 0.1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 1e-4 else f"{seconds * 1e6:.0f} µs"


def times(ratio: float) -> str:
    return f"{ratio:.2f}x" if ratio < 10 else f"{ratio:,.0f}x"


def aim(ratio: float, target: float | None) -> str:
    return "" if target is None else f"{target:,g}x" + (", missed" if ratio < target else "")
