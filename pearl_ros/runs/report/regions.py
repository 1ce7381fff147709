"""The abstraction over its map. Every pixel is looked up in the tree, so boxes and SVM regions are drawn alike."""

import math
import textwrap

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray
from scipy import ndimage

from pearl_ros.abstraction.arrays import Bools, Floats, Ints
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.runs.report.charts import INK
from pearl_ros.runs.report.plane import Plane
from pearl_ros.runs.report.policy_text import Palette

_TINT, _UNVISITED_TINT, _BORDER_SHADE = 0.5, 0.15, 0.62
_ROOM_FOR_AN_ARROW = 0.02  # from a region's edge, as a share of the picture
_AGREEMENT = 0.7  # how nearly a label's moves must all point one way for it to have an arrow
_MAX_IN_LEGEND = 20


def abstraction_figure(plane: Plane, played: list[Floats]) -> Figure:
    """A panel for each slice, with the first of the `played` episodes drawn in."""
    spacat, slices = plane.spacat, plane.slices(played)
    columns = len(slices) if len(slices) <= 4 else 3 if len(slices) in (5, 6, 9) else 4
    rows, width = math.ceil(len(slices) / columns), min(6.0, 11.5 / columns)
    height = (width - 0.45) * plane.shape[0] / plane.shape[1] + 0.75
    figure = Figure(figsize=(width * columns, height * rows + 0.4), dpi=130)
    arrows = headings(plane, [(spacat, states) for states in played])
    shades: set[int] = set()
    for index, state in enumerate(slices):
        axes = figure.add_subplot(rows, columns, index + 1)
        shades |= draw_regions(axes, plane, spacat, state, arrows)
        axes.set_title(textwrap.fill(plane.caption(state), round(width * 12), max_lines=3), fontsize=9.5)
        if played:
            here = (played[0] == state)[:, plane.context].all(axis=1)
            draw_path(axes, plane, played[0], here[:-1])
    add_legend(figure, action_patches(spacat, shades))
    return figure


def regions_image(plane: Plane, spacat: SpaCat, state: Floats) -> tuple[NDArray[np.float64], Ints, Bools]:
    """The slice through `state`, tinted by greedy action; each pixel's action by its row; and which are open floor."""
    leaves = spacat.tree.leaves_of(plane.states(state).reshape(-1, len(state))).reshape(plane.shape)
    rows, palette = _greedy_rows(spacat)[leaves], Palette.of(spacat)
    colours = np.array([to_rgb(each) for each in palette.colours])[palette.shade[rows]]
    tints = np.where(spacat.visits[leaves] > 0, _TINT, _UNVISITED_TINT if spacat.visits.any() else _TINT)[..., None]
    borders = (np.diff(leaves, axis=0, append=leaves[-1:]) != 0) | (np.diff(leaves, axis=1, append=leaves[:, -1:]) != 0)
    background = plane.background(state)
    # Only bare floor is tinted, so that walls and marks keep their colours.
    floor = np.clip((background.min(axis=2, keepdims=True) - 0.7) / 0.2, 0, 1)
    tinted = (1 - tints * (1 - colours)) * np.where(borders, _BORDER_SHADE, 1.0)[..., None]
    return floor * tinted + (1 - floor) * background, rows, ~borders & (floor[..., 0] > 0.5)


def draw_regions(
    axes: Axes, plane: Plane, spacat: SpaCat, state: Floats, arrows: Floats, labelled: bool = True
) -> set[int]:
    """Returns the shades of the tree's `Palette` that are to be seen."""
    image, rows, clear = regions_image(plane, spacat, state)
    labels = spacat.actions.label[rows]
    plane.show(axes, image, labelled)
    room = ndimage.distance_transform_edt(np.pad(clear, 1))[1:-1, 1:-1]
    pieces, _ = ndimage.label(clear)
    for number, box in enumerate(ndimage.find_objects(pieces), start=1):
        own = np.where(pieces[box] == number, room[box], 0)
        if own.max() >= _ROOM_FOR_AN_ARROW * plane.pixels:
            spots = np.argwhere(own >= own.max() - 0.5) + [box[0].start, box[1].start]
            row, column = spots[np.argmin(((spots - spots.mean(axis=0)) ** 2).sum(axis=1))]
            _arrow(axes, column / plane.shape[1], 1 - row / plane.shape[0], arrows[labels[row, column]])
    return set(Palette.of(spacat).shade[np.unique(rows)].tolist())


def headings(plane: Plane, played: list[tuple[SpaCat, Floats]]) -> Floats:
    """For each label, the way that it was seen to move on the page (rightwards, upwards); zero if it has no one way."""
    left, right, bottom, top = plane.extent
    sums, lengths = np.zeros((len(plane.spacat.signature.labels), 2)), np.zeros(len(plane.spacat.signature.labels))
    for spacat, states in played if plane.backdrop else []:
        moves = np.diff(np.column_stack(plane.project(states)), axis=0) * np.sign([right - left, top - bottom])
        same_context = ~np.diff(states[:, plane.context], axis=0).any(axis=1)
        labels = spacat.actions.label[_greedy_rows(spacat)[spacat.tree.leaves_of(states[:-1])]]
        np.add.at(sums, labels[same_context], moves[same_context])
        np.add.at(lengths, labels[same_context], np.hypot(*moves[same_context].T))
    sizes = np.hypot(*sums.T)[:, None]
    steered = (plane.others & ~plane.spacat.region(0).whole).any()  # with momentum, a move is not the action's doing
    return np.divide(sums, sizes, out=np.zeros_like(sums), where=(sizes > _AGREEMENT * lengths[:, None]) & ~steered)


def draw_path(axes: Axes, plane: Plane, states: Floats, shown: Bools | None = None, shade: str = INK) -> None:
    """The steps that are `shown`, each run of them from a hollow dot to a full one. No line joins two maps."""
    shown = np.ones(len(states) - 1, bool) if shown is None else shown
    halo = [patheffects.withStroke(linewidth=3.2, foreground="white")]
    for first, last in np.flatnonzero(np.diff(shown, prepend=False, append=False)).reshape(-1, 2):
        changes = first + np.flatnonzero(np.diff(states[first : last + 1, plane.context], axis=0).any(axis=1))
        jumps = [at for at in changes if plane.look(states[at]) != plane.look(states[at + 1])]
        for start, end in zip([first, *(at + 1 for at in jumps)], [*jumps, last], strict=True):
            if start < end or not jumps:
                x, y = plane.project(states[start : end + 1])
                axes.plot(x, y, color=shade, linewidth=1.6, path_effects=halo, solid_joinstyle="round")
                axes.plot(x[0], y[0], "o", color="white", markeredgecolor=shade, markersize=5, markeredgewidth=1.3)
                axes.plot(x[-1], y[-1], "o", color=shade, markeredgecolor="white", markersize=6, markeredgewidth=0.8)


def action_patches(spacat: SpaCat, shades: set[int]) -> list[Patch]:
    _, names, colours = Palette.of(spacat)
    return [Patch(color=colours[shade], alpha=0.65, linewidth=0, label=names[shade]) for shade in sorted(shades)]


def add_legend(figure: Figure, patches: list[Patch]) -> None:
    patches = patches[:_MAX_IN_LEGEND]
    names = [textwrap.shorten(str(patch.get_label()), 40, placeholder="…") for patch in patches]
    columns = min(len(patches), int(figure.get_figwidth() / (0.45 + 0.08 * max(map(len, names)))))
    figure.legend(
        patches, names, loc="outside lower center", ncols=max(columns, 1), handlelength=1, columnspacing=1.2, fontsize=9
    )


def _greedy_rows(spacat: SpaCat) -> Ints:
    rows = np.zeros(spacat.tree.n_nodes, np.int64)
    rows[spacat.tree.leaves] = [spacat.best_action(leaf) for leaf in spacat.tree.leaves]
    return rows


def _arrow(axes: Axes, x: float, y: float, heading: Floats) -> None:
    if heading.any():
        turn = 45 * round(math.degrees(math.atan2(heading[1], heading[0])) / 45)
        style = {"ha": "center", "va": "center", "rotation_mode": "anchor", "fontsize": 8, "alpha": 0.6}
        axes.text(x, y, "→", rotation=turn, transform=axes.transAxes, zorder=1, **style)  # type: ignore[arg-type]
