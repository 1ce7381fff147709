import numpy as np
import pytest
from sklearn.svm import SVC

from pearl_ros.abstraction.flexible import cluster, flexible_split, svm_split
from pearl_ros.abstraction.state_tree import StateTree
from pearl_ros.abstraction.uniform import initial_abstraction, uniform_split
from pearl_ros.errors import PearlError


def children(split, states):
    return StateTree.root(states.shape[1]).refined({0: split}).leaves_of(states) - 1


def test_a_uniform_split_halves_declared_bounds_or_else_what_was_seen(spacat):
    split = uniform_split(spacat, 0, np.array([(0.1, 0, 0, 1), (0.2, 5, 1, 1)]), most_variables=4)
    assert split.coefficients.reshape(-1, 2).tolist() == [[0, 0.5], [1, -10], [2, 0.5]]


def test_a_uniform_split_takes_the_variables_that_vary_most(spacat):
    visited = np.array([(0.1, -30, 0, 1), (0.11, 10, 0, 1)])
    assert uniform_split(spacat, 0, visited, most_variables=1).coefficients.tolist() == [1, -10]
    assert uniform_split(spacat, 0, visited[[0, 0]], most_variables=4) is None


def test_the_first_tree_halves_the_bounded_variables_or_those_named(signature):
    assert initial_abstraction(signature, None, 0, "uniform").n_abstract_states == 8
    spacat = initial_abstraction(signature, [["x", 3], ["x"]], 1, "uniform")
    assert spacat.n_abstract_states == 8 and len(spacat.actions.q) == 8 * (1 + 4 + 2)
    region = spacat.region(spacat.leaf([0.3, 0, 0, 4]))
    assert (region.low.tolist(), region.high.tolist()) == ([0.25, -np.inf, 0, 2], [0.5, np.inf, 1, 6])


@pytest.mark.parametrize(
    ("levels", "message"),
    [([["flor"]], "Did you mean 'floor'"), ([["speed"]], "speed has no finite range"), ([["x"]] * 40, "the limit")],
)
def test_bad_initial_splits_are_named(signature, levels, message):
    with pytest.raises(PearlError, match=message):
        initial_abstraction(signature, levels, 0, "uniform")


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("n_classes", [2, 3, 5])
def test_the_stored_svm_predicts_what_scikit_learn_does(monkeypatch, kernel, n_classes):
    fitted, fit = [], SVC.fit
    monkeypatch.setattr(SVC, "fit", lambda svm, *data: fitted.append(svm) or fit(svm, *data))
    rng = np.random.default_rng(n_classes)
    classes = rng.permutation(150) % n_classes
    angles = 2 * np.pi * classes / n_classes
    points = np.column_stack([np.cos(angles), np.sin(angles)]) + rng.normal(0, 0.4, (150, 2))
    # Unlike units, far from the origin, and one variable that never changes.
    states = np.column_stack([points * (1e-3, 500) + (7, -2e4), np.ones(150)])
    split = svm_split(StateTree.root(3), 0, states, classes, kernel)
    probes = rng.uniform(states.min(axis=0), states.max(axis=0), (2000, 3))
    scaled = (probes - states.min(axis=0)) / np.maximum(np.ptp(states, axis=0), 1e-30)
    assert len(split.low) == n_classes
    assert children(split, probes).tolist() == fitted[-1].predict(scaled).tolist()


def test_clusters_are_numbered_from_the_lowest_value_and_kept_few():
    values = np.array([50, 0, 100, 1, 51, 99.0])
    assert cluster(values, max_clusters=4).tolist() == [1, 0, 2, 0, 1, 2]
    assert cluster(np.arange(100.0), max_clusters=3).max() <= 2


@pytest.mark.parametrize(
    ("kernel", "is_high"),
    [("linear", lambda x, y: x + y > 1), ("rbf", lambda x, y: np.hypot(x - 0.5, y - 0.5) < 0.35)],
)
def test_a_flexible_split_follows_a_slanted_or_round_drop_in_value(kernel, is_high):
    states, probes = np.random.default_rng(0).random((2, 1000, 2))
    split = flexible_split(StateTree.root(2), 0, states, 10.0 * is_high(*states.T), 4, kernel)
    assert np.mean(children(split, probes) == is_high(*probes.T)) > 0.9


def test_states_that_cannot_be_told_apart_are_not_split():
    root, rng = StateTree.root(2), np.random.default_rng(0)
    assert flexible_split(root, 0, rng.random((50, 2)), np.ones(50), 4, "linear") is None
    assert flexible_split(root, 0, np.ones((50, 2)), rng.random(50), 4, "linear") is None
