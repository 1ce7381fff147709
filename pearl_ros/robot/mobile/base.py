"""The mobile base as the bridge's worker sees it: calls that block, and raise if the robot must stop."""

import math
from collections.abc import Callable
from typing import NamedTuple

from pearl_ros.errors import EpisodeInterrupted
from pearl_ros.robot.interlock import Cause, Monitor
from pearl_ros.robot.mobile.lookout import Lookout
from pearl_ros.robot.mobile.poses import Points, Pose, wrap
from pearl_ros.robot.mobile.safety import COMMAND_TIMEOUT, Command
from pearl_ros.robot.mobile.senses import Odometry

_FILTER_LOST = 2.0  # wall seconds of silence that end a step; the robot is stopped long before
_MAP_JUMP = 0.3, 0.5  # metres or radians of correction that spoil a step


class Reading(NamedTuple):
    odometry: Odometry
    pose: Pose  # on the map
    obstacles: Points  # in the robot's frame
    room_inside_fence: float


class Base(Monitor):
    """Callbacks feed `senses`, `locator` and the `hear_` methods inside `with base.news():`; one worker does the rest.

    Args:
        lookout: The robot's senses.
        send: Passes a command to the safety filter.
        announce: Tells the filter where odometry's frame is on the map, when the robot has been put at the start.
        abandoned: Says why the call in progress is no longer wanted.
    """

    def __init__(
        self, lookout: Lookout, send: Callable[[Command], None], announce: Callable[[Pose], None], abandoned: Cause
    ) -> None:
        super().__init__(self._find_trouble, abandoned, lookout.senses.wall)
        self.senses, self.locator = lookout.senses, lookout.locator
        self._lookout, self._send, self._announce = lookout, send, announce
        self._filter_reason = ""
        self._filter_heard = -math.inf
        self._last: Reading | None = None

    def hear_filter(self, reason: str) -> None:
        self._filter_reason, self._filter_heard = reason, self.senses.wall()
        self.incident = self.incident or reason

    def must_stop_by_itself(self) -> bool:
        """Whether the filter has just fallen silent with the robot free to move, so the bridge must send zeros."""
        silence = self.senses.wall() - self._filter_heard
        return not self._filter_reason and COMMAND_TIMEOUT < silence < COMMAND_TIMEOUT + _FILTER_LOST

    def wait_until_ready(self) -> None:
        super().wait_until_ready()
        self._last = None

    def place(self, pose: Pose) -> None:
        """Take it that the robot stands at `pose` now."""
        with self._changed:
            self.wait_for(self.senses.trouble)
            self.locator.place(pose)
            assert self.locator.correction
            self._announce(self.locator.correction)

    def locate(self) -> Pose | None:
        with self._changed:
            return self.locator.pose()

    def read(self) -> Reading:
        with self._changed:
            self.check()
            odometry, pose = self.senses.odometry, self.locator.pose()
            if odometry is None or pose is None:
                raise EpisodeInterrupted("the robot's pose on the map is not known")
            if last := self._last:
                expected = last.pose.compose(last.odometry.pose.inverse()).compose(odometry.pose)
                distance, turn = abs(pose.position - expected.position), abs(wrap(pose.yaw - expected.yaw))
                if distance > _MAP_JUMP[0] or turn > _MAP_JUMP[1]:
                    raise EpisodeInterrupted(f"localisation jumped by {distance:.2f} m and {turn:.2f} rad")
            self._last = Reading(odometry, pose, self._lookout.obstacles(), self._lookout.room_inside_fence())
            return self._last

    def drive(self, reading: Reading, speed: float, turn_rate: float) -> Reading:
        """Answer a reading with a command, and return the next one. So motion follows the robot's clock, not ours."""
        command, sent = Command(reading.odometry.stamp, speed, turn_rate), -math.inf
        with self._changed:
            while True:
                if self.senses.wall() - sent >= COMMAND_TIMEOUT / 3:
                    self._send(command)
                    sent = self.senses.wall()
                if self.senses.odometry is not reading.odometry:
                    return self.read()
                self.pause()
                self.check()

    def halt(self) -> None:
        with self._changed:
            self._send(Command(self.senses.now()))

    def _find_trouble(self) -> str:
        silent = self.senses.wall() - self._filter_heard > _FILTER_LOST
        return "the safety filter is silent" if silent else self._lookout.trouble() or self._filter_reason
