"""A SPA-CAT laid out flat over its first two variables, for drawing. Imports no ROS."""

import itertools
from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.action_table import NO_ANCHOR
from pearl_ros.abstraction.expressions import Expression
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.words import describe_action
from pearl_sim.core.rectangles import rectangles

_SAMPLES = 128  # along each side; sampling draws a slanted boundary as truly as an upright one
_MAX_LAYERS = 8


class Patch(NamedTuple):
    """An abstract state, or the part of it in one layer, and its greedy action."""

    leaf: int
    boxes: list[tuple[float, float, float, float]]  # left, bottom, right, top
    label: int
    action: str


def floor_plan(spacat: SpaCat) -> dict[str, list[Patch]]:
    """A layer for each setting of the flags, by name. Any other variable is held at the middle of its range.

    There are none for a tree about things that move, of which one slice would say nothing true.
    """
    root, names = spacat.region(0), spacat.signature.names
    if len(names) < 2 or not np.isfinite([root.low, root.high]).all() or _is_relational(spacat):
        return {}
    low, size = root.low[:2], (root.high - root.low)[:2] / _SAMPLES
    states = np.empty((_SAMPLES**2, len(names)))
    states[:, :2] = low + size * (np.indices((_SAMPLES, _SAMPLES))[::-1].reshape(2, -1).T + 0.5)
    settings = [
        sorted({first, last}) if whole else [(first + last) / 2]
        for first, last, whole in zip(root.low[2:], root.high[2:], root.whole[2:], strict=True)
    ]
    layers = {}
    for others in itertools.islice(itertools.product(*settings), _MAX_LAYERS):
        states[:, 2:] = others
        boxes: dict[int, list[tuple[float, float, float, float]]] = {}
        for leaf, column, row, columns, rows in rectangles(spacat.tree.leaves_of(states).reshape(_SAMPLES, _SAMPLES)):
            (left, bottom), (right, top) = (low + size * [[column, row], [column + columns, row + rows]]).tolist()
            boxes.setdefault(leaf, []).append((left, bottom, right, top))
        name = ", ".join(f"{name}={value:g}" for name, value in zip(names[2:], others, strict=True))
        layers[name] = [_patch(spacat, leaf, parts) for leaf, parts in boxes.items()]
    return layers


def _is_relational(spacat: SpaCat) -> bool:
    """Whether a feature or an anchor reads a continuous variable that is not drawn."""
    count, whole = len(spacat.signature.variables), spacat.region(0).whole
    anchors = set(spacat.actions.anchor.ravel().tolist()) - {NO_ANCHOR}
    cut = np.isfinite([spacat.tree.cuts(leaf) for leaf in spacat.tree.leaves]).any(axis=(0, 1))
    features = {column for column in anchors | set(np.flatnonzero(cut).tolist()) if column >= count}
    read = anchors - features
    for column in features:
        read.update(Expression("", tuple(spacat.tree.features[column - count])).variables)
    return any(variable >= 2 and not whole[variable] for variable in read)


def _patch(spacat: SpaCat, leaf: int, boxes: list[tuple[float, float, float, float]]) -> Patch:
    row = spacat.best_action(leaf)
    return Patch(leaf, boxes, int(spacat.actions.label[row]), describe_action(spacat, row))
