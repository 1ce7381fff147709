import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import TransformObservation

import pearl_bench.tasks.outside  # noqa: F401
from pearl_ros import Pearl
from pearl_ros.abstraction.expressions import parse
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.learning.evaluation import evaluate
from pearl_ros.learning.model.labels import Codes
from pearl_ros.learning.model.splines import Library
from pearl_ros.learning.model.teacher import ModelTeacher


def learns(make, steps, is_good, seed=100):
    """The agent, once its policy is good."""
    agent, judge, checked = Pearl(make(), seed), make(), [0]

    def check(_):
        is_new, checked[0] = agent.revision != checked[0], agent.revision
        return is_new and is_good(evaluate(agent, judge, 3, seed)) and is_good(evaluate(agent, judge, 20, seed))

    agent.learn(steps, on_episodes=check)
    assert is_good(evaluate(agent, judge, 20, seed))
    return agent


def heavy_pole():
    env = gym.make("CartPole-v1", max_episode_steps=200)
    env.unwrapped.gravity, env.unwrapped.force_mag = 15.0, 7.0
    return env


@pytest.fixture(scope="module")
def balancer():
    return learns(heavy_pole, 1500, lambda result: result.mean_reward == 200)


def test_a_pole_is_balanced_by_one_oblique_split(balancer):
    assert balancer.n_abstract_states == 2 and len(balancer.spacat.feature_names) == 1


def test_what_people_read_is_what_runs(balancer):
    spacat, states = balancer.spacat, np.random.default_rng(0).normal(size=(20, 4))
    read = parse(spacat.feature_names[0], spacat.signature.names)
    assert [read(state) for state in states] == pytest.approx(spacat.tree.columns(states)[:, -1])


def test_equal_seeds_give_equal_trees_which_are_sound(balancer):
    ours = balancer.spacat.to_arrays()
    again = learns(heavy_pole, 1500, lambda result: result.mean_reward == 200).spacat.to_arrays()
    assert all(np.array_equal(ours[name], again[name]) for name in ours)
    assert SpaCat.from_arrays(balancer.signature, ours).feature_names == balancer.spacat.feature_names


def test_a_pendulum_is_swung_up_by_linear_laws_whatever_its_units():
    def make():
        space = gym.spaces.Box(-np.inf, np.inf, (3,), np.float64)
        return TransformObservation(gym.make("Pendulum-v1", g=8.0), lambda state: state * [50, 50, 0.01], space)

    agent = learns(make, 3000, lambda result: result.mean_reward > -250)
    assert agent.n_abstract_states <= 8 and (agent.spacat.actions.anchor >= 0).any()


@pytest.mark.parametrize("actions", [{"actuators": 9}, {"actuators": 5, "switches": True}], ids=["512", "MultiBinary"])
def test_many_actions_are_learnt_from_a_few_tries_of_each(actions):
    def make():
        return gym.make("bench/HardMove-v0", force=3.0, **actions)

    assert learns(make, 8000, lambda result: result.success_rate >= 0.9).n_abstract_states <= 32


def test_labels_that_act_alike_get_like_codes():
    rng = np.random.default_rng(0)
    label, strength, states = rng.integers(300, size=2000), rng.uniform(-1, 1, (2000, 1)), rng.normal(size=(2000, 2))
    pushes = np.array([[1.0, 0.0], [0.0, 1.0], [0.0, 0.0]])
    codes = Codes.of(301, label, strength, states, strength * pushes[label % 3] - 0.3 * states)
    known = np.flatnonzero(codes.known)
    assert 300 not in known and codes.code.shape[1] <= 3
    assert all(np.ptp(codes.code[known[known % 3 == kind]], axis=0).max() < 0.2 for kind in range(3))
    assert set(codes.most_unlike(3) % 3) == {0, 1, 2}


def test_a_product_is_found_exactly_and_noise_is_left_alone():
    rng = np.random.default_rng(0)
    inputs = np.vstack([np.ones(200), rng.normal(size=(4, 200))]).astype(np.float32)
    library = Library(inputs, np.ones(5, bool), 5)
    terms, errors = library.fit(2.0 * inputs[1] * inputs[3] - inputs[2], np.ones(200))
    assert len(terms.row) == 3 and np.abs(errors).max() < 1e-5
    assert len(library.fit(rng.normal(size=200), np.ones(200))[0].row) == 1


@pytest.mark.parametrize(
    "name", [*(f"pearl/{name}" for name in ("Office", "MultiCity", "Pinball", "Soccer", "Tabletop")), "bench/Platform"]
)
def test_no_model_is_searched_where_walls_and_contacts_decide(name, monkeypatch):
    monkeypatch.setattr(ModelTeacher, "teach", lambda *_: pytest.fail("the model's teacher was asked"))
    assert Pearl(gym.make(f"{name}-v0"), 100).learn(600).steps == 600
