"""How to aim a skill at what a variable reports, though the two may differ in unit and origin."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, Ints
from pearl_ros.learning.relational.geometry.axes import ABSENT, Axes
from pearl_ros.learning.relational.geometry.history import History

# Two things coincide within this share of the workspace, unless sensors or skills are rougher.
RADIUS = 0.04


@dataclass(frozen=True)
class Frame:
    """Variable v reports the point `scale[a, v] * v + shift[a, v]` of axis a, with the probability `weight[a, v]`.

    The first `planar` axes span the plane that places lie in. `low` and `high` bound the workspace.
    On an axis with an `origin`, a parameter is a step from where that variable is, and not a point.
    `follows[label, a, v]` says that the label sends v to its parameter, which it misses by about `landing[a]`.
    """

    axes: Axes
    planar: int
    scale: Floats
    shift: Floats
    weight: Floats
    low: Floats
    high: Floats
    origin: Ints
    follows: Bools
    landing: Floats

    @property
    def calibrated(self) -> bool:
        return bool(self.follows[:, : self.planar].any())

    @property
    def aimed(self) -> Bools:
        """The labels that take a point of the plane."""
        return np.asarray((self.axes.slot[:, : self.planar] != ABSENT).all(axis=1))

    @property
    def main_scale(self) -> Floats:
        """For each axis, the scale of the variable that is most surely on it, or 1 if that has shown none."""
        scale = np.abs(self.scale[np.arange(len(self.low)), self.weight.argmax(axis=1)])
        return np.where(scale > 0, scale, 1.0)

    @property
    def unit(self) -> Floats:
        """The size of the workspace along each axis. The plane's axes share one, if their sensors seem to."""
        unit, plane = self.high - self.low, slice(self.planar)
        spans = unit[plane] / self.main_scale[plane]
        if spans.max() < 4 * spans.min():
            unit[plane] = spans.mean() * self.main_scale[plane]
        return unit

    def radius(self, history: History) -> float:
        """How near two things must be to coincide, as a share of `unit`."""
        likely = history.resting & (self.weight >= self.weight.max(axis=1, keepdims=True) / 2)
        noise = np.ma.median(np.ma.array(np.abs(self.scale) * history.noise, mask=~likely), axis=1).filled(0)
        return float(
            np.clip((np.maximum(1.2 * noise, 4 * self.landing) / self.unit)[: self.planar].max(), RADIUS, 0.15)
        )

    def points(self, states: Floats, variables: Ints) -> Floats:
        """For each state, where each row of `variables` lies, along as many axes as it has. ABSENT gives zero."""
        axis = np.arange(variables.shape[1])
        points = self.scale[axis, variables] * states[:, variables] + self.shift[axis, variables]
        return np.where(variables == ABSENT, 0.0, points)

    def targets(self, history: History) -> Floats:
        """The point that each step was aimed at; NaN along the axes that its label lacks."""
        along = self.axes.along(history.label, history.parameters)
        return along + self.points(history.before, self.origin[None])[:, 0]
