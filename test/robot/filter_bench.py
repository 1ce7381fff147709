"""The safety filter alone, on an ideal base, in a world of round pillars and a square room."""

import cmath
import functools
import math

import numpy as np
from rig import as_pose

from pearl_ros.robot.interlock import Interlock
from pearl_ros.robot.mobile.lookout import Lookout
from pearl_ros.robot.mobile.poses import Pose
from pearl_ros.robot.mobile.safety import Command, SafetyFilter
from pearl_ros.robot.mobile.scans import Scan
from pearl_ros.robot.mobile.senses import Odometry, Senses
from pearl_ros.robot.mobile.settings import RobotSettings
from pearl_sim.mobile.floor import Floor
from pearl_sim.mobile.nav2_map import Nav2Map

SETTINGS = RobotSettings(radius=0.11, max_speed=0.18, max_turn_rate=1.5, pose_topic=None)
PERIOD, RANGE_MAX = 0.05, 3.5
BEARINGS = np.angle(np.exp(1j * np.arange(120) * math.tau / 120))


def scan_of(ranges, stamp=0.0, first=0.0, span=math.tau, range_min=0.12):
    return Scan(stamp, first, span / max(1, len(ranges)), range_min, RANGE_MAX, ranges)


@functools.cache
def floor_of(room, fence):
    """16 m square about the origin. `room` is half the side of a walled square in it, if there is one."""
    centres = np.abs(np.arange(-160, 160) + 0.5) * 0.05
    occupied = np.maximum.outer(centres, centres) > (room or math.inf)
    return Floor(Nav2Map("floor", ~occupied, 0.05, (-8, -8, 0), occupied), fence)


def true_ranges(pose, room=None, pillars=()):
    """What a perfect lidar reads. Pillars are (centre, radius)."""
    rays = np.exp(1j * (BEARINGS + pose.yaw + 1e-9))
    ranges = np.full(len(rays), math.inf)
    if room:
        sides = zip((rays.real, rays.imag), pose.xy, strict=True)
        ranges = np.minimum(*((np.copysign(room, along) - at) / along for along, at in sides))
    for centre, radius in pillars:
        seen = (centre - pose.position) * rays.conj()
        crossing = (seen.real > 0) & (np.abs(seen.imag) < radius)
        depth = np.sqrt(np.maximum(radius**2 - seen.imag**2, 0))
        ranges = np.where(crossing, np.minimum(ranges, seen.real - depth), ranges)
    return np.where(ranges < RANGE_MAX, ranges, math.inf)


class Bench:
    """`ranges` is a scan, a function from the true ranges to one, or None for no message."""

    def __init__(self, armed=True, simulated=False, pose=(0, 0, 0), room=None, fence=None, range_min=0.12, **sensed):
        self.time = self.wall = 100.0
        self.pose, self.room, self.pillars, self.range_min = as_pose(*pose), room, [], range_min
        self.senses = Senses(SETTINGS, lambda: self.time, simulated, lambda: self.wall)
        self.lookout = Lookout(SETTINGS, floor_of(room, fence), self.senses)
        self.filter = SafetyFilter(SETTINGS, self.lookout, Interlock(armed), self.pose)
        self.tick(**sensed)

    def tick(self, pose=None, ranges=np.copy, odometry=True):
        self.time, self.wall = self.time + PERIOD, self.wall + PERIOD
        self.pose = as_pose(*pose) if pose else self.pose
        if odometry:
            self.senses.hear_odometry(Odometry(self.time, self.pose, 0, 0))
        if callable(ranges):
            ranges = ranges(true_ranges(self.pose, self.room, self.pillars))
        if ranges is not None:
            self.senses.hear_scan(scan_of(ranges, self.time, range_min=self.range_min))
        self.filter.reason()

    def drive(self, ticks, speed=9.0, turn_rate=0.0, **sensed):
        """The commands that the filter passes, and the base follows."""
        sent = []
        for _ in range(ticks):
            self.tick(**sensed)
            sent.append(command := self.filter.admit(Command(self.time, speed, turn_rate)))
            if command:
                turn = command.turn_rate * PERIOD
                self.pose = self.pose.compose(Pose(cmath.rect(command.speed * PERIOD, turn / 2), turn))
        return sent
