"""Joining the ROS graph: contexts, nodes, timers and calls that cannot hang."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import rclpy
from rclpy.client import Client
from rclpy.clock import Clock, ClockType
from rclpy.context import Context
from rclpy.exceptions import InvalidNamespaceException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions

from pearl_ros.errors import PearlError
from pearl_ros.launching import network

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
TICK = 0.1  # the longest that any wait goes without looking at its deadline or at a request to stop
_FIRST_RESEND, _SLOWEST_RESEND = 0.5, 2.0


@contextmanager
def open_node(name: str, namespace: str = "", args: list[str] | None = None) -> Iterator[Node]:
    """A node in a context of its own, which leaves signals to the caller."""
    network.keep_local()
    context = Context()
    try:
        rclpy.init(args=args or [], context=context, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise PearlError(f"ROS did not start: {error}") from None
    try:
        try:
            node = Node(name, namespace=namespace, context=context)
        except InvalidNamespaceException:
            raise PearlError(f"{namespace!r} is not a ROS namespace; use letters, digits, _ and /") from None
        try:
            yield node
        finally:
            node.destroy_node()
    finally:
        context.try_shutdown()


def every(node: Node, period: float, callback: Callable[[], None]) -> None:
    """A timer on the steady clock, which runs even when simulated time does not."""
    node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


class Spinner:
    """A node's executor, whose `spin_once` returns within a tick."""

    def __init__(self, node: Node) -> None:
        self.node = node
        every(node, TICK, lambda: None)  # cheaper than a time-out, for which rclpy makes a timer on each wait
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)

    def spin_once(self) -> None:
        self._executor.spin_once()

    def spin_until(self, done: Callable[[], bool]) -> None:
        while not done():
            self.spin_once()

    def close(self) -> None:
        self._executor.shutdown()


@contextmanager
def spinning(node: Node) -> Iterator[Node]:
    """Run the node's callbacks in a background thread."""
    spinner, done = Spinner(node), threading.Event()
    thread = threading.Thread(target=spinner.spin_until, args=(done.is_set,), daemon=True)
    thread.start()
    try:
        yield node
    finally:
        done.set()
        thread.join()
        spinner.close()


class SideNode(Spinner):
    """A bare second node, for one thread to spin by itself.

    Work that blocks here never stalls the main node. It is also the fast way to serve or call: an rclpy executor
    pays on every wake-up for every entity that it holds. The main node's remappings apply.
    """

    def __init__(self, main: Node, job: str) -> None:
        self._main = main
        super().__init__(
            Node(
                f"{main.get_name()}_{job}",
                namespace=main.get_namespace(),
                context=main.context,
                use_global_arguments=False,
                enable_rosout=False,
                start_parameter_services=False,
            )
        )

    def serve(self, service_type: Any, name: str, callback: Callable[[Any, Any], Any]) -> None:
        self.node.create_service(service_type, self._main.resolve_service_name(name), callback)

    def client(self, service_type: Any, name: str) -> Client:
        return self.node.create_client(service_type, self._main.resolve_service_name(name))

    def call(self, client: Client, request: Any, keep_waiting: Callable[[float], None]) -> Any:
        """The response to a request that is safe to repeat. `keep_waiting(seconds so far)` raises to give up.

        DDS drops a request without a word if its server dies or is not yet fully discovered, so it is sent again.
        """
        started = next_send = time.monotonic()
        pause = _FIRST_RESEND
        futures = []
        try:
            while True:
                now = time.monotonic()
                keep_waiting(now - started)
                if now >= next_send and client.service_is_ready():
                    futures.append(client.call_async(request))
                    next_send, pause = now + pause, min(2 * pause, _SLOWEST_RESEND)
                self.spin_once()
                for future in futures:
                    if future.done():
                        return future.result()
        finally:
            for future in futures:
                client.remove_pending_request(future)

    def close(self) -> None:
        super().close()
        self.node.destroy_node()


def missing_peer(peer: str, service: str, seconds: float) -> PearlError:
    return PearlError(
        f"{peer} has not answered on {service} for {seconds:g} s: is it running, in this namespace and "
        f"ROS_DOMAIN_ID?\n{network.HINT}"
    )
