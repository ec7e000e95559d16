"""Puts the figures that were last measured into the performance page and the README, and draws the chart.

usage: python -m bench.page

A table goes between `<!-- bench: NAME -->` and `<!-- end -->`.
"""

import re
from pathlib import Path

from . import chart
from .results import kept

ROOT = Path(__file__).parent.parent
HEADLINES = ["ratings 20M, TSV", "ratings 20M, quoted CSV", "clicks 4M, TSV", "clicks 4M, Parquet"]


def markdown(rows: dict[str, dict[str, str]]) -> str:
    columns = list(dict.fromkeys(column for row in rows.values() for column, text in row.items() if text))
    lines = [["", *columns], ["---"] * (1 + len(columns))]
    lines += [[title, *(row.get(column, "") for column in columns)] for title, row in rows.items()]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def main() -> None:
    tables = kept()
    tables["headlines"] = {title: tables["main"][title] | {"Aim": ""} for title in HEADLINES}

    def filled(marked: re.Match) -> str:
        if marked[2] not in tables:  # it was not measured this time
            return marked[0]
        return f"{marked[1]}\n{markdown(tables[marked[2]])}\n<!-- end -->"

    for page in (ROOT / "README.md", ROOT / "docs" / "performance.md"):
        page.write_text(re.sub(r"(?s)(<!-- bench: (\S+) -->\n).*?<!-- end -->", filled, page.read_text()))
    chart.draw(tables["main"], ROOT / "docs" / "benchmark.png")


if __name__ == "__main__":
    main()
