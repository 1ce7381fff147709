"""Nodes as real processes, and a probe to talk to them, in a namespace that no other test shares."""

import json
import os
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
from rclpy.action import ActionClient

from pearl_ros.nodes.graph import open_node, spinning
from pearl_ros.nodes.graph.side_node import SideNode

DEADLINE = 180.0  # generous: a first run compiles kernels, perhaps on a loaded machine


def wait_for(condition, what, deadline=DEADLINE):
    """The first true value of `condition()`."""
    end = time.monotonic() + deadline
    while not (value := condition()):
        assert time.monotonic() < end, f"timed out waiting for {what}"
        time.sleep(0.02)
    return value


def result_of(future):
    wait_for(future.done, "a reply")
    return future.result()


class NodeProcess(subprocess.Popen):
    """A node, with all that it prints kept in a file."""

    def __init__(self, command, log, cwd):
        self.log = log
        # The tests' own environments are named as `module:id` in configurations.
        path = os.pathsep.join(filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")]))
        with log.open("wb") as file:
            super().__init__(command, stdout=file, stderr=file, cwd=cwd, env=os.environ | {"PYTHONPATH": path})

    @property
    def output(self):
        return self.log.read_text(encoding="utf-8")

    def wait_for_output(self, text):
        wait_for(lambda: self.poll() is not None or text in self.output, repr(text))
        assert text in self.output, self.output

    def finish(self, expected_code=0):
        """Wait for the exit, check it, and return the output."""
        assert self.wait(DEADLINE) == expected_code, self.output
        assert "Traceback" not in self.output, self.output
        return self.output


class Graph(ExitStack):
    """Leaving the context ends every process that was started in it."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.namespace = f"/test_{uuid.uuid4().hex[:8]}"
        self.node = self.enter_context(open_node("probe", self.namespace))
        self.enter_context(spinning(self.node))
        self._side = self.enter_context(closing(SideNode(self.node, "calls")))
        self._clients = {}

    def start(self, module, *ros_arguments, **parameters):
        """Start a module of pearl_ros.nodes, or any other by its dotted name."""
        command = [sys.executable, "-m", module if "." in module else f"pearl_ros.nodes.{module}"]
        command += ["--ros-args", "-r", f"__ns:={self.namespace}", *ros_arguments]
        for name, value in parameters.items():
            command += ["-p", f"{name}:={json.dumps(value, default=str, ensure_ascii=False)}"]
        process = NodeProcess(command, self.folder / f"{module}-{uuid.uuid4().hex[:4]}.log", self.folder)
        self.callback(_end, process)
        return process

    def call(self, service_type, name, **fields):
        if name not in self._clients:
            self._clients[name] = self._side.client(service_type, name)

        def keep_waiting(waited):
            assert waited < DEADLINE, f"{name} did not answer"

        return self._side.call(self._clients[name], service_type.Request(**fields), keep_waiting)

    def listen(self, message_type, topic, qos=1000):
        """A list that grows with the topic's messages."""
        messages = []
        self.node.create_subscription(message_type, topic, lambda message: messages.append(message), qos)
        return messages

    def action_client(self, action_type, name):
        client = ActionClient(self.node, action_type, name)
        wait_for(client.server_is_ready, name)
        return client


def _end(process):
    process.terminate()
    try:
        process.wait(20)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def assert_same_spacat(one, other):
    assert one.signature == other.signature
    np.testing.assert_equal(one.to_arrays(), other.to_arrays())
