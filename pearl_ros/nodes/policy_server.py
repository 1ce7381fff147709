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
from pearl_ros.nodes.protocol import RUN_POLICY
from pearl_ros.nodes.serving.option_answers import ChainAnswers, Shelf
from pearl_ros.nodes.skills.parameters import PolicyServerParameters
from pearl_ros.options.goals import Condition

# From a state to an action, and the reason for it in words.
_Explained = Callable[[Any], tuple[Any, str]]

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
        feedback, plan = RunPolicy.Feedback(), list[str]()
        self._halt.clear()
        self._playing = True
        try:
            if self._cancelled:
                raise KeyboardInterrupt
            if self._shelf is not None:
                wanted = self._goal(env, goal.request.goal.strip())
                policy = _planned(self._shelf, wanted if goal.request.goal.strip() else None, Adapter(env), plan)
            elif goal.request.goal:
                raise PearlError(
                    "this is a PEARL agent, which knows one task; train one with a stream to give it goals"
                )
            else:
                wanted, policy = None, _with_rules(spacat, self._served_policy(Adapter(env)))
            self._play(env, self._telling(goal, feedback, policy), wanted)
        except KeyboardInterrupt:
            time.sleep(_WITHDRAWAL)
            return RunPolicy.Result(steps=feedback.step, message="stopped", plan=plan)
        except (EpisodeInterrupted, PearlError) as error:
            return RunPolicy.Result(steps=feedback.step, message=str(error), plan=plan)
        finally:
            self._playing = False
        episode = self._episodes[-1]
        won = episode.success is not False  # None where the environment has no notion of success
        message = "" if won else "the episode ended without success"
        return RunPolicy.Result(success=won, steps=episode.steps, reward=episode.reward, message=message, plan=plan)

    @staticmethod
    def _telling(goal: ServerGoalHandle, feedback: RunPolicy.Feedback, policy: _Explained) -> Callable[[Any], Any]:
        def act(state: Any) -> Any:
            action, feedback.rule = policy(state)
            feedback.step += 1
            goal.publish_feedback(feedback)
            return action

        return act


def _with_rules(spacat: SpaCat, policy: Callable[[Any], Any]) -> _Explained:
    by_leaf = {rule.leaf: str(rule) for rule in rules(spacat)}
    return lambda state: (policy(state), by_leaf[spacat.leaf(state)])


def _planned(shelf: Shelf, goal: Condition | None, adapter: Adapter, plan: list[str]) -> _Explained:
    """The last task's chain or else one for `goal`, planned from the first state. Its options are put in `plan`."""
    answers, draws = ChainAnswers(), 0

    def act(state: Any) -> tuple[Any, str]:
        nonlocal draws
        if not draws:
            chosen = shelf if goal is None else shelf.aimed_at(goal, state)
            answers.serve(chosen)
            plan.extend(map(str, chosen.chain))
        option, answer = answers.decide(state.tolist(), draws)
        if answer.unfamiliar:
            raise PearlError(f"stopping, since the policy could only guess: {answer.message}")
        draws = answer.draws
        return adapter.action(answer.action.label, answer.parameters), str(option)

    return act


def main() -> None:
    run_node("policy_server", lambda process: PolicyServer(process).start())


if __name__ == "__main__":
    main()
