from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from toy_envs import Corridor, Room, Spy

from pearl_ros import Pearl
from pearl_ros.abstraction.words import rules
from pearl_ros.learning.evaluation import evaluate

WAREHOUSE = Path(__file__).parents[2] / "config/suites/maps/warehouse.yaml"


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
    assert len(rules(agent.spacat)) == agent.n_abstract_states <= 48


def test_a_goal_is_recognised_without_info_or_a_prize():
    agent = Pearl(Silent(Room())).learn(5000)
    assert evaluate(agent, Room()).success_rate >= 0.9


@pytest.mark.parametrize("seed", [0, 4, 5])
def test_a_success_that_pays_nothing_beats_idling_on_cheaper_steps(seed):
    env = gym.wrappers.TransformReward(gym.make("pearl/Pinball-v0"), lambda reward: min(reward, -1.0))
    assert evaluate(Pearl(env, seed=seed).learn(40_000), env, episodes=5).success_rate == 1


def test_a_shut_door_is_noticed_and_the_other_found(tmp_path):
    Pearl(Room()).learn(5000).save(tmp_path / "agent.pearl")
    changed = Room(shut="near")
    agent = Pearl.load(tmp_path / "agent.pearl", env=changed)
    assert evaluate(agent, changed).success_rate < 0.5
    assert evaluate(agent.learn(8000), changed).success_rate >= 0.9


def test_success_outlasts_the_capacity():
    agent = Pearl(Room(), capacity=3000).learn(12_000)
    assert agent._learner.collector.buffer.n_rows <= 3000 + 101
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


class LongRoad(gym.Env):
    """Any action goes on. The end is `length` steps away."""

    observation_space, action_space = spaces.Box(0.0, 1.0, (1,), np.float64), spaces.Discrete(2)

    def __init__(self, length):
        self.length = length

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return np.zeros(1), {}

    def step(self, action):
        self.place += 1
        won = self.place == self.length
        return np.array([self.place / self.length]), float(won), won, False, {"is_success": won}


@pytest.mark.parametrize(("length", "limit"), [(2500, 3000), (2500, None), (12_000, 13_000)])
def test_the_environments_own_time_limit_holds(length, limit):
    env, episodes = gym.wrappers.TimeLimit(LongRoad(length), limit) if limit else LongRoad(length), []
    agent = Pearl(env).learn(2 * length, on_episodes=episodes.extend)
    assert [(episode.steps, episode.success) for episode in episodes] == [(length, True)] * 2
    assert evaluate(agent, env, episodes=1) == (1, 1, length)


@pytest.mark.parametrize(("make", "steps"), [(Corridor, 10), (Room, 1), (lambda: gym.make("pearl/Navigation-v0"), 10)])
def test_many_short_calls_learn_as_one_long_one_does(make, steps):
    agent = Pearl(make())
    for _ in range(3000 // steps):
        agent.learn(steps)
    assert agent.steps == 3000 and evaluate(agent, make()).success_rate >= 0.9


def test_an_episode_is_not_gone_on_with_once_the_environment_was_used_for_something_else():
    env = Spy(Room())
    agent = Pearl(env).learn(3).learn(3)
    assert env.resets == 1
    env.reset()
    agent.learn(3)
    assert env.resets == 3


class LuckyStart(gym.Wrapper):
    """The first `count` episodes start next to the goal."""

    def __init__(self, env, count):
        super().__init__(env)
        self.count = count

    def reset(self, **keywords):
        self.env.reset(**keywords)
        if self.count:
            self.count, self.env.x, self.env.key = self.count - 1, 0.849, True
        return np.float32([self.env.x, self.env.key]), {}


@pytest.mark.parametrize("count", [1, 5])
def test_early_episodes_next_to_the_goal_do_not_cut_later_ones_short(count):
    def slow():
        return gym.wrappers.TransformAction(Corridor(), lambda it: (it[0], it[1] / 4), Corridor.action_space)

    env = gym.wrappers.TransformAction(
        LuckyStart(Corridor(), count), lambda it: (it[0], it[1] / 4), Corridor.action_space
    )
    assert evaluate(Pearl(env).learn(6000), slow()).success_rate >= 0.9


class Misleading(gym.Wrapper):
    """Empty info, and a shaped reward that pays for staying at the start."""

    def step(self, action):
        observation, _, terminated, truncated, _ = self.env.step(action)
        return (
            observation,
            1000.0 if terminated else -np.abs(observation[:2] - [0.1, 0.2]).sum(),
            terminated,
            truncated,
            {},
        )


@pytest.mark.parametrize("seed", range(3))
def test_exploration_goes_on_under_a_shaped_reward(seed):
    agent = Pearl(Misleading(Room(shut="near")), seed).learn(8000)
    assert evaluate(agent, Room(shut="near")).success_rate >= 0.9


def test_a_warehouse_is_crossed_from_corner_to_corner():
    env = gym.make("pearl/Navigation-v0", map=WAREHOUSE, start=(1, 1), target=(29, 14))
    assert evaluate(Pearl(env).learn(20_000), env).success_rate >= 0.9
