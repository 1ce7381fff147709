"""Odometry and scan: what they last said, and whether they can be trusted."""

import cmath
import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pearl_ros.robot.mobile.poses import Points, Pose, Track
from pearl_ros.robot.mobile.scans import Scan, read_scan
from pearl_ros.robot.mobile.settings import RobotSettings

Clock = Callable[[], float]

_SIMULATOR_SILENCE = 3.0  # wall seconds; simulated time may pause, but one that has died must not look fresh for ever
_JUMP_HOLD = 1.0  # wall seconds for which a jump keeps the robot stopped
_ODOMETRY_JUMP = 0.25  # metres, beyond what thrice the top speed explains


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
        self.jumps = 0  # of odometry's position: after one, its frame is no longer the same
        self.wall = wall
        self._settings, self._clock = settings, clock
        self._grace = _SIMULATOR_SILENCE if simulated else 0.0
        self._last_clock = -math.inf
        self._last_odometry: Odometry | None = None  # outlives a jump of the clock
        self._scan_stamp: float | None = None
        self._points: Points = np.empty(0, complex)
        self._scan_fault = self._jump = ""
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
        if last := self._last_odometry:
            distance = abs(odometry.pose.position - last.pose.position)
            elapsed = min(max(0.0, odometry.stamp - last.stamp), 1.0)
            if distance > _ODOMETRY_JUMP + 3 * self._settings.max_speed * elapsed:
                self.jumps += 1
                self._start_over(f"odometry jumped by {distance:.2f} m")
        self.odometry = self._last_odometry = odometry
        self._odometry_heard = self.wall()
        self.track.add(odometry.stamp, odometry.pose)

    def hear_scan(self, scan: Scan) -> None:
        if scan.stamp != self._scan_stamp:
            self._scan_stamp, self._scan_heard = scan.stamp, self.wall()
            self._points, self._scan_fault = read_scan(scan, self._settings)

    def obstacles(self) -> Points:
        """What the last scan saw, in the frame of the robot as it stands now. Call it only if there is no trouble."""
        assert self.odometry and self._scan_stamp is not None
        return self.odometry.pose.inverse().compose(self.track.at(self._scan_stamp)).to_parent(self._points)

    def trouble(self) -> str:
        """Why the robot must not move by these senses; empty if it may."""
        now, wall, settings = self.now(), self.wall(), self._settings
        if wall - self._jumped < _JUMP_HOLD:
            return self._jump
        odometry_stamp = self.odometry.stamp if self.odometry else None
        for name, topic, stamp, heard, timeout in (
            ("odometry", settings.odom_topic, odometry_stamp, self._odometry_heard, settings.odom_timeout),
            ("scan", settings.scan_topic, self._scan_stamp, self._scan_heard, settings.scan_timeout),
        ):
            if stamp is None:
                return f"no {name} has arrived on {topic}"
            if abs(now - stamp) > timeout or wall - heard > max(timeout, self._grace):
                return (
                    f"the {name} on {topic} is stale (over {timeout:g} s old); "
                    "check its driver, the clocks and use_sim_time"
                )
        return self._scan_fault

    def _start_over(self, jump: str) -> None:
        self._jump, self._jumped = jump, self.wall()
        self.odometry, self._scan_stamp, self.track = None, None, Track()
