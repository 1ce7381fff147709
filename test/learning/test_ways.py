"""The teachers and the explorer that find their way over known ground."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.sparse import csr_array
from toy_envs import Room

from pearl_bench.suites.variations import NoisySensors, other_units
from pearl_ros import Pearl
from pearl_ros.abstraction.action_table import best_row
from pearl_ros.data.momentum import Momentum
from pearl_ros.learning.distil.choices import Choices
from pearl_ros.learning.distil.policy_tree import Examples, Model, distil
from pearl_ros.learning.distil.rehearsal import rehearsed
from pearl_ros.learning.evaluation import evaluate
from pearl_ros.learning.teachers.waypoints import Ground


def until_a_win(env, seed):
    agent = Pearl(env, seed)
    return agent.learn(40_000, callback=lambda *_: not agent._learner._progress.has_wins)


def test_an_errand_is_learnt_soon_after_its_first_win():
    env = gym.make("pearl/Office-v0")
    agents = [until_a_win(env, seed).learn(1500) for seed in range(3)]
    assert np.median([evaluate(agent, env).success_rate for agent in agents]) >= 0.9
    assert "route" in {agent._learner.gate.incumbent.teacher for agent in agents}


def test_a_ball_with_noisy_sensors_is_steered_soon_after_its_first_win():
    env = NoisySensors(gym.make("pearl/Pinball-v0"))
    agents = [until_a_win(env, seed).learn(2500) for seed in range(3)]
    assert np.median([evaluate(agent, env, 20).success_rate for agent in agents]) >= 0.9
    assert "steering" in {agent._learner.gate.incumbent.teacher for agent in agents}


@pytest.mark.parametrize("disguise", [lambda env: env, NoisySensors, other_units])
def test_positions_are_paired_with_their_rates(disguise):
    data = Pearl(disguise(gym.make("pearl/Pinball-v0"))).learn(2000)._learner.collector.data
    rows, states = data.buffer.steps(), data.buffer.states
    body = Momentum.of(data, rows)
    assert (body.positions.tolist(), body.rates.tolist()) == ([0, 1], [2, 3])
    moved = body.places(states[rows + 1]) - body.places(states[rows])
    assert np.median(np.abs(moved - body.velocities(states[rows + 1]))) < 0.2


def test_what_walks_has_no_momentum_and_each_move_has_its_direction():
    data = Pearl(gym.make("pearl/Office-v0")).learn(1000)._learner.collector.data
    assert Momentum.of(data, data.buffer.steps()) is None
    label = data.moves.candidates.label[np.unique(data.moves.move_of, return_index=True)[1]]
    directions, is_known = np.sign(data.kinds.shift), data.kinds.shift.any(axis=1)
    assert set(label[is_known]) == {0, 1, 2, 3}
    expected = np.array([[-1, 0, 0, 0], [1, 0, 0, 0], [0, -1, 0, 0], [0, 1, 0, 0]])[label]
    assert (directions == expected)[is_known].all()


def test_a_bounce_is_not_taken_for_noise():
    env = NoisySensors(gym.make("pearl/Pinball-v0"))
    for seed in range(4):
        kinds = Pearl(env, seed).learn(3000)._learner.collector.kinds
        assert kinds.steerable.all() and kinds.noise.max() < 0.1


def test_a_way_keeps_to_known_ground():
    corner = np.array([*((x, 0.0) for x in range(6)), *((5.0, y) for y in range(1, 6))])
    ground = Ground(corner, np.arange(len(corner) - 1), 1.0, 1.1)
    onward = ground.onward(corner[-1:])
    assert ground.centres[ground.ahead(onward, corner[[0, 4, 9]], 3)].tolist() == [[3, 0], [5, 2], [5, 5]]


def test_a_rehearsal_mends_the_one_state_that_traps_a_small_tree():
    """A chain of states. Each needs one action of two to go on, and one that seems not to matter differs."""
    data = Pearl(Room()).learn(100)._learner.collector.data
    count, choices = 20, Choices.of_moves(data.moves)
    labels = choices.candidates.label
    state, right = np.arange(count), np.where(np.arange(count) == 10, labels[-1], labels[0])
    goes_on = labels == right[:, None]
    transitions = csr_array(np.eye(count + 1)[(state[:, None] + goes_on).ravel(), :count])
    states, weights = np.outer(state / count, [1, 0, 0]), 1.0 * (state != 10) + 1e-20
    q = (state - count)[:, None] - 1.0 * ~goes_on
    examples = Examples(states, weights, q, choices, model=Model(transitions, 1.0 * (state == 0)))

    def actions(spacat):
        return [spacat.actions.label[best_row(spacat.actions, leaf)] for leaf in spacat.tree.leaves_of(states)]

    assert actions(distil(data, examples, "threshold", [3])[0]) != right.tolist()
    assert actions(rehearsed(data, examples, "threshold", [3])[0]) == right.tolist()


def test_where_episodes_end_within_a_few_steps_no_move_is_presumed_to_lead_anywhere():
    agent = Pearl("pearl_bench.tasks.outside:bench/Platform-v0", without=["relational_explorer"]).learn(300)
    kinds = agent._learner.collector.kinds
    assert kinds.stride.any() and not kinds.shift.any()
