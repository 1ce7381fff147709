"""What a launch starts, and what follows when one of its nodes exits, whoever does the starting."""

import json
import shlex
import signal
import time
import uuid
from dataclasses import dataclass, field
from enum import Enum, auto

from pearl_ros.nodes import protocol
from pearl_ros.nodes.parameters import LearnerParameters, NodeParameters

STEADY_AFTER = 5.0  # seconds for which a node must live to count as having come up
RESPAWN_TIMEOUT = 30.0  # seconds for which a node that never comes up is started again
STOP_TIMEOUT = 20.0  # seconds that a node has between being asked to stop and being killed


class Role(Enum):
    LEADS = auto()  # the launch ends when it does
    RESPAWNS = auto()  # started again if it is killed
    REQUIRED = auto()  # the launch fails without it


@dataclass(frozen=True)
class Node:
    name: str  # of the node, its executable and its module in pearl_ros.nodes
    parameters: NodeParameters
    role: Role
    remappings: tuple[str, ...] = ()  # each as from:=to
    reads_terminal: bool = False  # `pearl up` passes on to it what is typed

    def ros_arguments(self) -> list[str]:
        """ROS reads each value as YAML. JSON is YAML that keeps a text such as `7` or `a: b` a text."""
        values = self.parameters.model_dump(mode="json", exclude_unset=True, exclude_none=True)
        pairs = [f"{name}:={json.dumps(value, ensure_ascii=False)}" for name, value in values.items()]
        flags = [("-p", pair) for pair in pairs] + [("-r", rule) for rule in self.remappings]
        return [word for flag in flags for word in flag]


@dataclass(frozen=True)
class Plan:
    namespace: str
    nodes: tuple[Node, ...]  # in the order in which they are stopped
    environment: dict[str, str] = field(default_factory=lambda: {protocol.LAUNCH: uuid.uuid4().hex[:12]})

    @property
    def ends_by_itself(self) -> bool:
        return any(node.role is Role.LEADS for node in self.nodes)


@dataclass(frozen=True)
class Verdict:
    exit_code: int | None  # of the launch; None to start the node again
    reason: str = ""


@dataclass
class Watch:
    """Follows one node through its restarts."""

    node: Node
    started: float = field(default_factory=time.monotonic)
    down_since: float | None = None

    def exited(self, code: int, now: float) -> Verdict:
        if code == 0 and self.node.role is Role.LEADS:
            return Verdict(0)
        how = f"exited with code {code}" if code >= 0 else f"was ended by signal {-code} ({signal.strsignal(-code)})"
        unfinished = code == protocol.UNFINISHED
        what = f"The {self.node.name} node {'was stopped before it had finished' if unfinished else how}"
        if (code < 0 or unfinished) and isinstance(learner := self.node.parameters, LearnerParameters):
            run = shlex.quote(learner.out or "RUN")
            return Verdict(1, f"{what}. To go on with its run, launch with resume:=true out:={run}")
        # A node that reports an error of its own would only report it again.
        if code > 0 or self.node.role is not Role.RESPAWNS:
            return Verdict(1, f"{what}.")
        if self.down_since is None or now - self.started >= STEADY_AFTER:
            self.down_since = now
        if now - self.down_since > RESPAWN_TIMEOUT:
            return Verdict(1, f"{what}, and has not stayed up for {RESPAWN_TIMEOUT:g} s.")
        self.started = now
        return Verdict(None, f"{what}; starting it again.")
