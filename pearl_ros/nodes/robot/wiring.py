"""What the safety filter checks of the ROS graph."""

from typing import Any

from rclpy.node import Node

from pearl_ros.nodes import protocol
from pearl_ros.nodes.robot import topics
from pearl_ros.robot.mobile.settings import RobotSettings

_UNKNOWN = "_NODE_NAME_UNKNOWN_"  # ROS's name for a node until it is discovered, and for a plain DDS program
_DISCOVERY_CHECKS = 10  # for which a nameless publisher may yet turn out to be the bridge
_GOAL_DRIVER = "goal_driver"
_ONLOOKERS = ("_ros2cli", "rosbag2_recorder", "rviz", "rqt", "foxglove_bridge")


class Wiring:
    def __init__(self, node: Node, settings: RobotSettings) -> None:
        self._node, self._multiplexed = node, settings.multiplexer
        names = settings.cmd_vel_topic, protocol.REQUESTS, topics.GOAL
        self._commands, self._requests, self._goals = map(node.resolve_topic_name, names)
        self._sole_sources = [node.resolve_topic_name(name) for name in (settings.odom_topic, topics.SAFETY)]
        self._nameless_checks = 0

    def doubled(self) -> str:
        """Why two robots seem to share these topics; empty if they do not."""
        doubled = [topic for topic in self._sole_sources if self._node.count_publishers(topic) > 1]
        return f"{doubled[0]} has several publishers; give each robot a namespace of its own" if doubled else ""

    def rival(self) -> str:
        """Which other node could drive the robot, even during an emergency stop; empty if none could."""
        if self._multiplexed:
            return ""
        node = self._node
        ours = {node.get_fully_qualified_name(), *map(_name, node.get_publishers_info_by_topic(self._requests))}
        others = [info for info in node.get_publishers_info_by_topic(self._commands) if _name(info) not in ours]
        self._nameless_checks = self._nameless_checks + 1 if others else 0
        rivals = [
            f"{_name(info)} also publishes {self._commands}"
            for info in others
            if info.node_name != _UNKNOWN or self._nameless_checks > _DISCOVERY_CHECKS
        ]
        takers = node.get_subscriptions_info_by_topic(self._goals)
        if any(info.node_name == _GOAL_DRIVER for info in takers):
            rivals += [
                f"{_name(info)} also takes goals from {self._goals}"
                for info in takers
                if not info.node_name.startswith((_GOAL_DRIVER, _UNKNOWN, *_ONLOOKERS))
            ]
        cure = "stop it, or put a multiplexer before the base and say `multiplexer: true`. Then call robot/arm"
        return f"{min(rivals)}; {cure}" if rivals else ""


def _name(endpoint: Any) -> str:
    return f"{endpoint.node_namespace.rstrip('/')}/{endpoint.node_name}"
