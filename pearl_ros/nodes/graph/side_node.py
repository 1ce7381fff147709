"""Services and calls for one thread that does nothing else."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.client import Client
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.service import Service

from pearl_ros.nodes.graph import TICK, bare_node

_TICK_NANOSECONDS = int(TICK * 1e9)
_FIRST_RESEND, _SLOWEST_RESEND = 0.5, 2.0


class SideNode:
    """A bare second node, so that work which blocks here never stalls the main one, whose remappings apply.

    It waits on a wait set of its own, as `rclpy.wait_for_message` does. An executor builds a new one, a task and a
    future for every message, which costs more than the rest of a training step together.
    """

    def __init__(self, main: Node, job: str) -> None:
        self._main = main
        self._services: list[Service] = []
        self._node = bare_node(f"{main.get_name()}_{job}", main)
        self._responses = self._wait_set(clients=1)

    def offer(self, service_type: Any, name: str, callback: Callable[[Any, Any], Any]) -> None:
        self._services.append(self._node.create_service(service_type, self._main.resolve_service_name(name), callback))

    def serve_until(self, done: Callable[[], bool]) -> None:
        requests = self._wait_set(services=len(self._services))
        while not done():
            requests.clear_entities()
            for service in self._services:
                requests.add_service(service.handle)
            requests.wait(_TICK_NANOSECONDS)
            for index, service in enumerate(self._services):
                if requests.is_ready("service", index):
                    request, header = service.handle.service_take_request(service.srv_type.Request)
                    if header is not None:
                        service.send_response(service.callback(request, service.srv_type.Response()), header)

    def client(self, service_type: Any, name: str) -> Client:
        return self._node.create_client(service_type, self._main.resolve_service_name(name))

    def call(self, client: Client, request: Any, keep_waiting: Callable[[float], None]) -> Any:
        """The response to a request that is safe to repeat. `keep_waiting(seconds so far)` raises to give up.

        DDS drops a request without a word if its server dies or is not yet fully discovered, so it is sent again.
        """
        waited = next_send = 0.0
        pause = _FIRST_RESEND
        sent = []
        while True:
            keep_waiting(waited)
            started = time.monotonic()
            if waited >= next_send and client.service_is_ready():
                sent.append(client.handle.send_request(request))
                next_send, pause = waited + pause, min(2 * pause, _SLOWEST_RESEND)
            self._responses.clear_entities()
            self._responses.add_client(client.handle)
            self._responses.wait(_TICK_NANOSECONDS)
            header, response = client.handle.take_response(client.srv_type.Response)
            if header is not None and header.request_id.sequence_number in sent:
                return response
            waited += min(time.monotonic() - started, 1.0)  # time that we spend suspended is not the server's fault

    def close(self) -> None:
        self._node.destroy_node()

    def _wait_set(self, clients: int = 0, services: int = 0) -> Any:
        return rclpy_implementation.WaitSet(0, 0, 0, clients, services, 0, self._main.context.handle)
