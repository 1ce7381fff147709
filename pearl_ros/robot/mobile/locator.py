"""The robot's pose on the map, with no tf2: the last map-to-odom correction composed with odometry (REP 105)."""

import cmath
import math

from pearl_ros.robot.mobile.poses import Pose
from pearl_ros.robot.mobile.senses import Senses


class Locator:
    """A localiser speaks only when the robot has moved, so its silence is no fault."""

    def __init__(self, senses: Senses) -> None:
        self.fixes = 0
        self._senses = senses
        self._correction: Pose | None = None
        self._pending: tuple[float, Pose] | None = None
        self._last: tuple[float, Pose] | None = None
        self._went_back = False  # whether the last fix is dated no later than the one before it
        self._jumps, self._time = senses.jumps, -math.inf

    def hear(self, stamp: float, pose: Pose) -> None:
        """Take the localiser's word for where the robot was at `stamp`."""
        if (stamp, pose) != self._last and cmath.isfinite(pose.position) and math.isfinite(pose.yaw):
            self._went_back = self._last is not None and stamp <= self._last[0]
            self._pending = self._last = stamp, pose

    def place(self, pose: Pose) -> None:
        """Take it that the robot stands at `pose` now."""
        self.pose()
        self._pending = (self._senses.odometry.stamp if self._senses.odometry else 0.0), pose

    def pose(self) -> Pose | None:
        """None until the robot has been located, and again after odometry has jumped."""
        odometry = self._senses.odometry
        if self._jumps != self._senses.jumps:
            self._jumps, self._correction = self._senses.jumps, None
        if odometry is None:
            return None
        if odometry.stamp < self._time:
            self._follow_clock_back()
        self._time = odometry.stamp
        if self._pending and self._pending[0] <= odometry.stamp:
            stamp, pose = self._pending
            self._correction, self._pending = pose.compose(self._senses.track.at(stamp).inverse()), None
            self.fixes += 1
        return self._correction.compose(odometry.pose) if self._correction else None

    def _follow_clock_back(self) -> None:
        """A restarted simulator's first fix may overtake its odometry, and is not repeated while the robot rests."""
        if self._went_back:
            self._pending, self._went_back = self._last, False
        elif self._pending and self._pending[0] >= self._time:
            self._pending = None
