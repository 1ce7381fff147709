"""A robot with one joint, as a process that can be killed and that misbehaves on request. It logs all that it gets.

Its action, its service and its topic each move the joint to `x`. Its sensors report that in four ways.
"""

import json
import time
from collections import deque
from pathlib import Path
from typing import Any, NamedTuple

from geometry_msgs.msg import PointStamped, TransformStamped
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.task import Future
from std_msgs.msg import Bool, Empty, Float64, Header
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from pearl_interfaces.action import TableSkill
from pearl_interfaces.srv import SetTarget
from pearl_ros.nodes.graph import LATCHED, every
from pearl_ros.nodes.graph.process import run_node

LOG, FAULT = "cell.log", "cell.fault"  # files in the working folder
SENSOR_PERIOD, SENSOR_DELAY = 0.01, 0.02
LATENESS = 1.5  # seconds that a skill takes under the fault "late"; under "slow" it takes ten minutes

_X = {"parameters": {"x": [0.1, 0.9]}, "timeout": 300}
DESCRIPTION: dict[str, Any] = {
    "observe": {
        "tip": {"topic": "cell/tip", "type": "geometry_msgs/msg/PointStamped", "fields": {"x": "point.x"}},
        "tool": {"tf": ["base", "tool"], "range": {"x": [0, 1]}},
        "joint": {"topic": "cell/joint", "type": "std_msgs/msg/Float64", "field": "data", "range": [0, 1]},
        "high": {"topic": "cell/high", "type": "std_msgs/msg/Bool", "field": "data"},
    },
    "skills": {
        "move": {"action": "cell/move", "type": "pearl_interfaces/action/TableSkill", "send": {"x": "$x"}, **_X},
        "jump": {"service": "cell/jump", "type": "pearl_interfaces/srv/SetTarget", "send": {"target[0]": "$x"}, **_X},
        "set": {"topic": "cell/set", "type": "std_msgs/msg/Float64", "send": {"data": "$x"}, "wait": 0.1, **_X},
    },
    "tf_topic": "cell/tf",
    "success": "tip.x > 0.89",
    "reset": {"service": "cell/home", "type": "std_srvs/srv/Trigger"},
    "stop": {"topic": "cell/stop", "type": "std_msgs/msg/Empty"},
}


class Event(NamedTuple):
    """`kind` is a skill's name or "home" as it arrives, "moved" as it takes effect, "cancel" or "stop"."""

    time: float
    kind: str
    x: float


def read_log(folder: Path) -> list[Event]:
    path = folder / LOG
    lines = path.read_text(encoding="utf-8").split("\n")[:-1] if path.exists() else []
    return [Event(*json.loads(line)) for line in lines]


class StandInCell:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._x = next((event.x for event in reversed(read_log(Path())) if event.kind == "moved"), 0.0)
        self._delayed: deque[tuple[float, Header, float]] = deque()
        self._waits: list[tuple[float, ServerGoalHandle | None, Future]] = []
        self._tip = node.create_publisher(PointStamped, "cell/tip", qos_profile_sensor_data)
        self._joint = node.create_publisher(Float64, "cell/joint", 1)
        self._tf = node.create_publisher(TFMessage, "cell/tf", 10)
        self._high = node.create_publisher(Bool, "cell/high", LATCHED)
        self._high.publish(Bool(data=self._x > 0.5))
        group = ReentrantCallbackGroup()
        self._server = ActionServer(
            node,
            TableSkill,
            "cell/move",
            self._execute,
            callback_group=group,
            goal_callback=self._admit,
            cancel_callback=self._cancel,
            result_timeout=2,
        )
        node.create_service(SetTarget, "cell/jump", self._jump, callback_group=group)
        node.create_service(Trigger, "cell/home", self._home)
        node.create_subscription(Float64, "cell/set", self._set, 10)
        node.create_subscription(Empty, "cell/stop", lambda _: self._log("stop"), 10)
        every(node, SENSOR_PERIOD, self._tick)

    def _admit(self, goal: TableSkill.Goal) -> GoalResponse:
        self._log("move", goal.x)
        return GoalResponse.REJECT if _fault() == "reject" else GoalResponse.ACCEPT

    def _cancel(self, goal: ServerGoalHandle) -> CancelResponse:
        self._log("cancel", goal.request.x)
        return CancelResponse.REJECT if _fault() == "late" else CancelResponse.ACCEPT

    async def _execute(self, goal: ServerGoalHandle) -> TableSkill.Result:
        await self._delay(goal)
        if goal.is_cancel_requested:
            goal.canceled()
        elif _fault() == "fail":
            goal.abort()
        else:
            self._move(goal.request.x)
            goal.succeed()
        return TableSkill.Result(success=True)

    async def _jump(self, request: SetTarget.Request, response: SetTarget.Response) -> SetTarget.Response:
        self._log("jump", request.target[0])
        await self._delay(None)
        response.success = _fault() != "fail"
        if response.success:
            self._move(float(request.target[0]))
        return response

    def _set(self, message: Float64) -> None:
        self._log("set", message.data)
        self._move(message.data)

    def _home(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._log("home")
        response.success, response.message = _fault() != "jammed", "jammed"
        self._move(0.0)
        return response

    async def _delay(self, goal: ServerGoalHandle | None) -> None:
        if seconds := {"late": LATENESS, "slow": 600.0}.get(_fault()):
            self._waits.append((time.monotonic() + seconds, goal, done := Future(executor=self._node.executor)))
            await done

    def _move(self, x: float) -> None:
        self._log("moved", x)
        if (x > 0.5) != (self._x > 0.5):
            self._high.publish(Bool(data=x > 0.5))
        self._x = x

    def _tick(self) -> None:
        now, fault = time.monotonic(), _fault()
        for wait in [each for each in self._waits if each[0] <= now or (each[1] and each[1].is_cancel_requested)]:
            self._waits.remove(wait)
            wait[2].set_result(None)
        if fault != "silent joint":
            self._joint.publish(Float64(data=self._x))
        header = Header(stamp=self._node.get_clock().now().to_msg(), frame_id="base")
        self._delayed.append((now + SENSOR_DELAY, header, self._x))
        while self._delayed[0][0] <= now:
            _, header, x = self._delayed.popleft()
            tip, link = PointStamped(header=header), TransformStamped(header=header, child_frame_id="tool")
            tip.point.x = link.transform.translation.x = x
            if fault != "silent tip":
                self._tip.publish(tip)
            if fault != "silent tool":
                self._tf.publish(TFMessage(transforms=[link]))

    def _log(self, kind: str, x: float = 0.0) -> None:
        with Path(LOG).open("a", encoding="utf-8") as log:
            log.write(json.dumps([time.monotonic(), kind, x]) + "\n")


def _fault() -> str:
    return Path(FAULT).read_text(encoding="utf-8")


if __name__ == "__main__":
    run_node("stand_in_cell", lambda process: StandInCell(process.node))
