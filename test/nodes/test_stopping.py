"""What a node does when it is stopped early, or must stop by itself."""

import signal
import threading

import pytest
from graph_helpers import wait_for

from pearl_interfaces.msg import Heartbeat
from pearl_interfaces.srv import GetTree, QueryAction
from pearl_ros.nodes import protocol
from pearl_ros.nodes.graph.messages import spacat_to_message
from pearl_ros.nodes.graph.remote_env import EnvLink


@pytest.mark.parametrize("inside_step", [True, False])
def test_the_environment_is_closed_once_on_ctrl_c(graph, gated, inside_step):
    simulator = graph.start("simulator", config=gated)
    simulator.wait_for_output("serving")
    if inside_step:
        (graph.folder / "hold").touch()
        graph.start("learner", config=gated, out="run")
        wait_for((graph.folder / "holding").exists, "a step")
    simulator.send_signal(signal.SIGINT)
    simulator.finish()
    assert (graph.folder / "closed").read_text() == "x"


def test_a_stopped_caller_says_that_it_is_leaving_before_it_has_finished_saving(graph):
    beats, stop = graph.listen(Heartbeat, protocol.LEARNER_HEARTBEAT), threading.Event()
    graph.callback(EnvLink(graph.node, 30, stop).close)
    assert not wait_for(lambda: beats, "a beat")[0].leaving
    stop.set()
    wait_for(lambda: beats[-1].leaving, "it to leave")


def test_the_driver_takes_no_action_that_is_a_guess(graph, office_config, office_run):
    tree = GetTree.Response(success=True, spacat=spacat_to_message(office_run.load_agent().spacat))
    guess = QueryAction.Response(success=True, unfamiliar=True, message="x is 9, far outside")
    graph.node.create_service(GetTree, protocol.TREE, lambda *_: tree)
    graph.node.create_service(QueryAction, protocol.ACT, lambda *_: guess)
    graph.start("simulator", config=office_config)
    assert "could only guess: x is 9, far outside" in graph.start("driver").finish(1)


def test_a_launchs_driver_that_is_stopped_early_does_not_exit_0(graph, monkeypatch):
    monkeypatch.setenv(protocol.LAUNCH, "test")
    driver = graph.start("driver")
    wait_for(lambda: graph.node.count_clients(f"{graph.namespace}/{protocol.TREE}"), "the driver")
    driver.terminate()
    driver.finish(protocol.UNFINISHED)
