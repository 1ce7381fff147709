"""Reading the SPA-CAT or the option library that a running abstraction server has."""

import time
from contextlib import closing

from pearl_interfaces import msg
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.errors import PearlError
from pearl_ros.nodes import protocol
from pearl_ros.nodes.graph import LATCHED, Spinner, missing_peer, open_node
from pearl_ros.nodes.graph.messages import spacat_from_message
from pearl_ros.nodes.graph.option_messages import shelf_from_message
from pearl_ros.nodes.serving.option_answers import Shelf

_LIBRARY_WAIT = 5.0


def fetch_knowledge(namespace: str, timeout: float) -> SpaCat | Shelf:
    received: list[msg.SpaCat] = []
    libraries: list[msg.OptionLibrary] = []
    with open_node("query", namespace) as node, closing(Spinner(node)) as spinner:
        node.create_subscription(msg.SpaCat, protocol.SPACAT, lambda message: received.append(message), LATCHED)
        node.create_subscription(
            msg.OptionLibrary, protocol.LIBRARY, lambda message: libraries.append(message), LATCHED
        )
        deadline = time.monotonic() + timeout

        def has_policy() -> bool:  # a universal CAT has never acted, and its library is on the way
            return bool(libraries) or (bool(received) and any(received[-1].actions.q))

        spinner.spin_until(lambda: bool(received or libraries) or time.monotonic() > deadline)
        deadline = time.monotonic() + _LIBRARY_WAIT
        spinner.spin_until(lambda: not received or has_policy() or time.monotonic() > deadline)
        if libraries:
            return shelf_from_message(libraries[-1])
        if received:
            return spacat_from_message(received[-1])
        topic = node.resolve_topic_name(protocol.SPACAT)
        if node.count_publishers(topic):
            raise PearlError(f"the abstraction server has no tree yet on {topic}; start a learner, or give it run:=RUN")
        raise missing_peer("the abstraction server", topic, timeout)
