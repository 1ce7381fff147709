import json
import runpy

import gymnasium as gym
import numpy as np
import pytest
from typer.testing import CliRunner

from pearl_ros import PearlError
from pearl_ros.cli.main import app
from pearl_ros.runs.config.stream_tasks import stated_goal
from pearl_ros.runs.folder.run_folder import RunFolder

STATE = "0.4,-0.2,0.02,0.4,0,0.02,0.4,0.2,0.02,0.6,0,0"


def pearl(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def stream(folder, *goals):
    tasks, path = [{"goal": goal} for goal in goals], folder / "cubes.yaml"
    env = {"id": "pearl/Tabletop-v0", "task": "none"}
    path.write_text(json.dumps({"env": env, "stream": tasks, "evaluation_episodes": 5}))
    return path


def test_a_stream_of_stated_goals_is_trained_queried_scored_and_exported(tmp_path):
    goals = [f"distance({cube}, tray) < 0.05 and not holding" for cube in ("red", "green", "blue")]
    run = tmp_path / "run"
    assert "Solved 3 of 3" in pearl("train", stream(tmp_path, *goals), "--out", run)
    assert json.loads((run / "tasks.json").read_text())["tasks"][-1]["plan"] == ["put(blue, tray)"]
    assert "put(a, b)" in pearl("query", run, "--options")
    assert "put(green, tray)" in pearl("query", run, "--state", STATE, "--goal", goals[1])
    assert "holds already" in pearl("query", run, "--state", STATE, "--goal", "not holding")
    assert "pick at blue" in pearl("query", run, "--rules")
    assert "Over 15 greedy episodes: success rate 1.00" in pearl("eval", run, "--episodes", 5)
    pearl("report", run)

    pearl("export", run, "--to", "python", "--out", tmp_path / "policy.py")
    exported = runpy.run_path(str(tmp_path / "policy.py"))["make_policy"]()
    env, policy = gym.make("pearl/Tabletop-v0", task="none"), RunFolder.open(run).load_agent().policy()
    observation, _ = env.reset(seed=0)
    for _ in range(4):
        ours, theirs = policy(observation), exported(observation)
        assert ours[0] == theirs[0] and np.array_equal(ours[1], theirs[1])
        observation = env.step(ours)[0]


def test_a_slip_in_a_later_goal_shows_before_any_step(tmp_path):
    with pytest.raises(PearlError, match="task 2: .*Did you mean 'holding'"):
        pearl("train", stream(tmp_path, "red.x > 0.6", "not holdng"), "--out", tmp_path / "run")


@pytest.mark.parametrize(("goal", "is_stated"), [("holding", True), ("x>1", True), ("kitchen", False), ([1, 2], False)])
def test_a_goal_that_is_no_condition_is_the_environments(goal, is_stated):
    assert bool(stated_goal({"goal": goal}, gym.make("pearl/Tabletop-v0"))) == is_stated
