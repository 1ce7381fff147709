"""Odometry and scan: what they last said, and whether they can be trusted."""

import cmath
import math
import time
from collections.abc import Callable
from typing import NamedTuple

from pearl_ros.robot.mobile.poses import Pose, Track, wrap
from pearl_ros.robot.mobile.scans import Scan
from pearl_ros.robot.mobile.settings import RobotSettings

Clock = Callable[[], float]

_SIMULATOR_SILENCE = 3.0  # wall seconds; simulated time may pause, but one that has died must not look fresh for ever
_JUMP_HOLD = 1.0  # wall seconds for which a jump keeps the robot stopped
_ODOMETRY_JUMP = 0.25  # metres, beyond what thrice the top speed explains
_HEADING_JUMP = 0.2  # radians, beyond what the turn rate explains


class Odometry(NamedTuple):
    stamp: float
    pose: Pose
    speed: float
    turn_rate: float


class Senses:
    """`clock` is the node's, which is `simulated` under `use_sim_time`."""

    def __init__(self, settings: RobotSettings, clock: Clock, simulated: bool, wall: Clock = time.monotonic) -> None:
        self.odometry: Odometry | None = None
        self.track = Track()
        self.scan: Scan | None = None
        self.jumps = 0  # of odometry's pose: after one, its frame is no longer the same
        self.first_frame = Pose()  # where odometry's frame from before all jumps is in its present one
        self.wall = wall
        self._settings, self._clock = settings, clock
        self._grace = _SIMULATOR_SILENCE if simulated else 0.0
        self._last_clock = -math.inf
        self._last_odometry: Odometry | None = None  # outlives a jump of the clock
        self._jump = ""
        self._odometry_heard = self._scan_heard = self._jumped = -math.inf

    def now(self) -> float:
        """The robot's time. Odometry may arrive before the clock message that goes with it."""
        clock = self._clock()
        if clock < self._last_clock:
            self._start_over(f"the clock jumped back by {self._last_clock - clock:.3g} s")
        self._last_clock = clock
        return max(clock, self.odometry.stamp) if self.odometry else clock

    def hear_odometry(self, odometry: Odometry) -> None:
        if not (cmath.isfinite(odometry.pose.position) and math.isfinite(odometry.pose.yaw)):
            return
        if self.odometry and odometry.stamp == self.odometry.stamp:
            return
        if self.odometry and odometry.stamp < self.odometry.stamp:
            self._start_over(f"the clock jumped back by {self.odometry.stamp - odometry.stamp:.3g} s")
        if (last := self._last_odometry) and (jump := self._jump_between(last, odometry)):
            self.first_frame = odometry.pose.compose(_coasted(last, odometry).inverse()).compose(self.first_frame)
            self.jumps += 1
            self._start_over(f"odometry jumped by {jump}")
        self.odometry = self._last_odometry = odometry
        self._odometry_heard = self.wall()
        self.track.add(odometry.stamp, odometry.pose)

    def hear_scan(self, scan: Scan) -> None:
        if self.scan is None or scan.stamp != self.scan.stamp:
            self.scan, self._scan_heard = scan, self.wall()

    def trouble(self) -> str:
        """Why the robot must not move for want of fresh messages; empty if it may."""
        now, wall, settings = self.now(), self.wall(), self._settings
        if wall - self._jumped < _JUMP_HOLD:
            return self._jump
        odometry_stamp = self.odometry.stamp if self.odometry else None
        scan_stamp = self.scan.stamp if self.scan else None
        for name, topic, stamp, heard, timeout in (
            ("odometry", settings.odom_topic, odometry_stamp, self._odometry_heard, settings.odom_timeout),
            ("scan", settings.scan_topic, scan_stamp, self._scan_heard, settings.scan_timeout),
        ):
            if stamp is None:
                return f"no {name} has arrived on {topic}"
            if abs(now - stamp) > timeout or wall - heard > max(timeout, self._grace):
                return (
                    f"the {name} on {topic} is stale (over {timeout:g} s old); "
                    "check its driver, the clocks and use_sim_time"
                )
        return ""

    def _jump_between(self, last: Odometry, odometry: Odometry) -> str:
        settings, elapsed = self._settings, _elapsed(last, odometry)
        distance, turn = abs(odometry.pose.position - last.pose.position), abs(wrap(odometry.pose.yaw - last.pose.yaw))
        if distance > _ODOMETRY_JUMP + 3 * settings.max_speed * elapsed:
            return f"{distance:.2f} m"
        # A joystick may turn it faster than we do. The new rate may itself have been worked out from the jump.
        turn_rate = max(settings.max_turn_rate, abs(last.turn_rate))
        return f"{turn:.2f} rad" if turn > _HEADING_JUMP + turn_rate * elapsed else ""

    def _start_over(self, jump: str) -> None:
        self._jump, self._jumped = jump, self.wall()
        self.odometry, self.scan, self.track = None, None, Track()


def _elapsed(last: Odometry, odometry: Odometry) -> float:
    return min(max(0.0, odometry.stamp - last.stamp), 1.0)


def _coasted(last: Odometry, odometry: Odometry) -> Pose:
    """Where the robot would be by the time of `odometry`, had it gone on as it `last` went."""
    step = Pose(complex(last.speed * _elapsed(last, odometry)), last.turn_rate * _elapsed(last, odometry))
    return last.pose.compose(step) if math.isfinite(last.speed + last.turn_rate) else last.pose
