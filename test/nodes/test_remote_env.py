import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from graph_helpers import DEADLINE, wait_for

from pearl_bench.measurements.throughput import measure_throughput
from pearl_interfaces.msg import EnvStatus
from pearl_interfaces.srv import ResetEnv, StepEnv
from pearl_ros.errors import PearlError
from pearl_ros.nodes import protocol
from pearl_ros.nodes.graph.remote_env import EnvLink, RemoteEnv


def link_of(graph):
    return graph.enter_context(closing(EnvLink(graph.node, DEADLINE, threading.Event())))


def test_a_repeated_request_is_executed_once(graph, gated):
    graph.start("simulator", config=gated)
    assert graph.call(ResetEnv, protocol.RESET, sequence=1).status == EnvStatus.OK
    replies = [graph.call(StepEnv, protocol.STEP, sequence=sequence) for sequence in (2, 2, 3, 2, 4)]
    assert [list(reply.state) for reply in replies] == [[1], [1], [2], [], [3]]


def test_a_slow_step_is_waited_for_and_executed_once(graph, gated):
    graph.start("simulator", config=gated)
    env = RemoteEnv(link_of(graph))
    env.reset()
    (graph.folder / "hold").touch()
    with ThreadPoolExecutor() as pool:
        step = pool.submit(env.step, 0)
        wait_for((graph.folder / "holding").exists, "the step to block")
        time.sleep(2)  # the request is sent again meanwhile
        (graph.folder / "hold").unlink()
    assert step.result()[0].tolist() == [1]
    assert env.step(0)[0].tolist() == [2]


def test_a_step_that_hangs_runs_into_the_limit_that_the_environment_gave(graph, gated):
    graph.start("simulator", config=gated, step_timeout=0.5)
    env = RemoteEnv(link_of(graph))
    env.reset()
    (graph.folder / "hold").touch()
    with pytest.raises(PearlError, match=r"env/step has overrun its limit of 0\.5 s"):
        env.step(0)
    (graph.folder / "hold").unlink()


def test_a_bad_configuration_ends_the_simulator_with_the_cause(graph, gated):
    gated.write_text("env: {id: pearl/Ofice-v0}")
    assert "pearl/Office-v0" in graph.start("simulator", config=gated).finish(1)


def test_the_throughput_measurement_runs(office_config):
    throughput = measure_throughput(str(office_config), rounds=1, steps=500)
    assert throughput.training_steps_per_second > 0 and throughput.empty_calls_per_second > 0
