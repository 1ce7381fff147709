"""The supervisor over small processes that die, hang and fork on demand."""

import os
import signal
import sys

import pytest

from pearl_ros.launching.plan import RESPAWN_TIMEOUT, STEADY_AFTER, Node, Role, Watch
from pearl_ros.nodes.parameters import NodeParameters

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs process groups")

NODE = """
import os, signal, subprocess, sys, time
name = sys.argv[1]
def leave(word, code):
    os.write(1, f"{name} {word}\\n".encode())
    os._exit(code)
signal.signal(signal.SIGTERM, signal.SIG_IGN if name == "stubborn" else lambda *_: leave("stopped", 0))
signal.signal(signal.SIGUSR1, lambda *_: leave("finished", 0))
signal.signal(signal.SIGUSR2, lambda *_: leave("failed", 3))
if name == "forking":
    subprocess.Popen(["sleep", "600"])
os.write(1, f"{name} ready\\n".encode())
time.sleep(600)
"""

SUPERVISOR = f"""
import sys
from pearl_ros.launching import supervisor
from pearl_ros.launching.plan import Node, Plan, Role
supervisor.STOP_TIMEOUT = 1 if "stubborn=RESPAWNS" in sys.argv else 60
nodes = [Node(name, None, Role[role]) for name, role in (word.split("=") for word in sys.argv[1:])]
sys.exit(supervisor.Supervisor(Plan("", nodes), lambda node, _: [sys.executable, "-c", {NODE!r}, node.name]).run())
"""


@pytest.fixture
def supervise(launched):
    def start(**roles):
        launch = launched(sys.executable, "-c", SUPERVISOR, *(f"{name}={role}" for name, role in roles.items()))
        launch.until(lambda: launch.output.count("ready") == len(roles))
        return launch

    return start


def test_the_launch_ends_with_its_leader(supervise):
    launch = supervise(first="LEADS", forking="RESPAWNS")
    launch.node("first").send_signal(signal.SIGUSR1)
    assert launch.exit_code() == 0
    assert "forking stopped" in launch.output


@pytest.mark.parametrize(
    ("victim", "number", "cause"),
    [
        ("first", "SIGKILL", "The first node was ended by signal 9"),
        ("second", "SIGUSR2", "The second node exited with code 3"),
        ("third", "SIGTERM", "The third node exited with code 0"),
    ],
)
def test_a_lost_node_fails_the_launch_by_name(supervise, victim, number, cause):
    launch = supervise(first="LEADS", second="RESPAWNS", third="REQUIRED")
    launch.node(victim).send_signal(signal.Signals[number])
    assert launch.exit_code() == 1
    assert cause in launch.output.splitlines()[-1]


def test_a_killed_node_is_named_and_started_again(supervise):
    launch = supervise(first="LEADS", second="RESPAWNS")
    launch.node("second").kill()
    launch.until(lambda: launch.output.count("second ready") == 2)
    assert "The second node was ended by signal 9" in launch.output
    launch.node("first").send_signal(signal.SIGUSR1)
    assert launch.exit_code() == 0


@pytest.mark.parametrize(
    ("role", "number", "code"), [("LEADS", "SIGINT", 130), ("LEADS", "SIGTERM", 143), ("RESPAWNS", "SIGINT", 0)]
)
def test_a_signal_from_the_terminal_stops_the_nodes_in_order(supervise, role, number, code):
    launch = supervise(first=role, second="RESPAWNS")
    os.killpg(launch.process.pid, signal.Signals[number])
    assert launch.exit_code() == code
    assert launch.output.splitlines()[-2:] == ["first stopped", "second stopped"]


def test_a_node_that_will_not_stop_is_killed(supervise):
    launch = supervise(stubborn="RESPAWNS")
    launch.process.send_signal(signal.SIGINT)
    assert launch.exit_code() == 0
    assert "The stubborn node had not stopped" in launch.output


@pytest.mark.parametrize("name", ["forking", "stubborn"])
def test_nothing_outlives_a_killed_supervisor(supervise, name):
    launch = supervise(**{name: "RESPAWNS"})
    launch.process.kill()
    launch.until(lambda: not launch.members())
    assert ("stopped" in launch.output) == (name == "forking")


def test_respawning_gives_up_only_on_a_node_that_never_stays_up():
    def verdicts(lifetime):
        watch = Watch(Node("simulator", NodeParameters(), Role.RESPAWNS), started=0)
        return [watch.exited(-signal.SIGSEGV, lifetime * life).exit_code for life in range(1, 100)]

    assert set(verdicts(STEADY_AFTER)) == {None}
    assert verdicts(1).index(1) == RESPAWN_TIMEOUT + 1
