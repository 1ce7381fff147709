"""Tasks that a few risky actions decide."""

from unittest.mock import Mock

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from pearl_bench.tasks.platforms import Platform
from pearl_ros import Pearl
from pearl_ros.data.grouping import are_jumps
from pearl_ros.data.kinds import is_perilous
from pearl_ros.learning.distil import policy_tree
from pearl_ros.learning.evaluation import evaluate
from pearl_ros.learning.relational.geometry.history import History
from pearl_ros.learning.relational.scene import has_things
from pearl_ros.learning.teachers.idle_parameters import without_idle_parameters
from pearl_ros.learning.teachers.protocol import Objective
from pearl_ros.learning.teachers.steps import Steps


class Throw(gym.Env):
    """A throw's first parameter says how far it goes. It wins if the second is within `grip` of the mark."""

    observation_space = spaces.Box(0, 3, (2,), np.float64)
    action_space = spaces.Box(2, 3, (2,), np.float64)

    def __init__(self, grip, wanders=False, retries=False):
        self.grip, self.wanders, self.retries = grip, wanders, retries

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.mark = self.np_random.uniform(2, 3) if self.wanders else 2.5
        return np.array([0.0, self.mark]), {}

    def step(self, action):
        won = bool(action[0] > 2.5 and abs(action[1] - self.mark) < self.grip)
        return np.array([action[0], self.mark]), float(won), won or not self.retries, False, {"is_success": won}


def data_after(env, steps, **settings):
    return Pearl(env, **settings).learn(steps)._learner.collector.data


def test_a_world_is_perilous_if_exploring_it_soon_loses():
    assert is_perilous(data_after(Platform(), 200).buffer)
    assert not is_perilous(data_after(gym.make("pearl/Office-v0"), 500).buffer)


@pytest.mark.parametrize(("grip", "wanders", "is_idle"), [(1.0, True, True), (0.1, False, False), (0.1, True, False)])
def test_a_parameter_is_idle_only_if_nothing_depends_on_it(grip, wanders, is_idle):
    data = data_after(gym.wrappers.TimeLimit(Throw(grip, wanders, retries=True), 3), 1500, exploration=0.9)
    steps = Steps.of(data, Objective.of_task(data.buffer, data.buffer.reward > 0, 0.99), 0.99, 2000)
    assert (np.ptp(without_idle_parameters(steps, steps.reward).parameters, axis=0) == 0).tolist() == [False, is_idle]


def test_an_aim_that_must_follow_the_state_is_learnt():
    agent = Pearl(Throw(0.1, wanders=True)).learn(2000)
    assert evaluate(agent, Throw(0.1, wanders=True), 100).success_rate >= 0.9


def test_kicks_to_and_fro_are_not_taken_for_sensor_noise():
    assert not data_after(gym.make("pearl/Soccer-v0"), 2000).kinds.noise.any()


def test_a_layout_that_never_changes_is_not_scattered():
    data = data_after(Platform(), 1000)
    assert not History(data.signature, data.buffer, np.zeros(data.buffer.n_rows, bool)).scattered.any()
    assert not has_things(data)


def test_platforms_of_other_sizes_are_crossed():
    sizes = {"widths": (220, 300, 60), "gaps": (200, 220)}
    agent = Pearl(Platform(**sizes)).learn(4000)
    assert evaluate(agent, Platform(**sizes), 100).success_rate >= 0.9


def test_a_teacher_is_left_when_the_one_for_brief_episodes_is_left_out():
    agent = Pearl(Throw(1.0), without=["fitted_q_teacher"]).learn(300)
    assert evaluate(agent, Throw(1.0), 20).success_rate == 1


@pytest.mark.parametrize("contest", [True, False])
def test_a_tree_s_size_is_priced_only_in_a_contest(monkeypatch, contest):
    best_at_price = Mock(wraps=policy_tree.best_at_price)
    monkeypatch.setattr(policy_tree, "best_at_price", best_at_price)
    Pearl(Platform(), contest=contest).learn(800)
    assert best_at_price.called == contest


def test_jumps_are_told_from_steps_even_if_they_are_common():
    changes = np.array([[1.0, 0.0]] * 7 + [[9.0, 9.0]] * 3)
    assert are_jumps(changes).tolist() == [False] * 7 + [True] * 3
