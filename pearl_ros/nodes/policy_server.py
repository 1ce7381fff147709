"""A deployed policy as the action `policy/run`, for a behaviour tree or a mission script to call."""

import threading
import time
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.task import Future

from pearl_interfaces.action import RunPolicy
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.words import rules
from pearl_ros.envs.adapter import Adapter
from pearl_ros.errors import EpisodeInterrupted, PearlError
from pearl_ros.nodes.driver import Driver
from pearl_ros.nodes.graph import TICK, every
from pearl_ros.nodes.graph.process import Process, read_parameters, run_node
from pearl_ros.nodes.graph.remote_env import RemoteEnv
from pearl_ros.nodes.skills.parameters import PolicyServerParameters

RUN_POLICY = "policy/run"

_WITHDRAWAL = 0.25  # seconds for which the environment is told that a cancelled step is no longer wanted


class PolicyServer(Driver):
    """One goal at a time. An episode that is interrupted is not tried again: that is for the caller to decide."""

    def __init__(self, process: Process) -> None:
        self._halt = threading.Event()
        super().__init__(process, read_parameters(process.node, PolicyServerParameters), self._halt)
        self._goals: SimpleQueue[tuple[ServerGoalHandle, Future]] = SimpleQueue()
        self._busy = self._playing = self._cancelled = False
        server = ActionServer(
            process.node, RunPolicy, RUN_POLICY, self._execute, goal_callback=self._admit, cancel_callback=self._cancel
        )
        process.cleanup.callback(server.destroy)
        every(process.node, TICK, self._heed_stop)

    def _heed_stop(self) -> None:
        if self._process.stop.is_set():
            self._halt.set()

    def _admit(self, _: RunPolicy.Goal) -> GoalResponse:
        if self._busy or self._process.stop.is_set():
            return GoalResponse.REJECT
        self._busy, self._cancelled = True, False
        return GoalResponse.ACCEPT

    def _cancel(self, _: ServerGoalHandle) -> CancelResponse:
        self._cancelled = True
        if self._playing:
            self._halt.set()
        return CancelResponse.ACCEPT

    async def _execute(self, goal: ServerGoalHandle) -> RunPolicy.Result:
        outcome = Future(executor=self._process.node.executor)
        self._goals.put((goal, outcome))
        result = await outcome
        (goal.canceled if goal.is_cancel_requested else goal.succeed if result.success else goal.abort)()
        self._busy = False
        return result

    def _drive(self) -> None:
        spacat, env = self._connect()
        self._logger.info(f"waiting for a goal on {RUN_POLICY}")
        while not self._process.stop.is_set():
            try:
                goal, outcome = self._goals.get(timeout=TICK)
            except Empty:
                continue
            outcome.set_result(self._run(goal, spacat, env))
        time.sleep(_WITHDRAWAL)  # for a last result to reach its caller

    def _run(self, goal: ServerGoalHandle, spacat: SpaCat, env: RemoteEnv) -> RunPolicy.Result:
        feedback = RunPolicy.Feedback()
        self._halt.clear()
        self._playing = True
        try:
            if self._cancelled:
                raise KeyboardInterrupt
            self._play(env, self._telling(goal, feedback, spacat, self._served_policy(Adapter(env))))
        except KeyboardInterrupt:
            time.sleep(_WITHDRAWAL)
            return RunPolicy.Result(steps=feedback.step, message="stopped")
        except (EpisodeInterrupted, PearlError) as error:
            return RunPolicy.Result(steps=feedback.step, message=str(error))
        finally:
            self._playing = False
        episode = self._episodes[-1]
        won = episode.success is not False  # None where the environment has no notion of success
        message = "" if won else "the episode ended without success"
        return RunPolicy.Result(success=won, steps=episode.steps, reward=episode.reward, message=message)

    @staticmethod
    def _telling(
        goal: ServerGoalHandle, feedback: RunPolicy.Feedback, spacat: SpaCat, policy: Callable[[Any], Any]
    ) -> Callable[[Any], Any]:
        by_leaf = {rule.leaf: str(rule) for rule in rules(spacat)}

        def act(state: Any) -> Any:
            action = policy(state)
            feedback.step, feedback.rule = feedback.step + 1, by_leaf[spacat.leaf(state)]
            goal.publish_feedback(feedback)
            return action

        return act


def main() -> None:
    run_node("policy_server", lambda process: PolicyServer(process).start())


if __name__ == "__main__":
    main()
