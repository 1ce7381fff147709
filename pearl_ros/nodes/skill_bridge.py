"""The skill bridge: a robot that is described in YAML, behind the `env/*` services."""

import math

from diagnostic_msgs.msg import DiagnosticStatus

from pearl_ros.envs.adapter import Adapter
from pearl_ros.errors import PearlError
from pearl_ros.nodes.graph.process import Diagnosis, Process, read_parameters, run_node
from pearl_ros.nodes.protocol import LEASE
from pearl_ros.nodes.serving.env_services import EnvServices
from pearl_ros.nodes.skills.parameters import SkillBridgeParameters
from pearl_ros.nodes.skills.station import Station
from pearl_ros.robot.interlock import abandonment
from pearl_ros.robot.skills.description import ROS_ENV
from pearl_ros.robot.skills.task import SkillTask
from pearl_ros.runs.config.schema import load_config

_PATIENCE = 3.0


class SkillBridge:
    def __init__(self, process: Process) -> None:
        parameters = read_parameters(process.node, SkillBridgeParameters)
        config = load_config(parameters.config)
        if not config.env.is_robot:
            raise PearlError(f"{parameters.config}: env.id is {config.env.id}, and this node serves only {ROS_ENV}")
        # A skill has its own time-out, on the robot's clock, and a reset may wait for a person.
        services = self._services = EnvServices(process, ROS_ENV, math.inf, math.inf)
        # Between two skills the learner may be too busy to be heard at once, and nothing is running.
        in_a_skill, at_rest = (
            abandonment(process.stop.is_set, lambda: services.lease.silence, timeout)
            for timeout in (parameters.learner_timeout, LEASE)
        )
        task = SkillTask.of(config)
        if not parameters.resets:
            task.reset.clear()
        self._station: Station = Station(
            process.node,
            task,
            parameters.armed,
            lambda: in_a_skill() if self._station.env.performing else at_rest(),
        )
        process.report(self._diagnose)
        process.work(self._serve, _PATIENCE)

    def _serve(self) -> None:
        try:
            self._services.serve(self._station.env, Adapter(self._station.env))
        finally:
            self._station.part()

    def _diagnose(self) -> Diagnosis:
        station, host = self._station, self._services.host
        values: dict[str, object] = {"steps": host.steps if host else 0, "last_stop": station.env.last_stop}
        values |= {"armed": station.interlock.armed, "emergency_stop": station.interlock.emergency}
        if station.waiting_for:
            return DiagnosticStatus.WARN, f"waiting: {station.waiting_for}", values
        if station.env.last_stop:
            return DiagnosticStatus.ERROR, f"stopped: {station.env.last_stop}", values
        trouble = station.monitor.trouble() or station.links.lack
        return DiagnosticStatus.WARN if trouble else DiagnosticStatus.OK, trouble or "ready", values


def main() -> None:
    run_node("skill_bridge", SkillBridge, quick=True)


if __name__ == "__main__":
    main()
