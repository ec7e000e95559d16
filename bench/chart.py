"""Draws the README's chart from the results that `bench.race` last stored.

usage: python -m bench.chart
"""

import json
from pathlib import Path

from matplotlib.figure import Figure

from .inputs import FOLDER

SHOWN = ["ratings 20M, TSV", "ratings 20M, ::", "ratings 20M, quoted CSV", "ratings 20M, Parquet", "clicks 4M, TSV"]
SHOWN += ["clicks 4M, criteo preset"]


def main() -> None:
    results = json.loads((FOLDER / "results.json").read_text())
    rows, figure = [results[title] for title in SHOWN], Figure((9, 3.6), layout="constrained")
    measures = [("seconds", "Seconds, whole process", "{:.1f}"), ("megabytes", "Peak memory, MB", "{:,.0f}")]
    for axes, (key, title, number) in zip(figure.subplots(1, 2, sharey=True), measures, strict=True):
        for shift, prefix, colour in [(-0.2, "", "#1f6feb"), (0.2, "rival_", "#b8bec6")]:
            values = [row[prefix + key] for row in rows]
            names = [row["rival"].replace("arrow", "pyarrow") if prefix else "fastsparse" for row in rows]
            bars = axes.barh([at + shift for at in range(len(rows))], values, 0.38, color=colour)
            axes.bar_label(
                bars, [f"{number.format(v)} {name}" for v, name in zip(values, names, strict=True)], padding=3, size=8
            )
        axes.set(title=title, xticks=[], yticks=range(len(rows)), yticklabels=SHOWN, ylim=(len(rows) - 0.5, -0.5))
        axes.margins(x=0.25)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(Path(__file__).parent.parent / "docs" / "benchmark.png", dpi=130, metadata={"Software": None})


if __name__ == "__main__":
    main()
