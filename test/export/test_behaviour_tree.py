"""The exported XML, loaded and ticked by BehaviorTree.CPP itself."""

from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from random_policies import SCRIPTABLE, policies, random_chain, random_tree, seeded

from pearl_ros import Pearl, PearlError
from pearl_ros.abstraction.expressions import parse
from pearl_ros.abstraction.programs import HYPOT
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.state_tree import RBF_SVM, Split
from pearl_ros.envs.target import rounded
from pearl_ros.policy.export.behaviour_tree import BehaviourTree
from pearl_ros.policy.export.description import describe_chain, describe_policy

bt = pytest.importorskip("behaviortreepy")
SPLITS = ("grid", "grid", "linear")


class Ticked:
    """Registers the actions from the file's node models, as a user would."""

    def __init__(self, description, status=bt.NodeStatus.SUCCESS):
        self.exported, self.board, self.calls = BehaviourTree(description), bt.Blackboard.create(), []
        self._factory, self._status = bt.BehaviorTreeFactory(), status
        models = ElementTree.fromstring(self.exported.text).findall("TreeNodesModel/Action")
        for label, model in zip(description.labels_used, models, strict=True):
            call = label, [port.get("default").strip("{}") for port in model]
            self._factory.register_simple_action(
                model.get("ID"), lambda *_, call=call: self.calls.append(call) or status
            )
        self._tree = self._factory.create_tree_from_text(self.exported.text, self.board)

    def __call__(self, inputs):
        for key, value in zip(self.exported.inputs, inputs, strict=True):
            self.board.set_double(key, value)
        self.calls.clear()
        assert self._tree.tick_once() == self._status
        ((label, keys),) = self.calls
        return label, [self.board.get_double(key) for key in keys]


def inputs_of(spacat, tree, state):
    """The variables, and the lengths that are anchors, of which the scripts have only the squares."""
    anchors = {value.anchor for rule in tree.rules for value in rule.actions[0].parameters}
    lengths = [at for at, program in enumerate(spacat.tree.features, len(state)) if HYPOT in program[::2]]
    return [*state, *(spacat.tree.columns(state[None])[0, at] for at in lengths if at in anchors)]


def assert_within_the_rule(spacat, state, label, values):
    table, row = spacat.actions, spacat.best_action(spacat.leaf(state))
    assert label == table.label[row]
    columns = np.nan_to_num(spacat.tree.columns(state[None])[0], posinf=1e9, neginf=-1e9)
    for at, (value, limits) in enumerate(zip(values, spacat.signature.labels[label].parameters, strict=True)):
        ends = (
            [table.midpoints()[row, at]] * 2
            if spacat.sampling == "midpoint"
            else [table.low[row, at], table.high[row, at]]
        )
        ends = np.add(ends, 0 if table.anchor[row, at] < 0 else columns[table.anchor[row, at]])
        low, high = np.clip([np.floor(ends[0]), np.ceil(ends[1])] if limits.integer else ends, limits.low, limits.high)
        assert low - 1e-9 <= value <= high + 1e-9 and (value.is_integer() or not limits.integer)


@seeded
@given(policies(random_tree, SCRIPTABLE, SPLITS))
def test_a_tick_takes_the_action_of_the_state_s_rule(case):
    spacat, adapter, observations = case
    tree = Ticked(description := describe_policy(spacat, adapter))
    for state in map(adapter.state, observations):
        assert_within_the_rule(spacat, state, *tree(inputs_of(spacat, description.trees[0], state)))


@seeded
@given(policies(random_chain, [text for text in SCRIPTABLE if "distance" not in text], SPLITS))
def test_a_chain_goes_from_leg_to_leg(case):
    start, adapter, observations = case
    tree, leg = Ticked(describe_chain(start, adapter)), 0
    for state in map(adapter.state, observations):
        leg = start.chain.leg_at(leg, rounded(state, start.precision))
        assert_within_the_rule(start.chain.spacats[leg], state, *tree(state))


def test_the_tree_stacks_cubes_and_a_failed_action_fails_the_tick():
    agent = Pearl("pearl/Tabletop-v0", seed=100).learn(2_000, until=0.8)
    description, wins = describe_policy(agent.spacat, agent.adapter), 0
    for seed in range(20):
        tree, (observation, _), over = Ticked(description), agent.env.reset(seed=seed), False
        while not over:
            action = agent.adapter.action(*tree(agent.adapter.state(observation)))
            observation, _, terminated, truncated, info = agent.env.step(action)
            over = terminated or truncated
        wins += info["is_success"]
    assert wins >= 16
    Ticked(description, bt.NodeStatus.FAILURE)(agent.adapter.state(observation))


def test_a_feature_that_scripts_cannot_compute_is_an_input_and_an_rbf_split_is_refused():
    adapter = Pearl("MountainCar-v0", variable_names=["x", "v"]).adapter
    spacat = SpaCat.coarsest(adapter.signature, features=[parse("sin(x)", "xv")])
    spacat.refine({0: spacat.tree.grid_split(0, [2], [0.5])})
    spacat.actions.q[spacat.actions.rows(2)[1]] = 1
    tree = Ticked(describe_policy(spacat, adapter))
    assert tree.exported.inputs == {"x": "x", "v": "v", "sin_x": "sin(x)"}
    assert [tree([0, 0, sine])[0] for sine in (0.4, 0.6)] == [0, 1]
    spacat.refine({1: Split(RBF_SVM, np.array([1.0, 1, 0, 0]), np.zeros((2, 2)), np.ones((2, 2)))})
    with pytest.raises(PearlError, match="RBF"):
        BehaviourTree(describe_policy(spacat, adapter))
