"""The parameters that a call's place leaves open, such as a force, a yaw, a second point or a direction."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.action_table import ActionTable
from pearl_ros.abstraction.arrays import Floats, Ints
from pearl_ros.abstraction.signature import Signature
from pearl_ros.learning.relational.geometry.axes import ABSENT, overlap
from pearl_ros.learning.relational.geometry.frame import Frame
from pearl_ros.learning.relational.geometry.places import Places

# A parameter is in one of so many bands, unless it is within this share of its range from a variable or a bearing.
BANDS, MATCH, MATCH_OF_BEARING = 4, 0.08, 0.03
# A variable that fits an axis less than this is not worth matching.
MIN_WEIGHT = 0.05
FULL_TURNS = (2 * np.pi, 360.0)


class Manners:
    """A manner has a number for each parameter: its band, or -1 less the cue that it follows.

    A cue is a variable to match or, numbered on from the variables, a place to head for from the call's own.
    `cues[axis]` lists those that suit an axis. `low`, `high` and `integer` describe each label's parameters.
    """

    def __init__(self, signature: Signature, frame: Frame, places: Places) -> None:
        limits = ActionTable.coarsest(signature)
        self.low, self.high, self.integer = limits.low, limits.high, limits.integer
        self.n_variables, self._frame, self._places = len(signature.variables), frame, places
        things = np.flatnonzero((places.belief > 0.4) & ~places.robot)
        self.cues = [
            np.append(
                extra_variables(frame, places, axis), self.n_variables + things[: len(things) * self._is_angle(axis)]
            )
            for axis in range(len(frame.low))
        ]

    def value(self, axis: int, cues: Ints, place: Ints, states: Floats) -> Floats:
        """For each state, with the place of its call, the parameter along `axis` that follows each of `cues`."""
        frame, origin, variables = self._frame, self._frame.origin[axis], np.minimum(cues, self.n_variables - 1)
        values = frame.scale[axis, variables] * states[:, variables] + frame.shift[axis, variables]
        if origin != ABSENT:
            values -= frame.scale[axis, origin] * states[:, [origin]]
        if (heads := cues >= self.n_variables).any():
            points = self._places.points(frame, states) / frame.unit[: frame.planar]
            ways = points[:, cues[heads] - self.n_variables] - points[np.arange(len(states)), place, None]
            sign, factor, middle = self.turn(axis)
            values[:, heads] = middle + factor * np.arctan2(sign * ways[..., 1], sign * ways[..., 0])
        return values

    def turn(self, axis: int) -> tuple[float, float, float]:
        """How an angle's parameter follows from a way: the sign to give the way, a factor on its atan2, and a term."""
        low, high = self._frame.axes.low[axis], self._frame.axes.high[axis]
        return -1.0 if low == 0 else 1.0, float((high - low) / (2 * np.pi)), float((low + high) / 2)

    def of(self, label: Ints, place: Ints, parameters: Floats, states: Floats) -> Ints:
        """The manner of each of some calls."""
        frame, low, high = self._frame, self.low[label], self.high[label]
        counts = np.where(self.integer[label], np.minimum(high - low + 1, 4 * BANDS), BANDS)
        shares = (parameters - low) / np.maximum(high - low + self.integer[label], 1e-300)
        manner = np.minimum(shares * counts + 1e-9, counts - 1).astype(np.int64)
        for axis, slots in enumerate(frame.axes.slot[label].T):
            rows = np.flatnonzero((slots != ABSENT) & (frame.aimed[label] | (axis >= frame.planar)))
            at, cues = (rows, slots[rows]), self.cues[axis]
            if axis < frame.planar:
                manner[at] = 0
            elif len(cues):
                wanted = self.value(axis, cues, place[rows], states[rows]).clip(low[at][:, None], high[at][:, None])
                gaps = np.abs(wanted - parameters[at][:, None]) / frame.unit[axis]
                gaps /= np.where(cues < self.n_variables, MATCH, MATCH_OF_BEARING)
                gaps[
                    (cues >= self.n_variables)
                    & ((place[rows, None] < 0) | (cues == self.n_variables + place[rows, None]))
                ] = np.inf
                manner[at] = np.where(gaps.min(axis=1) < 1, -1 - cues[gaps.argmin(axis=1)], manner[at])
        return manner

    def toward(self, label: int, target: int) -> dict[int, int]:
        """The cue for each parameter of `label` that can lead to the place `target`: a second point, or an angle."""
        frame, cues = self._frame, {}
        extras = [axis for axis in range(frame.planar, len(frame.low)) if frame.axes.slot[label, axis] != ABSENT]
        for axis, variable in zip(extras, self._places.variables[target].tolist(), strict=False):
            if variable in self.cues[axis]:
                cues[int(frame.axes.slot[label, axis])] = variable
        if len(cues) == frame.planar:
            return cues
        heading = self.n_variables + target
        return {int(frame.axes.slot[label, axis]): heading for axis in extras if heading in self.cues[axis]}

    def _is_angle(self, axis: int) -> bool:
        """A full turn, in radians or in degrees, or any parameter where all have been scaled alike."""
        axes = self._frame.axes
        is_scaled = (axes.low == -1).all() and (axes.high == 1).all()
        return self._frame.planar == 2 <= axis and bool(
            is_scaled or np.isclose(axes.width[axis], FULL_TURNS, rtol=0.01).any()
        )


def extra_variables(frame: Frame, places: Places, axis: int) -> Ints:
    """The variables that a parameter outside the plane may have to match. A second point may be at a place."""
    weight, plane = frame.weight[axis] * (frame.weight[axis] > MIN_WEIGHT), slice(frame.planar)
    sure = places.variables[(places.belief > 0.7) & (places.variables[:, 0] != ABSENT)]
    weight[sure] = 0
    if len(frame.low) >= 2 * frame.planar > axis >= frame.planar:
        again = overlap(
            frame.low[plane], frame.high[plane], *(end[frame.planar :][plane] for end in (frame.low, frame.high))
        )
        weight[sure[:, axis - frame.planar]] = again.min() > 0.9
    return np.flatnonzero((weight > 0) & (weight >= weight.max() / 5))
