"""A state as a few facts: which places coincide, and at which of its levels each other variable is."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, Ints
from pearl_ros.learning.relational.geometry.axes import ABSENT
from pearl_ros.learning.relational.geometry.frame import Frame
from pearl_ros.learning.relational.geometry.history import History
from pearl_ros.learning.relational.geometry.places import Places
from pearl_ros.learning.relational.manners import extra_variables

MAX_LEVELS = 10
# A variable with more levels than that has its range cut into equal bands.
BANDS, MAX_RARE_LEVELS = 3, 3
NEAR, APART = 0, 1


class Facts(NamedTuple):
    """Each fact is a small integer. They come in three groups, in this order.

    - For each row of `pairs`, whether those two places are NEAR or APART.
    - For each row of `alignments` (an axis outside the plane, the robot's variable on it, and another), the same.
    - For each of `gauges`, a variable, how many of its `thresholds` it has reached. Those are padded with infinity.
    """

    pairs: Ints
    alignments: Ints
    gauges: Ints
    thresholds: Floats
    radius: float

    @classmethod
    def of(cls, history: History, frame: Frame, places: Places, robot: Bools, radius: float) -> Facts:
        count = len(places.belief)
        pairs = [
            (first, second)
            for first in np.flatnonzero(places.movable).tolist()
            for second in range(count)
            if not (places.movable[second] and second <= first)
            and set(places.variables[first]).isdisjoint(places.variables[second])
        ]
        alignments = [
            (axis, int(robot[axis].argmax()), other)
            for axis in range(frame.planar, len(robot))
            for other in extra_variables(frame, places, axis).tolist()
            if robot[axis].any() and not robot[axis, other] and other not in places.variables[places.belief > 0.7]
        ]
        in_plane = np.zeros(len(history.width))
        np.add.at(in_plane, places.variables, places.belief[:, None] * (places.variables != ABSENT))
        is_gauge = ~history.restless & (in_plane < 0.5) & ~robot.any(axis=0) & (history.resting | ~history.fractional)
        is_gauge[[other for _, _, other in alignments]] = False
        cuts = {variable: _thresholds(history, variable) for variable in np.flatnonzero(is_gauge).tolist()}
        cuts = {variable: own for variable, own in cuts.items() if len(own)}
        thresholds = np.full((len(cuts), MAX_LEVELS), np.inf)
        for row, own in zip(thresholds, cuts.values(), strict=True):
            row[: len(own)] = own
        tables = np.array(pairs, np.int64).reshape(-1, 2), np.array(alignments, np.int64).reshape(-1, 3)
        return cls(*tables, np.array(list(cuts), np.int64), thresholds, radius)

    def with_gauge(self, variable: int, threshold: float) -> Facts:
        """These facts and one more, which is whether `variable` has reached `threshold`."""
        row = np.append(threshold, np.full(MAX_LEVELS - 1, np.inf))
        return self._replace(gauges=np.append(self.gauges, variable), thresholds=np.vstack([self.thresholds, row]))

    @property
    def n_relations(self) -> int:
        return len(self.pairs) + len(self.alignments)

    def __call__(self, frame: Frame, places: Places, states: Floats) -> Ints:
        """The facts of each of `states`."""
        unit = frame.unit
        points = places.points(frame, states) / unit[: frame.planar]
        distances = np.linalg.norm(points[:, self.pairs[:, 0]] - points[:, self.pairs[:, 1]], axis=2)
        axis, ends = self.alignments[:, :1], self.alignments[:, 1:]
        heights = (frame.scale[axis, ends] * states[:, ends] + frame.shift[axis, ends]) / unit[axis]
        gaps = np.abs(heights[..., 0] - heights[..., 1]) / 2  # it has only one axis to miss along, so allow more
        levels = (states[:, self.gauges, None] >= self.thresholds).sum(axis=2)
        return np.hstack([distances >= self.radius, gaps >= self.radius, levels]).astype(np.int8)

    def about(self, n_places: int) -> Bools:
        """For each place, which facts say how near it is to another. A last row, for no place, has none."""
        about = np.zeros((n_places + 1, self.n_relations + len(self.gauges)), bool)
        about[self.pairs.T, np.arange(len(self.pairs))] = True
        return about


def _thresholds(history: History, variable: int) -> Floats:
    """Halfway between the levels at which a variable comes to rest, the commonest of which are found first."""
    values, noise = np.concatenate([history.before[:, variable], history.after[:, variable]]), history.noise[variable]
    left, found = np.sort(values), list[float]()
    while len(left) and len(found) < 3 * MAX_LEVELS:
        crowds = np.searchsorted(left, left + noise, "right") - np.arange(len(left))
        first = int(crowds.argmax())
        found.append(float(np.median(left[first : first + crowds[first]])))
        left = left[np.abs(left - found[-1]) > 1.5 * noise]
    if history.scattered[variable] and len(found) > 2 and not history.changed[:, variable].any():
        return np.zeros(0)  # a given, such as a size, gets a threshold only once outcomes show where
    levels = np.sort(found)
    cuts, at = (levels[1:] + levels[:-1]) / 2, np.abs(values[:, None] - levels) <= 1.5 * noise
    # Levels that seldom come back are readings of one thing, such as the weight of whatever is held.
    episodes = np.array([len(np.unique(np.tile(history.episode, 2)[each])) for each in at.T])
    is_rare = episodes <= max(1, episodes.max() / 8)
    if is_rare.sum() > MAX_RARE_LEVELS:
        cuts = cuts[~(is_rare[1:] & is_rare[:-1])]
    if len(cuts) >= MAX_LEVELS or (not len(cuts) and len(levels) > 1):
        return np.linspace(values.min(), values.max(), BANDS + 1)[1:-1]
    return np.asarray(cuts)
