"""Agents saved in each released format must still open, act as they did, and go on learning."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import pearl_sim  # noqa: F401
from pearl_ros import Chirp, Pearl
from pearl_ros.abstraction.words import rules
from pearl_ros.envs.adapter import FlatEnv
from pearl_ros.learning.demonstrations.sources import read_log
from pearl_ros.learning.evaluation import evaluate
from pearl_ros.robot.skills.task import SkillTask
from pearl_ros.runs.config.schema import load_config

FORMAT_1, FORMAT_2, FORMAT_3 = (Path(__file__).parent / version for version in "123")


def lake():
    return gym.make("FrozenLake-v1", is_slippery=False)


@pytest.mark.parametrize(("learner", "steps"), [("replay", 400), ("td", 5000)])
def test_a_saved_pearl_agent_opens(learner, steps):
    agent = Pearl.load(FORMAT_1 / f"{learner}.pearl", env=lake())
    assert (agent.settings.learner, agent.steps) == (learner, steps)
    assert evaluate(agent, lake(), episodes=1).mean_reward == 1
    assert agent.learn(100).steps == steps + 100


def test_a_saved_chirp_agent_opens():
    agent, env = Chirp.load(FORMAT_1 / "chirp.pearl"), lake()
    assert agent.options
    policy, (observation, _), over = agent.policy(), env.reset(seed=0), False
    while not over:
        observation, reward, terminated, truncated, _ = env.step(policy(observation))
        over = terminated or truncated
    assert reward == 1


def load_and_compare(kind, name, folder=FORMAT_2):
    """The agent and its environment, once it has repeated the episodes that were noted when it was saved."""
    noted = json.loads((folder / f"{name}.json").read_text(encoding="utf-8"))
    env = gym.make(**noted["env"])
    agent = kind.load(folder / f"{name}.pearl", env=env)
    assert agent.steps == noted["steps"]
    for episode in noted["episodes"]:
        policy = agent.policy()
        for observation, action in episode:
            taken = policy(np.array(observation, env.observation_space.dtype))
            assert np.hstack([taken] if np.isscalar(taken) else taken).tolist() == action
    return agent, env


@pytest.mark.parametrize(
    ("name", "words"),
    [("anchored", "distance(green.xy, blue.xy) < 0.020 → pick at red + "), ("linear", "(10.5 * state_0 + 4.28)")],
)
def test_a_tree_with_features_acts_as_it_did_and_goes_on(name, words):
    agent, _ = load_and_compare(Pearl, name)
    assert any(words in str(rule) for rule in rules(agent.spacat))
    steps = agent.steps
    assert agent.learn(300).steps == steps + 300


def test_a_steered_tree_acts_as_it_did_and_goes_on_with_all_its_steps():
    agent, _ = load_and_compare(Pearl, "steering", FORMAT_3)
    assert (agent.n_abstract_states, len(agent.evidence().buffer.steps())) == (128, 3000)
    assert len(agent.learn(300).evidence().buffer.steps()) == 3300


def test_a_chain_acts_as_it_did_and_serves_a_new_task():
    agent, _ = load_and_compare(Chirp, "chain", FORMAT_3)
    assert len(agent.chain) == len(agent.options) == 5
    result = agent.solve(gym.make("pearl/OfficeGrid-v0", start=(0.04, 11.68), desk=(10, 3)), budget=20_000)
    assert result.solved and result.reused == 4


@pytest.mark.parametrize("folder", [FORMAT_2, FORMAT_3], ids=lambda folder: folder.name)
def test_an_option_with_arguments_acts_as_it_did_and_serves_a_new_goal(folder):
    agent, env = load_and_compare(Chirp, "roles", folder)
    assert list(map(str, agent.options)) == ["put(a, b): pick at a, place at b"]
    result = agent.solve(env, "distance(red, green) < 0.05 and red.z > green.z + 0.02 and not holding", 300)
    assert result.solved and result.reused == 1


@pytest.mark.parametrize(
    ("kind", "name"),
    [(Pearl, "steering"), (Pearl, "tidy_run/agent"), (Chirp, "chain"), (Chirp, "roles"), (Chirp, "trips_run/agent")],
)
def test_no_array_is_lost_by_loading_and_saving_again(kind, name, tmp_path):
    kind.load(FORMAT_3 / f"{name}.pearl").save(tmp_path / "again.pearl")
    with np.load(FORMAT_3 / f"{name}.pearl") as before, np.load(tmp_path / "again.pearl") as after:
        for key in before.keys() - {"header", "progress"}:
            np.testing.assert_array_equal(after[key], before[key], key)
        if "progress" in before:  # it is JSON, and may gain a field
            assert json.loads(before["progress"].tobytes()).items() <= json.loads(after["progress"].tobytes()).items()


def test_a_recording_is_read_whole_and_learnt_from():
    agent, recording = Pearl(FlatEnv(SkillTask.of(load_config("arm")).signature)), FORMAT_2 / "recording"
    log = read_log(recording, agent.adapter)
    assert [log.buffer.label[rows].tolist() for rows in log.episodes()] == [[0, 1]] * 3
    assert log.buffer.reward.sum() == 3
    assert agent.learn_from(recording).revision == 1
