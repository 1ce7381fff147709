import numpy as np
import pytest

from pearl_ros.abstraction.state_tree import LINEAR_SVM, Split, StateTree


def cut(tree, node, variables, thresholds):
    return tree.refined({node: tree.grid_split(node, variables, thresholds)})


@pytest.fixture
def tree():
    """Quarters at (0.5, 2), as nodes 1 to 4; node 2 is cut again at x = 0.75, into 5 and 6."""
    return cut(cut(StateTree.root(2), 0, [0, 1], [0.5, 2]), 2, [0], [0.75])


def test_a_threshold_belongs_to_the_upper_side_and_the_outside_to_the_nearest_leaf(tree):
    states = [(0.49, 1.9), (0.5, 1.9), (0.75, 0), (0, 2), (0.5, 2), (-1e300, -1e300), (1e300, 1e300)]
    assert tree.leaves_of(np.array(states)).tolist() == [1, 5, 6, 3, 4, 1, 4]


def test_the_nodes_know_their_family_and_their_boxes(tree):
    assert tree.leaves.tolist() == [1, 3, 4, 5, 6] and list(tree.children(2)) == [5, 6] and not tree.children(5)
    assert tree.depths().tolist() == [0, 1, 1, 1, 1, 2, 2]
    assert (tree.low[5].tolist(), tree.high[5].tolist()) == ([0.5, -np.inf], [0.75, 2])


def test_refining_makes_a_new_tree_in_which_other_leaves_keep_their_ids(tree):
    states = np.random.default_rng(0).uniform(0, 3, (200, 2))
    before = tree.leaves_of(states)
    grown = tree.refined({4: tree.grid_split(4, [1], [2.5]), 1: tree.grid_split(1, [0], [0.25])})
    after, split = grown.leaves_of(states), np.isin(before, (1, 4))
    assert (tree.leaves_of(states) == before).all()
    assert (after[~split] == before[~split]).all() and (grown.parent[after[split]] == before[split]).all()


def test_everything_below_an_svm_is_marked_approximate(tree):
    diagonal = Split(LINEAR_SVM, np.array([1.0, -1, 0]), tree.low[[1, 1]], tree.high[[1, 1]])
    grown = cut(tree.refined({1: diagonal}), 7, [0], [0.3])
    assert np.flatnonzero(grown.approximate).tolist() == [7, 8, 9, 10]
    assert grown.leaves_of(np.array([(0.1, 0.2), (0.2, 0.1), (0.4, 0.1)])).tolist() == [8, 9, 10]


def test_states_of_the_wrong_width_never_reach_the_kernel(tree):
    with pytest.raises(ValueError, match="rows of 2 values"):
        tree.leaves_of(np.zeros((4, 1)))
