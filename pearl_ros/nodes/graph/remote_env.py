"""The environment services as a Gymnasium environment."""

import threading
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rclpy.client import Client
from rclpy.node import Node

from pearl_interfaces.msg import EnvStatus, Heartbeat
from pearl_interfaces.srv import DescribeEnv, ResetEnv, SetTask, StepEnv
from pearl_ros.envs.adapter import FlatEnv
from pearl_ros.errors import EpisodeInterrupted, PearlError
from pearl_ros.nodes import protocol
from pearl_ros.nodes.graph import missing_peer
from pearl_ros.nodes.graph.heartbeat import Heart
from pearl_ros.nodes.graph.messages import signature_from_message
from pearl_ros.nodes.graph.option_messages import goal_from_message, task_to_message
from pearl_ros.nodes.graph.side_node import SideNode
from pearl_ros.runs.config.stream_tasks import TaskChoice, TaskGoal

_PEER = "the environment (simulator or robot bridge)"
_SUSPICIOUS_SILENCE = 2.0
_LOADING_TIMEOUT = 300.0  # for an environment that has a heartbeat but no services yet


class EnvLink:
    """Calls to the environment, which may take as long as it says that they may while its heart beats.

    Once `stop` is set, the call in progress and all later ones raise KeyboardInterrupt, and a robot stops at once.
    """

    def __init__(self, node: Node, peer_timeout: float, stop: threading.Event) -> None:
        self.trouble = ""  # why the call in progress is overdue
        self.interruptions = 0
        self._logger = node.get_logger()
        self._peer_timeout, self._stop = peer_timeout, stop
        self._heard = -float("inf")
        self._sender = self._claimed = 0  # the environment last heard, and the one last described
        self._heart = Heart(node, protocol.LEARNER_HEARTBEAT, protocol.LEARNER_HEARTBEAT_PERIOD, stop.is_set)
        self.learner = self._heart.sender
        node.create_subscription(Heartbeat, protocol.ENV_HEARTBEAT, self._hear, 10)
        self._side = SideNode(node, "env")
        self._describe = self._side.client(DescribeEnv, protocol.own_describe())
        self._describe_name = node.resolve_service_name(protocol.DESCRIBE)
        self.reset = self._side.client(ResetEnv, protocol.RESET)
        self.step = self._side.client(StepEnv, protocol.STEP)
        self.set_task = self._side.client(SetTask, protocol.SET_TASK)

    def claim(self) -> DescribeEnv.Response:
        """The environment's description, once it is ours. A killed learner's lease is waited out."""
        refused_since = None
        while True:
            description = self.call(self._describe, DescribeEnv.Request(learner=self.learner), _LOADING_TIMEOUT)
            if description.available:
                self._claimed = description.environment
                return description
            refused_since = refused_since or time.monotonic()
            if time.monotonic() - refused_since > protocol.LEASE + 1:
                raise PearlError(
                    f"another learner is using the environment at {self._describe_name}; "
                    "stop it, or give this experiment its own with namespace:=NAME"
                )
            self._stop.wait(protocol.HEARTBEAT_PERIOD)

    def call(self, client: Client, request: Any, timeout: float) -> Any:
        name = self._describe_name if client is self._describe else client.srv_name

        def keep_waiting(waited: float) -> None:
            if self._stop.is_set():
                raise KeyboardInterrupt
            silence = min(waited, time.monotonic() - self._heard)
            if silence > self._peer_timeout:
                raise missing_peer(_PEER, name, self._peer_timeout)
            if silence > _SUSPICIOUS_SILENCE and not self.trouble:
                self.trouble = f"{_PEER} is silent on {name}"
                self._logger.warning(f"{self.trouble}; waiting up to {self._peer_timeout:g} s")
            limit = timeout if self._sender == self._claimed else max(timeout, _LOADING_TIMEOUT)
            if waited - silence > limit:
                raise PearlError(f"{_PEER} is alive, but {name} has overrun its limit of {limit:g} s")

        try:
            return self._side.call(client, request, keep_waiting)
        finally:
            self.trouble = ""

    def interrupted(self, cause: str) -> None:
        self.interruptions += 1
        self._logger.warning(f"dropping the episode: {cause}", throttle_duration_sec=5.0)
        self._stop.wait(protocol.HEARTBEAT_PERIOD)  # a robot that is not ready may refuse every reset at once

    def close(self) -> None:
        self._heart.leave()
        self._side.close()

    def _hear(self, beat: Heartbeat) -> None:
        self._sender, self._heard = beat.sender, time.monotonic()


class RemoteEnv(FlatEnv):
    """Whatever serves `env/*` in the link's namespace. The link's node must be spinning in another thread.

    `reset` and `step` raise EpisodeInterrupted if the episode is lost; the next `reset` goes on.
    It is also a `TaskSource`.
    """

    def __init__(self, link: EnvLink) -> None:
        self._link = link
        self._description = link.claim()
        self._sequence = 0
        self._interrupted = False
        self._task: TaskChoice | None = None
        self.name: str = self._description.name
        super().__init__(signature_from_message(self._description.signature))

    @property
    def env(self) -> "RemoteEnv":
        return self

    def choose(self, choice: TaskChoice) -> TaskGoal:
        request = SetTask.Request(learner=self._link.learner, task=task_to_message(choice))
        response = self._link.call(self._link.set_task, request, self._description.reset_timeout)
        if response.status != EnvStatus.OK:
            raise PearlError(f"{self._link.set_task.srv_name}: {response.message}")
        self._task = choice
        return goal_from_message(response)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.float64], dict[str, Any]]:
        if self._interrupted:
            self._describe_again()
        request = ResetEnv.Request(
            environment=self._description.environment, has_seed=seed is not None, seed=int(seed or 0)
        )
        response = self._call(self._link.reset, request, self._description.reset_timeout)
        return np.array(response.state), {}

    def step(self, action: Any) -> tuple[NDArray[np.float64], float, bool, bool, dict[str, Any]]:
        label, parameters = self.split(action)
        request = StepEnv.Request(label=int(label), parameters=parameters.tolist())
        response = self._call(self._link.step, request, self._description.step_timeout)
        info = {"is_success": response.success} if response.has_success else {}
        return np.array(response.state), response.reward, response.terminated, response.truncated, info

    def _call(self, client: Client, request: Any, timeout: float) -> Any:
        self._sequence += 1
        request.learner, request.sequence = self._link.learner, self._sequence
        response = self._link.call(client, request, timeout)
        if response.status == EnvStatus.INTERRUPTED:
            self._interrupted = True
            self._link.interrupted(response.message)
            raise EpisodeInterrupted(response.message)
        if response.status != EnvStatus.OK:
            raise PearlError(f"{client.srv_name}: {response.message}")
        return response

    def _describe_again(self) -> None:
        """Go on with a restarted environment only if it is the same one."""
        description = self._link.claim()
        before = signature_from_message(self._description.signature)
        differences = before.differences(signature_from_message(description.signature))
        if description.name != self.name:
            differences.insert(0, f"it was {self.name} and is {description.name}")
        if differences:
            raise PearlError(f"the environment restarted as a different one: {'; '.join(differences)}")
        self._description, self._interrupted = description, False
        if self._task is not None:
            self.choose(self._task)
