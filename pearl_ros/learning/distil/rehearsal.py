"""Trees that are tried in a teacher's model before they cost a real step, as in VIPER (Bastani et al., 2018).

A small tree's mistakes matter where they trap it. So each round follows the tree in the model, gives more weight to the
states where it spent its time, and distils again.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from pearl_ros.abstraction.arrays import Floats, Ints
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.data.dataset import Dataset
from pearl_ros.learning.distil.policy_tree import Examples, distil

ROUNDS = 14
# Each round's visits add this share of the weight that the examples began with.
VISITS_WEIGHT = 0.3
# A tree is good if it takes at most this many times the teacher's steps. The next is then smaller by this factor.
GOOD, SHRINKING = 1.3, 0.7
# Half the leaves are worth this many times the steps.
SIZE_PENALTY = 1.1
# A tree is followed for this many times the teacher's longest way.
HORIZON = 4


def rehearsed(data: Dataset, examples: Examples, refinement: str, sizes: Sequence[int]) -> list[SpaCat]:
    """As `distil`, but with a model the trees are the best few of any size up to the largest of `sizes`."""
    if examples.model is None:
        return distil(data, examples, refinement, sizes)
    horizon = int(HORIZON * -examples.q[examples.model.starts > 0].max(axis=1).min()) + 1
    least = _visits(examples, examples.q.argmax(axis=1), horizon).sum()
    weights, size, tried = examples.weights / examples.weights.sum(), max(sizes), []
    for _ in range(ROUNDS):
        tree = distil(data, examples._replace(weights=weights), refinement, [size])[0]
        leaves = tree.tree.leaves_of(examples.states)
        worth = np.array([np.bincount(leaves, weights * column) for column in examples.q.T])
        visits = _visits(examples, worth.argmax(axis=0)[leaves], horizon)
        tried.append((visits.sum() * SIZE_PENALTY ** math.log2(tree.n_abstract_states), tree))
        weights = weights + VISITS_WEIGHT * visits / visits.sum()
        if visits.sum() <= GOOD * least:
            if tree.n_abstract_states == 1:
                break
            size = max(1, int(SHRINKING * tree.n_abstract_states))
    return [min(tried, key=lambda each: each[0])[1]]


def _visits(examples: Examples, actions: Ints, horizon: int) -> Floats:
    """The steps that are spent at each example, on average, by a policy that takes these `actions` there."""
    assert examples.model is not None
    onward = examples.model.transitions[np.arange(len(actions)) * examples.q.shape[1] + actions].T
    present, visits = examples.model.starts / examples.model.starts.sum(), np.zeros(len(actions))
    for _ in range(horizon):
        visits += present
        present = onward @ present
    return visits
