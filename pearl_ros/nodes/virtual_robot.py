"""The virtual robot: a PyBullet base that speaks only what a real one does."""

import array
import math
import time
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
from pearl_ros.nodes.graph import LATCHED, every, to_stamp
from pearl_ros.nodes.graph.process import Diagnosis, Process, read_parameters, run_node
from pearl_ros.nodes.robot import topics
from pearl_ros.nodes.robot.parameters import VirtualRobotParameters
from pearl_ros.nodes.robot.tf import STATIC_QOS, TF, TF_STATIC
from pearl_ros.robot.mobile.poses import Pose, wrap
from pearl_ros.robot.mobile.safety import Command
from pearl_ros.robot.mobile.task import make_task
from pearl_sim.mobile.faults import FAULTS, PlanarPose, Sensors
from pearl_sim.mobile.virtual_base import PERIOD, RANGE_MAX, VirtualBase

_PATIENCE = 2.0  # wall seconds for which time waits for whoever is driving
_TICKS_PER_SCAN, _TICKS_PER_TF = 2, 10
_RELOCATE_AFTER = 0.25, 0.5  # metres or radians of motion; like AMCL, it is silent at rest
_LOCALISATION_NOISE = 0.01  # metres and radians
_NOWHERE = math.inf, math.inf, 0.0


class VirtualRobot:
    """Time goes on when a command has answered the last odometry, so a run does not depend on the machine's load.

    With nobody driving, it goes on in real time. Like many real bases, this one follows its last command for ever.
    """

    def __init__(self, process: Process) -> None:
        node = process.node
        self._logger = node.get_logger()
        self._parameters = parameters = read_parameters(node, VirtualRobotParameters)
        config, settings = parameters.load()
        task = make_task(config, settings)
        lidar = settings.lidar_x, settings.lidar_y, settings.lidar_yaw
        self._start = (*task.start, settings.start_yaw)
        self._base = VirtualBase(task.map, self._start, settings.radius, parameters.pillars, lidar, parameters.beams)
        process.cleanup.callback(self._base.close)
        mast = parameters.mast_bearing, parameters.mast_width
        self._sensors = Sensors(self._base.bearings, parameters.range_min, parameters.dropped_beams, mast)
        self._sweep = (-1 if settings.lidar_upside_down else 1) * math.tau / parameters.beams
        self._rng = np.random.default_rng(0)
        self._ticks, self._ticked_at = 0, time.monotonic()
        self._command, self._answered, self._driven = Command(0.0), False, False
        self._located_at = self._located_by_odometry = _NOWHERE
        self._odometry_origin = Pose()
        self._next_fault, self._driving_until_fault = parameters.fault, parameters.fault_after
        self._faults, self._fault_ends = 0, math.inf

        qos = qos_profile_sensor_data if parameters.best_effort else 5
        self._clock = node.create_publisher(Clock, "clock", 1)
        self._odometry = node.create_publisher(Odometry, settings.odom_topic, qos)
        self._scan = node.create_publisher(LaserScan, settings.scan_topic, qos)
        self._pose: Any = settings.pose_topic and node.create_publisher(
            PoseWithCovarianceStamped, settings.pose_topic, LATCHED
        )
        self._tf = node.create_publisher(TFMessage, TF, 10)
        mount = _link("base_link", "base_scan", _as_pose(lidar), Time(), settings.lidar_upside_down)
        node.create_publisher(TFMessage, TF_STATIC, STATIC_QOS).publish(mount)
        self._collisions = node.create_publisher(UInt32, topics.COLLISIONS, LATCHED)
        self._collisions.publish(UInt32(data=0))
        kind = topics.COMMAND_TYPES.get(settings.cmd_vel_type, TwistStamped)
        node.create_subscription(kind, settings.cmd_vel_topic, self._on_command, 10)
        node.create_subscription(String, topics.FAULT, self._on_fault, 10)
        node.create_service(Trigger, settings.reset_service or topics.PUT_BACK, self._put_back)
        self._report = process.report(self._diagnose)
        every(node, PERIOD / 5, self._poll)

    def _on_command(self, message: Twist | TwistStamped) -> None:
        command = topics.read_command(message)
        if math.isfinite(command.speed + command.turn_rate):
            self._command, self._driven = command, command.moves
            self._answered |= command.stamp > (self._ticks - 0.5) * PERIOD
            self._poll()

    def _on_fault(self, message: String) -> None:
        """The name of a fault, and optionally the seconds of driving before it begins."""
        name, _, delay = message.data.strip().partition(" ")
        try:
            self._next_fault, self._driving_until_fault = FAULTS[FAULTS.index(name)], float(delay or 0)
        except ValueError:
            self._logger.error(f"{message.data!r} is not 'FAULT' or 'FAULT SECONDS'. {did_you_mean(name, FAULTS)}")

    def _put_back(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._base.put(self._start)
        self._located_at, response.success = _NOWHERE, True
        return response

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
        self._follow_faults()
        stamp = to_stamp(self._ticks * PERIOD)
        self._clock.publish(Clock(clock=stamp))
        if base.collisions != collisions:
            self._collisions.publish(UInt32(data=base.collisions))
        if self._ticks % _TICKS_PER_SCAN == 0 and (ranges := self._sensors.scan(base.scan())) is not None:
            scan = LaserScan(
                range_min=self._parameters.range_min, range_max=RANGE_MAX, scan_time=_TICKS_PER_SCAN * PERIOD
            )
            scan.header.stamp, scan.header.frame_id = stamp, "base_scan"
            scan.angle_increment, scan.angle_max = self._sweep, self._sweep * (self._parameters.beams - 1)
            scan.ranges = array.array("f", ranges.tobytes())
            self._scan.publish(scan)
        if pose := self._sensors.odometry(base.odometry):
            if self._pose:
                self._localise(stamp, pose)
            odometry = Odometry(child_frame_id="base_link")
            odometry.header.stamp, odometry.header.frame_id = stamp, "odom"
            topics.write_pose(odometry.pose.pose, *pose)
            odometry.twist.twist.linear.x, odometry.twist.twist.angular.z = base.velocity
            self._odometry.publish(odometry)

    def _localise(self, stamp: Time, odometry: PlanarPose) -> None:
        truth = self._base.pose
        if _far_apart(truth, self._located_at) or _far_apart(odometry, self._located_by_odometry):
            self._located_at, self._located_by_odometry = truth, odometry
            x, y, yaw = self._rng.normal(truth, _LOCALISATION_NOISE).tolist()
            self._odometry_origin = _as_pose((x, y, yaw)).compose(_as_pose(odometry).inverse())
            fix = PoseWithCovarianceStamped()
            fix.header.stamp, fix.header.frame_id = stamp, "map"
            topics.write_pose(fix.pose.pose, x, y, yaw)
            self._pose.publish(fix)
        if self._ticks % _TICKS_PER_TF == 0:
            self._tf.publish(_link("map", "odom", self._odometry_origin, stamp))

    def _follow_faults(self) -> None:
        now = self._ticks * PERIOD
        if now >= self._fault_ends:
            self._sensors.fault, self._fault_ends = None, math.inf
            self._report()
        self._driving_until_fault -= PERIOD if self._command.moves else 0.0
        if self._next_fault and self._driving_until_fault <= 0:
            self._logger.info(f"the fault {self._next_fault} begins")
            self._sensors.fault, self._next_fault = self._next_fault, None
            self._faults, self._fault_ends = self._faults + 1, now + self._parameters.fault_lasts
            self._report()

    def _diagnose(self) -> Diagnosis:
        fault, values = self._sensors.fault, {"faults": self._faults, "collisions": self._base.collisions}
        return DiagnosticStatus.WARN if fault else DiagnosticStatus.OK, fault or "healthy", dict(values)


def _as_pose(pose: PlanarPose) -> Pose:
    return Pose(complex(*pose[:2]), pose[2])


def _far_apart(one: PlanarPose, other: PlanarPose) -> bool:
    return math.dist(one[:2], other[:2]) > _RELOCATE_AFTER[0] or abs(wrap(one[2] - other[2])) > _RELOCATE_AFTER[1]


def _link(parent: str, child: str, pose: Pose, stamp: Time, upside_down: bool = False) -> TFMessage:
    link = TransformStamped(child_frame_id=child)
    link.header.stamp, link.header.frame_id = stamp, parent
    link.transform.translation.x, link.transform.translation.y = pose.xy
    turn, sin, cos = link.transform.rotation, math.sin(pose.yaw / 2), math.cos(pose.yaw / 2)
    turn.x, turn.y, turn.z, turn.w = (cos, sin, 0.0, 0.0) if upside_down else (0.0, 0.0, sin, cos)
    return TFMessage(transforms=[link])


def main() -> None:
    run_node("virtual_robot", VirtualRobot, quick=True)


if __name__ == "__main__":
    main()
