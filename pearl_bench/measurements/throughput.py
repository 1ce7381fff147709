"""How fast the three nodes train, against how fast rclpy calls an empty service on the same machine."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.task import Future
from std_srvs.srv import Empty

from pearl_interfaces.action import Train
from pearl_interfaces.msg import Episode
from pearl_ros.errors import PearlError
from pearl_ros.nodes import protocol
from pearl_ros.nodes.graph import Spinner, bare_node, open_node
from pearl_ros.nodes.graph.process import Process, run_node
from pearl_ros.runs.config.schema import load_config
from pearl_ros.runs.folder.stored_config import store_config

_EMPTY = "empty"
_TIMEOUT = 600.0


class Throughput(NamedTuple):
    """Both rates are by the wall clock."""

    training_steps_per_second: float
    empty_calls_per_second: float

    @property
    def ratio(self) -> float:
        return self.training_steps_per_second / self.empty_calls_per_second


def measure_throughput(config: str = "office", rounds: int = 5, steps: int = 10_000) -> Throughput:
    """Take turns at `steps` of training and as many empty calls, so that a change in load falls on both.

    Training is timed between the first and the last episode that the learner publishes in a round.
    """
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        store_config(load_config(config).override(evaluation_episodes=0), folder / "config.yaml")
        node = stack.enter_context(open_node("throughput", f"/throughput_{os.getpid()}"))
        processes = [
            stack.enter_context(started(module, node.get_namespace(), folder))
            for module in ("simulator", "abstraction_server", __name__, "learner")
        ]
        bench = _Bench(node, processes, stack)
        turns = [(*bench.train(steps * (turn + 1)), bench.call_empty(steps)) for turn in range(rounds)]
    trained, training_time, calling_time = map(sum, zip(*turns, strict=True))
    return Throughput(trained / training_time, rounds * steps / calling_time)


class _Bench:
    def __init__(self, node: Node, processes: list[subprocess.Popen[bytes]], stack: ExitStack) -> None:
        self._processes = processes
        self._spinner = stack.enter_context(closing(Spinner(node)))
        caller = bare_node("empty_client", node)
        stack.callback(caller.destroy_node)
        self._caller = stack.enter_context(closing(Spinner(caller)))
        self._empty = caller.create_client(Empty, _EMPTY)
        self._train = ActionClient(node, Train, protocol.TRAIN)
        stack.callback(self._train.destroy)
        self._episodes: list[tuple[int, float]] = []
        node.create_subscription(Episode, protocol.EPISODES, self._on_episode, 1000)
        self._wait(lambda: self._train.server_is_ready() and self._empty.service_is_ready())

    def train(self, total_steps: int) -> tuple[int, float]:
        """The steps that were timed, and their seconds."""
        self._episodes.clear()
        goal = self._result(self._train.send_goal_async(Train.Goal(steps=total_steps)))
        result = self._result(goal.get_result_async()).result
        if result.message or len(self._episodes) < 2:
            raise PearlError(result.message or "a round must hold two episodes or more; give it more steps")
        (first_step, start), (last_step, end) = self._episodes[0], self._episodes[-1]
        return last_step - first_step, end - start

    def call_empty(self, count: int) -> float:
        """The seconds that `count` calls take, between two bare nodes on rclpy's standard executor."""
        start = time.monotonic()
        for _ in range(count):
            future = self._empty.call_async(Empty.Request())
            while not future.done():
                self._caller.spin_once()
                if time.monotonic() - start > _TIMEOUT:
                    raise PearlError(f"{self._empty.srv_name} has stopped answering")
        return time.monotonic() - start

    def _on_episode(self, episode: Episode) -> None:
        self._episodes.append((episode.total_steps, time.monotonic()))

    def _result(self, future: Future) -> Any:
        self._wait(future.done)
        return future.result()

    def _wait(self, done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _TIMEOUT
        while not done():
            self._spinner.spin_once()
            if time.monotonic() > deadline or any(process.poll() is not None for process in self._processes):
                raise PearlError("a node of the measurement has ended or hung")


@contextmanager
def started(module: str, namespace: str, folder: Path, *ros_arguments: str) -> Iterator[subprocess.Popen[bytes]]:
    """A process for `module`, which is one of our nodes unless its full name is given."""
    module = module if "." in module else f"pearl_ros.nodes.{module}"
    command = [sys.executable, "-m", module, "--ros-args", "-r", f"__ns:={namespace}"]
    command += ["-p", "config:=config.yaml", "-p", "autostart:=false", "--log-level", "error", *ros_arguments]
    with subprocess.Popen(command, cwd=folder) as process:
        try:
            yield process
        finally:
            process.terminate()


def _serve_empty(process: Process) -> None:
    def serve() -> None:
        node = bare_node("empty_service", process.node)
        node.create_service(Empty, _EMPTY, lambda _, response: response)
        with closing(Spinner(node)) as spinner:
            spinner.spin_until(process.stop.is_set)

    process.work(serve)


if __name__ == "__main__":
    run_node("empty_server", _serve_empty)
