"""The PyBullet Franka, offered only as a real cell would offer it: through actions, a service, topics and tf."""

import math
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from geometry_msgs.msg import PoseStamped, TransformStamped
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from rclpy.task import Future
from std_msgs.msg import Bool, Header
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from pearl_interfaces.action import TableSkill
from pearl_ros.nodes.graph import LATCHED, every, open_node, spinning
from pearl_ros.nodes.robot.tf import STATIC_QOS
from pearl_ros.nodes.serving.scene_markers import SCENE, block_markers
from pearl_ros.robot.skills.description import VIRTUAL_ARM, VirtualArm
from pearl_sim.arm.bullet import TabletopBullet
from pearl_sim.arm.table import TABLE_HIGH, TABLE_LOW

_BASE, _CAMERA = "base_link", "camera"
_CAMERA_POSITION = np.array([0.5, 0.0, 1.0])  # it looks straight down: half a turn about x
_CAMERA_PERIOD, _TICK = 1 / 30, 0.01


class _Motion(NamedTuple):
    goal: ServerGoalHandle
    label: int
    ends_at: float
    done: Future


class VirtualCell:
    """Every name is under `virtual_arm/`, tf too, so that nothing here can reach or mislead a real robot.

    A skill takes effect at the end of its `duration`, so one that is cancelled changes nothing.
    """

    def __init__(self, node: Node, settings: VirtualArm) -> None:
        self._node, self._settings = node, settings
        self._rng = np.random.default_rng()
        task = "tidy" if settings.cubes == 1 else "stack"  # it decides only the cubes' names
        self._table = TabletopBullet(task, settings.cubes, settings.pose_bias)
        self._table.reset()
        self._motion: _Motion | None = None
        self._busy = False
        self._pictures: deque[tuple[float, Header, Any]] = deque()  # each with when it is due
        self._things = [*self._table.cube_names, "tray"]
        self._poses = [
            node.create_publisher(PoseStamped, f"{VIRTUAL_ARM}/{name}/pose", qos_profile_sensor_data)
            for name in self._things
        ]
        self._tf = node.create_publisher(TFMessage, f"{VIRTUAL_ARM}/tf", 100)
        self._tf_static = node.create_publisher(TFMessage, f"{VIRTUAL_ARM}/tf_static", STATIC_QOS)
        mount = _link(Header(frame_id=_BASE), _CAMERA, _CAMERA_POSITION)
        mount.transform.rotation.x, mount.transform.rotation.w = 1.0, 0.0
        self._tf_static.publish(TFMessage(transforms=[mount]))
        self._holding = node.create_publisher(Bool, f"{VIRTUAL_ARM}/holding", LATCHED)
        self._markers = node.create_publisher(MarkerArray, SCENE, LATCHED)
        self._was_holding: bool | None = None
        self._announce()
        self._servers = [
            ActionServer(
                node,
                TableSkill,
                f"{VIRTUAL_ARM}/{name}",
                partial(VirtualCell._execute, self, label),
                goal_callback=self._admit,
                cancel_callback=lambda _: CancelResponse.ACCEPT,
                result_timeout=2,
            )
            for label, name in enumerate(self._table.action_names)
        ]
        for server in (*self._servers, node.create_service(Trigger, f"{VIRTUAL_ARM}/reset", self._reset)):
            _show_calls(node, server)
        every(node, _CAMERA_PERIOD, self._take_picture)
        every(node, _TICK, self._tick)

    def close(self) -> None:
        for server in self._servers:
            server.destroy()
        self._table.close()

    def _admit(self, goal: TableSkill.Goal) -> GoalResponse:
        reachable = (np.clip([goal.x, goal.y], TABLE_LOW, TABLE_HIGH) == [goal.x, goal.y]).all()
        if (
            self._busy
            or not (reachable and math.isfinite(goal.angle))
            or self._rng.random() < self._settings.rejections
        ):
            return GoalResponse.REJECT
        self._busy = True
        return GoalResponse.ACCEPT

    async def _execute(self, label: int, goal: ServerGoalHandle) -> TableSkill.Result:
        done = Future(executor=self._node.executor)
        self._motion = _Motion(goal, label, time.monotonic() + self._settings.duration, done)
        success = await done
        (goal.canceled if goal.is_cancel_requested else goal.succeed if success else goal.abort)()
        self._busy = False
        return TableSkill.Result(success=success)

    def _tick(self) -> None:
        while self._pictures and self._pictures[0][0] <= time.monotonic():
            self._publish(*self._pictures.popleft()[1:])
        motion = self._motion
        if motion and (motion.goal.is_cancel_requested or time.monotonic() >= motion.ends_at):
            self._motion = None
            motion.done.set_result(
                not motion.goal.is_cancel_requested and self._move(motion.label, motion.goal.request)
            )

    def _move(self, label: int, goal: TableSkill.Goal) -> bool:
        """Whether any cube has moved."""
        before = self._table.positions.copy()
        self._table.step((label, [goal.x, goal.y, goal.angle][: len(self._table.parameter_names[label])]))
        self._announce()
        return bool(np.abs(self._table.positions - before).max() > 0.01)

    def _reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        response.success, response.message = not self._busy, "the arm is moving" * self._busy
        if response.success:
            self._table.reset()
            self._announce()
        return response

    def _announce(self) -> None:
        """The gripper speaks only when it changes, as many do."""
        if (holding := self._table.held is not None) != self._was_holding:
            self._was_holding = holding
            self._holding.publish(Bool(data=holding))
        self._markers.publish(block_markers(self._table.blocks()))

    def _take_picture(self) -> None:
        positions = np.append(self._table.observe()[:-1], 0.0).reshape(-1, 3)
        header = Header(stamp=self._node.get_clock().now().to_msg(), frame_id=_BASE)
        self._pictures.append((time.monotonic() + self._settings.latency, header, positions))

    def _publish(self, header: Header, positions: Any) -> None:
        for publisher, position in zip(self._poses, positions.tolist(), strict=True):
            message = PoseStamped(header=header)
            message.pose.position.x, message.pose.position.y, message.pose.position.z = position
            publisher.publish(message)
        seen, in_camera = Header(stamp=header.stamp, frame_id=_CAMERA), (positions - _CAMERA_POSITION) * (1, -1, -1)
        links = [_link(seen, name, position) for name, position in zip(self._things, in_camera, strict=True)]
        self._tf.publish(TFMessage(transforms=links))


@contextmanager
def running_cell(namespace: str, settings: VirtualArm) -> Iterator[None]:
    """A virtual arm in a thread of this process."""
    with open_node(VIRTUAL_ARM, namespace) as node, closing(VirtualCell(node, settings)), spinning(node):
        yield


def _show_calls(node: Node, server: Any) -> None:
    """So that they can be recorded. ROS can show a service's calls since Iron, and an action's since Kilted."""
    if hasattr(server, "configure_introspection"):
        from rclpy.service_introspection import ServiceIntrospectionState

        server.configure_introspection(node.get_clock(), QoSProfile(depth=10), ServiceIntrospectionState.CONTENTS)


def _link(header: Header, child: str, position: Any) -> TransformStamped:
    link = TransformStamped(header=header, child_frame_id=child)
    link.transform.translation.x, link.transform.translation.y, link.transform.translation.z = position.tolist()
    return link
