import math

import numpy as np
import pytest
from graph_helpers import assert_same_spacat
from hypothesis import given, settings
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message, serialize_message

from pearl_interfaces import msg
from pearl_ros.abstraction.flexible import svm_split
from pearl_ros.abstraction.signature import Label, Parameter, Signature, Variable
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.errors import PearlError
from pearl_ros.nodes.graph.messages import spacat_from_message, spacat_to_message
from pearl_ros.nodes.serving.answers import decide, locate

SIGNATURE = Signature(
    variables=(Variable(name="x", low=0, high=1), Variable(name="vitesse é", low=-math.inf, high=math.inf)),
    labels=(
        Label(name="wait"),
        Label(
            name="kick",
            parameters=(Parameter(name="power", low=0, high=1), Parameter(name="foot", low=0, high=3, integer=True)),
        ),
    ),
)


def sent(spacat):
    return spacat_from_message(deserialize_message(serialize_message(spacat_to_message(spacat)), msg.SpaCat))


def assert_same_answers(spacat, states):
    received = sent(spacat)
    assert_same_spacat(received, spacat)
    assert [decide(received, state) for state in states] == [decide(spacat, state) for state in states]


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 2**32), st.integers(0, 8), st.sampled_from(["uniform", "midpoint"]))
def test_any_tree_answers_the_same_after_a_message(seed, splits, sampling):
    random, spacat = np.random.default_rng(seed), SpaCat.coarsest(SIGNATURE, sampling)
    for _ in range(splits):
        point, variable = random.random(2), int(random.integers(2))
        leaf = spacat.leaf(point)
        spacat.refine({leaf: spacat.tree.grid_split(leaf, [variable], [point[variable]])})
        spacat.actions = spacat.actions.halved([random.integers(len(spacat.actions.q))], SIGNATURE)
    spacat.actions.q[:] = random.normal(size=len(spacat.actions.q))
    assert_same_answers(spacat, random.random((10, 2)))


def test_a_learnt_tree_with_svm_splits_answers_the_same_after_a_message(office_run):
    spacat = office_run.load_agent().spacat
    assert spacat.tree.approximate.any()
    assert_same_answers(spacat, np.random.default_rng(0).random((200, 4)))


@pytest.mark.parametrize(
    "damage",
    [
        lambda message: message.tree.low.pop(),
        lambda message: message.actions.q.pop(),
        lambda message: message.tree.first_child.__setitem__(0, 10**6),
        lambda message: message.signature.labels.clear(),
    ],
)
def test_a_damaged_message_is_refused(office_run, damage):
    message = spacat_to_message(office_run.load_agent().spacat)
    damage(message)
    with pytest.raises(PearlError):
        spacat_from_message(message)


def test_an_svm_region_s_box_holds_the_state_that_was_asked_about():
    spacat = SpaCat.coarsest(SIGNATURE)
    seen = np.array([[0.4, 0.0], [0.41, 1.0], [0.6, 0.0], [0.61, 1.0]])
    spacat.refine({0: svm_split(spacat.tree, 0, seen, np.array([0, 0, 1, 1]), "linear")})
    where = locate(spacat, [0.05, 0.5])
    assert where.approximate
    assert (where.intervals[0].low, round(where.intervals[0].high, 6)) == (0.05, 0.41)
