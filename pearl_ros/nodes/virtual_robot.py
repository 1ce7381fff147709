"""The virtual robot: a PyBullet base that speaks only what a real one does."""

import array
import math
import time

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from std_msgs.msg import UInt32

from pearl_ros.nodes.graph import LATCHED, every, to_stamp
from pearl_ros.nodes.graph.process import Process, read_parameters, run_node
from pearl_ros.nodes.robot import topics
from pearl_ros.nodes.robot.parameters import VirtualRobotParameters
from pearl_ros.robot.mobile.poses import wrap
from pearl_ros.robot.mobile.safety import Command
from pearl_ros.robot.mobile.task import make_task
from pearl_sim.mobile.virtual_base import PERIOD, RANGE_MAX, RANGE_MIN, VirtualBase

_PATIENCE = 2.0  # wall seconds for which time waits for whoever is driving
_TICKS_PER_SCAN = 2
_RELOCATE_AFTER = 0.25, 0.5  # metres or radians of motion; like AMCL, it is silent at rest
_LOCALISATION_NOISE = 0.01  # metres and radians


class VirtualRobot:
    """Time goes on when a command has answered the last odometry, so a run does not depend on the machine's load.

    With nobody driving, it goes on in real time. Like many real bases, this one follows its last command for ever.
    """

    def __init__(self, process: Process) -> None:
        node = process.node
        self._parameters = parameters = read_parameters(node, VirtualRobotParameters)
        config, settings = parameters.load()
        task = make_task(config, settings)
        lidar = settings.lidar_x, settings.lidar_y, settings.lidar_yaw
        start = (*task.start, settings.start_yaw)
        self._base = VirtualBase(task.map, start, settings.radius, parameters.pillars, lidar, parameters.beams)
        process.cleanup.callback(self._base.close)
        self._sweep = (-1 if settings.lidar_upside_down else 1) * math.tau / parameters.beams
        self._rng = np.random.default_rng(0)
        self._ticks, self._ticked_at = 0, time.monotonic()
        self._command, self._answered, self._driven = Command(0.0), False, False
        self._located_at = math.inf, math.inf, 0.0

        qos = qos_profile_sensor_data if parameters.best_effort else 5
        self._clock = node.create_publisher(Clock, "clock", 1)
        self._odometry = node.create_publisher(Odometry, settings.odom_topic, qos)
        self._scan = node.create_publisher(LaserScan, settings.scan_topic, qos)
        self._pose = settings.pose_topic and node.create_publisher(
            PoseWithCovarianceStamped, settings.pose_topic, LATCHED
        )
        self._collisions = node.create_publisher(UInt32, topics.COLLISIONS, LATCHED)
        self._collisions.publish(UInt32(data=0))
        kind = topics.COMMAND_TYPES.get(settings.cmd_vel_type, TwistStamped)
        node.create_subscription(kind, settings.cmd_vel_topic, self._on_command, 10)
        every(node, PERIOD / 5, self._poll)

    def _on_command(self, message: Twist | TwistStamped) -> None:
        command = topics.read_command(message)
        if math.isfinite(command.speed + command.turn_rate):
            self._command, self._driven = command, command.moves
            self._answered |= command.stamp > (self._ticks - 0.5) * PERIOD
            self._poll()

    def _poll(self) -> None:
        waited = time.monotonic() - self._ticked_at
        early = PERIOD / self._parameters.speed - waited
        if early < PERIOD / 5 and (self._answered or waited >= (_PATIENCE if self._driven else PERIOD)):
            time.sleep(max(0.0, early))
            self._driven &= self._answered
            self._answered, self._ticked_at = False, time.monotonic()
            self._tick()

    def _tick(self) -> None:
        base, collisions = self._base, self._base.collisions
        base.advance(self._command.speed, self._command.turn_rate)
        self._ticks += 1
        stamp = to_stamp(self._ticks * PERIOD)
        self._clock.publish(Clock(clock=stamp))
        if base.collisions != collisions:
            self._collisions.publish(UInt32(data=base.collisions))
        if self._ticks % _TICKS_PER_SCAN == 0:
            scan = LaserScan(range_min=RANGE_MIN, range_max=RANGE_MAX, scan_time=_TICKS_PER_SCAN * PERIOD)
            scan.header.stamp, scan.header.frame_id = stamp, "base_scan"
            scan.angle_increment, scan.angle_max = self._sweep, self._sweep * (self._parameters.beams - 1)
            scan.ranges = array.array("f", base.scan().tobytes())
            self._scan.publish(scan)
        pose, (distance, angle) = base.pose, _RELOCATE_AFTER
        moved = math.dist(pose[:2], self._located_at[:2]) > distance or abs(wrap(pose[2] - self._located_at[2])) > angle
        if self._pose and moved:
            self._located_at, fix = pose, PoseWithCovarianceStamped()
            fix.header.stamp, fix.header.frame_id = stamp, "map"
            topics.write_pose(fix.pose.pose, *self._rng.normal(pose, _LOCALISATION_NOISE))
            self._pose.publish(fix)
        odometry = Odometry(child_frame_id="base_link")
        odometry.header.stamp, odometry.header.frame_id = stamp, "odom"
        topics.write_pose(odometry.pose.pose, *base.odometry)
        odometry.twist.twist.linear.x, odometry.twist.twist.angular.z = base.velocity
        self._odometry.publish(odometry)


def main() -> None:
    run_node("virtual_robot", VirtualRobot, quick=True)


if __name__ == "__main__":
    main()
