"""Which parameters of the skills are coordinates of one space, such as the x and the y of `pick` and of `place`."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Floats, Ints
from pearl_ros.abstraction.signature import Signature

ABSENT = -1
MIN_OVERLAP = 0.5


class Axes(NamedTuple):
    """Each axis's range, and for each label which of its parameters lies along each axis, or ABSENT."""

    low: Floats
    high: Floats
    slot: Ints

    @classmethod
    def of(cls, signature: Signature) -> Axes:
        """Parameters of different labels share an axis if their ranges are alike. The most shared axes come first."""
        ranges: list[tuple[float, float]] = []
        slots: list[dict[int, int]] = []
        for label in signature.labels:
            own: dict[int, int] = {}
            for column, parameter in enumerate(label.parameters):
                if parameter.integer and parameter.high - parameter.low < 50:  # a choice, not a coordinate
                    continue
                fits = [
                    overlap(parameter.low, parameter.high, *known) * (axis not in own)
                    for axis, known in enumerate(ranges)
                ]
                if max(fits, default=0) <= MIN_OVERLAP:
                    ranges.append((parameter.low, parameter.high))
                    fits.append(np.array(np.inf))
                own[int(np.argmax(fits))] = column
            slots.append(own)
        slot = np.array([[own.get(axis, ABSENT) for axis in range(len(ranges))] for own in slots], np.int64)
        axes = cls(*np.array(ranges, np.float64).reshape(-1, 2).T, slot)  # type: ignore[call-arg]
        return axes.taken(np.argsort(-(slot != ABSENT).sum(axis=0), kind="stable"))

    @property
    def width(self) -> Floats:
        return self.high - self.low

    def taken(self, order: Ints) -> Axes:
        return Axes(self.low[order], self.high[order], self.slot[:, order])

    def along(self, label: Ints, parameters: Floats) -> Floats:
        """The parameters of some steps by axis; NaN where a step's label has none."""
        slot = self.slot[label]
        return np.where(slot == ABSENT, np.nan, np.take_along_axis(parameters, slot, axis=1))


def overlap(low: Floats | float, high: Floats | float, other_low: Floats | float, other_high: Floats | float) -> Floats:
    """The share of two ranges' union that both cover."""
    both = np.minimum(high, other_high) - np.maximum(low, other_low)
    return np.asarray(
        np.maximum(both, 0) / np.maximum(np.maximum(high, other_high) - np.minimum(low, other_low), 1e-300)
    )
