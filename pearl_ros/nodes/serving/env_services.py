"""Any Gymnasium environment behind the describe, reset and step services."""

import threading
from contextlib import closing
from typing import Any

import gymnasium as gym

from pearl_interfaces.msg import Heartbeat
from pearl_interfaces.srv import DescribeEnv, ResetEnv, SetTask, StepEnv
from pearl_ros.envs.adapter import Adapter
from pearl_ros.errors import PearlError
from pearl_ros.nodes import protocol
from pearl_ros.nodes.graph import TICK
from pearl_ros.nodes.graph.heartbeat import SoleHeart
from pearl_ros.nodes.graph.messages import signature_to_message
from pearl_ros.nodes.graph.option_messages import boxes_to_messages, task_from_message
from pearl_ros.nodes.graph.process import Process
from pearl_ros.nodes.graph.side_node import SideNode
from pearl_ros.nodes.serving.env_host import BY_HAND, EnvHost, Lease, Outcome, Status
from pearl_ros.runs.config.stream_tasks import TaskSource


class EnvServices:
    """Resets and steps run in a worker, so heartbeats, `describe` and the node's own callbacks go on meanwhile."""

    def __init__(self, process: Process, name: str, step_timeout: float, reset_timeout: float) -> None:
        self.lease = Lease()
        self.host: EnvHost | None = None
        self._process = process
        self._name, self._step_timeout, self._reset_timeout = name, step_timeout, reset_timeout
        self._alone = threading.Event()
        self._heart = SoleHeart(process.node, protocol.ENV_HEARTBEAT, "simulator or robot bridge", self._alone.set)
        process.node.create_subscription(
            Heartbeat, protocol.LEARNER_HEARTBEAT, lambda beat: self.lease.hear(beat.sender, beat.leaving), 10
        )

    def serve(self, env: gym.Env[Any, Any], adapter: Adapter, tasks: TaskSource | None = None) -> None:
        """Serve until the process stops. Call it from a worker. `tasks` can replace `env` by another task's."""
        node, stop = self._process.node, self._process.stop
        while not self._alone.wait(TICK):
            if stop.is_set():
                return
        host = self.host = EnvHost(env, adapter, self.lease)
        signature = signature_to_message(adapter.signature)

        def describe(request: DescribeEnv.Request, response: DescribeEnv.Response) -> DescribeEnv.Response:
            response.available = (
                self.lease.claim(request.learner) if request.learner != BY_HAND else not self.lease.held
            )
            response.environment, response.name, response.signature = self._heart.sender, self._name, signature
            response.step_timeout, response.reset_timeout = self._step_timeout, self._reset_timeout
            return response

        def reset(request: ResetEnv.Request, response: ResetEnv.Response) -> ResetEnv.Response:
            if request.environment in (0, self._heart.sender):
                outcome = host.reset(request.learner, request.sequence, request.seed if request.has_seed else None)
            else:
                outcome = Outcome(Status.INTERRUPTED, "the environment restarted")
            response.status, response.message, response.state = int(outcome.status), outcome.message, outcome.state
            return response

        def step(request: StepEnv.Request, response: StepEnv.Response) -> StepEnv.Response:
            outcome = host.step(request.learner, request.sequence, request.label, request.parameters)
            response.status, response.message, response.state = int(outcome.status), outcome.message, outcome.state
            response.reward = outcome.reward
            response.terminated, response.truncated = outcome.terminated, outcome.truncated
            response.has_success, response.success = outcome.success is not None, bool(outcome.success)
            return response

        def set_task(request: SetTask.Request, response: SetTask.Response) -> SetTask.Response:
            def make() -> gym.Env[Any, Any]:
                if tasks is None:
                    raise PearlError(f"{self._name} has no stream of tasks; leave the task empty, and give a goal")
                if isinstance(goal := tasks.choose(task_from_message(request.task)), str):
                    response.goal_expression = goal
                elif goal:
                    (response.goal,) = boxes_to_messages(goal)
                return tasks.env

            before = tasks and tasks.env
            outcome = host.change(request.learner, make)
            if tasks and outcome.status != Status.OK and tasks.env is not before:  # the last task was made anew
                host.change(request.learner, lambda: tasks.env)
            response.status, response.message = int(outcome.status), outcome.message
            return response

        with closing(SideNode(node, "env")) as side:
            side.offer(ResetEnv, protocol.RESET, reset)
            side.offer(StepEnv, protocol.STEP, step)
            side.offer(SetTask, protocol.SET_TASK, set_task)
            for name in {protocol.DESCRIBE, protocol.own_describe()}:
                node.create_service(DescribeEnv, name, describe)
            node.get_logger().info(f"serving {self._name}")
            side.serve_until(stop.is_set)
