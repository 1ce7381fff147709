"""Agents saved in each released format must still open, act as they did, and go on learning."""

from pathlib import Path

import gymnasium as gym
import pytest

import pearl_sim  # noqa: F401
from pearl_ros import Chirp, Pearl
from pearl_ros.learning.evaluation import evaluate

VERSIONS = sorted(Path(__file__).parent.glob("[0-9]*"))


def lake():
    return gym.make("FrozenLake-v1", is_slippery=False)


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
@pytest.mark.parametrize(("learner", "steps"), [("replay", 400), ("td", 5000)])
def test_a_saved_pearl_agent_opens(folder, learner, steps):
    agent = Pearl.load(folder / f"{learner}.pearl", env=lake())
    assert (agent.settings.learner, agent.steps) == (learner, steps)
    assert evaluate(agent, lake(), episodes=1).mean_reward == 1
    assert agent.learn(100).steps == steps + 100


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
def test_a_saved_chirp_agent_opens(folder):
    agent, env = Chirp.load(folder / "chirp.pearl"), lake()
    assert agent.options
    policy, (observation, _), over = agent.policy(), env.reset(seed=0), False
    while not over:
        observation, reward, terminated, truncated, _ = env.step(policy(observation))
        over = terminated or truncated
    assert reward == 1
