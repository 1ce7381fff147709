"""All that the virtual robot says and hears on the ROS graph, whichever simulator moves it."""

import array
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseWithCovarianceStamped, TransformStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from std_msgs.msg import String, UInt32
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from pearl_ros.errors import did_you_mean
from pearl_ros.nodes.graph import LATCHED, to_stamp
from pearl_ros.nodes.graph.process import Diagnosis, Process
from pearl_ros.nodes.robot import topics
from pearl_ros.nodes.robot.parameters import VirtualRobotParameters
from pearl_ros.nodes.robot.tf import STATIC_QOS, TF, TF_STATIC
from pearl_ros.robot.mobile.poses import Pose, Track, wrap
from pearl_ros.robot.mobile.safety import Command
from pearl_ros.robot.mobile.settings import RobotSettings
from pearl_sim.mobile.faults import FAULTS, PlanarPose, Ranges, Sensors

_SCAN_PERIOD, _TF_PERIOD = 0.2, 1.0
_RELOCATE_AFTER = 0.25, 0.5  # metres or radians of motion; like AMCL, it is silent at rest
_LOCALISATION_NOISE = 0.01  # metres and radians
_NOWHERE = Pose(complex(math.inf))


class VirtualTopics:
    """Publishes a simulator's readings as a real base and its localiser would, with the faults that are asked for.

    Args:
        process: The node's.
        parameters: The node's.
        settings: The robot.
        angles: Of the lidar's beams, evenly spaced, in the lidar's own frame.
        range_max: The lidar's.
        on_command: Called with each command for the wheels.
        put_back: Lifts the robot to the start.
    """

    def __init__(
        self,
        process: Process,
        parameters: VirtualRobotParameters,
        settings: RobotSettings,
        angles: Sequence[float],
        range_max: float,
        on_command: Callable[[Command], None],
        put_back: Callable[[], None],
    ) -> None:
        node = process.node
        self.command = Command(0.0)  # the last one
        self._logger, self._parameters = node.get_logger(), parameters
        self._angles, self._range_max, self._pass_on, self._put_back = angles, range_max, on_command, put_back
        bearings = settings.lidar_yaw + (-1 if settings.lidar_upside_down else 1) * np.array(angles)
        mast = parameters.mast_bearing, parameters.mast_width
        self._sensors = Sensors(bearings, parameters.range_min, parameters.dropped_beams, mast)
        self._rng = np.random.default_rng(0)
        self._now = self._tf_sent = 0.0
        self._located_at = self._located_by_odometry = _NOWHERE
        self._odometry_origin, self._track = Pose(), Track()
        self._truth: tuple[float, PlanarPose] | None = None
        self._next_fault, self._driving_until_fault = parameters.fault, parameters.fault_after
        self._faults, self._fault_ends, self._collision_count = 0, math.inf, 0

        qos = qos_profile_sensor_data if parameters.best_effort else 5
        self._clock = node.create_publisher(Clock, "clock", 1)
        self._odometry = node.create_publisher(Odometry, settings.odom_topic, qos)
        self._scan = node.create_publisher(LaserScan, settings.scan_topic, qos)
        self._pose: Any = settings.pose_topic and node.create_publisher(
            PoseWithCovarianceStamped, settings.pose_topic, LATCHED
        )
        self._tf = node.create_publisher(TFMessage, TF, 10)
        mount = _link("base_link", "base_scan", _as_pose(settings.lidar_pose), Time(), settings.lidar_upside_down)
        node.create_publisher(TFMessage, TF_STATIC, STATIC_QOS).publish(mount)
        self._collisions = node.create_publisher(UInt32, topics.COLLISIONS, LATCHED)
        self._collisions.publish(UInt32(data=0))
        kind = topics.COMMAND_TYPES.get(settings.cmd_vel_type, TwistStamped)
        node.create_subscription(kind, settings.cmd_vel_topic, self._on_command, 10)
        node.create_subscription(String, topics.FAULT, self._on_fault, 10)
        node.create_service(Trigger, settings.reset_service or topics.PUT_BACK, self._on_put_back)
        self._report = process.report(self._diagnose)

    def tick(self, now: float) -> None:
        elapsed, self._now = now - self._now, now
        self._follow_faults(elapsed)
        self._clock.publish(Clock(clock=to_stamp(now)))

    def count_collision(self) -> None:
        self._collision_count += 1
        self._collisions.publish(UInt32(data=self._collision_count))

    def scan(self, time: float, perfect: Ranges) -> None:
        if (ranges := self._sensors.scan(perfect)) is not None:
            scan = LaserScan(range_min=self._parameters.range_min, range_max=self._range_max, scan_time=_SCAN_PERIOD)
            scan.header.stamp, scan.header.frame_id = to_stamp(time), "base_scan"
            scan.angle_min, scan.angle_max = self._angles[0], self._angles[-1]
            scan.angle_increment = self._angles[1] - self._angles[0]
            scan.ranges = array.array("f", ranges.tobytes())
            self._scan.publish(scan)

    def localise(self, time: float, truth: PlanarPose) -> None:
        """Take the true pose on the map. The localiser speaks of it once it has the odometry of that time."""
        self._truth = time, truth

    def odometry(self, time: float, by_wheels: PlanarPose, velocity: Sequence[float]) -> None:
        if pose := self._sensors.odometry(by_wheels):
            self._track.add(time, _as_pose(pose))
            if self._pose and self._truth and self._truth[0] <= time:
                self._publish_fix(*self._truth)
                self._truth = None
            odometry = Odometry(child_frame_id="base_link")
            odometry.header.stamp, odometry.header.frame_id = to_stamp(time), "odom"
            topics.write_pose(odometry.pose.pose, *pose)
            odometry.twist.twist.linear.x, odometry.twist.twist.angular.z = velocity
            self._odometry.publish(odometry)

    def _on_command(self, message: Twist | TwistStamped) -> None:
        command = topics.read_command(message)
        if math.isfinite(command.speed + command.turn_rate):
            self.command = command
            self._pass_on(command)

    def _on_fault(self, message: String) -> None:
        """The name of a fault, and optionally the seconds of driving before it begins."""
        name, _, delay = message.data.strip().partition(" ")
        try:
            self._next_fault, self._driving_until_fault = FAULTS[FAULTS.index(name)], float(delay or 0)
        except ValueError:
            self._logger.error(f"{message.data!r} is not 'FAULT' or 'FAULT SECONDS'. {did_you_mean(name, FAULTS)}")

    def _on_put_back(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._put_back()
        self._located_at, response.success = _NOWHERE, True
        return response

    def _publish_fix(self, time: float, truth: PlanarPose) -> None:
        odometry = self._track.at(time)
        if _far_apart(_as_pose(truth), self._located_at) or _far_apart(odometry, self._located_by_odometry):
            self._located_at, self._located_by_odometry = _as_pose(truth), odometry
            x, y, yaw = self._rng.normal(truth, _LOCALISATION_NOISE).tolist()
            self._odometry_origin = _as_pose((x, y, yaw)).compose(odometry.inverse())
            fix = PoseWithCovarianceStamped()
            fix.header.stamp, fix.header.frame_id = to_stamp(time), "map"
            topics.write_pose(fix.pose.pose, x, y, yaw)
            self._pose.publish(fix)
        if time - self._tf_sent >= _TF_PERIOD:
            self._tf_sent = time
            self._tf.publish(_link("map", "odom", self._odometry_origin, to_stamp(time)))

    def _follow_faults(self, elapsed: float) -> None:
        if self._now >= self._fault_ends:
            self._sensors.fault, self._fault_ends = None, math.inf
            self._report()
        self._driving_until_fault -= elapsed if self.command.moves else 0.0
        if self._next_fault and self._driving_until_fault <= 0:
            self._logger.info(f"the fault {self._next_fault} begins")
            self._sensors.fault, self._next_fault = self._next_fault, None
            self._faults, self._fault_ends = self._faults + 1, self._now + self._parameters.fault_lasts
            self._report()

    def _diagnose(self) -> Diagnosis:
        fault, values = self._sensors.fault, {"faults": self._faults, "collisions": self._collision_count}
        return DiagnosticStatus.WARN if fault else DiagnosticStatus.OK, fault or "healthy", dict(values)


def _as_pose(pose: PlanarPose) -> Pose:
    return Pose(complex(*pose[:2]), pose[2])


def _far_apart(one: Pose, other: Pose) -> bool:
    return math.dist(one.xy, other.xy) > _RELOCATE_AFTER[0] or abs(wrap(one.yaw - other.yaw)) > _RELOCATE_AFTER[1]


def _link(parent: str, child: str, pose: Pose, stamp: Time, upside_down: bool = False) -> TFMessage:
    link = TransformStamped(child_frame_id=child)
    link.header.stamp, link.header.frame_id = stamp, parent
    link.transform.translation.x, link.transform.translation.y = pose.xy
    turn, sin, cos = link.transform.rotation, math.sin(pose.yaw / 2), math.cos(pose.yaw / 2)
    turn.x, turn.y, turn.z, turn.w = (cos, sin, 0.0, 0.0) if upside_down else (0.0, 0.0, sin, cos)
    return TFMessage(transforms=[link])
