import numpy as np
import pytest

from pearl_ros.abstraction.ranges import note_state
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.state_tree import LINEAR_SVM, Split
from pearl_ros.abstraction.words import describe_action, describe_state, rules

X, SPEED, HAS_KEY, FLOOR = range(4)


def leaves_after(spacat, *cuts):
    """The words for each leaf, after cutting the last leaf at each (variable, threshold) in turn."""
    for variable, threshold in cuts:
        leaf = spacat.tree.n_nodes - 1
        spacat.refine({leaf: spacat.tree.grid_split(leaf, [variable], [threshold])})
    return [describe_state(spacat, leaf) for leaf in spacat.tree.leaves]


@pytest.mark.parametrize(
    ("cuts", "expected"),
    [
        ([], ["anywhere"]),
        ([(X, 0.25), (X, 0.5)], ["x < 0.25", "x in [0.25, 0.50)", "x >= 0.50"]),
        ([(X, 0.5), (X, 0.5004)], ["x < 0.50", "x in [0.5000, 0.5004)", "x >= 0.50"]),
        ([(X, 0.5), (HAS_KEY, 0.5)], ["x < 0.50", "has_key = 0, x >= 0.50", "has_key = 1, x >= 0.50"]),
        ([(FLOOR, -0.5), (FLOOR, 1)], ["floor in -2..-1", "floor = 0", "floor in 1..5"]),
        ([(SPEED, -0.001)], ["speed < 0.0", "speed >= 0.0"]),
        ([(SPEED, 50)], ["speed < 50.0", "speed >= 50.0"]),
    ],
)
def test_an_abstract_state_is_the_conditions_that_set_it_apart(spacat, cuts, expected):
    assert leaves_after(spacat, *cuts) == expected


def test_a_flag_that_was_never_set_is_still_a_condition(signature):
    spacat = SpaCat.coarsest(signature)
    note_state(spacat.ranges, np.array([0.1, 0.1, 0, 0]))
    assert leaves_after(spacat, (HAS_KEY, 0.5)) == ["has_key = 0", "has_key >= 0.5"]


def test_an_svm_region_is_only_about_its_box(spacat):
    low, high = spacat.tree.low[[0, 0]], spacat.tree.high[[0, 0]]
    low[:, X], high[:, X] = (0.4, 0), (1.5, 0.6)
    spacat.refine({0: Split(LINEAR_SVM, np.array([1, 0, 0, 0, -0.5]), low, high)})
    assert leaves_after(spacat) == ["about x >= 0.40", "about x < 0.60"]


def test_an_abstract_action_is_its_label_and_intervals(spacat, signature):
    spacat.actions = spacat.actions.halved([2], signature).halved([3], signature)
    words = [describe_action(spacat, row) for row in spacat.actions.rows(0)]
    assert words == ["wait", "kick(0..100, -1..1)", "lift(-2..0)", "lift(1)", "lift(2)"]


def test_rules_come_most_used_first(spacat):
    leaves_after(spacat, (HAS_KEY, 0.5))
    spacat.visits[:], spacat.actions.q[-1] = (100, 1, 3), 5
    assert [(str(rule), rule.share) for rule in rules(spacat)] == [
        ("has_key = 1 → lift(-2..2)", 0.75),
        ("has_key = 0 → wait", 0.25),
    ]
