"""Starts, watches and stops the processes of a launch, for `pearl up`."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pearl_ros.launching.plan import STOP_TIMEOUT, Node, Plan, Watch
from pearl_ros.robot.terminal import typed

POLL_PERIOD = 0.05
# The working folder stays off the import path, as it does for `pearl` itself.
NODE_ENVIRONMENT = {"PYTHONSAFEPATH": "1", "RCUTILS_CONSOLE_OUTPUT_FORMAT": "[{severity}] [{name}]: {message}"}


def node_command(node: Node, namespace: str) -> list[str]:
    module = f"pearl_ros.nodes.{node.name}"
    return [sys.executable, "-m", module, "--ros-args", "-r", f"__ns:=/{namespace}", *node.ros_arguments()]


class Supervisor:
    """The nodes get a process group of their own, so that Ctrl-C reaches only us and we stop them in order."""

    def __init__(self, plan: Plan, command: Callable[[Node, str], list[str]] = node_command) -> None:
        self._plan = plan
        self._command = command
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._signals: list[int] = []

    def run(self) -> int:
        """Returns the launch's exit code once all its processes are gone. Takes over the signals that end a program."""
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup ignores it on purpose
                signal.signal(number, lambda received, _: self._signals.append(received))
        nodes_gone, self._node_alive = os.pipe()
        script = Path(__file__).with_name("guard.py")
        command = [sys.executable, "-I", "-S", str(script), str(nodes_gone), str(STOP_TIMEOUT)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[nodes_gone], preexec_fn=os.setpgrp) as guard:
            os.close(nodes_gone)
            self._group = guard.pid
            try:
                code, reason = self._watch()
            finally:
                self._stop_all()
                os.close(self._node_alive)
        if reason:
            print(reason, file=sys.stderr)
        return code

    def _start(self, node: Node) -> None:
        self._processes[node.name] = subprocess.Popen(
            self._command(node, self._plan.namespace),
            stdin=subprocess.PIPE if node.reads_terminal else subprocess.DEVNULL,
            env=NODE_ENVIRONMENT | os.environ | self._plan.environment,
            pass_fds=[self._node_alive],
            preexec_fn=lambda: os.setpgid(0, self._group),
        )

    def _watch(self) -> tuple[int, str]:
        for node in self._plan.nodes:
            self._start(node)
        watches = [Watch(node) for node in self._plan.nodes]
        while not self._signals:
            for watch in watches:
                code = self._processes[watch.node.name].poll()
                if code is None or self._signals:
                    continue
                verdict = watch.exited(code, time.monotonic())
                if verdict.exit_code is not None:
                    return verdict.exit_code, verdict.reason
                print(verdict.reason, file=sys.stderr)
                self._start(watch.node)
            self._pass_on_typing()
            time.sleep(POLL_PERIOD)
        # A launch with an end of its own was cut short; for any other, this is how it ends.
        return (128 + self._signals[0] if self._plan.ends_by_itself else 0), ""

    def _pass_on_typing(self) -> None:
        """Only we are in the terminal's foreground, so a node cannot read it."""
        for process in self._processes.values():
            if process.stdin and (text := typed()):
                os.set_blocking(process.stdin.fileno(), False)
                with suppress(OSError):  # the node is not listening, or has gone
                    os.write(process.stdin.fileno(), text)

    def _stop_all(self) -> None:
        for name, process in self._processes.items():
            process.terminate()
            deadline = time.monotonic() + STOP_TIMEOUT
            while process.poll() is None and time.monotonic() < deadline and not self._impatient():
                time.sleep(POLL_PERIOD)
            if process.poll() is None:
                process.kill()
                process.wait()
                print(f"The {name} node had not stopped, and was killed.", file=sys.stderr)

    def _impatient(self) -> bool:
        """Three Ctrl-Cs, since a wrapper such as `timeout` can turn one into two."""
        return self._signals.count(signal.SIGINT) >= 3
