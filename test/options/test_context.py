import itertools

import numpy as np
import pytest

from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.options.invention.context import (
    Changes,
    ContextIndependentDistance,
    context_specific_cat,
    context_specific_distance,
    context_variables,
    degrees_of_refinement,
)
from pearl_ros.options.invention.universal import adopt

P = np.array([False, False, True])


def c_cat(cat, context, *state):
    return context_specific_cat(cat.tree, np.array(context), np.array(state, float))


def test_the_passengers_presence_is_the_context(taxi_cat, ride):
    changes = Changes.unseen(3)
    changes.note(ride)
    assert changes.counts.tolist() == [12, 12, 1]
    assert changes.stride.tolist() == [0.5, 0.5, 1]
    # x and y each took 7 values, which the cuts at 1, 2 and 3 share among 4 intervals.
    assert degrees_of_refinement(taxi_cat.tree, changes) == pytest.approx([4 / 7, 4 / 7, 1])
    assert context_variables(taxi_cat.tree, changes).tolist() == P.tolist()


def test_a_slow_variable_that_the_tree_hardly_tells_apart_is_no_context(taxi_cat, ride):
    changes = Changes.unseen(3)
    for value in np.linspace(0, 0.4, 9):
        changes.note(np.column_stack([ride[:, :2], np.full(len(ride), value)]))
    assert changes.slow.tolist() == P.tolist()
    assert not context_variables(taxi_cat.tree, changes).any()


def test_a_c_cat_keeps_the_nodes_that_agree_with_the_context(taxi_cat):
    assert np.flatnonzero(c_cat(taxi_cat, P, 3, 3, 0)).tolist() == [0, 1, 3, 4, 5, 6, 11, 12, 13, 14]
    assert np.flatnonzero(c_cat(taxi_cat, P, 3, 3, 1)).tolist() == [0, 2, 7, 8, 9, 10, 15, 16, 17, 18]


def test_context_specific_distance(taxi_cat):
    def delta(context, first, second):
        return context_specific_distance(taxi_cat.tree, *(c_cat(taxi_cat, context, *s) for s in (first, second)))

    assert delta(P, (0, 0, 0), (3, 3, 0)) == 0
    # Only the first has 1 > 3 > 11, three deep, and only the second 2 > 10 > 16 > 17, four deep.
    assert delta(P, (0, 0, 0), (0, 0, 1)) == delta(P, (0, 0, 1), (0, 0, 0)) == 7
    # With x as a context too, 0.5 and 1.5 differ in the leaves 11 and 13 against 12 and 14.
    assert delta([True, False, True], (0.5, 0, 0), (1.5, 0, 0)) == 4


@pytest.mark.parametrize(
    ("first", "second", "below_ancestor", "mean_path"),
    [(11, 12, 3, 1), (17, 18, 2, 1), (11, 4, 4, 1.5), (11, 18, 5, 3.5), (4, 7, 5, 2)],
)
def test_context_independent_distance(taxi_cat, first, second, below_ancestor, mean_path):
    sigma = ContextIndependentDistance(taxi_cat.tree)
    assert sigma(first, second) == pytest.approx(0.9 * below_ancestor + 0.1 * mean_path)


def test_sigma_is_a_metric(taxi_cat):
    sigma = ContextIndependentDistance(taxi_cat.tree)
    for a, b, c in itertools.product(range(taxi_cat.tree.n_nodes), repeat=3):
        assert sigma(a, c) == sigma(c, a) <= sigma(a, b) + sigma(b, c) + 1e-9
        assert (sigma(a, c) == 0) == (a == c)


def test_an_options_splits_are_grafted_where_both_trees_agree(taxi_cat):
    own = SpaCat.coarsest(taxi_cat.signature)
    for node, variables, thresholds in [(0, [2], [0.5]), (1, [0, 1], [2, 2]), (2, [0], [1]), (4, [0], [3])]:
        own.refine({node: own.tree.grid_split(node, variables, thresholds)})
    adopt(taxi_cat, own.tree)
    assert taxi_cat.tree.parent[19:].tolist() == [4, 4] and taxi_cat.leaf([3.5, 1, 0]) == 20


def test_a_variable_is_rounded_only_while_it_seems_to_be_a_noisy_flag(ride):
    changes, readings = Changes.unseen(3), ride + np.random.default_rng(0).normal(0, 0.003, ride.shape)
    for steerable in ([True, False, False], [True, True, False]):
        changes.note(readings)
        changes.note_noise(np.full(3, 0.015), np.array(steerable))
        changes.note(readings)
    assert changes.slow.tolist() == P.tolist()
    assert changes.precision.tolist() == [0, 0, 10] and changes.seen(2).tolist() == [0, 1]
