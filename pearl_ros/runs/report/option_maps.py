"""CHiRP's options and plans on the map."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.policy.option import Option
from pearl_ros.runs.report.charts import colour
from pearl_ros.runs.report.plane import Plane
from pearl_ros.runs.report.regions import action_patches, add_legend, draw_path, draw_regions
from pearl_ros.runs.report.rollouts import Rollout

_INITIATION, _TERMINATION = "#1560d4", "#d0342c"
_MAX_MAPS = 4
_SMALL = 0.1  # of the map's side


def legs(rollout: Rollout) -> list[tuple[int, Floats]]:
    """Each option's number, and the states that it led through."""
    starts = np.flatnonzero(np.diff(rollout.options, prepend=-2)).tolist()
    ends = [*starts[1:], len(rollout.options)]
    return [
        (int(rollout.options[start]), rollout.states[start : end + 1]) for start, end in zip(starts, ends, strict=True)
    ]


def option_figure(plane: Plane, option: Option, paths: list[Floats], arrows: Floats) -> Figure:
    """Its initiation and termination sets with its `paths`, beside its policy where it begins."""
    figure = Figure(figsize=(5.4, 2.6 * plane.shape[0] / plane.shape[1] + 0.8))
    ends, policy = figure.subplots(1, 2)
    state = paths[0][0] if paths else option.entry
    plane.show(ends, plane.background(state), labelled=plane.backdrop is None)
    _draw_set(ends, plane, option.initiation, _INITIATION, ring=22)
    _draw_set(ends, plane, option.termination, _TERMINATION, ring=16)
    for path in paths:
        draw_path(ends, plane, path)
    if not paths:
        ends.plot(*plane.project(np.array([option.entry, option.outcome])), "o:", color="black", markersize=4)
    labels = draw_regions(policy, plane, option.spacat, state, arrows, labelled=plane.backdrop is None)
    sets = [
        Patch(facecolor=to_rgba(shade, 0.2), edgecolor=shade, label=name)
        for shade, name in ((_INITIATION, "initiation"), (_TERMINATION, "termination"))
    ]
    add_legend(figure, sets + action_patches(option.spacat, labels))
    return figure


def plan_figure(plane: Plane, rollout: Rollout, chain: list[int]) -> Figure:
    """One episode, each leg in the colour of its place in `chain`, with a panel for each map that it crosses."""
    _, firsts, contexts = np.unique(rollout.states[:, plane.context], axis=0, return_index=True, return_inverse=True)
    looks = [plane.look(rollout.states[first]) for first in firsts]
    maps = np.array(looks)[contexts.ravel()]
    shown = list(dict.fromkeys(maps.tolist()))[:_MAX_MAPS]
    columns = min(len(shown), 2)
    rows = -(-len(shown) // columns)
    figure = Figure(figsize=(3, 3 * rows / columns * plane.shape[0] / plane.shape[1]))
    for index, look in enumerate(shown):
        axes = figure.add_subplot(rows, columns, index + 1)
        plane.show(axes, plane.background(rollout.states[np.argmax(maps == look)]), labelled=plane.backdrop is None)
        for place, number in enumerate(chain):
            draw_path(axes, plane, rollout.states, (rollout.options == number) & (maps[:-1] == look), colour(place))
    return figure


def _draw_set(axes: Axes, plane: Plane, states: StateSet, shade: str, ring: float) -> None:
    """The shadow of its boxes in the plane. A set too small to notice gets a ring, `ring` points wide."""
    sides = np.sort(np.reshape(plane.extent, (2, 2)))
    low, high = (np.column_stack(plane.project(ends)).clip(*sides.T) for ends in states)
    for left, bottom, right, top in np.unique(np.column_stack([low, high]), axis=0):
        box = Rectangle((left, bottom), right - left, top - bottom, facecolor=to_rgba(shade, 0.16), edgecolor=shade)
        box.set(linewidth=1.3, zorder=2.6, clip_on=False)
        axes.add_patch(box)
    if len(low) and (high.max(axis=0) - low.min(axis=0) < _SMALL * np.ptp(sides, axis=1)).all():
        middle = (high.max(axis=0) + low.min(axis=0)) / 2
        axes.plot(*middle, "o", color=shade, fillstyle="none", markersize=ring, markeredgewidth=1.6, clip_on=False)
