"""A skill bridge and a stand-in cell as real processes, with an operator's buttons and a learner's end of the line."""

import copy
import subprocess
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from std_msgs.msg import Bool
from std_srvs.srv import Trigger

from pearl_bench.measurements import stand_in_cell
from pearl_bench.measurements.stand_in_cell import DESCRIPTION, FAULT, Event, read_log
from pearl_bench.measurements.throughput import started
from pearl_ros.errors import PearlError
from pearl_ros.files import replacing
from pearl_ros.nodes.graph import open_node, spinning
from pearl_ros.nodes.graph.remote_env import EnvLink, RemoteEnv
from pearl_ros.nodes.graph.side_node import SideNode
from pearl_ros.nodes.robot import interlock
from pearl_ros.robot.skills.description import ROS_ENV
from pearl_ros.runs.config.yaml_file import yaml_text

CELL, BRIDGE = stand_in_cell.__name__, "skill_bridge"
_TIMEOUT = 180.0


def described(timeout: float | None = None, **keys: Any) -> dict[str, Any]:
    """The stand-in's description, with `keys` laid over it, and one `timeout` for all its sources and calls."""
    description = copy.deepcopy(DESCRIPTION)
    if timeout:
        for entry in (*description["observe"].values(), *description["skills"].values(), description["reset"]):
            entry["timeout"] = timeout
    return description | keys


class SkillRig(ExitStack):
    """Leaving the context ends every process that it started. Only the cell is started at first."""

    def __init__(self, description: dict[str, Any]) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.namespace = f"/skills_{uuid.uuid4().hex[:8]}"
        config = {"env": {"id": ROS_ENV, **description}, "steps": 10**6}
        (self.folder / "config.yaml").write_text(yaml_text(config), encoding="utf-8")
        self.node = self.enter_context(open_node("operator", self.namespace))
        self.button = self.node.create_publisher(Bool, interlock.EMERGENCY_STOP, 1)
        self.enter_context(spinning(self.node))
        self._side = self.enter_context(closing(SideNode(self.node, "calls")))
        names = interlock.ARM, interlock.DISARM, interlock.EMERGENCY_STOP, interlock.RELEASE, interlock.READY
        self._clients = {name: self._side.client(Trigger, name) for name in names}
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.set_fault("")
        self.start(CELL)

    def start(self, module: str) -> None:
        self.processes[module] = self.enter_context(started(module, self.namespace, self.folder))

    def kill(self, module: str) -> None:
        process = self.processes.pop(module)
        process.kill()
        process.wait()

    @contextmanager
    def remote_env(self) -> Iterator[RemoteEnv]:
        """The bridge as a learner sees it."""
        with (
            open_node("caller", self.namespace) as node,
            closing(EnvLink(node, _TIMEOUT, threading.Event())) as link,
            spinning(node),
        ):
            yield RemoteEnv(link)

    def set_fault(self, fault: str) -> None:
        with replacing(self.folder / FAULT) as stream:
            stream.write(fault.encode())

    def events(self, *kinds: str, since: float = 0.0) -> list[Event]:
        return [event for event in read_log(self.folder) if event.kind in kinds and event.time >= since]

    def call(self, service: str) -> Trigger.Response:
        def keep_waiting(waited: float) -> None:
            if waited > _TIMEOUT:
                raise PearlError(f"{service} has not answered")

        return self._side.call(self._clients[service], Trigger.Request(), keep_waiting)

    def arm(self) -> None:
        self.call(interlock.RELEASE)
        self.call(interlock.ARM)

    def wait_for(self, condition: Callable[[], Any], what: str) -> Any:
        """The first true value of `condition()`."""
        deadline = time.monotonic() + _TIMEOUT
        while not (value := condition()):
            if time.monotonic() > deadline:
                raise PearlError(f"time ran out while waiting for {what}")
            time.sleep(0.005)
        return value
