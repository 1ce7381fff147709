"""How learning went: the curves of `metrics.csv`, and a stream's tasks against steps."""

import math
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.runs.folder.metrics import read_metrics
from pearl_ros.runs.folder.task_records import TaskRecord
from pearl_ros.runs.report.charts import MUTED, colour, count_ticks

_MAX_DOTS = 3000


def learning_curves(metrics: Path) -> Figure | None:
    """None if no episode has ended yet."""
    episodes = read_metrics(metrics)
    if not len(episodes):
        return None
    _, steps, lengths, rewards, successes, leaves = episodes.T
    series = {"Success": successes, "Return": rewards, "Episode length": lengths}
    if np.isnan(successes).all():
        del series["Success"]
    figure = Figure(figsize=(11.5, 2.9))
    *panels, last = figure.subplots(1, len(series) + 1, sharex=True)
    window, every = max(1, min(len(steps) // 4, 10 + len(steps) // 40)), math.ceil(len(steps) / _MAX_DOTS)
    for (title, values), axes in zip(series.items(), panels, strict=True):
        values = np.nan_to_num(values)
        if title == "Success":
            axes.set_ylim(-0.03, 1.03)
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        else:
            axes.plot(steps[::every], values[::every], ".", color=colour(0), alpha=0.2, markersize=3)
        axes.plot(steps, _running_mean(values, window), color=colour(0), linewidth=1.7)
        _label(axes, title)
    _staircase(last, "Abstract states", steps, leaves, colour(2))
    return figure


def stream_curves(tasks: list[TaskRecord]) -> Figure:
    figure = Figure(figsize=(11.5, 2.9))
    solved, options, costs = figure.subplots(1, 3)
    steps = np.array([0, *(task.total_steps for task in tasks)], np.float64)
    _staircase(solved, "Tasks solved", steps, np.cumsum([0.0, *(task.solved for task in tasks)]), colour(0))
    _staircase(options, "Options", steps, np.array([0.0, *(task.n_options for task in tasks)]), colour(2))
    shades = [colour(0) if task.solved else MUTED for task in tasks]
    costs.bar(range(1, len(tasks) + 1), [task.steps for task in tasks], color=shades)
    costs.set(title="Steps for each task", xlabel="Task")
    costs.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    costs.grid(False, axis="x")
    count_ticks(costs.yaxis)
    return figure


def _running_mean(values: Floats, window: int) -> Floats:
    sums, ends = np.cumsum([0.0, *values]), np.arange(1, len(values) + 1)
    starts = np.maximum(ends - window, 0)
    return (sums[ends] - sums[starts]) / (ends - starts)


def _staircase(axes: Axes, title: str, steps: Floats, counts: Floats, shade: str) -> None:
    axes.fill_between(steps, counts, step="post", color=shade, alpha=0.12, linewidth=0)
    axes.step(steps, counts, where="post", color=shade, linewidth=1.7)
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    _label(axes, title)


def _label(axes: Axes, title: str) -> None:
    axes.set(title=title, xlabel="Steps")
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    count_ticks(axes.xaxis)
