"""An ideal base on open floor, in real time, whose sensors can be cut. For timing and testing stops."""

import cmath
import math
import time
from pathlib import Path

from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from PIL import Image
from rclpy.node import Node
from sensor_msgs.msg import LaserScan

from pearl_ros.nodes.graph import every, to_stamp
from pearl_ros.nodes.robot import topics
from pearl_ros.robot.mobile.poses import Pose
from pearl_ros.robot.mobile.safety import Command

_PERIOD = 0.05


def write_open_floor(folder: Path) -> str:
    """Write a map on which a scan that sees nothing is the truth: 12 m square, about the origin. Returns its name."""
    Image.new("L", (240, 240), 254).save(folder / "open.pgm")
    keys = "image: open.pgm, resolution: 0.05, origin: [-6, -6, 0], negate: 0, occupied_thresh: 0.65, free_thresh: 0.2"
    (folder / "open.yaml").write_text(f"{{{keys}}}", encoding="utf-8")
    return "open.yaml"


class StandInBase:
    """It takes a Twist, has no time-out of its own, and publishes best-effort. Its node must be spinning."""

    def __init__(self, node: Node, odometry: Pose | None = None) -> None:
        self.commands: list[tuple[float, Command]] = [(time.monotonic(), Command(0.0))]  # with when each arrived
        self.cut: set[str] = set()  # "odom" or "scan"
        self.published = {"odom": 0.0, "scan": 0.0}  # when each last was
        self.blinded = False
        self.clock_offset = 0.0
        self._node, self._pose = node, odometry or Pose()
        self._odometry = node.create_publisher(Odometry, "odom", topics.ANY_PUBLISHER)
        self._scan = node.create_publisher(LaserScan, "scan", topics.ANY_PUBLISHER)
        node.create_subscription(Twist, "cmd_vel", self._on_command, 100)
        every(node, _PERIOD, self._tick)

    @property
    def command(self) -> Command:
        return self.commands[-1][1]

    def _on_command(self, message: Twist | TwistStamped) -> None:
        self.commands.append((time.monotonic(), topics.read_command(message)))

    def _tick(self) -> None:
        _, speed, turn_rate = self.command
        self._pose = self._pose.compose(Pose(cmath.rect(speed * _PERIOD, turn_rate * _PERIOD / 2), turn_rate * _PERIOD))
        odometry = Odometry(child_frame_id="base_link")
        topics.write_pose(odometry.pose.pose, *self._pose.xy, self._pose.yaw)
        odometry.twist.twist.linear.x, odometry.twist.twist.angular.z = speed, turn_rate
        nothing = [math.inf, math.nan, 0.0] * 20  # each way that drivers have of saying it
        nothing = [0.01] * 60 if self.blinded else nothing
        scan = LaserScan(angle_increment=math.tau / len(nothing), range_min=0.12, range_max=3.5, ranges=nothing)
        odometry.header.frame_id, scan.header.frame_id = "odom", "laser"
        stamp = to_stamp(self._node.get_clock().now().nanoseconds * 1e-9 + self.clock_offset)
        for name, publisher, message in (("odom", self._odometry, odometry), ("scan", self._scan, scan)):
            if name not in self.cut:
                message.header.stamp, self.published[name] = stamp, time.monotonic()
                publisher.publish(message)
