"""Teachers, explorers, distilling and features, each on its own."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from toy_envs import Corridor, Quiz, Room, box, contents

from pearl_ros import Pearl
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.words import rules
from pearl_ros.envs.handle import RUNNING
from pearl_ros.errors import PearlError
from pearl_ros.learning.distil.choices import Choices
from pearl_ros.learning.distil.policy_tree import Examples, distil
from pearl_ros.learning.evaluation import evaluate
from pearl_ros.learning.registry import EXPLORERS, TEACHERS
from pearl_ros.learning.teachers.steps import Steps


class Always:
    """As a teacher and as an explorer, it knows one action."""

    cheap, head_start = True, 300

    def __init__(self, label):
        self.label, self.steps = label, 0

    def applies(self, data, objective=None):
        return objective is None or objective.achieved.any()

    def teach(self, data, objective, settings, values, rng):
        spacat = SpaCat.coarsest(data.signature)
        spacat.actions.q[self.label] = 1
        return spacat

    def explore(self, collector, handle, max_steps, settings):
        status, last = RUNNING, handle.steps + max_steps
        while status == RUNNING and handle.steps < last:
            status, self.steps = collector.take(handle, self.label, np.zeros(0)), self.steps + 1
        return status


def test_an_explorer_and_a_cheap_teacher_that_are_right_need_two_episodes(monkeypatch):
    monkeypatch.setitem(EXPLORERS, "right", Always(0))
    monkeypatch.setitem(TEACHERS, "right", Always(0))
    incumbent = Pearl(Room()).learn(1000, episodes=2)._learner.gate.incumbent
    assert (incumbent.teacher, incumbent.wins.tolist()) == ("right", [1])


def test_an_explorer_and_a_teacher_that_are_wrong_give_way(monkeypatch):
    monkeypatch.setitem(EXPLORERS, "wrong", explorer := Always(1))
    monkeypatch.setitem(TEACHERS, "wrong", Always(1))
    assert evaluate(Pearl(Room()).learn(5000), Room()).success_rate >= 0.9
    assert 300 <= explorer.steps < 1500


def test_a_tree_is_pruned_to_each_size_and_keeps_no_split_whose_sides_act_alike():
    data = Pearl(Room()).learn(100)._learner.collector.data
    states = np.random.default_rng(0).random((2000, 3))
    best = np.searchsorted([0.5, 0.9], states[:, 0])
    q = np.eye(4)[best] + 0.5 * states[:, 1:2] * [0, 0, 0, 1]  # the last action varies, and is never the best
    none = np.zeros(0, bool)
    choices = Choices.of(data.signature, np.zeros(0, int), np.zeros((0, 1)), np.zeros(0), none, none, 1)
    one, two, whole = distil(data, Examples(states, np.ones(2000), q, choices), "threshold", [1, 2, 50, 100])
    assert [tree.n_abstract_states for tree in (one, two)] == [1, 2]
    assert two.tree.coefficients == pytest.approx([0, 0.5], abs=0.03)
    taken = np.array([whole.actions.label[whole.best_action(leaf)] for leaf in whole.tree.leaves_of(states)])
    assert (taken == best).mean() > 0.99
    for node in set(whole.tree.parent[1:]):
        if set(children := whole.tree.children(node)) <= set(whole.tree.leaves):
            assert len({whole.actions.label[whole.best_action(child)] for child in children}) == 2


def test_a_fit_uses_no_more_steps_than_it_may(monkeypatch):
    sizes, original = [], Steps.of
    monkeypatch.setattr(Steps, "of", lambda *given: sizes.append(len((made := original(*given)).rows)) or made)
    agent = Pearl(Corridor(), steps_per_fit=1000).learn(8000)
    assert max(sizes) == 1000 and evaluate(agent, Corridor()).success_rate >= 0.9


def which_is_greater():
    def show(bit, rng):
        first = rng.uniform(0, 100)
        return np.float32([first, first + (2 * bit - 1) * rng.uniform(0.1, 1)])

    return Quiz(box(-1, 101, (2,)), show)


def test_a_feature_is_split_on_by_name_and_saved(tmp_path):
    agent = Pearl(which_is_greater(), variable_names=["hand.x", "cube.x"], features={"gap": "cube.x - hand.x"}).learn(
        600
    )
    assert evaluate(agent, which_is_greater()).success_rate >= 0.95
    assert agent.n_abstract_states == 2 and all("gap" in str(rule) for rule in rules(agent.spacat))
    agent.save(tmp_path / "agent")
    assert contents(Pearl.load(tmp_path / "agent", which_is_greater()).learn(200)) == contents(agent.learn(200))


def test_a_feature_may_be_undefined():
    agent = Pearl(Quiz(), variable_names=["bit"], features={"odd": "bit / bit", "huge": "1 / bit"}).learn(300)
    assert evaluate(agent, Quiz()).success_rate == 1


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"features": {"gap": "state_0 - stat_1"}}, "features: gap: .*stat_1"),
        ({"features": {"state_0": "state_1"}}, "already the name of a variable"),
        ({"features": {"gap": "state_0"}, "learner": "td"}, "setting of the replay learner"),
        ({"without": ["relational"]}, "no 'relational'.*relational_"),
        ({"without": ["forest_teacher"]}, "cannot be left out"),
        ({"variable_names": ["x"]}, "has 1 names"),
        ({"variable_names": "xy"}, "must be a list"),
    ],
)
def test_bad_names_and_features_are_refused(keywords, message):
    with pytest.raises(PearlError, match=message):
        Pearl(Corridor(), **keywords)


def test_an_agent_loaded_without_its_environment_keeps_the_forms_of_its_spaces(tmp_path):
    env = Quiz(
        spaces.Dict(bit=spaces.Discrete(2)), lambda bit, _: {"bit": bit}, spaces.Discrete(2, start=5), lambda it: it - 5
    )
    Pearl(env).learn(300).save(tmp_path / "agent")
    assert [Pearl.load(tmp_path / "agent").policy()({"bit": bit}) for bit in (0, 1)] == [5, 6]


class Dock(gym.Env):
    """A base goes where it is sent, and wins within reach of a dock that never moves."""

    observation_space = box(-2, 2, (2,))
    action_space = spaces.OneOf([box(-2, 2, (2,))])

    def reset(self, *, seed=None, options=None):
        return np.zeros(2), {}

    def step(self, action):
        won = bool(np.hypot(*(action[1] - (1, -0.5))) < 0.4)
        return np.array(action[1]), float(won), won, False, {"is_success": won}


@pytest.mark.parametrize("seed", range(5))
def test_a_lone_win_is_repeated(seed, tmp_path):
    env = gym.wrappers.TimeLimit(Dock(), 5)
    agent = Pearl(env, seed).learn(1000, callback=lambda _, episode: not episode.success).learn(30)
    agent.save(tmp_path / "dock.pearl")
    assert evaluate(Pearl.load(tmp_path / "dock.pearl", env), env, 5).success_rate == 1
