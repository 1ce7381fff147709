"""The safety filter's node: a process of its own, so that it stops the robot whatever becomes of the bridge."""

import time
from contextlib import nullcontext

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs import msg as geometry
from geometry_msgs.msg import TwistStamped

from pearl_interfaces.msg import SafetyStatus
from pearl_ros.nodes import protocol
from pearl_ros.nodes.graph import LATCHED, TICK, every
from pearl_ros.nodes.graph.process import Diagnosis, Process, read_parameters, run_node
from pearl_ros.nodes.robot import topics
from pearl_ros.nodes.robot.interlock import offer_interlock
from pearl_ros.nodes.robot.parameters import SafetyFilterParameters
from pearl_ros.nodes.robot.sensors import open_lookout
from pearl_ros.nodes.robot.wiring import Wiring
from pearl_ros.robot.interlock import NOT_ARMED, Interlock
from pearl_ros.robot.mobile.poses import Pose
from pearl_ros.robot.mobile.safety import COMMAND_TIMEOUT, SafetyFilter
from pearl_ros.robot.mobile.task import make_task


class SafetyFilterNode:
    def __init__(self, process: Process) -> None:
        node = self._node = process.node
        parameters = read_parameters(node, SafetyFilterParameters)
        config, settings = parameters.load()
        task = make_task(config, settings)
        lookout = open_lookout(node, settings, task, parameters.use_sim_time, nullcontext)
        senses, self._wiring = lookout.senses, Wiring(node, settings)
        self._interlock = Interlock(parameters.armed, self._wiring.rival)
        self._filter = SafetyFilter(settings, lookout, self._interlock, Pose(complex(*task.start), settings.start_yaw))
        if not settings.pose_topic:
            correct, origin = lookout.locator.correct, protocol.ODOMETRY_ORIGIN
            node.create_subscription(geometry.Pose, origin, lambda it: correct(topics.read_pose(it)), LATCHED)
        self._outlet = topics.CommandOutlet(node, settings)
        process.cleanup.callback(lambda: self._outlet.last_word(senses.now()))
        self._status = node.create_publisher(SafetyStatus, topics.SAFETY, 10)
        self._said: str | None = None
        self._said_at = 0.0

        node.create_subscription(TwistStamped, protocol.REQUESTS, self._on_request, 1)
        offer_interlock(node, self._interlock, self._watch, self._filter.reason)
        self._report = process.report(self._diagnose)
        self._check_wiring()
        every(node, TICK, self._check_wiring)
        every(node, topics.WATCH_PERIOD, self._watch)

    def _on_request(self, message: TwistStamped) -> None:
        self._outlet.send(self._filter.admit(topics.read_command(message)))

    def _watch(self) -> None:
        self._outlet.send(self._filter.watch())
        reason, now = self._filter.reason(), time.monotonic()
        if reason != self._said or now - self._said_at > COMMAND_TIMEOUT / 4:
            self._status.publish(
                SafetyStatus(armed=self._interlock.armed, emergency_stop=self._interlock.emergency, reason=reason)
            )
            self._said_at = now
        if reason != self._said:
            self._said = reason
            self._node.get_logger().info(f"holding the robot: {reason}" if reason else "the robot may move")
            self._report()

    def _check_wiring(self) -> None:
        if rival := self._wiring.rival():
            self._interlock.disarm()  # so that the robot does not set off by itself when the other has gone
        self._filter.wiring_fault = self._outlet.connect() or rival or self._wiring.doubled()

    def _diagnose(self) -> Diagnosis:
        reason, held_back = self._filter.reason(), self._filter.held_back
        values: dict[str, object] = {"armed": self._interlock.armed, "emergency_stop": self._interlock.emergency}
        if reason and reason != NOT_ARMED:
            return DiagnosticStatus.ERROR, reason, values
        return (
            DiagnosticStatus.WARN if reason or held_back else DiagnosticStatus.OK,
            reason or held_back or "armed",
            values,
        )


def main() -> None:
    run_node("safety_filter", SafetyFilterNode, quick=True)


if __name__ == "__main__":
    main()
