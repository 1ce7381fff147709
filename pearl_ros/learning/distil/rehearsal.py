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
from pearl_ros.learning.distil.policy_tree import Examples, Model, distil
from pearl_ros.learning.gate import FEW_LEAVES

ROUNDS = 14
# Each round's visits add this share of the weight that the examples began with.
VISITS_WEIGHT = 0.3
# A tree is good if it costs at most this many times what the teacher does. The next is then smaller by this factor.
GOOD, SHRINKING = 2.0, 0.7
# Half the leaves are worth this many times the cost.
SIZE_PENALTY = 1.35
# A tree is followed for this many times the teacher's longest way. Being late costs so many times that again.
HORIZON, LATENESS = 4, 3.0


def rehearsed(data: Dataset, examples: Examples, refinement: str, sizes: Sequence[int]) -> list[SpaCat]:
    """As `distil`. With a model it gives one tree, of any size up to the largest asked for."""
    if (model := examples.model) is None:
        return distil(data, examples, refinement, sizes)
    least = _follow(model, examples.q, examples.q.argmax(axis=1))[1]
    weights, size, tried = examples.weights / examples.weights.sum(), max(sizes), []
    for _ in range(ROUNDS):
        tree = distil(data, examples._replace(weights=weights), refinement, [size])[0]
        leaves, count = tree.tree.leaves_of(examples.states), tree.n_abstract_states
        worth = np.array([np.bincount(leaves, weights * column) for column in examples.q.T])
        visits, cost = _follow(model, examples.q, worth.argmax(axis=0)[leaves])
        tried.append((cost * SIZE_PENALTY ** math.log2(count + FEW_LEAVES), tree))
        weights = weights + VISITS_WEIGHT * visits / visits.sum()
        if cost <= GOOD * least:
            size = max(1, int(SHRINKING * count))
    return [min(tried, key=lambda each: each[0])[1]]


def _follow(model: Model, q: Floats, actions: Ints) -> tuple[Floats, float]:
    """The mean steps that a policy with these `actions` spends at each example, and its cost: steps and regrets."""
    example, best = np.arange(len(actions)), q.max(axis=1)
    onward = model.transitions[example * q.shape[1] + actions].T.tocsr()  # by rows, it multiplies twice as fast
    horizon = 1 - HORIZON * best[model.starts > 0].min()
    present, visits = model.starts / model.starts.sum(), np.zeros(len(actions))
    for _ in range(int(horizon)):
        visits += present
        present = onward @ present
    return visits, float(visits @ (1 + best - q[example, actions]) + LATENESS * horizon * present.sum())
