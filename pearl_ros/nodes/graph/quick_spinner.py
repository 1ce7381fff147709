"""A spinner for the nodes in the robot's control loop."""

from contextlib import suppress
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node

from pearl_ros.nodes.graph import TICK


class QuickSpinner:
    """Runs plain callbacks from one wait set, as `SideNode` does and for the same reason. It serves no actions.

    Messages come before timers, so that after a stall a watchdog first hears what has been waiting.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self._sizes: tuple[int, ...] = ()
        self._waiting: Any = None

    def spin_once(self) -> None:
        node = self._node
        subscriptions, timers = list(node.subscriptions), list(node.timers)
        clients, services = list(node.clients), list(node.services)
        sizes = len(subscriptions), 0, len(timers), len(clients), len(services), 0
        if sizes != self._sizes:
            self._sizes, self._waiting = sizes, rclpy_implementation.WaitSet(*sizes, node.context.handle)
        waiting = self._waiting
        waiting.clear_entities()
        kinds = (
            ("subscription", subscriptions, waiting.add_subscription, _hear),
            ("service", services, waiting.add_service, _serve),
            ("client", clients, waiting.add_client, _receive),
            ("timer", timers, waiting.add_timer, _ring),
        )
        for _, entities, add, _ in kinds:
            for entity in entities:
                add(entity.handle)
        waiting.wait(int(TICK * 1e9))
        for kind, entities, _, handle in kinds:
            if ready := waiting.get_ready_entities(kind):
                for entity in entities:
                    if entity.handle.pointer in ready:
                        handle(entity)

    def close(self) -> None:
        self._waiting = None


def _hear(subscription: Any) -> None:
    if taken := subscription.handle.take_message(subscription.msg_type, False):
        subscription.callback(taken[0])


def _serve(service: Any) -> None:
    request, header = service.handle.service_take_request(service.srv_type.Request)
    if header is not None:
        service.send_response(service.callback(request, service.srv_type.Response()), header)


def _receive(client: Any) -> None:
    header, response = client.handle.take_response(client.srv_type.Response)
    if header is not None:
        with suppress(KeyError):  # two servers of one name both answer
            client.get_pending_request(header.request_id.sequence_number).set_result(response)


def _ring(timer: Any) -> None:
    timer.handle.call_timer()
    timer.callback()
