"""A SPA-CAT that splits on features, and whose parameters have anchors."""

import numpy as np
import pytest

from pearl_ros.abstraction.expressions import parse
from pearl_ros.abstraction.ranges import note_state
from pearl_ros.abstraction.signature import Label, Parameter, Signature, Variable
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.words import rules
from pearl_ros.envs.adapter import Adapter, FlatEnv
from pearl_ros.errors import PearlError
from pearl_ros.policy.decide import Policy

NAMES = ["red.x", "red.y", "blue.x", "blue.y"]
DISTANCE, TWICE = 4, 5


@pytest.fixture
def spacat():
    """Picks at red while it is far from blue, and otherwise at a point that is worked out from blue."""
    point = tuple(Parameter(name=axis, low=0, high=1) for axis in "xy")
    variables = tuple(Variable(name=name, low=0, high=1) for name in NAMES)
    signature = Signature(variables=variables, labels=(Label(name="pick", parameters=point),))
    features = [parse(text, NAMES) for text in ("distance(red, blue)", "2 * blue.x")]
    spacat = SpaCat.coarsest(signature, "midpoint", features)
    spacat.refine({0: spacat.tree.grid_split(0, [DISTANCE], [0.05])})
    spacat.actions.anchor[:] = [(TWICE, -1), (0, 1)]
    spacat.actions.low[:], spacat.actions.high[:] = [(-0.1, 0.5), (0, -0.2)], [(-0.1, 0.5), (0.2, 0)]
    return spacat


def action(spacat, state):
    return Policy(spacat, Adapter(FlatEnv(spacat.signature)))(np.array(state))[1].tolist()


def test_a_raw_state_gets_its_anchors_plus_the_residuals(spacat):
    assert action(spacat, [0.5, 0.6, 0.1, 0.1]) == pytest.approx([0.6, 0.5])
    assert action(spacat, [0.3, 0.6, 0.3, 0.62]) == pytest.approx([0.5, 0.5])


def test_an_anchored_parameter_never_leaves_its_range(spacat):
    assert action(spacat, [0.95, 0.05, 0.1, 0.1]) == [1, 0]


def test_rules_name_features_and_anchors(spacat):
    assert list(map(str, rules(spacat))) == [
        "distance(red, blue) < 0.050 → pick(2 * blue.x - 0.1, 0.5)",
        "distance(red, blue) >= 0.050 → pick at red + (0.1, -0.1)",
    ]


def test_a_condition_that_changes_nothing_is_left_out(spacat):
    spacat.refine({1: spacat.tree.grid_split(1, [0], [0.5])})
    first, far = spacat.actions.rows(3)[0], spacat.actions.rows(2)[0]
    for column in (spacat.actions.low, spacat.actions.high, spacat.actions.anchor):
        column[first] = column[far]
    assert [rule.condition for rule in rules(spacat)] == [
        "distance(red, blue) >= 0.050",
        "red.x < 0.50",
        "red.x >= 0.50, distance(red, blue) < 0.050",
    ]


def test_it_is_stored_whole(spacat):
    restored = SpaCat.from_arrays(spacat.signature, spacat.to_arrays())
    assert rules(restored) == rules(spacat)
    assert action(restored, [0.3, 0.6, 0.3, 0.62]) == action(spacat, [0.3, 0.6, 0.3, 0.62])


@pytest.mark.parametrize(
    ("name", "at", "value"), [("tree.features", (0, 1), 4), ("tree.features", (0, 0), 9), ("actions.anchor", (0, 0), 6)]
)
def test_a_program_or_an_anchor_that_reads_out_of_bounds_is_refused(spacat, name, at, value):
    arrays = spacat.to_arrays()
    arrays[name][at] = value
    with pytest.raises(PearlError, match="damaged"):
        SpaCat.from_arrays(spacat.signature, arrays)


def test_only_a_state_far_outside_all_that_was_seen_is_unfamiliar(spacat):
    for state in ([0.1, 0.1, 0.5, 0.5], [0.3, 0.9, 0.5, 0.5]):
        note_state(spacat.ranges, np.array(state))
    assert not spacat.unfamiliar([0.9, 1.0, 0.1, 0.5])
    assert spacat.unfamiliar([0.2, 0.5, 0.5, -40]).startswith("blue.y is -40, far outside")
    spacat.refine({1: spacat.tree.grid_split(1, [0], [0.2])})
    assert not spacat.unfamiliar([0.35, 1.0, 0.1, 0.5])
    assert spacat.unfamiliar([0.9, 0.5, 0.5, 0.5]).startswith("red.x is 0.9")
