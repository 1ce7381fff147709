"""Reading a laser scan as REP 117 says, and how far it lets a round robot go."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pearl_ros.robot.frames import Transform
from pearl_ros.robot.mobile.poses import Points, Pose, wrap
from pearl_ros.robot.mobile.settings import RobotSettings

LOOKOUT = math.radians(60)  # a scan must reach this far to each side of straight ahead
_SURE_SHARE = 0.8  # of `range_max`; lidars miss walls towards the end of their range
_MOUNT_TOLERANCE = 0.05  # metres or radians by which a setting may differ from tf
_MAX_TILT = math.radians(20)

Mask = NDArray[np.bool_]


class Scan(NamedTuple):
    """The fields of a `sensor_msgs/LaserScan` that matter here, and where tf has the lidar on the robot, if it does."""

    stamp: float
    angle_min: float
    angle_increment: float
    range_min: float
    range_max: float
    ranges: ArrayLike
    mount: Transform | None = None


class UselessScan(Exception):
    """The scan cannot keep the robot safe, wherever the robot is."""


class Beams:
    """A scan in the robot's frame. Raises UselessScan.

    Each beam is at most one of these. `hit`: a distance within the sensor's range. `near`: -inf, or less than that
    range. `empty`: no return, which is +inf, the range's end, or the 0 that many drivers send. `invalid`: NaN.
    `body`: nearer than `lidar_min_range`.
    """

    def __init__(self, scan: Scan, settings: RobotSettings) -> None:
        self.ranges = ranges = np.asarray(scan.ranges, np.float64)
        self.range_min, self.width = scan.range_min, abs(scan.angle_increment)
        self.reach = min(settings.lidar_range or _SURE_SHARE * scan.range_max, scan.range_max)
        self.invalid = np.isnan(ranges)
        sensible = math.isfinite(scan.angle_min + self.width + self.reach) and 0 <= scan.range_min < scan.range_max
        if self.invalid.all() or not sensible:
            raise UselessScan("the scan holds no valid reading; check the lidar and its driver")

        mount, upside_down = _mount(scan.mount, settings)
        angles = (-1 if upside_down else 1) * (scan.angle_min + scan.angle_increment * np.arange(len(ranges)))
        self.origin, self.directions = mount.position, np.exp(1j * (mount.yaw + angles))
        self.bearings = np.angle(self.directions)
        ahead = self.bearings[np.abs(self.bearings) <= math.pi / 2]
        if not (len(ahead) * self.width >= 2 * LOOKOUT and min(ahead.max(), -ahead.min()) >= 0.9 * LOOKOUT):
            raise UselessScan("the scan does not cover 60 degrees to each side of straight ahead; check lidar_yaw")

        distances = np.where(ranges == -math.inf, scan.range_min, ranges)  # of -inf, the most that it can be
        self.body = (distances > 0) & (distances < settings.lidar_min_range)
        self.empty = (ranges == 0) | (ranges >= scan.range_max)
        self.hit = (ranges >= scan.range_min) & ~self.empty & ~self.body
        self.near = ((ranges == -math.inf) | ((ranges > 0) & (ranges < scan.range_min))) & ~self.body
        self.ends: Points = self.origin + np.where(self.hit | self.near, distances.clip(0), 0) * self.directions

    def towards(self, points: Points) -> tuple[NDArray[np.intp], Mask]:
        """The beam nearest to each point, and whether the point is in the field of view at all."""
        alignment = ((points - self.origin)[:, None] * self.directions.conj()).real
        nearest = alignment.argmax(axis=1)
        return nearest, np.abs(np.angle((points - self.origin) / self.directions[nearest])) <= self.width

    def passing(self, points: Points, distance: float) -> Mask:
        """The beams that come within `distance` of any of the points."""
        along = (points - self.origin)[:, None] * self.directions.conj()
        return np.any((along.real > 0) & (np.abs(along.imag) < distance), axis=0)


def _mount(tf: Transform | None, settings: RobotSettings) -> tuple[Pose, bool]:
    """The lidar's pose on the robot, and whether it is upside down: by tf, which a setting may only repeat."""
    if tf is None:
        return Pose(complex(settings.lidar_x, settings.lidar_y), settings.lidar_yaw), settings.lidar_upside_down
    (x, y, _), yaw, upright = tf.translation.tolist(), tf.yaw, float(tf.rotation.as_matrix()[2, 2])
    if abs(upright) < math.cos(_MAX_TILT):
        raise UselessScan("by tf the lidar is not level, so it does not see what the robot would hit")
    for key, value in {"lidar_x": x, "lidar_y": y, "lidar_yaw": yaw, "lidar_upside_down": upright < 0}.items():
        if key in settings.model_fields_set and abs(wrap(getattr(settings, key) - value)) > _MOUNT_TOLERANCE:
            raise UselessScan(f"{key} is {getattr(settings, key):.3g}, but by tf it is {value:.3g}; mend one of them")
    return Pose(complex(x, y), yaw), upright < 0


def room_ahead(points: Points, radius: float) -> float:
    """How far a disc at the origin can go along +x before it touches a point. It may leave one that it touches."""
    in_the_way = points[(points.real > 0) & (np.abs(points.imag) < radius)]
    if not len(in_the_way):
        return math.inf
    return max(0.0, float((in_the_way.real - np.sqrt(radius**2 - in_the_way.imag**2)).min()))
