"""What a mobile base says and hears, in ROS's own messages."""

import math
from typing import Any

from geometry_msgs import msg as geometry
from geometry_msgs.msg import Twist, TwistStamped
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import UInt32

from pearl_ros.nodes.graph import LATCHED, seconds, to_stamp
from pearl_ros.robot.mobile.poses import Pose
from pearl_ros.robot.mobile.safety import Command
from pearl_ros.robot.mobile.settings import RobotSettings

SAFETY = "robot/safety"  # topic SafetyStatus: Whether the base may move, and if not, why.
SET_TARGET = "robot/set_target"  # service SetTarget
GOAL = "goal_pose"  # topic PoseStamped: A goal for `goal_driver`, as RViz sends it.
COLLISIONS = "collisions"  # latched UInt32: The virtual robot's running count of collisions.
FAULT = "virtual_robot/fault"  # topic String: A fault's name, and optionally the seconds before it begins.
PUT_BACK = "virtual_robot/put_back"  # service Trigger: Lifts it to the start. `reset_service` renames this.

WATCH_PERIOD = 0.025
ANY_PUBLISHER = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)  # reliable ones match it too
COMMAND_TYPES = {"Twist": Twist, "TwistStamped": TwistStamped}


def read_pose(pose: geometry.Pose) -> Pose:
    q = pose.orientation
    yaw = math.atan2(2 * (q.w * q.z + q.x * q.y), q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z)
    return Pose(complex(pose.position.x, pose.position.y), yaw)


def write_pose(pose: geometry.Pose, x: float, y: float, yaw: float) -> None:
    pose.position.x, pose.position.y = float(x), float(y)
    pose.orientation.z, pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)


def read_command(message: Twist | TwistStamped) -> Command:
    """An unstamped command counts as being for any time."""
    stamped = isinstance(message, TwistStamped)
    twist = message.twist if stamped else message
    return Command(seconds(message.header.stamp) if stamped else math.inf, twist.linear.x, twist.angular.z)


def command_message(command: Command, kind: Any = TwistStamped) -> Any:
    message = twist = kind()
    if kind is TwistStamped:
        message.header.stamp, message.header.frame_id, twist = to_stamp(command.stamp), "base_link", message.twist
    twist.linear.x, twist.angular.z = command.speed, command.turn_rate
    return message


class CommandOutlet:
    """`cmd_vel`, as whichever of Twist and TwistStamped the base subscribes to. Call `connect` now and then."""

    def __init__(self, node: Node, settings: RobotSettings) -> None:
        self._node, self._topic = node, node.resolve_topic_name(settings.cmd_vel_topic)
        self._allowed = [name for name in COMMAND_TYPES if settings.cmd_vel_type in ("auto", name)]
        self._kind = ""
        self._publisher: Any = None

    def connect(self) -> str:
        """Why the base cannot be commanded; empty if it can."""
        heard = {info.topic_type.rpartition("/")[2] for info in self._node.get_subscriptions_info_by_topic(self._topic)}
        kinds = [name for name in self._allowed if name in heard]
        if not kinds:
            return f"no base subscribes to {self._topic} as {' or '.join(self._allowed)}"
        if self._kind not in kinds:
            if len(kinds) > 1:
                return f"{self._topic} has subscribers of both Twist and TwistStamped; set cmd_vel_type to the base's"
            if self._publisher:
                self._node.destroy_publisher(self._publisher)
            self._kind = kinds[0]
            self._publisher = self._node.create_publisher(COMMAND_TYPES[self._kind], self._topic, 1)
        return ""

    def send(self, command: Command | None) -> None:
        if command and self._publisher:
            self._publisher.publish(command_message(command, COMMAND_TYPES[self._kind]))

    def last_word(self, now: float) -> None:
        """A zero that has arrived before the process ends."""
        if self._publisher:
            self.send(Command(now))
            self._publisher.wait_for_all_acked(Duration(seconds=0.5))


class Collisions:
    """How many collisions the base has counted since it started; None if it counts none, as a real one may not."""

    def __init__(self, node: Node) -> None:
        self.count: int | None = None
        node.create_subscription(UInt32, COLLISIONS, lambda message: setattr(self, "count", message.data), LATCHED)
