"""`pearl/Ros-v0` as `gymnasium.make` gives it: a described robot, driven from the caller's own process."""

import math
import signal
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from pearl_ros.envs.adapter import FlatEnv
from pearl_ros.errors import PearlError
from pearl_ros.nodes import protocol
from pearl_ros.robot.skills.task import SkillTask

try:
    from pearl_interfaces.msg import Heartbeat
    from pearl_ros.nodes.graph import open_node, spinning
    from pearl_ros.nodes.graph.heartbeat import Heart
    from pearl_ros.nodes.skills.station import Station
except ModuleNotFoundError as error:
    raise PearlError(f"pearl/Ros-v0 needs ROS, and {error.name} is not installed; see docs/install.md") from None


class RosEnv(FlatEnv):
    """`pearl/Ros-v0`: a robot's skills as a Gymnasium environment.

    It runs its own ROS node, which offers `robot/arm` and the other operator services. `reset` waits until the robot is
    armed, and a step that is dropped raises `EpisodeInterrupted`. `info["skill"]` is `succeeded`, `failed` or
    `rejected`.

    Args:
        namespace: The namespace in which relative names are resolved. A virtual arm gets a new one by default.
        render_mode: Must be None.
        **keywords: The robot's description, with the keys that docs/robot-reference.md lists.
    """

    def __init__(self, namespace: str = "", render_mode: None = None, **keywords: Any) -> None:
        if render_mode is not None:
            raise PearlError("render_mode: a robot has no picture; leave it out")
        task = SkillTask(keywords)
        super().__init__(task.signature)
        self._signalled, self._rival_heard = "", -math.inf
        with ExitStack() as stack:
            if virtual := task.description.virtual:
                from pearl_ros.nodes.skills.virtual_cell import running_cell  # which needs PyBullet

                namespace = namespace or f"virtual_{uuid.uuid4().hex[:8]}"
                stack.enter_context(running_cell(namespace, virtual))
            node = stack.enter_context(open_node("skill_bridge", namespace))
            self._heart = Heart(node, protocol.ENV_HEARTBEAT)
            node.create_subscription(Heartbeat, protocol.ENV_HEARTBEAT, self._hear, 10)
            self._station = Station(node, task, bool(virtual), lambda: self._signalled, self._objection)
            stack.enter_context(spinning(node))
            stack.callback(self._station.part)
            self._stack = stack.pop_all()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        super().reset(seed=seed)
        with self._halting_on_signals():
            return self._station.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> Any:
        with self._halting_on_signals():
            return self._station.env.step(action)

    def close(self) -> None:
        self._stack.close()

    def _hear(self, beat: Heartbeat) -> None:
        if beat.sender != self._heart.sender:
            self._rival_heard = time.monotonic()

    def _objection(self) -> str:
        """One call to robot/arm reaches every server of that name, and must not set two going."""
        rival = time.monotonic() - self._rival_heard < 5 * protocol.HEARTBEAT_PERIOD
        return "another environment is running in this namespace; stop one of them" * rival

    @contextmanager
    def _halting_on_signals(self) -> Iterator[None]:
        """A program that catches Ctrl-C, to save its work first, must not leave the skill running meanwhile."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        numbers = [each for each in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(each) is not signal.SIG_IGN]
        caught: list[int] = []

        def catch(number: int, _: object) -> None:
            caught.append(number)
            self._signalled = f"stopped by {signal.Signals(number).name}"

        handlers = {number: signal.signal(number, catch) for number in numbers}
        try:
            yield
        finally:
            if caught:
                self._station.part()
            self._signalled = ""
            for number, handler in handlers.items():
                signal.signal(number, handler)
            if caught:
                signal.raise_signal(caught[0])
