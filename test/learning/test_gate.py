"""A policy that wins is never given up for one that has not shown itself as good, and a smaller one wins a tie."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from toy_envs import Room

from pearl_ros import Pearl
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.envs.handle import ENDED
from pearl_ros.learning.evaluation import evaluate
from pearl_ros.learning.gate import CUT_SHORT, Contender, Gate
from pearl_ros.learning.progress import Progress
from pearl_ros.learning.settings import ReplaySettings


def contender(leaves, wins, losses=0):
    spacat = SpaCat.coarsest(Pearl(Room()).signature)
    for cut in range(1, leaves):
        last = spacat.tree.n_nodes - 1
        spacat.refine({last: spacat.tree.grid_split(last, [0], [cut / leaves])})
    made = Contender(spacat, "forest")
    made.wins = np.array([0.0] * losses + [1.0] * wins)
    made.returns = np.where(made.wins, 80.0, CUT_SHORT)
    return made


@pytest.mark.parametrize(
    ("incumbent", "challenger", "promoted"),
    [
        ((20, 30), (20, 0), False),
        ((20, 30), (20, 1), False),
        ((20, 30), (2, 10), False),
        ((20, 30), (2, 27, 3), False),
        ((20, 30), (10, 30), True),
        ((10, 30), (20, 30), False),
        ((10, 24, 6), (20, 30), True),
        ((10, 1), (10, 0), False),
        ((10, 0, 1), (10, 0), True),
    ],
)
def test_who_passes_the_gate(incumbent, challenger, promoted):
    gate = Gate(Pearl(Room()).signature, ReplaySettings())
    gate.incumbent = contender(*incumbent)
    gate.admit([contender(*challenger)])
    gate.rescore(baseline=-100.0, has_wins=True)
    assert gate.promote(at_once=False) == promoted


class SixCells(gym.Env):
    observation_space, action_space = spaces.Discrete(6), spaces.Discrete(2)

    def __init__(self, says_so):
        self.says_so = says_so

    def reset(self, *, seed=None, options=None):
        self.cell = self.clock = 0
        return 0, {}

    def step(self, action):
        self.cell, self.clock = max(0, self.cell + 2 * int(action) - 1), self.clock + 1
        won = self.cell == 5
        return self.cell, float(won), won, self.clock == 20, {"is_success": won} if self.says_so else {}


@pytest.mark.parametrize("says_so", [True, False])
def test_a_corridor_once_won_stays_won(says_so):
    for seed in range(25):
        agent, wins = Pearl(SixCells(says_so), seed), []

        def check(_, agent=agent, wins=wins):
            if agent._learner._progress.has_wins:
                wins.append(evaluate(agent, SixCells(says_so), 1).mean_reward)

        agent.learn(400, on_episodes=check)
        assert wins[-1] == 1 and wins == sorted(wins), seed


def test_navigation_ends_with_a_policy_that_wins():
    """3,000 steps are about 130 episodes, too few to tell every tree that wins 88% from one that wins 95%."""
    tasks = gym.make("pearl/Navigation-v0").unwrapped.tasks(16, seed=1)
    envs = [gym.make("pearl/Navigation-v0", **task) for task in tasks]
    rates = sorted(evaluate(Pearl(env, seed).learn(3000), env).success_rate for seed, env in enumerate(envs))
    assert rates[0] >= 0.85 and rates[1] >= 0.9 and np.median(rates) >= 0.97


def test_a_policy_of_two_rules_is_found_where_two_will_do():
    env = gym.make("MountainCarContinuous-v0")
    agent = Pearl(env).learn(15_000)
    assert agent.n_abstract_states <= 8 and evaluate(agent, env, 5).mean_reward > 85


@pytest.mark.parametrize(("ending", "is_win"), [(-100.0, False), (-2.0, True), (100.0, True)])
def test_a_crash_is_no_win_although_it_ends_the_costs(ending, is_win):
    assert Progress().note(np.array([-2.0] * 50 + [ending]), ENDED, False, 0.99) is is_win


def test_a_good_record_does_not_spare_the_incumbent_its_trials():
    gate = Gate(Pearl(Room()).signature, ReplaySettings())
    gate.incumbent, gate.challengers = contender(60, 17), [contender(10, 0)]
    for trial in range(20):
        gate.rescore(0.0, has_wins=True)
        on_trial = gate.next_on_trial()
        won = on_trial is not gate.incumbent  # the world has changed under it
        gate.record(on_trial, 80.0 if won else CUT_SHORT, won, np.full(1, float(trial)))
    gate.rescore(0.0, has_wins=True)
    assert gate.world_changed
