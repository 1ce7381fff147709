import numpy as np
import pytest

from pearl_ros.abstraction.ranges import Ranges, note_state
from pearl_ros.abstraction.signature import Signature, Variable
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.state_tree import RBF_SVM
from pearl_ros.abstraction.uniform import halve
from pearl_ros.errors import PearlError


@pytest.mark.parametrize(
    ("declared", "expected"),
    [((0, 10), (0, 10)), ((0, 3), (0, 4)), ((0, np.inf), (2, 4)), ((-3e38, 3e38), (2, 4)), ((-1e6, 1e6), (2, 4))],
)
def test_declared_bounds_give_way_to_what_was_seen_when_they_are_wrong_or_absurd(declared, expected):
    ranges, (low, high) = Ranges.unseen(1), declared
    for value in (2.0, 4.0):
        note_state(ranges, np.array([value]))
    assert ranges.working_bounds(Signature(variables=(Variable(name="x", low=low, high=high),), labels=())) == expected


@pytest.mark.parametrize(
    ("state", "message"),
    [([0, 0], r"4 values \(x, speed, has_key, floor\), not 2"), ([0, np.nan, 0, 0], "speed is nan"), ("x", "numbers")],
)
def test_a_malformed_state_is_named(spacat, state, message):
    with pytest.raises(PearlError, match=message):
        spacat.leaf(state)


@pytest.mark.parametrize(
    ("name", "index", "value"),
    [
        ("tree.first_child", 0, 2),
        ("tree.n_children", 0, 3),
        ("tree.parent", 2, 1),
        ("tree.kind", 0, RBF_SVM),
        ("tree.kind", 0, 9),
        ("tree.split_start", 0, 1),
        ("tree.coefficients", 0, 4),
        ("tree.coefficients", 1, np.nan),
        ("tree.low", (1, 0), 7),
        ("ranges.low", 0, np.nan),
        ("actions.start", 2, 0),
        ("actions.label", 3, 1),
        ("actions.label", 5, 3),
        ("actions.high", (1, 0), 101),
        ("actions.integer", (2, 0), False),
        ("actions.q", 0, np.nan),
    ],
)
def test_arrays_that_would_lead_a_kernel_astray_are_refused(spacat, name, index, value):
    spacat.refine({0: halve(spacat, 0, [0])})
    arrays = spacat.to_arrays()
    assert SpaCat.from_arrays(spacat.signature, arrays).n_abstract_states == 2
    arrays[name][index] = value
    with pytest.raises(PearlError, match="damaged"):
        SpaCat.from_arrays(spacat.signature, arrays)


def test_a_missing_or_misshapen_array_is_refused(spacat):
    arrays = spacat.to_arrays()
    for name, array in arrays.items():
        without = {other: kept for other, kept in arrays.items() if other != name}
        for damaged in (without, arrays | {name: array[None]}, arrays | {name: array.astype(np.float32)}):
            with pytest.raises(PearlError, match="damaged"):
                SpaCat.from_arrays(spacat.signature, damaged)
