"""Sending to an action, a service or a topic of any type, and following what was sent to its end.

An action is called through the three services that it consists of. rclpy's ActionClient cannot cancel a goal before it
is accepted, and loses the answer to one that is sent from another thread than the one that spins.
"""

import time
import uuid
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from action_msgs.msg import GoalInfo, GoalStatus
from action_msgs.srv import CancelGoal
from rclpy.client import Client
from rclpy.node import Node, NodeNameNonExistentError
from rclpy.task import Future
from unique_identifier_msgs.msg import UUID

from pearl_ros.robot.interlock import Monitor
from pearl_ros.robot.skills.env import Ending
from pearl_ros.robot.skills.task import Command

SEND_GOAL = "/_action/send_goal"

_ASK_PERIOD = 1.0  # wall seconds between two questions about one goal
_ACCEPT_TIMEOUT = 5.0  # wall seconds, after which the server is asked whether it has the goal at all
ENDINGS = {
    GoalStatus.STATUS_SUCCEEDED: Ending.SUCCEEDED,
    GoalStatus.STATUS_ABORTED: Ending.FAILED,
    GoalStatus.STATUS_CANCELED: Ending.CANCELLED,
}


class Sent:
    """A `Request`. By itself it is a message on a topic, which is over once it is published."""

    def __init__(self, ending: Ending | None = None) -> None:
        self.ending, self.detail, self.over = ending, "", ending is not None

    def cancel(self) -> None:
        """Ask the server to stop, if it can be asked."""

    def watch(self) -> None:
        """Look for a lost server. It is called a few times a second."""

    def _end(self, ending: Ending, answer: Any = None) -> None:
        if ending is Ending.SUCCEEDED and getattr(answer, "success", None) is False:
            ending = Ending.FAILED
        self.detail = str(getattr(answer, "message", "") or getattr(answer, "error_msg", ""))
        self.ending, self.over = self.ending or ending, True


class Port:
    """The way to one action, service or topic, whose full name is `name`."""

    def __init__(self, node: Node, monitor: Monitor, name: str, interface: Any) -> None:
        self.node, self.monitor, self.name, self.interface = node, monitor, name, interface

    def is_ready(self) -> bool:
        raise NotImplementedError

    def send(self, message: Any, timeout: float) -> Sent:
        raise NotImplementedError

    def call(self, client: Client, request: Any, on_answer: Callable[[Any], None]) -> Future:
        def answered(future: Future) -> None:
            with self.monitor.news():
                on_answer(future.result())

        future = client.call_async(request)
        future.add_done_callback(answered)
        return future


class TopicPort(Port):
    def __init__(self, node: Node, monitor: Monitor, name: str, interface: Any) -> None:
        super().__init__(node, monitor, name, interface)
        # Never latched: a driver that starts later would carry out an old command.
        self._publisher = node.create_publisher(interface, name, 10)

    def is_ready(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def send(self, message: Any, timeout: float) -> Sent:
        self._publisher.publish(message)
        return Sent(Ending.SUCCEEDED)


class ServicePort(Port):
    def __init__(self, node: Node, monitor: Monitor, name: str, interface: Any) -> None:
        super().__init__(node, monitor, name, interface)
        self.client = node.create_client(interface, name)

    def is_ready(self) -> bool:
        return bool(self.client.service_is_ready())

    def send(self, message: Any, timeout: float) -> Sent:
        return _ServiceCall(self, message, timeout)


class ActionPort(Port):
    def __init__(self, node: Node, monitor: Monitor, name: str, interface: Any) -> None:
        super().__init__(node, monitor, name, interface)
        self.goals = node.create_client(interface.Impl.SendGoalService, name + SEND_GOAL)
        self.results = node.create_client(interface.Impl.GetResultService, f"{name}/_action/get_result")
        self.cancels = node.create_client(CancelGoal, f"{name}/_action/cancel_goal")

    def is_ready(self) -> bool:
        return all(client.service_is_ready() for client in (self.goals, self.results, self.cancels))

    def send(self, message: Any, timeout: float) -> Sent:
        return _Goal(self, message)


def port_name(node: Node, command: Command) -> str:
    resolve = node.resolve_topic_name if command.call.topic else node.resolve_service_name
    return str(resolve(command.call.name))


PORTS = {"action": ActionPort, "service": ServicePort, "topic": TopicPort}


class _ServiceCall(Sent):
    """It cannot be cancelled. Once it is unwanted, it has its time-out again to answer before the robot goes on."""

    def __init__(self, port: ServicePort, request: Any, timeout: float) -> None:
        super().__init__()
        self._port, self._timeout = port, timeout
        self._given_up_at = float("inf")
        self._nodes = Counter(port.node.get_node_names_and_namespaces())
        port.call(port.client, request, lambda answer: self._end(Ending.SUCCEEDED, answer))

    def cancel(self) -> None:
        self._given_up_at = min(self._given_up_at, time.monotonic() + max(self._timeout, _ACCEPT_TIMEOUT))

    def watch(self) -> None:
        if not self._port.is_ready() or self._restarted() or time.monotonic() > self._given_up_at:
            self._end(Ending.LOST)

    def _restarted(self) -> bool:
        """A killed server stays in the graph for 20 s, but its successor shows as a new node with that service."""
        node = self._port.node
        for name, namespace in Counter(node.get_node_names_and_namespaces()) - self._nodes:
            with suppress(NodeNameNonExistentError):
                if self._port.name in dict(node.get_service_names_and_types_by_node(name, namespace)):
                    return True
        return False


class _Goal(Sent):
    """The goal is sent once. Its result is asked for again and again, as a restarted server then disowns it.

    Silence proves nothing: a server with one thread answers nobody while it works.
    """

    def __init__(self, port: ActionPort, goal: Any) -> None:
        super().__init__()
        self._port, self._id = port, UUID(uuid=list(uuid.uuid4().bytes))
        self._unwanted = False
        self._questions: list[tuple[Client, Future]] = []
        self._next_question = time.monotonic() + _ACCEPT_TIMEOUT
        port.call(port.goals, port.goals.srv_type.Request(goal_id=self._id, goal=goal), self._on_acceptance)

    def cancel(self) -> None:
        if not self._unwanted:
            self._unwanted = True
            self._next_question = min(self._next_question, time.monotonic() + _ASK_PERIOD)
            self._ask_to_cancel()

    def watch(self) -> None:
        if not self._port.is_ready():
            self.ending = self.ending or Ending.LOST  # but not over: it may be only the network that is down
        elif time.monotonic() >= self._next_question:
            self._ask()

    def _on_acceptance(self, answer: Any) -> None:
        if not answer.accepted:
            self._end(Ending.REJECTED)
            return
        self._unwanted |= self.over  # accepted after all
        self.over = False
        self._ask()

    def _ask(self) -> None:
        self._next_question = time.monotonic() + _ASK_PERIOD
        if self._unwanted:
            self._ask_to_cancel()
        results = self._port.results
        future = self._port.call(results, results.srv_type.Request(goal_id=self._id), self._on_result)
        self._questions.append((results, future))

    def _ask_to_cancel(self) -> None:
        """By the goal's id, so that nobody else's goal is cancelled."""
        request = CancelGoal.Request(goal_info=GoalInfo(goal_id=self._id))
        self._questions.append((self._port.cancels, self._port.call(self._port.cancels, request, lambda _: None)))

    def _on_result(self, answer: Any) -> None:
        self._end(ENDINGS.get(answer.status, Ending.LOST), answer.result)
        while self._questions:
            client, future = self._questions.pop()
            client.remove_pending_request(future)
