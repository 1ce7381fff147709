"""Real sensors are noisy, quantised and sometimes wrong."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from toy_envs import Room

from pearl_bench.suites.variations import VARIATIONS
from pearl_ros import Pearl
from pearl_ros.data.noise import tame_rewards
from pearl_ros.learning.evaluation import evaluate


def seen_through(env, change, low, high):
    space = spaces.Box(np.array(low, float), np.array(high, float), dtype=np.float64)
    return gym.wrappers.TransformObservation(env, change, space)


def kinds_after(env, steps):
    return Pearl(env).learn(steps)._learner.collector.kinds


def noisy_office(deviations):
    rng = np.random.default_rng(0)
    return seen_through(gym.make("pearl/Office-v0"), lambda it: it + rng.normal(0, deviations), [0] * 4, [1] * 4)


@pytest.mark.parametrize("deviation", [0, 1e-6, 0.004])
def test_noise_is_measured(deviation):
    noise = kinds_after(noisy_office([deviation, deviation, 0, 0]), 1500).noise
    assert (3 * deviation <= noise[:2]).all() and (noise[:2] <= 7 * deviation).all() and not noise[2:].any()


def test_a_noisy_flag_is_still_a_context():
    kinds = kinds_after(noisy_office([0.001, 0.001, 0.01, 0.01]), 6000)
    assert kinds.context.tolist() == [False, False, True, True] and kinds.steerable.tolist() == [
        True,
        True,
        False,
        False,
    ]


def test_a_variable_that_is_only_noise_is_not_explored_over():
    assert kinds_after(Room(), 1500).steerable.tolist() == [True, True, False]


@pytest.mark.parametrize("variation", ["noisy_sensors", "integer_units", "wild_reading", "wild_reward"])
def test_the_office_is_learnt_through_imperfect_sensors(variation):
    wrap, changes_spaces = VARIATIONS[variation]
    agent, judge = Pearl(wrap(gym.make("pearl/Office-v0"))).learn(20_000), gym.make("pearl/Office-v0")
    assert evaluate(agent, wrap(judge) if changes_spaces else judge, 50).success_rate >= 0.9
    assert agent.spacat.ranges.high[0] < 1100


@pytest.mark.parametrize(
    ("usual", "rare", "ends", "tamed"),
    [
        (-1, -1e6, False, -1),
        (-1, 1e6, False, 1),
        (-1, -1e6, True, -20),
        (-1, 1e6, True, 1e6),
        (-1, -5, False, -5),
        (0, 7, False, 7),
    ],
)
def test_a_wild_reward_is_tamed_and_a_prize_is_not(usual, rare, ends, tamed):
    rewards, terminal = np.array([usual] * 50 + [rare], float), np.array([False] * 50 + [ends])
    assert tame_rewards(rewards, terminal).tolist() == [usual] * 50 + [tamed]


def test_a_large_penalty_that_recurs_is_believed():
    rewards = np.array([-1.0] * 50 + [-1000.0] * 3)
    assert tame_rewards(rewards, np.zeros(53, bool)).tolist() == rewards.tolist()


class Turtle(gym.Env):
    """Turn by a large angle either way, or go forward. The heading is given as its cosine and sine."""

    observation_space, action_space = spaces.Box(-1.0, 1.0, (4,), np.float64), spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position, self.heading = np.array([-0.8, -0.8]), self.np_random.uniform(0, 2 * np.pi)
        return self._observe(), {}

    def step(self, action):
        self.heading += (0, 1, -1)[action] * self.np_random.uniform(0.6, 0.9)
        self.position = np.clip(self.position + 0.15 * (action == 0) * self._observe()[2:], -1, 1)
        won = bool((self.position > 0.6).all())
        return self._observe(), -1.0, won, False, {"is_success": won}

    def _observe(self):
        return np.array([*self.position, np.cos(self.heading), np.sin(self.heading)])


def test_a_heading_as_cosine_and_sine_is_steerable():
    agent = Pearl(Turtle(), horizon=100).learn(6000)
    assert agent._learner.collector.kinds.steerable.all()
    assert evaluate(agent, Turtle()).success_rate >= 0.9
