"""The simulator node: a configuration's Gymnasium environment behind the `env/*` services."""

import threading
from contextlib import ExitStack

from diagnostic_msgs.msg import DiagnosticStatus

from pearl_ros.envs.adapter import Adapter
from pearl_ros.nodes.graph.process import Diagnosis, Process, read_parameters, run_node
from pearl_ros.nodes.parameters import SimulatorParameters
from pearl_ros.nodes.serving.env_services import EnvServices
from pearl_ros.nodes.serving.scene_markers import with_scene_markers
from pearl_ros.runs.config.schema import load_config
from pearl_ros.runs.folder.run_folder import hosted_tasks

_PATIENCE = 0.5  # seconds for which a step may go on after a stop, before the environment is closed under it


class Simulator:
    def __init__(self, process: Process) -> None:
        parameters = read_parameters(process.node, SimulatorParameters)
        self._config = load_config(parameters.config)
        self._keywords, self._resumed = parameters.env_keywords(self._config.env), parameters.resumed
        self._services = EnvServices(process, self._config.env.id, parameters.step_timeout, parameters.reset_timeout)
        self._node = process.node
        self._open, self._closing = ExitStack(), threading.Lock()
        process.cleanup.callback(self._close)
        process.report(self._diagnose)
        process.work(self._serve, _PATIENCE)

    def _serve(self) -> None:
        tasks = self._open.enter_context(hosted_tasks(self._config, self._resumed, **self._keywords))
        try:
            adapter = Adapter(tasks.env, self._config.agent.get("action_slots"))
            env = with_scene_markers(self._node, tasks.env)
            self._services.serve(env, adapter, tasks if self._config.stream else None)
        finally:
            self._close()

    def _close(self) -> None:
        """Once, and to its end: from the worker if it is free, else from the main thread, since it may stop a robot."""
        with self._closing:
            self._open.close()

    def _diagnose(self) -> Diagnosis:
        host = self._services.host
        state = "starting" if host is None else "in use" if self._services.lease.held else "waiting for a learner"
        return DiagnosticStatus.OK, state, {"environment": self._config.env.id, "steps": host.steps if host else 0}


def main() -> None:
    run_node("simulator", Simulator)


if __name__ == "__main__":
    main()
