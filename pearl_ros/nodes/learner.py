"""The learner node: trains through the `env/*` services alone, as the `learner/train` and `learner/solve` actions."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.action import ActionClient, ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.task import Future

from pearl_interfaces.action import Solve, Train
from pearl_ros.errors import PearlError
from pearl_ros.nodes import protocol
from pearl_ros.nodes.graph import TICK, every
from pearl_ros.nodes.graph.option_messages import goal_from_message, option_to_message, task_from_message
from pearl_ros.nodes.graph.process import Diagnosis, Process, read_parameters, run_node
from pearl_ros.nodes.graph.remote_env import EnvLink, RemoteEnv
from pearl_ros.nodes.parameters import LearnerParameters
from pearl_ros.nodes.robot.topics import Collisions
from pearl_ros.nodes.serving.training_reports import TrainingReports
from pearl_ros.robot.deployment import RobotSummary
from pearl_ros.runs.config.schema import load_config
from pearl_ros.runs.config.stream_tasks import TaskChoice
from pearl_ros.runs.folder.run_folder import MANIFEST, RunFolder, default_path
from pearl_ros.runs.stream_training import StreamRun
from pearl_ros.runs.training import train

_LINGER = 0.5  # for the result and the last snapshot to reach their readers before the process ends

Job = Callable[[ServerGoalHandle, Any], None]  # fills in the goal's result


class Learner:
    """One goal at a time; each goes on with the same run."""

    def __init__(self, process: Process) -> None:
        node = process.node
        self._process, self._logger = process, node.get_logger()
        self._parameters = read_parameters(node, LearnerParameters)
        if self._parameters.resume and not self._parameters.out:
            raise PearlError("resume:=true needs out:=RUN, the folder of the run to go on with")
        self._config = load_config(self._parameters.config).override(evaluation_episodes=self._parameters.episodes)
        self._out = self._parameters.out or str(default_path(self._parameters.config))
        process.unfinished = self._parameters.autostart
        self._begun = False
        self._busy = False
        self._last_error = ""
        self._halt = threading.Event()  # ends the goal in progress
        self._link = EnvLink(node, self._parameters.peer_timeout, self._halt)
        process.cleanup.callback(self._link.close)
        self._env: RemoteEnv | None = None
        self._reports = TrainingReports(node, self._parameters.snapshot_period)
        self._collisions = Collisions(node)
        for kind, name, job in ((Train, protocol.TRAIN, self._train), (Solve, protocol.SOLVE, self._solve)):
            server = ActionServer(
                node, kind, name, self._executor_of(kind, job), goal_callback=self._admit, cancel_callback=self._cancel
            )
            process.cleanup.callback(server.destroy)
        # A real goal, even when it is our own, so that anyone can watch it and cancel it.
        self._starter = ActionClient(node, Train, protocol.TRAIN) if self._parameters.autostart else None
        self._started = False
        every(node, TICK, self._tick)
        process.report(self._diagnose)

    def _tick(self) -> None:
        if self._process.stop.is_set():
            self._halt.set()
        elif self._starter and not self._started and self._starter.server_is_ready():
            self._started = True
            self._starter.send_goal_async(Train.Goal())

    def _admit(self, _: Any) -> GoalResponse:
        if self._busy or self._process.stop.is_set():
            return GoalResponse.REJECT
        self._busy, self._last_error = True, ""
        self._halt.clear()
        return GoalResponse.ACCEPT

    def _cancel(self, _: ServerGoalHandle) -> CancelResponse:
        self._halt.set()
        return CancelResponse.ACCEPT

    def _executor_of(self, kind: Any, job: Job) -> Callable[[ServerGoalHandle], Any]:
        async def execute(goal: ServerGoalHandle) -> Any:
            outcome = Future(executor=self._process.node.executor)
            result = kind.Result(run=self._out, success_rate=math.nan, message="stopped before training had ended")
            self._process.work(lambda: self._work(partial(job, goal, result), result, outcome))
            await outcome
            if goal.is_cancel_requested:
                goal.canceled()
            elif result.message:
                goal.abort()
            else:
                goal.succeed()
            self._busy = False
            return result

        return execute

    def _work(self, job: Callable[[], None], result: Any, outcome: Future) -> None:
        try:
            job()
        except KeyboardInterrupt:
            self._logger.info("stopped before training began")
        except Exception as error:
            result.message = self._last_error = str(error) or type(error).__name__
            if self._parameters.autostart or not isinstance(error, PearlError):
                raise
            self._logger.error(result.message)
        finally:
            self._process.unfinished = bool(result.message)
            outcome.set_result(result)
            time.sleep(_LINGER)
        if self._parameters.autostart:
            self._process.stop.set()

    def _train(self, goal: ServerGoalHandle, result: Train.Result) -> None:
        with self._run(goal.request.steps or self._parameters.steps) as (folder, env):
            self._reports.begin(folder.config, goal.publish_feedback)
            if folder.config.stream:
                run = StreamRun(folder, env, self._reports.observe, self._halt, self._reports.note_task)
            summary = run.train() if folder.config.stream else train(folder, env, self._reports.observe, self._halt)
            if self._collisions.count is not None and not folder.config.stream:
                folder.write_summary(RobotSummary(**dict(summary), collisions=self._collisions.count))
        result.steps, result.n_abstract_states = summary.steps, summary.n_abstract_states
        result.success_rate = math.nan if summary.success_rate is None else summary.success_rate
        if summary.finished:
            result.message = ""
        self._logger.info(f"{summary.in_full()} The run is in {self._out}")

    def _solve(self, goal: ServerGoalHandle, result: Solve.Result) -> None:
        if self._config.stream is None:
            raise PearlError(f"{self._parameters.config} has no 'stream', so its agent is PEARL and takes no tasks")

        def send_feedback(progress: Train.Feedback) -> None:
            fields = progress.get_fields_and_field_types()
            goal.publish_feedback(Solve.Feedback(**{name: getattr(progress, name) for name in fields}))

        choice, target = task_from_message(goal.request.task), goal_from_message(goal.request)
        with self._run(self._parameters.steps) as (folder, env):
            self._reports.begin(folder.config, send_feedback)
            run = StreamRun(folder, env, self._reports.observe, self._halt, self._reports.note_task)
            steps = run.agent.steps
            record = run.solve(None if target and choice == TaskChoice() else choice, target, goal.request.budget)
        result.steps = run.agent.steps - steps
        if record is not None:
            result.message, result.solved = "", record.solved
            result.success_rate = math.nan if record.success_rate is None else record.success_rate
            result.chain = [option_to_message(run.agent.library.universal, option) for option in run.agent.chain]

    @contextmanager
    def _run(self, steps: int | None) -> Iterator[tuple[RunFolder, RemoteEnv]]:
        # A run that fails before it has learnt anything is removed, so having begun one is not enough.
        resume = self._parameters.resume or (self._begun and Path(self._out, MANIFEST).expanduser().exists())
        with RunFolder.begin(self._out, self._config, resume=resume, seed=self._parameters.seed, steps=steps) as folder:
            self._begun = True
            self._env = self._env or RemoteEnv(self._link)
            self._logger.info(f"training on {self._env.name} into {self._out}")
            yield folder, self._env
            self._reports.publish_latest()

    def _diagnose(self) -> Diagnosis:
        progress = self._reports.progress
        values = {name: getattr(progress, name) for name in progress.get_fields_and_field_types()}
        values |= {"interrupted_episodes": self._link.interruptions, "run": self._out}
        if self._last_error:
            return DiagnosticStatus.ERROR, self._last_error, values
        if self._link.trouble:
            return DiagnosticStatus.WARN, self._link.trouble, values
        return DiagnosticStatus.OK, "training" if self._busy else "waiting for a goal", values


def main() -> None:
    run_node("learner", Learner)


if __name__ == "__main__":
    main()
