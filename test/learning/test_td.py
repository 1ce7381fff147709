"""The paper's learner, against updates worked by hand. With one action there is nothing random in them."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from toy_envs import Quiz, Spy, box

from pearl_ros import Pearl
from pearl_ros.abstraction.words import rules

QUARTERS = (0.1, 0.3, 0.6, 0.8)  # a position in each abstract state


class Script(gym.Env):
    """Starts at 0.1 and goes through (position, reward) pairs, whatever is done."""

    observation_space, action_space = box(0, 1, dtype=float), spaces.Discrete(1)

    def __init__(self, steps, terminates=True):
        self.steps, self.terminates = steps, terminates

    def reset(self, *, seed=None, options=None):
        self.left = list(self.steps)
        return np.array([0.1]), {}

    def step(self, action):
        position, reward = self.left.pop(0)
        over = not self.left
        return np.array([position]), reward, over and self.terminates, over and not self.terminates, {}


def agent_for(env, trace_decay=0):
    return Pearl(env, learner="td", alpha=0.5, gamma=0.9, trace_decay=trace_decay, initial_splits=[[0], [0]])


def values(agent):
    spacat = agent.spacat
    return [spacat.actions.q[spacat.best_action(spacat.leaf([position]))] for position in QUARTERS]


def test_a_reward_moves_back_one_abstract_state_in_each_episode():
    agent = agent_for(Script([(0.3, 0), (0.6, 8)]))
    assert values(agent.learn(2)) == [0, 4, 0, 0]
    assert values(agent.learn(2)) == pytest.approx([0.5 * 0.9 * 4, 6, 0, 0])


@pytest.mark.parametrize(("terminates", "expected"), [(True, 0.5 * 2), (False, 0.5 * (2 + 0.9 * 4))])
def test_only_a_time_out_takes_the_next_states_value(terminates, expected):
    agent = agent_for(Script([(0.3, 8), (0.1, 2)], terminates))
    assert values(agent.learn(2)) == pytest.approx([4, expected, 0, 0])


def test_the_end_of_the_budget_is_a_time_out():
    agent = agent_for(Script([(0.3, 8), (0.1, 2), (0.8, 100)]))
    assert values(agent.learn(2)) == pytest.approx([4, 0.5 * (2 + 0.9 * 4), 0, 0])


def test_an_abstract_action_of_k_steps_is_one_update_discounted_by_gamma_to_the_k():
    agent = agent_for(Script([(0.15, 1), (0.2, 2), (0.3, 3), (0.6, 8)]))
    run = 1 + 0.9 * 2 + 0.9**2 * 3
    assert values(agent.learn(4)) == pytest.approx([run / 2, 4, 0, 0])
    assert values(agent.learn(4))[0] == pytest.approx((run / 2 + run + 0.9**3 * 4) / 2)


def test_an_abstract_action_ends_when_nothing_moves():
    assert values(agent_for(Script([(0.1, 2), (0.3, 4)])).learn(2))[0] == pytest.approx(1 + 0.5 * (4 - 1))


def test_traces_fade_by_lambda_and_by_the_discount_of_each_abstract_action():
    agent = agent_for(Script([(0.3, 0), (0.4, 0), (0.6, 0), (0.8, 8)]), trace_decay=0.5)
    second = 4 * 0.5 * 0.9**2
    assert values(agent.learn(4)) == pytest.approx([second * 0.5 * 0.9, second, 4, 0])


def test_traces_do_not_outlive_their_episode():
    env = Script([(0.3, 0), (0.6, 0)])
    agent = agent_for(env, trace_decay=1).learn(2)
    env.steps = [(0.8, 8)]
    assert values(agent.learn(1)) == [4, 0, 0, 0]


def test_a_failed_step_is_not_learnt_from():
    agent = agent_for(Spy(Script([(0.3, 8), (0.6, 8)]), OSError(), failing=(3,)))
    with pytest.raises(OSError):
        agent.learn(2)
    assert values(agent) == [4, 0, 0, 0] and agent.spacat.visits.sum() == 1


def test_the_tree_changes_only_every_n_refine_episodes():
    env, episodes = Quiz(box(0, 1), lambda bit, rng: [0.2 * (bit + rng.random())]), []
    agent = Pearl(env, learner="td", n_refine=40).learn(400, on_episodes=episodes.extend)
    changes = np.flatnonzero(np.diff([episode.n_abstract_states for episode in episodes])) + 1
    assert agent.revision == 10 and len(changes) > 0 and not (changes % 40).any()


def test_uniform_refinement_halves_only_where_values_disagree():
    env = Quiz(box(0, 1), lambda bit, rng: [0.25 * (bit + rng.random())])
    agent = Pearl(env, learner="td", refinement="uniform").learn(600)
    assert {str(rule) for rule in rules(agent.spacat) if rule.share} == {
        "state < 0.25 → action_0",
        "state in [0.25, 0.50) → action_1",
    }
