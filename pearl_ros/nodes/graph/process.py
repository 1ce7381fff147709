"""What every node's `main` does: read parameters, spin, run workers, stop cleanly and say why."""

import difflib
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import NoReturn, TypeVar

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from pydantic import ValidationError
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from pearl_ros.errors import PearlError, explain
from pearl_ros.nodes import protocol
from pearl_ros.nodes.graph import Spinner, every, open_node
from pearl_ros.nodes.graph.quick_spinner import QuickSpinner
from pearl_ros.nodes.parameters import NodeParameters

Model = TypeVar("Model", bound=NodeParameters)
Diagnosis = tuple[bytes, str, dict[str, object]]  # a DiagnosticStatus level, a message, and named values


class Process:
    """The main thread only spins `node`, so it always answers. Whatever may block goes to a worker."""

    def __init__(self, node: Node, stop: threading.Event) -> None:
        self.node = node
        self.stop = stop
        self.cleanup = ExitStack()  # unwound when the workers have ended
        self.unfinished = False  # whether stopping now leaves undone what the node was started for
        self._workers: list[tuple[threading.Thread, float]] = []
        self._failure: Exception | None = None

    def work(self, job: Callable[[], None], patience: float = float("inf")) -> None:
        """Run `job` in a thread; its error ends the process. It has `patience` seconds to heed `stop`."""
        thread = threading.Thread(target=self._guarded, args=(job,), daemon=True)
        self._workers.append((thread, patience))
        thread.start()

    def fail(self, error: Exception) -> None:
        self._failure = self._failure or error
        self.stop.set()

    def report(self, diagnose: Callable[[], Diagnosis]) -> Callable[[], None]:
        """Publish the node's health on /diagnostics every second, and whenever the result is called."""
        publisher = self.node.create_publisher(DiagnosticArray, "/diagnostics", 10)

        def publish() -> None:
            level, message, values = diagnose()
            status = DiagnosticStatus(
                level=level,
                name=self.node.get_fully_qualified_name(),
                message=message,
                values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
            )
            array = DiagnosticArray(status=[status])
            array.header.stamp = self.node.get_clock().now().to_msg()
            publisher.publish(array)

        every(self.node, 1.0, publish)
        return publish

    def run(self, build: Callable[["Process"], object], quick: bool = False) -> None:
        spinner = QuickSpinner(self.node) if quick else Spinner(self.node)
        self._guarded(lambda: build(self))
        self._spin(spinner, self.stop.is_set)
        stopped = time.monotonic()
        self._spin(
            spinner,
            lambda: (
                not any(
                    thread.is_alive() and time.monotonic() - stopped < patience for thread, patience in self._workers
                )
            ),
        )
        self.cleanup.close()
        spinner.close()
        if self._failure:
            raise self._failure

    def _spin(self, spinner: Spinner | QuickSpinner, done: Callable[[], bool]) -> None:
        while not done():  # after an error in a callback too, for the workers may have a checkpoint to write
            self._guarded(spinner.spin_once)

    def _guarded(self, job: Callable[[], object]) -> None:
        try:
            job()
        except Exception as error:
            self.fail(error)


def run_node(name: str, build: Callable[[Process], object], quick: bool = False) -> NoReturn:
    """Exit 0 when stopped, by a signal or by the node itself, and 1 with the cause on an error.

    A launch ends as its leader does, so in one, a node that leaves its work unfinished exits with `UNFINISHED`.
    """
    stop = threading.Event()

    def on_signal(*_: object) -> None:
        # A launcher passes on the Ctrl-C that the terminal has sent already; the second must not cut a checkpoint.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        stop.set()

    signal.signal(signal.SIGINT, on_signal)
    signal.signal(signal.SIGTERM, on_signal)
    try:
        with open_node(name, args=sys.argv) as node:
            process = Process(node, stop)
            process.run(build, quick)
    except PearlError as error:
        sys.exit(f"{name}: {error}")
    sys.exit(protocol.UNFINISHED if process.unfinished and protocol.LAUNCH in os.environ else 0)


def read_parameters(node: Node, model: type[Model]) -> Model:
    """Declare the model's fields as read-only ROS parameters of any type, and let the model convert them."""
    # A parameter file may be shared with other nodes, so only a name that looks like one of ours is a mistake.
    known = set(model.model_fields).union(*(each.model_fields for each in NodeParameters.__subclasses__()))
    for name in node._parameter_overrides.keys() - known:
        if closest := difflib.get_close_matches(name, model.model_fields, n=1, cutoff=0.8):
            raise PearlError(f"unknown parameter '{name}'. Did you mean '{closest[0]}'?")
    given = {}
    for name, field in model.model_fields.items():
        descriptor = ParameterDescriptor(description=field.description or "", read_only=True, dynamic_typing=True)
        default = None if field.is_required() else field.get_default(call_default_factory=True)
        if not node.has_parameter(name):  # rclpy declares use_sim_time
            node.declare_parameter(name, default, descriptor)
        value = node.get_parameter_or(name).value
        if value is not None and value != "":  # a launch file has no other way to leave an argument unset
            given[name] = value
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise PearlError(f"parameter {explain(error, model)}") from None
