"""Signs of life. DDS takes 20 s to notice a killed process, and cannot tell a slow step from a dead server."""

import time
from collections.abc import Callable

from rclpy.node import Node

from pearl_interfaces.msg import Heartbeat
from pearl_ros.errors import PearlError
from pearl_ros.nodes.graph import every
from pearl_ros.nodes.protocol import HEARTBEAT_PERIOD

_LISTENING_TIME = 4 * HEARTBEAT_PERIOD


class Heart:
    """Beats on `topic` for as long as `node` spins. While `withdrawn` holds, each beat says that it is leaving."""

    def __init__(
        self, node: Node, topic: str, period: float = HEARTBEAT_PERIOD, withdrawn: Callable[[], bool] = lambda: False
    ) -> None:
        self.sender = time.time_ns()
        self._leaving, self._withdrawn = False, withdrawn
        self._publisher = node.create_publisher(Heartbeat, topic, 10)
        every(node, period, self._beat)

    def leave(self) -> None:
        self._leaving = True
        self._beat()

    def _beat(self) -> None:
        self._publisher.publish(Heartbeat(sender=self.sender, leaving=self._leaving or self._withdrawn()))


class SoleHeart(Heart):
    """The heart of a server that must be the only one in its namespace, where two would answer each call in turn.

    It listens before it beats, and calls `on_alone` if it heard no other. Of two that start together, the younger goes.
    """

    def __init__(self, node: Node, topic: str, role: str, on_alone: Callable[[], None]) -> None:
        self._alone, self._on_alone = False, on_alone
        self._refusal = (
            f"another {role} is running in the namespace {node.get_namespace()}; "
            "stop it, or give this experiment its own with namespace:=NAME"
        )
        node.create_subscription(Heartbeat, topic, self._hear, 10)
        self._quiet_until = time.monotonic() + _LISTENING_TIME
        super().__init__(node, topic)

    def _beat(self) -> None:
        if time.monotonic() < self._quiet_until:
            return
        super()._beat()
        if not self._alone:
            self._alone = True
            self._on_alone()

    def _hear(self, beat: Heartbeat) -> None:
        if not self._alone or beat.sender < self.sender:
            raise PearlError(self._refusal)
