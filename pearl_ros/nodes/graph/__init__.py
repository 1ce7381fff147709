"""Joining the ROS graph: contexts, nodes, timers and executors."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import rclpy
from builtin_interfaces.msg import Time
from rclpy.clock import Clock, ClockType
from rclpy.context import Context
from rclpy.exceptions import InvalidNamespaceException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from rclpy.validate_namespace import validate_namespace

from pearl_ros.errors import PearlError
from pearl_ros.launching import network

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
TICK = 0.1  # the longest that any wait goes without looking at its deadline or at a request to stop


@contextmanager
def open_node(name: str, namespace: str = "", args: list[str] | None = None) -> Iterator[Node]:
    """Open a ROS node for the length of a `with` block.

    The node has its own rclpy context, installs no signal handlers, and stays on this machine unless
    `PEARL_NETWORK=open` is set.

    Args:
        name: The node's name.
        namespace: The namespace in which its relative names are resolved.
        args: ROS command-line arguments, such as `sys.argv`, for remappings and parameters.
    """
    namespace = f"/{namespace.strip('/')}"
    try:
        validate_namespace(namespace)
    except InvalidNamespaceException:
        raise PearlError(f"{namespace!r} is not a ROS namespace; use letters, digits, _ and /") from None
    network.keep_local()
    context = Context()
    try:
        rclpy.init(args=args or [], context=context, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise PearlError(f"ROS did not start: {error}") from None
    try:
        node = Node(name, namespace=namespace, context=context)
        try:
            yield node
        finally:
            node.destroy_node()
    finally:
        context.try_shutdown()


def bare_node(name: str, beside: Node) -> Node:
    """A node with no parameter services or log, in the context and namespace of another."""
    return Node(
        name,
        namespace=beside.get_namespace(),
        context=beside.context,
        use_global_arguments=False,
        enable_rosout=False,
        start_parameter_services=False,
    )


def every(node: Node, period: float, callback: Callable[[], object]) -> None:
    """A timer on the steady clock, which runs even when simulated time does not."""
    node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def seconds(stamp: Time) -> float:
    return float(stamp.sec + stamp.nanosec * 1e-9)


def to_stamp(time: float) -> Time:
    sec, nanosec = divmod(round(time * 1e9), 10**9)
    return Time(sec=sec, nanosec=nanosec)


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
    """Run a node's callbacks in a background thread for the length of a `with` block.

    Args:
        node: A node from `open_node`.
    """
    spinner, done = Spinner(node), threading.Event()
    thread = threading.Thread(target=spinner.spin_until, args=(done.is_set,), daemon=True)
    thread.start()
    try:
        yield node
    finally:
        done.set()
        thread.join()
        spinner.close()


def missing_peer(peer: str, service: str, waited: float) -> PearlError:
    return PearlError(
        f"{peer} has not answered on {service} for {waited:g} s: is it running, in this namespace and "
        f"ROS_DOMAIN_ID?\n{network.HINT}"
    )
