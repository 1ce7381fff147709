"""Asking a deployed policy for one episode."""

import threading
import time
from collections.abc import Callable
from contextlib import closing

from rclpy.action import ActionClient

from pearl_interfaces.action import RunPolicy
from pearl_ros.errors import PearlError
from pearl_ros.nodes.graph import Spinner, missing_peer, open_node
from pearl_ros.nodes.protocol import RUN_POLICY


def run_policy(
    goal: str, namespace: str, timeout: float, on_step: Callable[[RunPolicy.Feedback], None], stop: threading.Event
) -> RunPolicy.Result:
    """Send `goal` once, and wait for the episode to end. `stop` cancels it, and `timeout` bounds the other waits."""
    with open_node("send", namespace) as node, closing(Spinner(node)) as spinner:
        client = ActionClient(node, RunPolicy, RUN_POLICY)

        def wait_until(done: Callable[[], bool]) -> None:
            deadline = time.monotonic() + timeout
            spinner.spin_until(lambda: done() or time.monotonic() > deadline)
            if not done():
                name = node.resolve_topic_name(RUN_POLICY)
                raise missing_peer("the server of `pearl up deploy episodes:=0`", name, timeout)

        try:
            wait_until(lambda: client.server_is_ready() or stop.is_set())
            if stop.is_set():
                return RunPolicy.Result(message="stopped")
            admission = client.send_goal_async(RunPolicy.Goal(goal=goal), lambda heard: on_step(heard.feedback))
            wait_until(admission.done)
            if not admission.result().accepted:
                raise PearlError("the policy is busy with another goal, or is shutting down; try again")
            outcome = admission.result().get_result_async()
            spinner.spin_until(lambda: outcome.done() or stop.is_set() or not client.server_is_ready())
            if not outcome.done():
                admission.result().cancel_goal_async()
                wait_until(outcome.done)
            return outcome.result().result
        finally:
            client.destroy()
