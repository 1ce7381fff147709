"""The robot bridge: a mobile base behind the `env/*` services."""

import math
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs import msg as geometry
from geometry_msgs.msg import TwistStamped
from std_srvs.srv import Empty, Trigger

from pearl_interfaces.msg import SafetyStatus
from pearl_interfaces.srv import SetTarget
from pearl_ros.envs.adapter import Adapter
from pearl_ros.errors import PearlError
from pearl_ros.nodes import protocol
from pearl_ros.nodes.graph import LATCHED, every
from pearl_ros.nodes.graph.process import Diagnosis, Process, read_parameters, run_node
from pearl_ros.nodes.robot import topics
from pearl_ros.nodes.robot.interlock import offer_ready
from pearl_ros.nodes.robot.parameters import BridgeParameters
from pearl_ros.nodes.robot.sensors import open_lookout
from pearl_ros.nodes.serving.env_services import EnvServices
from pearl_ros.robot.interlock import abandonment
from pearl_ros.robot.mobile.base import Base
from pearl_ros.robot.mobile.poses import Pose
from pearl_ros.robot.mobile.robot_env import RobotEnv
from pearl_ros.robot.mobile.safety import Command
from pearl_ros.robot.mobile.task import NAVIGATION, make_task

_STEP_TIMEOUT = 600.0  # a move has its own limit, on the robot's clock; a reset may wait for a person
_PATIENCE = 3.0
_RESET_SERVICES = {"std_srvs/srv/Trigger": Trigger, "std_srvs/srv/Empty": Empty}


class Bridge:
    def __init__(self, process: Process) -> None:
        node = self._node = process.node
        self._parameters = read_parameters(node, BridgeParameters)
        self._config, self._settings = self._parameters.load()
        settings = self._settings
        self._env: RobotEnv | None = None
        self._reset_client: Any = None
        self._said = ""

        requests = node.create_publisher(TwistStamped, protocol.REQUESTS, 1)
        self._origin = node.create_publisher(geometry.Pose, protocol.ODOMETRY_ORIGIN, LATCHED)
        self._task = make_task(self._config, settings)
        lookout = open_lookout(node, settings, self._task, self._parameters.use_sim_time, lambda: self._base.news())
        senses = lookout.senses
        abandoned = abandonment(
            process.stop.is_set, lambda: self._services.lease.silence, self._parameters.learner_timeout
        )
        self._base: Base = Base(
            lookout, lambda it: requests.publish(topics.command_message(it)), self._announce, abandoned
        )
        self._outlet = topics.CommandOutlet(node, settings)  # only ever for zeros
        process.cleanup.callback(lambda: self._outlet.last_word(senses.now()))
        node.create_subscription(SafetyStatus, topics.SAFETY, self._on_safety, 10)
        offer_ready(node, self._base)
        self._services = EnvServices(process, NAVIGATION, _STEP_TIMEOUT, math.inf)
        self._report = process.report(self._diagnose)
        every(node, 0.5, self._outlet.connect)
        every(node, topics.WATCH_PERIOD, self._watch)
        process.work(self._serve, _PATIENCE)

    def _serve(self) -> None:
        self._env = RobotEnv(self._task, self._settings, self._base, self._call_reset_service)
        self._node.create_service(SetTarget, topics.SET_TARGET, self._on_target)
        self._services.serve(self._env, Adapter(self._env))

    def _on_safety(self, message: SafetyStatus) -> None:
        with self._base.news():
            self._base.hear_filter(message.reason)

    def _announce(self, origin: Pose) -> None:
        message = geometry.Pose()
        topics.write_pose(message, *origin.xy, origin.yaw)
        self._origin.publish(message)

    def _on_target(self, request: SetTarget.Request, response: SetTarget.Response) -> SetTarget.Response:
        assert self._env
        try:
            start = self._env.whereabouts()
            self._env.send_on(make_task(self._config, self._settings, start=start, target=request.target.tolist()))
            response.success, response.start = True, start
        except PearlError as error:
            response.message = str(error)
        return response

    def _watch(self) -> None:
        with self._base.news():
            if self._base.must_stop_by_itself():
                self._outlet.send(Command(self._base.senses.now()))
        _, message, _ = self._diagnose()
        if message != self._said:
            self._said = message
            self._report()
            if self._base.waiting_for:
                self._node.get_logger().info(message)

    def _call_reset_service(self) -> None:
        name = self._node.resolve_service_name(self._settings.reset_service)

        def absent() -> str:
            kinds = dict(self._node.get_service_names_and_types()).get(name, ())
            if self._reset_client is None and kinds and kinds[0] in _RESET_SERVICES:
                self._reset_client = self._node.create_client(_RESET_SERVICES[kinds[0]], name)
            ready = self._reset_client and self._reset_client.service_is_ready()
            return "" if ready else f"there is no Trigger or Empty service {name}"

        self._base.wait_for(absent)
        reply = self._reset_client.call_async(self._reset_client.srv_type.Request())
        self._base.wait_for(lambda: "" if reply.done() else f"{name} has not answered")
        if not getattr(reply.result(), "success", True):
            raise PearlError(f"{name} failed: {reply.result().message}")

    def _diagnose(self) -> Diagnosis:
        host, trouble, pose = self._services.host, self._base.trouble(), self._base.locate()
        values: dict[str, object] = {"steps": host.steps if host else 0, "pose": pose and (*pose.xy, pose.yaw)}
        values["last_stop"] = last_stop = self._env.last_stop if self._env else ""
        if waiting_for := self._base.waiting_for:
            return DiagnosticStatus.WARN, f"waiting: {waiting_for}", values
        if last_stop:
            return DiagnosticStatus.ERROR, f"stopped: {last_stop}", values
        return DiagnosticStatus.WARN if trouble else DiagnosticStatus.OK, trouble or "ready", values


def main() -> None:
    run_node("bridge", Bridge, quick=True)


if __name__ == "__main__":
    main()
