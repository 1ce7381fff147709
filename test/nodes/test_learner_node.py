import json
import signal

import gymnasium as gym
import pytest
from action_msgs.msg import GoalStatus
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from graph_helpers import assert_same_spacat, result_of, wait_for

from pearl_interfaces.action import Train
from pearl_interfaces.msg import Episode, SpaCat
from pearl_interfaces.srv import DescribeEnv, QueryState
from pearl_ros import Pearl
from pearl_ros.nodes import protocol
from pearl_ros.nodes.graph import LATCHED
from pearl_ros.nodes.graph.messages import spacat_from_message
from pearl_ros.runs.config.environments import make_env
from pearl_ros.runs.folder.run_folder import RunFolder


def summary_of(run):
    return json.loads((run / "summary.json").read_text())


def wait_for_more(episodes):
    count = len(episodes)
    wait_for(lambda: len(episodes) > count + 1, "more episodes")


def hold_a_step(graph):
    (graph.folder / "hold").touch()
    wait_for((graph.folder / "holding").exists, "a step to block")


def test_one_seed_gives_one_tree_compiled_stepped_and_over_ros(graph, office_config, office_run):
    """The learner starts first and the simulator last; the other tests start them the other way round."""
    trees, episodes = graph.listen(SpaCat, protocol.SPACAT, LATCHED), graph.listen(Episode, protocol.EPISODES)
    learner = graph.start("learner", config=office_config, out="run", peer_timeout=180)
    graph.start("abstraction_server")
    learner.wait_for_output("is silent")
    graph.start("simulator", config=office_config)
    learner.finish()

    config, compiled = office_run.config, office_run.load_agent()
    stepped = Pearl(gym.Wrapper(make_env(config.env)), seed=config.seed, **config.agent).learn(config.steps)
    assert compiled.spacat.tree.approximate.any()
    assert_same_spacat(stepped.spacat, compiled.spacat)
    assert_same_spacat(RunFolder.open(graph.folder / "run").load_agent().spacat, compiled.spacat)
    assert summary_of(graph.folder / "run") == summary_of(office_run.path)
    wait_for(lambda: trees and list(trees[-1].visits) == compiled.spacat.visits.tolist(), "the last tree")
    assert_same_spacat(spacat_from_message(trees[-1]), compiled.spacat)
    assert (episodes[-1].total_steps, episodes[-1].has_success) == (config.steps, True)


def test_a_missing_environment_is_named_and_no_run_is_left(graph):
    output = graph.start("learner", out="run", peer_timeout="1e-1").finish(1)
    assert "simulator" in output and f"{graph.namespace}/env/describe" in output and "PEARL_NETWORK" in output
    assert not (graph.folder / "run").exists()


def test_goals_give_feedback_can_be_cancelled_and_go_on_with_one_run(graph, gated):
    graph.start("simulator", config=gated)
    graph.start("abstraction_server")
    graph.start("learner", config=gated, out="run", autostart=False, peer_timeout=180, snapshot_period=0.1)
    client, feedback = graph.action_client(Train, protocol.TRAIN), []
    goal = result_of(client.send_goal_async(Train.Goal(), lambda message: feedback.append(message.feedback)))
    wait_for(lambda: feedback and feedback[-1].steps, "feedback")
    assert (feedback[-1].target_steps, feedback[-1].recent_reward) == (10**9, -10)

    # Everything answers while the learner is blocked in a call.
    hold_a_step(graph)
    wait_for(lambda: graph.call(QueryState, protocol.QUERY, state=[1.0]).success, "an answer")
    assert not graph.call(DescribeEnv, protocol.DESCRIBE).available
    assert not result_of(client.send_goal_async(Train.Goal())).accepted
    result_of(goal.cancel_goal_async())
    cancelled = result_of(goal.get_result_async())
    assert cancelled.status == GoalStatus.STATUS_CANCELED
    assert RunFolder.open(graph.folder / "run").load_agent().steps == cancelled.result.steps > 0

    (graph.folder / "hold").unlink()
    total = cancelled.result.steps + 25
    finished = result_of(result_of(client.send_goal_async(Train.Goal(steps=total))).get_result_async())
    assert (finished.status, finished.result.steps) == (GoalStatus.STATUS_SUCCEEDED, total)
    assert summary_of(graph.folder / "run")["success_rate"] is None


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_both_nodes_in_the_middle_of_a_step_with_a_checkpoint(graph, gated, number):
    episodes = graph.listen(Episode, protocol.EPISODES)
    simulator = graph.start("simulator", config=gated)
    learner = graph.start("learner", config=gated, out="run", peer_timeout=180)
    wait_for_more(episodes)
    hold_a_step(graph)
    for node in (learner, simulator):
        node.send_signal(number)
        node.send_signal(number)
        node.finish()
    summary = summary_of(graph.folder / "run")
    assert not summary["finished"]
    assert RunFolder.open(graph.folder / "run").load_agent().steps == summary["steps"] >= episodes[-1].total_steps


def test_training_goes_on_after_an_interrupted_step_and_after_a_killed_simulator(graph, gated):
    episodes, health = graph.listen(Episode, protocol.EPISODES), graph.listen(DiagnosticArray, "/diagnostics")
    simulator = graph.start("simulator", config=gated)
    learner = graph.start("learner", config=gated, out="run", peer_timeout=180)
    wait_for_more(episodes)
    (graph.folder / "interrupt").touch()
    learner.wait_for_output("the operator stepped in")
    wait_for_more(episodes)

    health.clear()
    simulator.kill()
    wait_for(
        lambda: any(
            (status.name, status.level) == (f"{graph.namespace}/learner", DiagnosticStatus.WARN)
            and "simulator" in status.message
            for array in health
            for status in array.status
        ),
        "the simulator to be named",
    )
    simulator = graph.start("simulator", config=gated)
    wait_for_more(episodes)

    simulator.kill()
    gated.write_text("env: {id: 'gated_env:Gated-v0', length: 20}")
    graph.start("simulator", config=gated)
    assert "restarted as a different one" in learner.finish(1)
    assert RunFolder.open(graph.folder / "run").load_agent().steps >= episodes[-1].total_steps


def test_rivals_are_refused_while_the_first_learner_lives_and_a_successor_resumes(graph, gated):
    episodes = graph.listen(Episode, protocol.EPISODES)
    graph.start("simulator", config=gated)
    first = graph.start("learner", config=gated, out="run", peer_timeout=180)
    wait_for_more(episodes)
    hold_a_step(graph)
    rival_learner = graph.start("learner", config=gated, out="other", peer_timeout=180)
    rival_simulator = graph.start("simulator", config=gated)
    assert "another learner" in rival_learner.finish(1)
    assert "another simulator" in rival_simulator.finish(1)
    assert not (graph.folder / "other").exists()
    (graph.folder / "hold").unlink()
    wait_for_more(episodes)

    first.kill()
    first.wait()
    total = RunFolder.open(graph.folder / "run").load_agent().steps + 50
    graph.start("learner", config=gated, out="run", resume=True, steps=total, peer_timeout=180).finish()
    assert summary_of(graph.folder / "run")["steps"] == total
