"""Draws a matrix: its sparsity pattern by feature, and each feature's frequency curve."""

import io
import os
from typing import Any

import numpy as np

from ..dataset.batches import RowFinder
from ..dataset.interactions import Interactions
from ..errors import FastsparseError, SpecError, listed
from ..files.atomic import writing_errors
from ..files.outputs import PICTURE, Outputs
from ..files.positional import write_at
from ..store.parts import stacked
from .pairs import counts_by_side
from .survey import FeatureCounts, Survey
from .text import shortened

try:
    import matplotlib.style
    from matplotlib import font_manager, ticker
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
except ImportError:
    raise FastsparseError("--plot needs matplotlib: pip install matplotlib") from None

_FONTS = ("DejaVu Sans", "Noto Sans CJK SC", "Noto Sans CJK JP", "WenQuanYi Zen Hei", "Arial Unicode MS")
_ROWS_DRAWN = 400
_DOTS = 200_000
_MOST_PANELS = 48
_PANELS_ACROSS = 6


class Plot:
    def __init__(self, location: str, outputs: Outputs) -> None:
        self._format = os.path.splitext(location)[1].lower()
        if self._format not in PICTURE.suffixes:
            raise SpecError(f"the name given to --plot must end in one of {listed(PICTURE.suffixes)}")
        installed = set(font_manager.get_font_names())
        self._fonts = [name for name in _FONTS if name in installed]
        fonts = [font_manager.get_font(font_manager.findfont(name)) for name in self._fonts]
        self._glyphs = {code for font in fonts for code in font.get_charmap()}
        self._output = outputs.file(location, PICTURE)

    def draw(self, survey: Survey, title: str) -> None:
        picture = io.BytesIO()
        # Names are the user's text, never mathematics, whatever a matplotlibrc says.
        style = {"text.parse_math": False, "text.usetex": False, "font.family": self._fonts, "font.size": 9}
        with matplotlib.style.context(["default", style]):
            self.figure(survey, title).savefig(picture, format=self._format[1:], dpi=110)
        with writing_errors(self._output.location):
            write_at(self._output.file, picture.getvalue(), 0)

    def figure(self, survey: Survey, title: str) -> Figure:
        if isinstance(survey.data, Interactions):
            return self._figure_of_pairs(survey, title)
        features = survey.features
        (rows, width) = survey.data.shape
        panels = len(features) if len(features) <= _MOST_PANELS else 1
        down = -(-panels // _PANELS_ACROSS)
        across = -(-panels // down)
        height = 1.2 + 1.7 * down
        figure = Figure(figsize=(13, 4.8 + height), layout="constrained")
        figure.suptitle(f"{self._legible(title, 90)}: {rows:,} x {width:,}, {survey.data.entries:,} non-zeros", size=12)
        grid = figure.add_gridspec(2, height_ratios=[4.8, height])
        above = figure.add_subfigure(grid[0])
        below = figure.add_subfigure(grid[1])
        self._draw_pattern(above.subplots(), survey)
        axes = [below.add_subplot(down, across, at + 1) for at in range(panels)]
        for at, feature in enumerate(features):
            _draw_curve(axes[at % panels], feature, f"C{at % 10}")
        for own, feature in zip(axes, features, strict=False):
            name = self._legible(feature.place.name, 24) if panels == len(features) else f"{len(features):,} features"
            _finish_curves(own, name)
        below.supxlabel("columns in use, from the commonest", size=9)
        below.supylabel("rows that set the column", size=9)
        return figure

    def _figure_of_pairs(self, survey: Survey, title: str) -> Figure:
        users, items = survey.data.shape
        figure = Figure(figsize=(11, 4.4), layout="constrained")
        figure.suptitle(f"{self._legible(title, 90)}: {users:,} users x {items:,} items", size=12)
        labels = [
            ("Activity", "users, from the most active", "items"),
            ("Popularity", "items, from the most popular", "users"),
        ]
        panels = zip(figure.subplots(1, 2), counts_by_side(survey), labels, strict=True)
        for at, (axes, counts, (name, across, up)) in enumerate(panels):
            _draw_curve(axes, counts, f"C{at}")
            _finish_curves(axes, name)
            axes.set(xlabel=across, ylabel=f"{up} that each has")
        return figure

    def _legible(self, text: str, room: int) -> str:
        """A character that no font has is spelled as its escape, rather than drawn as an empty box."""
        return "".join(each if ord(each) in self._glyphs else ascii(each)[1:-1] for each in shortened(text, room))

    def _draw_pattern(self, axes: Axes, survey: Survey) -> None:
        """Every feature gets the same room, or the widest would leave the others none."""
        data = survey.data
        widths = np.array([feature.width for feature in survey.features])
        count = len(survey.features)
        drawn = min(len(data), _ROWS_DRAWN, max(_DOTS * len(data) // max(data.entries, 1), 1))
        rows = np.arange(drawn) * len(data) // max(drawn, 1)
        finder = RowFinder(data.parts)
        if drawn:
            sample = stacked([row_range for row in rows.tolist() for row_range in finder.ranges(row, row + 1)])
            owners, columns = survey.layout.locate(sample.array("indices"))
            places = owners + 0.04 + 0.92 * (columns + 0.5) / widths[owners]
            colours = np.array(matplotlib.colormaps["tab10"](np.arange(10)))[owners % 10]
            heights = np.repeat(rows, np.diff(sample.array("indptr")))
            axes.scatter(places, heights, s=4 if drawn > 60 else 16, c=colours, marker="s", linewidths=0)
        axes.set(xlim=(0, count), ylim=(max(len(data), 1) - 0.5, -0.5), ylabel="row")
        axes.set_title(f"Non-zeros of {drawn:,} evenly spaced rows; each feature is stretched to the same width")
        axes.yaxis.set(major_locator=ticker.MaxNLocator(integer=True), major_formatter="{x:,.0f}")
        named = range(0, count, -(-count // _MOST_PANELS))
        slant: dict[str, Any] = {} if count <= 8 else {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        names = [
            self._legible(survey.features[at].place.name, 20) + ("" if slant else f"\n({widths[at]:,})") for at in named
        ]
        axes.set_xticks([at + 0.5 for at in named], names, **slant)
        axes.vlines(range(1, count if count <= _MOST_PANELS else 1), *axes.get_ylim(), color="0.8", linewidth=0.6)


def _draw_curve(axes: Axes, feature: FeatureCounts, colour: str) -> None:
    """Columns with the same count make one level step, so the curve is exact with few points."""
    counts, columns = np.array(sorted(feature.frequencies.items(), reverse=True), np.int64).reshape(-1, 2).T
    last = columns.cumsum()
    ranks = np.stack([last - columns + 1, last], axis=1).ravel()
    axes.plot(ranks, counts.repeat(2), color=colour, marker="." if columns.sum() <= 50 else "", linewidth=1.2)


def _finish_curves(axes: Axes, title: str) -> None:
    right = max(axes.dataLim.x1, 8)
    top = max(axes.dataLim.y1, 5)
    axes.set(xlim=(0.8, 1.3 * right), ylim=(0.7, 2.5 * top), xscale="log", yscale="log", title=title)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set(major_formatter=ticker.EngFormatter(sep=""), minor_locator=ticker.NullLocator())
