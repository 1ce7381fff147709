"""Every cause of a stop, with the bridge and the safety filter as real processes. The base has no time-out."""

from contextlib import closing

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist
from graph_helpers import Graph, wait_for

from pearl_bench.measurements.stop_latency import CAUSES, StopBench
from pearl_ros.nodes.graph import open_node
from pearl_ros.nodes.robot import interlock

SAID = {
    "emergency stop topic": "emergency stop",
    "emergency stop service": "emergency stop",
    "odometry time-out": "odometry on odom is stale",
    "scan time-out": "scan on scan is stale",
    "a scan that says nothing": "too little about the way ahead",
    "SIGKILL of the bridge": "bridge fell silent",
    "SIGKILL of the filter": "filter is silent",
}


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stops")
    with Graph(folder) as graph, closing(StopBench(graph.node, folder, odom_timeout=1, scan_timeout=1)) as bench:
        diagnostics = graph.listen(DiagnosticArray, "/diagnostics")
        bench.diagnostics, bench.namespace = diagnostics, graph.namespace
        bench.hears = lambda words: any(
            status.name.startswith(graph.namespace) and words in status.message
            for array in diagnostics[:]
            for status in array.status
        )
        bench.start()
        yield bench


def test_nothing_is_sent_to_the_base_until_it_is_armed(bench):
    wait_for(lambda: bench.hears("waiting: not armed"), "the bridge to wait for arming")
    assert len(bench.base.commands) == 1  # the zero that it starts with
    bench.get_going()


def test_a_clock_that_jumps_back_stops_the_robot_and_drops_the_step(bench):
    bench.get_going()
    bench.base.clock_offset = -30
    wait_for(lambda: bench.hears("clock jumped back") and not bench.base.command.moves, "a stop")
    bench.base.clock_offset = 0


def test_an_emergency_stop_cannot_be_armed_away(bench):
    bench.time_stop("emergency stop service")
    assert not bench.call(interlock.ARM).success
    assert "not armed" in bench.call(interlock.RELEASE).message
    assert not bench.base.command.moves


def test_another_driver_disarms_the_robot_and_is_named(bench):
    bench.get_going()
    with open_node("teleop", bench.namespace) as teleop:
        teleop.create_publisher(Twist, "cmd_vel", 1)
        wait_for(lambda: bench.hears("teleop also publishes") and not bench.base.command.moves, "a stop")
        refusal = bench.call(interlock.ARM)
        assert not refusal.success and f"{bench.namespace}/teleop also publishes" in refusal.message
    wait_for(lambda: "not armed" in bench.call(interlock.RELEASE).message, "the other driver to go")


@pytest.mark.parametrize("cause", CAUSES)
def test_the_last_command_is_zero_and_the_cause_is_said(bench, cause):
    bench.get_going()
    bench.diagnostics.clear()
    dropped = len(bench.interruptions)
    bench.time_stop(cause)
    assert not bench.base.command.moves
    if cause in SAID:
        wait_for(lambda: bench.hears(SAID[cause]), "the cause on /diagnostics")
    if "bridge" not in cause:
        wait_for(lambda: len(bench.interruptions) > dropped, "the step to be dropped")
