import json
import subprocess
import sys

import numpy as np
import pytest
from graph_helpers import DEADLINE, result_of, wait_for

from pearl_interfaces import msg
from pearl_interfaces.action import RunPolicy, Solve
from pearl_interfaces.srv import ApplicableOptions, ListOptions, PlanOptions, QueryAction
from pearl_ros.nodes import protocol
from pearl_ros.nodes.graph import LATCHED
from pearl_ros.runs.folder.run_folder import RunFolder


@pytest.fixture
def rides(tmp_path):
    (tmp_path / "small.map").write_text("....\n" * 4)
    path = tmp_path / "rides.yaml"
    path.write_text(
        "env: {id: pearl/Taxi-v0, map: small.map, start: [2.13, 2.72], horizon: 150}\n"
        "stream: [{passenger: 1, destination: 4}, {passenger: 1, destination: 2}]\n"
        "evaluation_episodes: 3\n"
    )
    return path


def test_the_learner_solves_a_configured_stream(graph, rides, tmp_path):
    graph.start("simulator", config=rides)
    assert "Solved 2 of 2 tasks" in graph.start("learner", config=rides, out="run").finish()
    graph.start("abstraction_server", run="run")
    assert len(graph.call(ListOptions, protocol.OPTIONS).chain) == 4

    # Standing still, riding, and slipping to another passenger: each depends on the episode so far.
    policy, draws = RunFolder.open(tmp_path / "run").load_agent().policy(), 0
    for state in [[2.1, 2.7, 1.0, 0.0]] * 50 + [[0.3, 0.3, -4.0, 1.0], [1.0, 2.0, -4.0, 1.0], [2.0, 2.0, 1.0, 0.0]]:
        reply = graph.call(QueryAction, protocol.ACT, state=state, draws=draws)
        assert (reply.action.label, reply.unfamiliar) == (policy(np.array(state)), False)
        draws = reply.draws
    assert "start the episode again" in graph.call(QueryAction, protocol.ACT, state=state, draws=7).message
    far = graph.call(QueryAction, protocol.ACT, state=[90.0, 2.0, 1.0, 0.0])
    assert far.success and far.unfamiliar and "row is 90" in far.message


def test_tasks_as_goals_and_questions_about_options(graph, rides):
    graph.start("simulator", config=rides)
    graph.start("learner", config=rides, out="run", autostart=False)
    graph.start("abstraction_server")
    client = graph.action_client(Solve, protocol.SOLVE)

    def solve(**fields):
        return result_of(result_of(client.send_goal_async(Solve.Goal(**fields))).get_result_async()).result

    def keyword(name):
        return msg.Task(number=1, keywords=[msg.TaskKeyword(name=name, numbers=[3.0])])

    first = solve(task=msg.Task(number=1))
    assert first.solved and not first.message and len(first.chain) == 4
    assert "Did you mean 'destination'" in solve(task=keyword("destinaton")).message
    short = solve(task=msg.Task(number=2), budget=5)
    assert (short.solved, short.steps, short.message) == (False, 5, "")
    second = solve(task=keyword("destination"))
    assert second.solved and second.chain[1].number == first.chain[1].number

    libraries = graph.listen(msg.OptionLibrary, protocol.LIBRARY, LATCHED)
    chain = [option.number for option in second.chain]
    wait_for(lambda: libraries and list(libraries[-1].chain) == chain, "the latched library")
    assert len(graph.call(ListOptions, protocol.OPTIONS).options) == 6
    state = [3.0, 3.0, 1.0, 0.0]
    assert [each.number for each in graph.call(ApplicableOptions, protocol.APPLICABLE, state=state).options] == chain[
        :1
    ]
    plan = graph.call(PlanOptions, protocol.PLAN, state=state, goal=first.chain[-1].termination[0])
    assert plan.complete and [each.number for each in plan.plan] == [each.number for each in first.chain]
    assert "needs a goal" in graph.call(PlanOptions, protocol.PLAN, state=state).message
    assert graph.call(QueryAction, protocol.ACT, state=state).action.name in ("up", "left")

    command = [sys.executable, "-m", "pearl_ros", "query", "--options", "--json", "--namespace", graph.namespace]
    printed = subprocess.run([*command, "--timeout", str(DEADLINE)], capture_output=True, check=True).stdout
    assert json.loads(printed)["chain"] == chain


def test_stated_goals_are_solved_planned_and_run(graph, tmp_path):
    def on(upper, lower):
        return f"distance({upper}, {lower}) < 0.05 and {upper}.z > {lower}.z + 0.02 and not holding"

    def send(client, goal):
        return result_of(result_of(client.send_goal_async(goal)).get_result_async()).result

    config, tower = tmp_path / "cubes.yaml", f"{on('red', 'green')} and {on('green', 'blue')}"
    tasks = [{"goal": on("red", "blue")}]
    env = {"id": "pearl/Tabletop-v0", "task": "none"}
    config.write_text(json.dumps({"env": env, "stream": tasks, "evaluation_episodes": 2}))
    graph.start("simulator", config=config)
    learner = graph.start("learner", config=config, out="run", autostart=False)
    solver = graph.action_client(Solve, protocol.SOLVE)
    assert send(solver, Solve.Goal(task=msg.Task(number=1))).solved
    assert "unknown variable" in send(solver, Solve.Goal(goal_expression="rde.x > 0.5")).message
    second = send(solver, Solve.Goal(goal_expression=on("green", "red")))
    assert second.solved and [option.description for option in second.chain] == ["put(green, red)"]
    learner.terminate()
    learner.wait(DEADLINE)

    graph.start("abstraction_server", run="run")
    assert [each.description[:9] for each in graph.call(ListOptions, protocol.OPTIONS).options] == ["put(a, b)"]
    state = [0.4, -0.2, 0.02, 0.4, 0.0, 0.02, 0.4, 0.2, 0.02, 0.6, 0.0, 0.0]
    reply = graph.call(PlanOptions, protocol.PLAN, state=state, goal_expression=tower)
    plan = ["put(green, blue)", "put(red, green)"]
    assert reply.complete and [option.description for option in reply.plan] == plan

    graph.start("policy_server")
    runner = graph.action_client(RunPolicy, "policy/run")
    built, last, refused = (send(runner, RunPolicy.Goal(goal=goal)) for goal in (tower, "", "tray.x < 0.3"))
    assert (built.success, built.plan, last.success, last.plan) == (True, plan, True, ["put(green, red)"])
    assert (refused.success, refused.steps) == (False, 0) and "no plan" in refused.message
