"""Reading the SPA-CAT that a running abstraction server has."""

import time
from contextlib import closing

from pearl_interfaces import msg
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.errors import PearlError
from pearl_ros.nodes import protocol
from pearl_ros.nodes.graph import LATCHED, Spinner, missing_peer, open_node
from pearl_ros.nodes.messages import spacat_from_message


def fetch_spacat(namespace: str, timeout: float) -> SpaCat:
    received: list[msg.SpaCat] = []
    with open_node("query", namespace) as node, closing(Spinner(node)) as spinner:
        node.create_subscription(msg.SpaCat, protocol.SPACAT, lambda message: received.append(message), LATCHED)
        deadline = time.monotonic() + timeout
        spinner.spin_until(lambda: bool(received) or time.monotonic() > deadline)
        if received:
            return spacat_from_message(received[-1])
        topic = node.resolve_topic_name(protocol.SPACAT)
        if node.count_publishers(topic):
            raise PearlError(f"the abstraction server has no tree yet on {topic}; start a learner, or give it run:=RUN")
        raise missing_peer("the abstraction server", topic, timeout)
