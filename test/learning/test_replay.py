import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import pearl_sim  # noqa: F401
from pearl_ros import Pearl
from pearl_ros.abstraction.words import rules
from pearl_ros.learning.evaluation import evaluate


class Room(gym.Env):
    """Cross a room in small steps, past a wall with two doors. Either can be shut. The last variable is noise."""

    observation_space = spaces.Box(0.0, 1.0, (3,), np.float64)
    action_space = spaces.Discrete(4)
    doors = {"near": (0.1, 0.3), "far": (0.7, 0.9)}

    def __init__(self, shut=None):
        self.shut = shut

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position, self.steps = np.array([0.1, 0.2]), 0
        return self._observe(), {}

    def step(self, action):
        end = self.position + np.array([[1, 0], [-1, 0], [0, 1], [0, -1]][action]) * self.np_random.uniform(0.05, 0.08)
        crosses = (self.position[0] < 0.5) != (end[0] < 0.5)
        at_door = any(low < end[1] < high for name, (low, high) in self.doors.items() if name != self.shut)
        if (end > 0).all() and (end < 1).all() and (at_door or not crosses):
            self.position = end
        self.steps += 1
        won = bool(np.abs(self.position - [0.9, 0.2]).max() < 0.1)
        return self._observe(), 100.0 if won else -1.0, won, self.steps == 100, {"is_success": won}

    def _observe(self):
        return np.append(self.position, self.np_random.random())


class Silent(gym.Wrapper):
    """Empty info, and every reward negative."""

    def step(self, action):
        observation, _, terminated, truncated, _ = self.env.step(action)
        return observation, -1.0, terminated, truncated, {}


class Patience(gym.Env):
    """Stop now for 1, or go on three times for 1.5."""

    observation_space, action_space = spaces.Discrete(4), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return 0, {}

    def step(self, action):
        self.place += action
        return self.place, 1.5 * (self.place == 3) if action else 1.0, not action or self.place == 3, False, {}


def test_the_office_is_learnt_in_few_steps_and_few_rules():
    env = gym.make("pearl/Office-v0")
    agent = Pearl(env, seed=0).learn(25_000)
    assert evaluate(agent, env).success_rate >= 0.9
    assert len(rules(agent.spacat)) == agent.n_abstract_states <= 128


def test_a_goal_is_recognised_without_info_or_a_prize():
    agent = Pearl(Silent(Room())).learn(5000)
    assert evaluate(agent, Room()).success_rate >= 0.9


@pytest.mark.parametrize("seed", [0, 4, 5])
def test_a_success_that_pays_nothing_beats_idling_on_cheaper_steps(seed):
    env = gym.wrappers.TransformReward(gym.make("pearl/Pinball-v0"), lambda reward: min(reward, -1.0))
    assert evaluate(Pearl(env, seed=seed).learn(40_000), env, episodes=5).success_rate == 1


def test_noise_is_not_explored_over():
    kinds = Pearl(Room()).learn(1500)._learner._collector.kinds
    assert kinds.steerable.tolist() == [True, True, False]


def test_a_shut_door_is_noticed_and_the_other_found(tmp_path):
    Pearl(Room()).learn(5000).save(tmp_path / "agent.pearl")
    changed = Room(shut="near")
    agent = Pearl.load(tmp_path / "agent.pearl", env=changed)
    assert evaluate(agent, changed).success_rate < 0.5
    assert evaluate(agent.learn(8000), changed).success_rate >= 0.9


def test_success_outlasts_the_capacity():
    agent = Pearl(Room(), capacity=3000).learn(12_000)
    assert agent._learner._collector.buffer.n_rows <= 3000 + 101
    assert evaluate(agent, Room()).success_rate >= 0.9


def test_a_brief_episode_still_waits_for_the_larger_reward():
    assert evaluate(Pearl(Patience()).learn(600), Patience()).mean_reward == 1.5


def test_numbered_states_are_told_apart():
    env = gym.make("CliffWalking-v1")
    assert evaluate(Pearl(env).learn(4000), env, episodes=1).mean_reward >= -15


@pytest.mark.parametrize("part", ["planning", "walls", "forests", "practice", "contest"])
def test_each_part_can_be_turned_off(part):
    whole, without = Pearl(Room()).learn(1500), Pearl(Room(), **{part: False}).learn(1500)
    assert without.steps == 1500
    assert [str(rule) for rule in rules(without.spacat)] != [str(rule) for rule in rules(whole.spacat)]
