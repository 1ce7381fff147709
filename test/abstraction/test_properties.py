"""What holds after any sequence of splits, on any spaces."""

import gymnasium as gym
import numpy as np
from grounding import grounded
from gymnasium import spaces
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pearl_ros.abstraction.arrays import new_rng
from pearl_ros.abstraction.flexible import svm_split
from pearl_ros.abstraction.ranges import note_state
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.state_tree import GRID
from pearl_ros.abstraction.uniform import halve
from pearl_ros.abstraction.words import rules
from pearl_ros.envs.adapter import Adapter
from pearl_ros.learning.storage import read_archive, write_archive

seeded = settings(
    max_examples=40, derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)


@st.composite
def parameter_spaces(draw):
    dtype = draw(st.sampled_from([np.float32, np.float64, np.int8, np.int64]))
    ends = st.integers(-100, 100) if np.issubdtype(dtype, np.integer) else st.floats(-1e6, 1e6)
    bounds = np.sort(np.array(draw(st.lists(st.tuples(ends, ends), max_size=3)), dtype).reshape(-1, 2))
    return spaces.Box(bounds[:, 0], bounds[:, 1], dtype=dtype)


@st.composite
def refined(draw, splits=("uniform", "linear", "rbf", "actions")):
    """An environment, a SPA-CAT for it after some splits, and states: those seen, on borders, and far outside."""
    env, parts = gym.Env(), draw(st.lists(parameter_spaces(), min_size=1, max_size=3))
    choice, n_variables = spaces.Discrete(len(parts), start=draw(st.integers(-2, 2))), draw(st.integers(1, 3))
    forms = [spaces.OneOf(parts), spaces.Tuple([choice, *parts]), spaces.Tuple([choice, spaces.Tuple(parts)]), parts[0]]
    env.action_space, bound = draw(st.sampled_from(forms)), draw(st.sampled_from([1, 1e6, np.inf]))
    env.observation_space = spaces.Box(-bound, bound, (n_variables,))
    spacat = SpaCat.coarsest(Adapter(env).signature, draw(st.sampled_from(["uniform", "midpoint"])))
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    seen = rng.normal(size=(200, n_variables)).round(draw(st.sampled_from([0, 9])))
    for state in seen:
        note_state(spacat.ranges, state)
    for kind in draw(st.lists(st.sampled_from(splits), min_size=1, max_size=8)):
        leaf = int(rng.choice(spacat.tree.leaves))
        inside = seen[spacat.tree.leaves_of(seen) == leaf][:30]
        if kind == "actions":
            rows = spacat.actions.rows(leaf)
            spacat.actions = spacat.actions.halved(rng.choice(rows, 3).tolist(), spacat.signature)
        elif kind == "uniform":
            variables = rng.permutation(n_variables)[: rng.integers(n_variables) + 1].tolist()
            spacat.refine({leaf: halve(spacat, leaf, variables)})
        elif len(inside) > 3 and (
            split := svm_split(spacat.tree, leaf, inside, inside[:, -1].argsort().argsort() // 10, kind)
        ):
            spacat.refine({leaf: split})
    spacat.actions.q[:] = rng.normal(size=len(spacat.actions.q))
    return env, spacat, np.vstack([seen, np.nan_to_num(spacat.tree.low), 1e12 * seen[:20]])


def answers(spacat, states):
    rng, leaves = new_rng(0), spacat.tree.leaves_of(states).tolist()
    return leaves, rules(spacat), [repr(grounded(spacat, spacat.best_action(leaf), rng)) for leaf in leaves]


@seeded
@given(refined(splits=["uniform"]))
def test_every_state_is_in_the_box_of_exactly_one_leaf(case):
    _, spacat, states = case
    tree, leaves = spacat.tree, spacat.tree.leaves
    holds = ((tree.low[leaves] <= states[:, None]) & (states[:, None] < tree.high[leaves])).all(axis=2)
    assert (holds == (tree.leaves_of(states)[:, None] == leaves)).all()


@seeded
@given(refined())
def test_with_svms_too_every_state_has_one_leaf_and_obeys_the_cuts_above_it(case):
    _, spacat, states = case
    tree = spacat.tree
    for state, node in zip(states, tree.leaves_of(states), strict=True):
        assert node in tree.leaves and node == spacat.leaf(state)
        while (parent := tree.parent[node]) >= 0:
            if tree.kind[parent] == GRID:
                cuts = tree.coefficients[tree.split_start[parent] :][: 2 * int(np.log2(tree.n_children[parent]))]
                above = state[cuts[::2].astype(int)] >= cuts[1::2]
                assert node == tree.first_child[parent] + above @ 2 ** np.arange(len(above))
            node = parent
    assert all((region.low <= region.high).all() for region in map(spacat.region, range(tree.n_nodes)))


@seeded
@given(refined(splits=["actions", "actions", "uniform"]))
def test_an_action_trees_leaves_partition_its_range(case):
    actions = case[1].actions
    for number, label in enumerate(case[1].signature.labels):
        low, high, integer = np.array([(p.low, p.high, p.integer) for p in label.parameters]).reshape(-1, 3).T
        for leaf in case[1].tree.leaves:
            own = (actions.owner == leaf) & (actions.label == number)
            lows, highs = actions.low[own, : len(low)], actions.high[own, : len(low)] + integer
            # Interiors do not overlap, nothing sticks out, and the volumes add up.
            overlaps = (np.maximum(lows[:, None], lows) < np.minimum(highs[:, None], highs)).all(axis=2)
            assert not np.triu(overlaps, 1).any()
            assert (lows.min(axis=0) == low).all() and (highs.max(axis=0) == high + integer).all()
            assert np.isclose(((highs - lows) / (high + integer - low)).prod(axis=1).sum(), 1)


@seeded
@given(refined(splits=["actions"]))
def test_every_grounded_action_is_in_its_intervals_and_in_the_action_space(case):
    env, spacat, _ = case
    adapter, rng = Adapter(env), new_rng(0)
    for row in spacat.actions.rows(0):
        label, parameters = grounded(spacat, row, rng)
        low, high = spacat.actions.low[row, : len(parameters)], spacat.actions.high[row, : len(parameters)]
        assert (low <= parameters).all() and (parameters <= high).all()
        assert all(env.action_space.contains(adapter.action(label, each)) for each in (low, parameters, high))


@seeded
@given(refined())
def test_a_save_and_a_load_change_no_answer(tmp_path_factory, case):
    _, spacat, states = case
    path = tmp_path_factory.getbasetemp() / "tree.pearl"
    write_archive(path, "tree", {}, spacat.to_arrays())
    with read_archive(path, "tree") as (_, arrays):
        assert answers(SpaCat.from_arrays(spacat.signature, arrays), states) == answers(spacat, states)
