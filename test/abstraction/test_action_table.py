import numpy as np
import pytest
from grounding import grounded

from pearl_ros.abstraction.action_table import MAX_HALVED_AT_ONCE, ActionTable
from pearl_ros.abstraction.arrays import new_rng
from pearl_ros.abstraction.signature import Label, Parameter, Signature
from pearl_ros.abstraction.uniform import halve
from pearl_ros.errors import PearlError

WAIT, KICK, LIFT = range(3)


def intervals(table, label):
    rows = table.label == label
    return list(zip(table.low[rows].tolist(), table.high[rows].tolist(), strict=True))


def one_label(*highs):
    parameters = tuple(Parameter(name="p", low=0, high=high) for high in highs)
    return Signature(variables=(), labels=(Label(name="go", parameters=parameters),))


def test_halving_cuts_every_parameter_and_the_children_inherit_the_value(signature):
    table = ActionTable.coarsest(signature)
    table.q[:] = 1, 2, 3
    table = table.halved([WAIT, KICK, LIFT], signature)
    assert table.q.tolist() == [1, 2, 2, 2, 2, 3, 3] and table.depth.tolist() == [0, 1, 1, 1, 1, 1, 1]
    assert intervals(table, KICK) == [([0, -1], [50, 0]), ([0, 0], [50, 1]), ([50, -1], [100, 0]), ([50, 0], [100, 1])]
    assert intervals(table, LIFT) == [([-2, 0], [0, 0]), ([1, 0], [2, 0])]


@pytest.mark.parametrize(("high", "pieces"), [(0.05, 64), (5e-7, 64), (1, 1024)])
def test_halving_stops_at_the_narrowest_interval_in_any_units(high, pieces):
    signature = one_label(high)
    table = ActionTable.coarsest(signature)
    for _ in range(12):
        table = table.halved(table.rows(0), signature)
    assert len(table.q) == pieces


def test_of_many_parameters_the_least_refined_are_halved_first():
    signature = one_label(*range(1, 7))
    table = ActionTable.coarsest(signature).halved([0], signature)
    assert len(table.q) == 2**MAX_HALVED_AT_ONCE
    assert (table.halved([0], signature).high[0] / range(1, 7)).tolist() == [0.25, 0.25, 0.5, 0.5, 0.5, 0.5]


def test_new_abstract_states_inherit_action_trees_and_then_go_their_own_way(spacat, signature):
    spacat.actions = spacat.actions.halved([LIFT], signature)
    spacat.actions.q[:] = 1, 2, 4, 3
    spacat.refine({0: halve(spacat, 0, [0])})
    spacat.actions.q[spacat.actions.rows(2)[0]] = 9
    assert spacat.actions.values().tolist() == [0, 4, 9] and spacat.actions.owner.tolist() == [1] * 4 + [2] * 4
    assert [spacat.best_action(leaf) for leaf in (1, 2)] == [2, 4]


@pytest.mark.parametrize("node", [-1, 0, 3])
def test_only_a_leaf_has_a_best_action(spacat, node):
    spacat.refine({0: halve(spacat, 0, [0])})
    with pytest.raises(PearlError, match="not a leaf"):
        spacat.best_action(node)


def test_grounding_is_uniform_over_integers_too_or_takes_the_midpoint(spacat):
    rng = new_rng(0)
    floors = [int(grounded(spacat, LIFT, rng)[1][0]) for _ in range(2000)]
    assert np.bincount(np.add(floors, 2)).tolist() == pytest.approx([400] * 5, abs=60)
    spacat.sampling = "midpoint"
    assert [grounded(spacat, row, rng)[1].tolist() for row in range(3)] == [[], [50, 0], [0]]
