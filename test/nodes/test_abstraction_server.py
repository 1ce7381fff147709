import json
import math
import subprocess
import sys

import numpy as np
import pytest
from graph_helpers import assert_same_spacat, wait_for
from typer.testing import CliRunner

from pearl_interfaces.msg import SpaCat
from pearl_interfaces.srv import GetTree, QueryAction, QueryState
from pearl_ros.cli.main import app
from pearl_ros.errors import PearlError
from pearl_ros.nodes import protocol
from pearl_ros.nodes.graph import LATCHED
from pearl_ros.nodes.graph.messages import spacat_from_message, spacat_to_message
from pearl_ros.runs.config.environments import make_env

STATE = [0.1, 0.1, 0.0, 0.0]


def query(*words):
    return CliRunner().invoke(app, ["query", *map(str, words)], catch_exceptions=False).output


def test_a_run_is_served_with_no_learner(graph, office_run):
    server = graph.start("abstraction_server", run=office_run.path)
    agent, env = office_run.load_agent(), make_env(office_run.config.env)

    for state, cause in [
        ([0.1], "4 values"),
        ([], "4 values"),
        ([math.nan, 0.0, 0.0, 0.0], "NaN"),
        ([0.0] * (protocol.MAX_REQUEST_VALUES + 1), "limit"),
    ]:
        for service_type, name in [(QueryState, protocol.QUERY), (QueryAction, protocol.ACT)]:
            reply = graph.call(service_type, name, state=state)
            assert not reply.success and cause in reply.message

    policy, draws, (state, _) = agent.policy(), 0, env.reset(seed=0)
    for _ in range(30):
        reply, action = graph.call(QueryAction, protocol.ACT, state=state.tolist(), draws=draws), policy(state)
        assert (reply.action.label, list(reply.parameters)) == (action[0], action[1].tolist())
        assert reply.action == reply.alternatives[0] and reply.action.q == max(each.q for each in reply.alternatives)
        where = graph.call(QueryState, protocol.QUERY, state=state.tolist()).abstract_state
        assert where == reply.abstract_state and where.id == agent.spacat.leaf(state)
        assert where.approximate == agent.spacat.tree.approximate[where.id]
        assert where.approximate or all(i.low <= x <= i.high for i, x in zip(where.intervals, state, strict=True))
        state, draws = env.step(action)[0], reply.draws

    far = graph.call(QueryAction, protocol.ACT, state=[90.0, 0.1, 0.0, 0.0])
    assert far.success and far.unfamiliar and "is 90" in far.message and not reply.unfamiliar

    whole = graph.call(GetTree, protocol.TREE)
    assert_same_spacat(spacat_from_message(whole.spacat), agent.spacat)
    assert len(whole.rules) == agent.n_abstract_states
    assert query("--namespace", graph.namespace, "--timeout", 180, *STATE) == query(office_run.path, *STATE)
    assert query(f"namespace:={graph.namespace[1:]}", "--timeout", 180, "--tree") == query(office_run.path, "--tree")

    assert "another abstraction server" in graph.start("abstraction_server").finish(1)
    server.terminate()
    server.finish()


def test_a_restarted_server_has_the_tree_without_a_new_snapshot(graph, office_run):
    spacat = office_run.load_agent().spacat
    server = graph.start("abstraction_server")
    assert "no tree yet" in graph.call(QueryState, protocol.QUERY, state=STATE).message
    snapshots = graph.node.create_publisher(SpaCat, protocol.SNAPSHOT, LATCHED)
    snapshots.publish(SpaCat())
    server.wait_for_output("ignoring a snapshot")
    snapshots.publish(spacat_to_message(spacat))
    wait_for(lambda: graph.call(GetTree, protocol.TREE).success, "the tree")

    server.kill()
    server.wait()
    graph.start("abstraction_server")
    wait_for(lambda: graph.call(GetTree, protocol.TREE).success, "the tree")
    latched = graph.listen(SpaCat, protocol.SPACAT, LATCHED)
    assert_same_spacat(spacat_from_message(wait_for(lambda: latched, "the latched tree")[0]), spacat)


def test_query_reads_a_run_folder_without_ros(office_run):
    program = "import sys; sys.modules['rclpy'] = sys.modules['pearl_interfaces'] = None\n"
    program += "from pearl_ros.cli.main import main; main()"
    command = [sys.executable, "-c", program, "query", str(office_run.path), "--json", "--state", "0.1,0.1,0,0"]
    answer = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    agent = office_run.load_agent()
    label, parameters = agent.policy()(np.array(STATE))
    assert answer["abstract_state"]["id"] == agent.spacat.leaf(STATE)
    assert (answer["action"]["label"], answer["parameters"]) == (label, parameters.tolist())


def test_query_takes_a_state_as_people_type_it(office_run):
    forms = [["-0.1", "1e-1", 0, 0], ["--state", "-0.1", 0.1, 0, 0], ["--state", "[-0.1, 0.1, 0, 0]"], ["-0.1,0.1,0,0"]]
    (answer,) = {query(office_run.path, *form) for form in forms}
    assert "Abstract state" in answer and "Q-values" in answer


def test_query_lists_every_rule_and_every_node(office_run):
    spacat = office_run.load_agent().spacat
    assert len(query(office_run.path, "--rules").splitlines()) == spacat.n_abstract_states
    assert len(query(office_run.path, "--tree").splitlines()) == spacat.tree.n_nodes
    assert sorted(node["id"] for node in json.loads(query(office_run.path, "--tree", "--json"))) == list(
        range(spacat.tree.n_nodes)
    )
    assert f"{spacat.n_abstract_states} abstract states" in query(office_run.path)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["RUN", 1, 2], "4 values"),
        (["RUN", "--state", "a,b"], "not a state"),
        (["RUN", "--rulez"], "no option --rulez"),
        (["RUN", "--rules", "--tree"], "one thing at a time"),
        (["nowhere"], "not a run folder"),
        (["--namespace", "no way"], "not a ROS namespace"),
        (["--namespace", "test_nobody", "--timeout", 0.1], "abstraction server has not answered"),
    ],
)
def test_query_names_a_mistake(office_run, words, cause):
    with pytest.raises(PearlError, match=cause):
        query(*(office_run.path if word == "RUN" else word for word in words))
