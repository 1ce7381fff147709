"""A base's odometry, scan, localiser and tf, fed to a `Lookout`."""

import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager

from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs import msg as nav
from rclpy.node import Node
from sensor_msgs.msg import LaserScan

from pearl_ros.nodes.graph import seconds
from pearl_ros.nodes.graph.subscriptions import MatchingSubscription
from pearl_ros.nodes.robot.tf import listen_to_tf
from pearl_ros.nodes.robot.topics import ANY_PUBLISHER, read_pose
from pearl_ros.robot.frames import Transform
from pearl_ros.robot.mobile.lookout import Lookout
from pearl_ros.robot.mobile.poses import Pose
from pearl_ros.robot.mobile.scans import Scan
from pearl_ros.robot.mobile.senses import Odometry, Senses
from pearl_ros.robot.mobile.settings import RobotSettings
from pearl_sim.mobile.navigation import Navigation

_TF_PATIENCE = 1.5  # wall seconds after the first scan for which tf may still turn up
_MOUNT_LIFETIME = 0.5  # wall seconds; a look-up for each scan would cost more than reading the scan

Guard = Callable[[], AbstractContextManager[object]]


def open_lookout(node: Node, settings: RobotSettings, task: Navigation, simulated: bool, guard: Guard) -> Lookout:
    """A lookout that the node's subscriptions feed, each inside `with guard():`."""
    clock = node.get_clock()
    lookout = Lookout(settings, task.floor, Senses(settings, lambda: clock.now().nanoseconds * 1e-9, simulated))
    feed = _Feed(node, lookout, guard)
    node.create_subscription(nav.Odometry, settings.odom_topic, feed.on_odometry, ANY_PUBLISHER)
    node.create_subscription(LaserScan, settings.scan_topic, feed.on_scan, ANY_PUBLISHER)
    if settings.pose_topic:  # AMCL's is latched, and says nothing new while the robot stands still
        MatchingSubscription(node, PoseWithCovarianceStamped, settings.pose_topic, feed.on_pose)
    return lookout


class _Feed:
    def __init__(self, node: Node, lookout: Lookout, guard: Guard) -> None:
        self._senses, self._locator, self._guard = lookout.senses, lookout.locator, guard
        self._frames = listen_to_tf(node)
        self._map_frame = self._base_frame = ""
        self._mount: Transform | None = None
        self._mount_found, self._first_scan = -math.inf, math.inf

    def on_odometry(self, message: nav.Odometry) -> None:
        stamp, twist = seconds(message.header.stamp), message.twist.twist
        self._base_frame = message.child_frame_id
        with self._guard():
            self._senses.hear_odometry(Odometry(stamp, read_pose(message.pose.pose), twist.linear.x, twist.angular.z))
            if self._locator.outdated:
                self._locate_by_tf(message.header.frame_id)

    def on_scan(self, message: LaserScan) -> None:
        now = time.monotonic()
        if self._senses.odometry:  # which names the robot's frame
            self._first_scan = min(self._first_scan, now)
        if self._mount is None or now - self._mount_found > _MOUNT_LIFETIME:
            self._mount, self._mount_found = self._lookup(self._base_frame, message.header.frame_id), now
        if self._mount or now - self._first_scan > _TF_PATIENCE:
            angles, limits = (message.angle_min, message.angle_increment), (message.range_min, message.range_max)
            with self._guard():
                self._senses.hear_scan(
                    Scan(seconds(message.header.stamp), *angles, *limits, message.ranges, self._mount)
                )

    def on_pose(self, message: PoseWithCovarianceStamped) -> None:
        self._map_frame = message.header.frame_id
        with self._guard():
            self._locator.hear(seconds(message.header.stamp), read_pose(message.pose.pose))

    def _locate_by_tf(self, odometry_frame: str) -> None:
        """A localiser keeps its correction on tf even while its pose topic is silent."""
        if origin := self._lookup(self._map_frame, odometry_frame):
            self._locator.correct(Pose(complex(*origin.translation[:2]), origin.yaw))

    def _lookup(self, reference: str, frame: str) -> Transform | None:
        """Equal names, as of a driver that leaves them empty, are not tf's word."""
        return self._frames.lookup(reference, frame) if reference.lstrip("/") != frame.lstrip("/") else None
