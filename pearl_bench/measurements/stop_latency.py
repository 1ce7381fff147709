"""How long a moving robot takes to get its zero command, for each cause of a stop, with real processes."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from rclpy.node import Node
from std_msgs.msg import Bool
from std_srvs.srv import Trigger

from pearl_bench.measurements.stand_in_base import StandInBase, write_open_floor
from pearl_bench.measurements.throughput import started
from pearl_ros.errors import EpisodeInterrupted, PearlError
from pearl_ros.nodes.graph import open_node, spinning
from pearl_ros.nodes.graph.remote_env import EnvLink, RemoteEnv
from pearl_ros.nodes.graph.side_node import SideNode
from pearl_ros.nodes.robot import interlock
from pearl_ros.robot.mobile.settings import load_robot
from pearl_ros.robot.mobile.task import NAVIGATION
from pearl_ros.runs.config.schema import load_config
from pearl_ros.runs.config.yaml_file import yaml_text

_SENSORS = {"odometry time-out": "odom", "scan time-out": "scan"}
_BLINDED = "a scan that says nothing"
_SIGNALS = {
    f"{number.name} of the {short}": (module, number)
    for short, module in (("bridge", "bridge"), ("filter", "safety_filter"))
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL)
}
# A killed filter lingers in DDS for 20 s and holds up the next one, so that cause is last.
CAUSES = ("emergency stop topic", "emergency stop service", *_SENSORS, _BLINDED, *_SIGNALS)
_TIMEOUT = 180.0
_STILL = 0.5  # seconds for which the last command must stay zero


def measure_stop_latency(repeats: int = 3) -> dict[str, float]:
    """The worst wall-clock seconds from each cause to the zero's arrival at the base, with default time-outs.

    For a silent sensor it counts from when its time-out expires. A repeat takes about a minute.
    """
    worst = dict.fromkeys(CAUSES, 0.0)
    for repeat in range(repeats):
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            node = stack.enter_context(open_node("stop_latency", f"/stop_latency_{os.getpid()}_{repeat}"))
            stack.enter_context(spinning(node))
            bench = stack.enter_context(closing(StopBench(node, folder)))
            for cause in CAUSES:
                worst[cause] = max(worst[cause], bench.time_stop(cause))
    return worst


class StopBench:
    """A bridge and a safety filter between a stand-in base and a caller that keeps it driving to and fro."""

    def __init__(self, node: Node, folder: Path, **robot: Any) -> None:
        task = {"id": NAVIGATION, "map": write_open_floor(folder), "start": [0, 0], "target": [0, 3], "stride": 1.2}
        config = {"env": task, "robot": {"like": "turtlebot3", "pose_topic": None} | robot}
        (folder / "config.yaml").write_text(yaml_text(config), encoding="utf-8")
        self._settings = load_robot(None, load_config(folder / "config.yaml"))
        self.base = StandInBase(node)
        self.interruptions: list[str] = []
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._node, self._folder = node, folder
        self._button = node.create_publisher(Bool, interlock.EMERGENCY_STOP, 1)
        self._stack, self._done = ExitStack(), threading.Event()
        self._side = self._stack.enter_context(closing(SideNode(node, "operator")))
        services = interlock.ARM, interlock.RELEASE, interlock.EMERGENCY_STOP
        self._clients = {name: self._side.client(Trigger, name) for name in services}
        link = self._stack.enter_context(closing(EnvLink(node, _TIMEOUT, self._done)))
        self._caller = threading.Thread(target=self._drive, args=(link,))
        self._caller.start()

    def start(self) -> None:
        """Start whichever of the two nodes is not running."""
        for module in ("safety_filter", "bridge"):
            if module not in self.processes:
                process = started(module, self._node.get_namespace(), self._folder)
                self.processes[module] = self._stack.enter_context(process)

    def get_going(self) -> None:
        """Undo the last cause, and return while the robot is driving."""
        self.start()
        self.base.cut.clear()
        self.base.blinded = False
        self.call(interlock.RELEASE)
        self.call(interlock.ARM)
        self._wait(lambda: self.base.command.speed > self._settings.max_speed / 2, "the robot to move")

    def time_stop(self, cause: str) -> float:
        """Seconds from `cause` until the base got a zero that nothing followed but zeros."""
        self.get_going()
        since, ended = time.monotonic(), None
        if cause in _SENSORS:
            self.base.cut.add(topic := _SENSORS[cause])
            since = self.base.published[topic] + getattr(self._settings, f"{topic}_timeout")
        elif cause == _BLINDED:
            self.base.blinded = True
        elif cause in _SIGNALS:
            module, number = _SIGNALS[cause]
            (ended := self.processes.pop(module)).send_signal(number)
        elif cause == "emergency stop topic":
            self._button.publish(Bool(data=True))
        else:
            self.call(interlock.EMERGENCY_STOP)
        if ended:
            ended.wait(_TIMEOUT)
        self._wait(lambda: time.monotonic() > max(since, self.stopped_at()) + _STILL, f"a zero after {cause}")
        return max(0.0, self.stopped_at() - since)

    def stopped_at(self) -> float:
        """When the zeros began that end the base's commands; infinity if it is moving."""
        began = float("inf")
        for arrival, command in self.base.commands[::-1]:
            if command.moves:
                break
            began = arrival
        return began

    def call(self, service: str) -> Trigger.Response:
        def keep_waiting(waited: float) -> None:
            if waited > _TIMEOUT:
                raise PearlError(f"{service} has not answered")

        return self._side.call(self._clients[service], Trigger.Request(), keep_waiting)

    def close(self) -> None:
        self._done.set()
        self._caller.join()
        self._stack.close()

    def _drive(self, link: EnvLink) -> None:
        with suppress(KeyboardInterrupt):
            env = RemoteEnv(link)
            while True:
                try:
                    env.reset()
                    while True:
                        for east_or_west in (0, 2):
                            env.step((east_or_west, [1.1]))
                except EpisodeInterrupted as error:
                    self.interruptions.append(str(error))

    def _wait(self, done: Callable[[], bool], what: str) -> None:
        deadline = time.monotonic() + _TIMEOUT
        while not done():
            if time.monotonic() > deadline or any(process.poll() is not None for process in self.processes.values()):
                raise PearlError(f"a node ended, or time ran out, while waiting for {what}")
            time.sleep(0.01)
