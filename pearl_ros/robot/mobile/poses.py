"""Poses in the plane. Points are complex numbers, x + iy."""

import cmath
import math
from collections import deque
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.complex128]
Placed = TypeVar("Placed", complex, Points)


def wrap(angle: float) -> float:
    return math.remainder(angle, math.tau)


class Pose(NamedTuple):
    """Where a frame is in its parent."""

    position: complex = 0j
    yaw: float = 0.0

    @property
    def xy(self) -> tuple[float, float]:
        return self.position.real, self.position.imag

    def to_parent(self, points: Placed) -> Placed:
        return self.position + points * cmath.rect(1, self.yaw)

    def to_local(self, points: Placed) -> Placed:
        return (points - self.position) * cmath.rect(1, -self.yaw)

    def compose(self, child: "Pose") -> "Pose":
        return Pose(self.to_parent(child.position), wrap(self.yaw + child.yaw))

    def inverse(self) -> "Pose":
        return Pose(self.to_local(0j), -self.yaw)


class Track:
    """The latest odometry, to look up where the robot was when something else was measured."""

    def __init__(self) -> None:
        self._entries: deque[tuple[float, Pose]] = deque(maxlen=500)

    @property
    def first(self) -> tuple[float, Pose]:
        return self._entries[0]

    def add(self, stamp: float, pose: Pose) -> None:
        self._entries.append((stamp, pose))

    def at(self, stamp: float) -> Pose:
        """Interpolated; before the first entry or after the last, that entry."""
        later_stamp, later = self._entries[-1]
        for earlier_stamp, earlier in reversed(self._entries):
            if earlier_stamp <= stamp:
                share = (stamp - earlier_stamp) / (later_stamp - earlier_stamp) if later_stamp > stamp else 0.0
                position = earlier.position + share * (later.position - earlier.position)
                return Pose(position, earlier.yaw + share * wrap(later.yaw - earlier.yaw))
            later_stamp, later = earlier_stamp, earlier
        return later
