"""The simulator node: a configuration's Gymnasium environment behind the `env/*` services."""

from contextlib import closing

from diagnostic_msgs.msg import DiagnosticStatus

from pearl_ros.envs.adapter import Adapter
from pearl_ros.nodes.graph.process import Diagnosis, Process, read_parameters, run_node
from pearl_ros.nodes.parameters import SimulatorParameters
from pearl_ros.nodes.serving.env_services import EnvServices
from pearl_ros.runs.config.schema import load_config
from pearl_ros.runs.config.stream_tasks import LocalTasks

_PATIENCE = 3.0  # a step that is stuck does not keep the process from ending


class Simulator:
    def __init__(self, process: Process) -> None:
        parameters = read_parameters(process.node, SimulatorParameters)
        self._config = load_config(parameters.config)
        self._keywords = parameters.env_keywords(self._config.env)
        self._services = EnvServices(process, self._config.env.id, parameters.step_timeout, parameters.reset_timeout)
        process.report(self._diagnose)
        process.work(self._serve, _PATIENCE)

    def _serve(self) -> None:
        with closing(LocalTasks(self._config, None, **self._keywords)) as tasks:
            adapter = Adapter(tasks.env, self._config.agent.get("action_slots"))
            self._services.serve(tasks.env, adapter, tasks if self._config.stream else None)

    def _diagnose(self) -> Diagnosis:
        host = self._services.host
        state = "starting" if host is None else "in use" if self._services.lease.held else "waiting for a learner"
        return DiagnosticStatus.OK, state, {"environment": self._config.env.id, "steps": host.steps if host else 0}


def main() -> None:
    run_node("simulator", Simulator)


if __name__ == "__main__":
    main()
