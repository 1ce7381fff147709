"""A suite's plots: the curves of every domain, and each figure seed by seed."""

import math
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullFormatter

from pearl_bench.figures import FIGURES, Outcome, heading
from pearl_bench.results import Cells
from pearl_bench.table import finished, spread, values_of
from pearl_ros.abstraction.arrays import Floats
from pearl_ros.runs.report.charts import INK, chart_style, colour, count_ticks

# Each row of curves: what is drawn, against what, and its label.
_CURVES = (
    ("success", "steps", "Greedy success"),
    ("training_return", "episodes", "Mean training return so far"),
    ("leaves", "steps", "Abstract states"),
    ("share_solved", "steps", "Share of tasks solved"),
    ("options", "steps", "Options"),
)
_SHARES = ("success", "share_solved")
_WIDE_RANGE = 20  # beyond this ratio an axis is logarithmic
MAX_DOMAINS, MAX_ROWS = 12, 120


def draw_plots(cells: Cells, figures: list[str], folder: Path, has_targets: bool = False) -> None:
    """Write curves.png and figures.png, for the first domains and rows if there are very many."""
    cells = {names: cell for names, cell in cells.items() if finished(cell)}
    for name in ("curves.png", "figures.png"):
        (folder / name).unlink(missing_ok=True)
    with chart_style():
        if cells:
            _curves(cells).savefig(folder / "curves.png")
        if cells and figures:
            _figures(dict(list(cells.items())[:MAX_ROWS]), figures, has_targets).savefig(folder / "figures.png")


def _colours(cells: Cells) -> dict[str, str]:
    return {method: colour(index) for index, method in enumerate(dict.fromkeys(method for _, method in cells))}


def _curves(cells: Cells) -> Figure:
    domains, colours = list(dict.fromkeys(domain for domain, _ in cells))[:MAX_DOMAINS], _colours(cells)
    present = {name for cell in cells.values() for outcome in finished(cell) for name in outcome.curve}
    rows = [row for row in _CURVES if row[0] in present]
    figure = Figure(figsize=(max(6.5, 3.2 * len(domains)), 2.4 * len(rows) + 0.7))
    grid = figure.subplots(len(rows), len(domains), squeeze=False)
    for (name, against, label), panels in zip(rows, grid, strict=True):
        for domain, axes in zip(domains, panels, strict=True):
            outcomes = {
                colours[method]: [outcome for outcome in finished(cell) if name in outcome.curve]
                for (own_domain, method), cell in cells.items()
                if own_domain == domain
            }
            _panel(axes, {shade: each for shade, each in outcomes.items() if each}, name, against)
        panels[0].set_ylabel(label)
    for domain, axes in zip(domains, grid[0], strict=True):
        axes.set_title(domain)
    handles = [Line2D([], [], color=shade, linewidth=2) for shade in colours.values()]
    figure.legend(handles, list(colours), loc="outside lower center", ncols=min(len(colours), 4))
    return figure


def _panel(axes: Axes, outcomes: dict[str, list[Outcome]], name: str, against: str) -> None:
    """Each method's median and middle half. A trial that has ended keeps its last value."""
    ends = [max(outcome.curve[against][-1] for outcome in each) for each in outcomes.values()]
    if not ends:
        axes.set_axis_off()
        return
    logarithmic = max(ends) > _WIDE_RANGE / 4 * min(ends)
    start = max(1.0, min(ends) / 100)
    for (shade, each), end in zip(outcomes.items(), ends, strict=True):
        along = np.geomspace(start, max(end, start), 300) if logarithmic else np.linspace(0, end, 300)
        lines = [_at(along, outcome.curve[against], outcome.curve[name], name in _SHARES) for outcome in each]
        low, median, high = np.percentile(lines, [25, 50, 75], axis=0)
        axes.fill_between(along, low, high, color=shade, alpha=0.2, linewidth=0)
        axes.plot(along, median, color=shade, linewidth=1.6, marker="o", markersize=3, markevery=[-1])
    if logarithmic:
        axes.set_xscale("log")
        axes.xaxis.set_minor_formatter(NullFormatter())
    if name in _SHARES:
        axes.set_ylim(-0.03, 1.03)
    count_ticks(axes.xaxis)
    axes.set_xlabel(against.capitalize())


def _at(along: Floats, points: list[float], values: list[float], is_share: bool) -> Floats:
    """A share is never drawn higher before it was measured so. Other values change smoothly."""
    if is_share:
        return np.array([0.0, *values])[np.searchsorted(points, along, "right")]
    return np.interp(along, points, values, left=math.nan)


def _figures(cells: Cells, names: list[str], has_targets: bool) -> Figure:
    """A dot for each seed and a bar at the median. What was never reached is an arrow at the edge."""
    colours = _colours(cells)
    figure = Figure(figsize=(2.2 + 2.6 * len(names), 1.0 + 0.3 * len(cells)))
    panels = figure.subplots(1, len(names), sharey=True, squeeze=False)[0]
    for name, axes in zip(names, panels, strict=True):
        finite = []
        for row, ((_, method), cell) in enumerate(cells.items()):
            values = values_of(cell, name)
            reached = [value for value in values if math.isfinite(value)]
            finite += reached
            axes.plot(reached, [row] * len(reached), "o", color=colours[method], alpha=0.5, markersize=5)
            if len(reached) < len(values):
                axes.plot(1, row, ">", color=colours[method], transform=axes.get_yaxis_transform(), clip_on=False)
            if values:
                axes.plot(spread(values).median, row, "|", color=INK, markersize=12)
        if finite and 0 < _WIDE_RANGE * min(finite) < max(finite):
            axes.set_xscale("log")
            axes.xaxis.set_minor_formatter(NullFormatter())
            axes.xaxis.set_major_formatter("{x:g}")
        if not FIGURES[name].decimals:
            count_ticks(axes.xaxis)
        axes.set_title(heading(FIGURES[name].heading, has_targets))
    panels[0].set_yticks(range(len(cells)), [", ".join(labels) for labels in cells])
    panels[0].set_ylim(len(cells) - 0.5, -0.5)
    return figure
