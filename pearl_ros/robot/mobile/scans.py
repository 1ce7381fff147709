"""Reading a laser scan as REP 117 says, and how far it lets a round robot go."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pearl_ros.robot.mobile.poses import Points
from pearl_ros.robot.mobile.settings import RobotSettings

_LOOKOUT = math.radians(60)  # a scan must reach this far to each side of straight ahead


class Scan(NamedTuple):
    """The fields of a `sensor_msgs/LaserScan` that matter here."""

    stamp: float
    angle_min: float
    angle_increment: float
    range_min: float
    range_max: float
    ranges: ArrayLike


def read_scan(scan: Scan, settings: RobotSettings) -> tuple[Points, str]:
    """The obstacles in the robot's frame, and why the scan cannot keep the robot safe, if it cannot.

    -inf is something too close to measure. +inf is no return and NaN an error. Other values outside the sensor's
    range, such as the 0 that many drivers send for no return, say nothing.
    """
    ranges = np.asarray(scan.ranges, np.float64)
    sense = -1 if settings.lidar_upside_down else 1
    angles = settings.lidar_yaw + sense * (scan.angle_min + scan.angle_increment * np.arange(len(ranges)))
    directions = np.exp(1j * angles)
    if np.isnan(ranges).all() or not 0 <= scan.range_min < scan.range_max:
        return directions[:0], "the scan holds no valid reading; check the lidar and its driver"
    bearings = np.angle(directions)
    ahead = bearings[np.abs(bearings) <= math.pi / 2]
    if not (
        len(ahead) * abs(scan.angle_increment) >= 2 * _LOOKOUT and min(ahead.max(), -ahead.min()) >= 0.9 * _LOOKOUT
    ):
        return directions[:0], "the scan does not cover 60 degrees to each side of straight ahead; check lidar_yaw"
    too_close = ranges == -math.inf
    if scan.range_min < settings.lidar_min_range:
        too_close[:] = False
    seen = (ranges > 0) & (ranges >= max(scan.range_min, settings.lidar_min_range)) & (ranges < scan.range_max)
    seen |= too_close
    distances = np.where(too_close, scan.range_min, ranges)[seen]
    return complex(settings.lidar_x, settings.lidar_y) + distances * directions[seen], ""


def room_ahead(points: Points, radius: float) -> float:
    """How far a disc at the origin can go along +x before it touches a point. It may leave one that it touches."""
    in_the_way = points[(points.real > 0) & (np.abs(points.imag) < radius)]
    if not len(in_the_way):
        return math.inf
    return max(0.0, float((in_the_way.real - np.sqrt(radius**2 - in_the_way.imag**2)).min()))
