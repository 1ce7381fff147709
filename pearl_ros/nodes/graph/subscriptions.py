"""Listening to a topic whose publishers' QoS is not known beforehand."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from pearl_ros.nodes.graph import TICK, every


class MatchingSubscription:
    """Hears every publisher, reliably if it is reliable and from before our start if it is latched.

    A subscription that asks for more than a publisher offers makes that publisher warn. So the one that is always
    there asks for nothing, and a stricter one exists only while a publisher offers as much. `callback` may therefore
    get a message twice.
    """

    def __init__(self, node: Node, kind: Any, topic: str, callback: Callable[[Any], object], depth: int = 1) -> None:
        self._node, self._topic = node, node.resolve_topic_name(topic)

        def subscribe(reliable: bool, latched: bool) -> Any:
            qos = QoSProfile(
                depth=depth,
                reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
                durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
            )
            return node.create_subscription(kind, topic, callback, qos)

        self._subscribe = subscribe
        self._subscriptions: dict[tuple[bool, bool], Any] = {}
        self._match()
        every(node, TICK, self._match)

    def _match(self) -> None:
        offers = [info.qos_profile for info in self._node.get_publishers_info_by_topic(self._topic)]
        wanted = {(False, False)} | {
            (qos.reliability == ReliabilityPolicy.RELIABLE, qos.durability == DurabilityPolicy.TRANSIENT_LOCAL)
            for qos in offers
        }
        for offer in wanted - self._subscriptions.keys():
            self._subscriptions[offer] = self._subscribe(*offer)
        for offer in self._subscriptions.keys() - wanted:
            self._node.destroy_subscription(self._subscriptions.pop(offer))
