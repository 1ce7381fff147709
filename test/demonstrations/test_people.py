"""What a person types, and how a drive becomes moves."""

import gymnasium as gym
import numpy as np
import pytest

from pearl_ros import Pearl, PearlError
from pearl_ros.data.demonstrations.plain import as_episode
from pearl_ros.envs.adapter import Adapter
from pearl_ros.learning.evaluation import evaluate
from pearl_ros.robot.recording.drive import DriveFollower
from pearl_ros.robot.recording.transcript import Transcript
from pearl_ros.robot.recording.typed import read_call

TABLE = Adapter(gym.make("pearl/Tabletop-v0")).signature
ROUTE = [(-2.2, -1.4), (-1.5, -0.5), (-1.5, 1.05), (-0.1, 1.05), (0.1, 1.65), (1.6, 1.65), (2.2, 1.2)]
STATE = [0.4, 0.1, 0.02] + [0.0] * (len(TABLE.names) - 3)


@pytest.mark.parametrize(
    ("line", "label", "values"),
    [
        ("pick 0.5 -0.1", 0, [0.5, -0.1]),
        ("pick  0.5, -0.1", 0, [0.5, -0.1]),
        ("place red", 1, [0.4, 0.1]),
        ("push red 1.5", 2, [0.4, 0.1, 1.5]),
        ("pick(max(red.x, 0.5), red.y + 0.1)", 0, [0.5, 0.2]),
    ],
)
def test_a_call_is_typed_with_numbers_things_or_expressions(line, label, values):
    assert read_call(line, TABLE, STATE) == (label, pytest.approx(values))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("pik red", "Did you mean 'pick'"),
        ("pick 0.5", "takes 2 values"),
        ("pick 0,5 0,1", "decimal point"),
        ("pick 5 0", "not 5"),
        ("pick rde.x 0", "red.x"),
    ],
)
def test_a_mistyped_call_is_refused(line, message):
    with pytest.raises(PearlError, match=message):
        read_call(line, TABLE, STATE)


def test_a_curved_drive_becomes_moves_that_the_simulator_agrees_with_and_that_teach():
    env = gym.make("pearl/Navigation-v0")
    task, adapter = env.unwrapped, Adapter(env)
    transcript = Transcript(adapter.signature)
    follower, rng = DriveFollower(task, transcript), np.random.default_rng(0)
    for _ in range(3):
        corners = np.array(ROUTE) + rng.normal(0, 0.02, np.shape(ROUTE))
        for start, end in zip(corners, corners[1:], strict=False):
            for position in np.linspace(start, end, 100):
                follower.hear(tuple(position))
    assert [episode.won for episode in transcript.episodes] == [True] * 3 and not transcript.omissions
    episodes = [as_episode(episode, adapter) for episode in transcript.episodes]
    for episode in episodes:
        for before, action, after in zip(
            episode["observations"], episode["actions"], episode["observations"][1:], strict=False
        ):
            assert task.aim(before, action) == (pytest.approx(tuple(after[:2])), False)
    agent = Pearl(env).learn_from(episodes)
    assert evaluate(agent, env, 50, 0).success_rate > evaluate(Pearl(env), env, 50, 0).success_rate
    shown, not_shown = (
        [evaluate(Pearl(env, seed).learn_from(each).learn(1000), env, 50, 0).success_rate for seed in range(5)]
        for each in (episodes, [])
    )
    assert np.median(shown) >= 0.8 > np.median(not_shown)
