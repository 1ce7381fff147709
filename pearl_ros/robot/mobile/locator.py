"""The robot's pose on the map: the last map-to-odom correction composed with odometry (REP 105)."""

import cmath
import math

from pearl_ros.robot.mobile.poses import Pose
from pearl_ros.robot.mobile.senses import Senses

_LEEWAY = 0.15  # seconds by which a fix may be older than all odometry heard
_UNMOVED = 0.02  # metres or radians


class Locator:
    """A localiser speaks only when the robot has moved, so its silence is no fault."""

    def __init__(self, senses: Senses) -> None:
        self.fixes = 0
        self._senses = senses
        self.correction: Pose | None = None  # where odometry's frame is on the map
        self.outdated = False  # whether all that it has is a fix from before the odometry that it knows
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
        """Take it that the robot stands at `pose` now. There must be odometry."""
        assert self._senses.odometry
        self.correct(pose.compose(self._senses.odometry.pose.inverse()))

    def correct(self, correction: Pose) -> None:
        """Take another's word for where odometry's frame is on the map."""
        self.pose()
        if cmath.isfinite(correction.position) and math.isfinite(correction.yaw):
            self.correction, self.outdated = correction, False
            self.fixes += 1

    def pose(self) -> Pose | None:
        """None until the robot has been located, and again after odometry has jumped."""
        odometry = self._senses.odometry
        if self._jumps != self._senses.jumps:
            self._jumps, self.correction, self.outdated = self._senses.jumps, None, False
        if odometry is None:
            return None
        if odometry.stamp < self._time:
            self._follow_clock_back()
        self._time = odometry.stamp
        if self._pending and self._pending[0] <= odometry.stamp:
            (stamp, pose), self._pending = self._pending, None
            if self._knows_odometry_at(stamp):
                self.correction, self.outdated = pose.compose(self._senses.track.at(stamp).inverse()), False
                self.fixes += 1
            else:
                self.outdated = self.correction is None and not self._jumps
        return self.correction.compose(odometry.pose) if self.correction else None

    def _knows_odometry_at(self, stamp: float) -> bool:
        """A latched fix may be older than this node. Odometry that is still at its origin has not moved since."""
        since, first = self._senses.track.first
        unmoved = max(abs(first.position), abs(first.yaw)) < _UNMOVED
        return stamp >= since - _LEEWAY or unmoved

    def _follow_clock_back(self) -> None:
        """A restarted simulator's first fix may overtake its odometry, and is not repeated while the robot rests."""
        if self._went_back:
            self._pending, self._went_back = self._last, False
        elif self._pending and self._pending[0] >= self._time:
            self._pending = None
