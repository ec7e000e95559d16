"""Draws the README's chart from the main races."""

import re
from pathlib import Path

from matplotlib.figure import Figure

SHOWN = ["ratings 20M, TSV", "ratings 20M, quoted CSV", "ratings 20M, `::`", "ratings 20M, Parquet"]
SHOWN += ["clicks 4M, TSV", "clicks 4M, Parquet"]


def draw(races: dict[str, dict[str, str]], path: Path) -> None:
    figure = Figure((9, 3.6), layout="constrained")
    measures = {"Seconds, whole process": r"([\d.]+) s,", "Peak memory, MB": r"([\d,]+) MB"}
    for axes, (title, pattern) in zip(figure.subplots(1, 2, sharey=True), measures.items(), strict=True):
        for shift, side, colour in [(-0.2, "fastsparse", "#1f6feb"), (0.2, "Fastest rival", "#b8bec6")]:
            cells = [races[race][side] for race in SHOWN]
            values = [re.findall(pattern, cell)[0] for cell in cells]
            names = [side if side == "fastsparse" else cell.split()[0] for cell in cells]
            lengths = [float(value.replace(",", "")) for value in values]
            bars = axes.barh([at + shift for at in range(len(SHOWN))], lengths, 0.38, color=colour)
            axes.bar_label(bars, list(map(" ".join, zip(values, names, strict=True))), padding=3, size=8)
        labels = [race.replace("`", "") for race in SHOWN]
        axes.set(title=title, xticks=[], yticks=range(len(SHOWN)), yticklabels=labels, ylim=(len(SHOWN) - 0.5, -0.5))
        axes.margins(x=0.25)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(path, dpi=130, metadata={"Software": None})
