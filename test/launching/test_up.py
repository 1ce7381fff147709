"""`pearl up` with the real nodes."""

import ipaddress
import json
import os
import signal
import subprocess
import sys
import uuid
from importlib.util import find_spec

import pytest

pytestmark = pytest.mark.skipif(find_spec("rclpy") is None, reason="needs ROS")

PEARL = (sys.executable, "-m", "pearl_ros")
CONFIG = "env: {id: pearl/Office-v0, horizon: 20}\nevaluation_episodes: 2\n"


@pytest.fixture
def namespace():
    return f"namespace:=test_{uuid.uuid4().hex[:8]}"


@pytest.fixture
def up(launched, namespace, tmp_path):
    (tmp_path / "short.yaml").write_text(CONFIG)
    return lambda *words: launched(*PEARL, "up", *words, namespace)


def query(namespace):
    command = [*PEARL, "query", namespace, "--timeout", "120", "--state", "0.1,0.1,0,0"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_sim_trains_to_a_summary_and_serve_answers_from_it(up, namespace, tmp_path):
    run = tmp_path / "my rün: #1"
    sim = up("sim", "config:=short.yaml", "steps:=200", f"out:={run}")
    assert sim.exit_code() == 0, sim.output
    assert json.loads((run / "summary.json").read_text())["steps"] == 200
    assert "/200 steps" in sim.output

    serve = up("serve", f"run:={run}")
    assert "abstract state" in query(namespace).lower()
    os.killpg(serve.process.pid, signal.SIGINT)
    assert serve.exit_code() == 0
    assert "Traceback" not in sim.output + serve.output


def test_training_stays_on_loopback_outlives_its_simulator_and_stops_on_ctrl_c(up, namespace, tmp_path):
    sim = up("sim", "config:=short.yaml", "steps:=100000000", "out:=run")
    assert "abstract state" in query(namespace).lower()

    sockets = [socket for member in sim.members() for socket in member.net_connections()]
    assert sockets
    assert all(ipaddress.ip_address(socket.laddr.ip).is_loopback for socket in sockets), sockets

    metrics = tmp_path / "run" / "metrics.csv"
    sim.node("nodes.simulator").kill()
    sim.until(lambda: sim.output.count("serving pearl/Office-v0") == 2)
    size = metrics.stat().st_size
    sim.until(lambda: metrics.stat().st_size > size)

    os.killpg(sim.process.pid, signal.SIGINT)
    assert sim.exit_code() == 130
    assert (tmp_path / "run" / "agent.pearl").exists()
    assert "Traceback" not in sim.output


def test_a_silent_simulator_ends_the_launch_with_the_cause(up):
    sim = up("sim", "config:=short.yaml", "steps:=100000000", "peer_timeout:=5")
    simulator = sim.until(lambda: sim.node("nodes.simulator"))
    simulator.suspend()
    sim.until(lambda: "PEARL_NETWORK=open" in sim.output)
    simulator.kill()
    assert sim.exit_code() == 1
    assert "The learner node exited with code 1." in sim.output


def test_a_learner_that_is_stopped_alone_fails_the_launch_and_says_how_to_go_on(up, tmp_path):
    sim = up("sim", "config:=short.yaml", "steps:=100000000", "out:=run")
    sim.until(lambda: "training on" in sim.output)
    sim.node("nodes.learner").terminate()
    assert sim.exit_code() == 1
    assert "stopped before it had finished. To go on with its run, launch with resume:=true out:=run" in sim.output


def test_a_mistake_is_one_line(up):
    sim = up("sim", "config:=ofice")
    assert sim.exit_code() == 1
    assert len(sim.output.splitlines()) == 1
