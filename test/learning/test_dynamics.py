import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import TransformObservation
from smooth_envs import Hoist, Mixer, Rover, Thrusters

import pearl_bench.tasks.outside  # noqa: F401
from pearl_ros import Pearl
from pearl_ros.abstraction.expressions import parse
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.learning.evaluation import evaluate
from pearl_ros.learning.model.columns import Columns, Recipe, work_out
from pearl_ros.learning.model.labels import Codes
from pearl_ros.learning.model.relations import find_relations
from pearl_ros.learning.model.splines import Library
from pearl_ros.learning.model.teacher import ModelTeacher


def learns(make, steps, is_good, seed=100, **settings):
    """The agent, once its policy is good."""
    agent, judge, checked = Pearl(make(), seed, **settings), make(), [0]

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


def test_a_choice_of_levels_is_learnt_as_laws_of_integers():
    agent = learns(Thrusters, 3000, lambda result: result.success_rate >= 0.9)
    assert (agent.spacat.actions.anchor >= 0).any()
    assert all(agent.env.action_space.contains(agent.policy()(state)) for state in np.eye(4) * 50)


def test_a_law_reads_the_users_features():
    agent = learns(Mixer, 1000, lambda result: result.mean_reward > -0.5, features={"blend": "left * right"})
    assert "blend" in " ".join(agent.spacat.feature_names)


def test_a_vehicle_steers_by_a_bearing_that_it_was_not_given():
    spacat = learns(Rover, 4000, lambda result: result.success_rate >= 0.9).spacat
    states = np.random.default_rng(0).normal(size=(20, 5))
    assert "cos(yaw)" in spacat.feature_names[0]
    read = parse(spacat.feature_names[0], spacat.signature.names)
    assert [read(state) for state in states] == pytest.approx(spacat.tree.columns(states)[:, 5])


def test_a_load_is_set_down_gently_and_left_to_rest():
    assert learns(Hoist, 6000, lambda result: result.success_rate >= 0.9).n_abstract_states <= 8


def test_only_a_gap_that_pays_becomes_a_feature():
    rng, names = np.random.default_rng(0), list("abcdef")
    before, pushes = rng.normal(size=(200, 6)), rng.normal(size=(200, 2))
    after = before + 0.1 * np.pad(pushes, ((0, 0), (0, 4)))
    found = find_relations(names, before, after, pushes, -np.hypot(*(after[:, 3:5] - after[:, :2]).T))
    distance = "distance((d, e), (a, b))"
    assert [each.text for each in found.features] == [distance, f"(d - a) / {distance}", f"(e - b) / {distance}"]
    found = find_relations(names, before, after, pushes, -np.linalg.norm(after[:, 3:] - after[:, :3], axis=1))
    assert found.features[0].text == "distance((d, e, f), (a, b, c))"
    assert find_relations(names, before, after, pushes, rng.normal(size=200)).features == []


@pytest.mark.parametrize("text", ["a", "2 - a * b / 3", "atan2(a, -b) + abs(b)", "a > 0 and b < a", "sqrt(a) + 1"])
def test_the_model_works_out_a_feature_as_a_tree_does_but_for_undefined_values(text):
    feature, states = parse(text, ["a", "b"]), np.random.default_rng(0).normal(size=(2, 30)).astype(np.float32)
    values, one = np.zeros((1, 30), np.float32), np.ones(1, np.float32)
    work_out(Recipe.of([feature.program], 2), states, 0 * one, one, values)
    assert values[0] == pytest.approx(np.nan_to_num([feature(state) for state in states.T]), abs=1e-5)


def test_a_variable_that_equals_a_feature_is_worked_out_from_it():
    names, (a, b) = ["a", "b", "total"], np.random.default_rng(0).normal(size=(2, 30))
    columns = Columns.of(names, [parse("a + b", names)], np.column_stack([a, b, a + b]))
    values, ones = np.zeros((len(columns.expressions), 1), np.float32), np.ones(len(columns.expressions), np.float32)
    work_out(columns.recipe, np.array([[1], [2], [9]], np.float32), 0 * ones, ones, values)
    assert columns.n_plain == 3 and values[2, 0] == 3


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
