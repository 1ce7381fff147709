"""Whether the virtual robot touches anything when a sensor fails at a random moment, with real processes."""

import os
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger

from pearl_bench.measurements.tables import Table
from pearl_bench.measurements.throughput import started
from pearl_ros.errors import EpisodeInterrupted, PearlError
from pearl_ros.nodes.graph import TICK, open_node, spinning
from pearl_ros.nodes.graph.remote_env import EnvLink, RemoteEnv
from pearl_ros.nodes.robot import interlock, topics
from pearl_ros.robot.mobile.task import NAVIGATION
from pearl_sim.mobile.faults import FAULTS

# Pillars that are not on the map, so that only the lidar keeps the robot off them. One is in each move's way.
_START = [-1.9, -0.6]
_PILLARS = [[-1.25, -0.6, 0.15], [-1.9, 0.05, 0.15], [-2.55, -0.6, 0.15], [-1.9, -1.25, 0.15]]
_LATEST = 3.0  # seconds of driving within which the fault begins
_MOVES = 8  # at least, unless the robot is stopped
_BLIND_REPORTS = 5  # about as many seconds
_TIMEOUT = 180.0


class FaultResult(NamedTuple):
    fault: str
    episodes: int
    stopped: int  # episodes that were interrupted
    helped: int  # episodes after which the operator had to put the robot back
    collisions: int


def collision_table() -> Table:
    heads = ["Fault", "Episodes", "Stopped", "Needed the operator", "Collisions"]
    return [heads] + [list(map(str, row)) for row in measure_sensor_faults()]


def measure_sensor_faults(episodes: int = 50, seed: int = 0) -> list[FaultResult]:
    """In each episode the robot moves at random among four pillars, and one fault begins and lasts for 5 s.

    The lidar's blind zone is 0.3 m. An episode's collisions include those of the drive home. It takes a few minutes.
    """
    rng = np.random.default_rng(seed)
    played, stopped, helped, collisions = (Counter[str]() for _ in range(4))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        node = stack.enter_context(open_node("sensor_faults", f"/sensor_faults_{os.getpid()}"))
        stack.enter_context(spinning(node))
        bench = _Bench(node, folder, stack)
        for _ in range(episodes):
            fault, before = FAULTS[rng.integers(len(FAULTS))], bench.collisions.count or 0
            played[fault] += 1
            stopped[fault] += bench.play(fault, rng)
            helped[fault] += bench.helped
            collisions[fault] += (bench.collisions.count or 0) - before
        if bench.collisions.count is None:
            raise PearlError("the virtual robot never gave its count of collisions")
    return [FaultResult(fault, played[fault], stopped[fault], helped[fault], collisions[fault]) for fault in FAULTS]


class _Bench:
    """Stands in for the learner, and for the operator if the bridge asks for one or stays blind after the fault."""

    def __init__(self, node: Node, folder: Path, stack: ExitStack) -> None:
        task = f"{{id: {NAVIGATION}, start: {_START}}}"
        (folder / "config.yaml").write_text(f"env: {task}\nrobot: {{like: virtual}}", encoding="utf-8")
        clock = "-r", "/clock:=clock", "-p", "use_sim_time:=true"
        own_tf = "-r", "/tf:=tf", "-r", "/tf_static:=tf_static"
        for module, *arguments in (
            ("virtual_robot", "-p", f"obstacles:='{_PILLARS}'", "-p", "range_min:=0.3"),
            ("bridge", *clock),
            ("safety_filter", *clock, "-p", "armed:=true"),
        ):
            stack.enter_context(started(module, node.get_namespace(), folder, *own_tf, *arguments))
        self.collisions = topics.Collisions(node)
        self._namespace = node.get_namespace()
        self.helped = False
        self._faults_begun, self._healthy, self._blind_reports = 0, True, 0
        self._injector = node.create_publisher(String, topics.FAULT, 1)
        self._put_back, self._ready = (node.create_client(Trigger, name) for name in (topics.PUT_BACK, interlock.READY))
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 100)
        self._env = RemoteEnv(stack.enter_context(closing(EnvLink(node, _TIMEOUT, threading.Event()))))
        self._reset()

    def play(self, fault: str, rng: np.random.Generator) -> bool:
        """Whether the robot was stopped. It is driven on for as long as the fault lasts, if it lets itself be."""
        begun, deadline = self._faults_begun, time.monotonic() + _TIMEOUT
        self._injector.publish(String(data=f"{fault} {rng.uniform(0, _LATEST)}"))
        moves, stopped, self.helped, draws = 0, False, False, rng.spawn(1)[0]
        while self._faults_begun == begun or not self._healthy or (moves < _MOVES and not stopped):
            if time.monotonic() > deadline:
                raise PearlError(f"the fault {fault} did not begin and end within {_TIMEOUT:g} s")
            try:
                moves += 1
                self._env.step((draws.integers(4), [0.5]))
            except EpisodeInterrupted:
                stopped = True
                self._reset()
        self._reset()
        time.sleep(TICK)  # for the count of collisions to arrive
        return stopped

    def _reset(self) -> None:
        while True:
            with suppress(EpisodeInterrupted):
                self._env.reset()
                return

    def _on_diagnostics(self, array: DiagnosticArray) -> None:
        for status in array.status:
            if status.name == f"{self._namespace}/virtual_robot":
                self._healthy = status.message == "healthy"
                self._faults_begun = next(int(each.value) for each in status.values if each.key == "faults")
            elif status.name == f"{self._namespace}/bridge":
                self._blind_reports = self._blind_reports + 1 if self._healthy and "the scan" in status.message else 0
                if interlock.READY in status.message or self._blind_reports > _BLIND_REPORTS:
                    self.helped, put_back = True, self._put_back.call_async(Trigger.Request())
                    put_back.add_done_callback(lambda _: self._ready.call_async(Trigger.Request()))
