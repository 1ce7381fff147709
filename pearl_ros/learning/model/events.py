"""What is not smooth: a flag that flips, and an episode that ends. Classification trees give their chances."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, Ints
from pearl_ros.learning.model.rollouts import Trees
from pearl_ros.learning.model.splines import Singles

# A leaf must add this much to the log-likelihood, and the logarithm of the events' count.
MIN_EVIDENCE, MAX_LEAVES = 3.0, 32


def fit_tree(inputs: Singles, kind: Ints | Bools, weights: Floats, amounts: Floats, seed: int) -> Trees:
    """From steps, one in each column of `inputs`, to the chance of an event. A `kind` of 0 is none.

    A leaf's values are that chance, and then the mean of each row of `amounts` over its events.
    """
    from sklearn.tree import DecisionTreeClassifier

    events = weights * (kind > 0)
    pruning = (MIN_EVIDENCE + np.log(max(int(np.count_nonzero(kind)), 1))) / np.log(2) / weights.sum()
    tree = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=MAX_LEAVES, ccp_alpha=pruning, random_state=seed)
    nodes, leaf = tree.fit(inputs.T, kind, weights).tree_, tree.apply(inputs.T)
    steps, count, *sums = (np.bincount(leaf, each, nodes.node_count) for each in (weights, events, *events * amounts))
    values = np.array([count / steps.clip(1), *(each / count.clip(1) for each in sums)], np.float32)
    left, right, row = np.array([nodes.children_left, nodes.children_right, nodes.feature], np.int64)
    return Trees(np.zeros(1, np.int64), left, right, row, nodes.threshold.astype(np.float32), values)


def joined(trees: list[Trees]) -> Trees:
    """Any number of trees with one value at each leaf, in one set of arrays."""
    none = np.zeros(0, np.int64)
    whole = Trees(none, none, none, none, np.zeros(0, np.float32), np.zeros((1, 0), np.float32))
    for tree in trees:
        root, left, right = (np.where(links < 0, links, links + len(whole.left)) for links in tree[:3])
        moved = tree._replace(root=root, left=left, right=right)
        whole = Trees(*map(np.hstack, zip(whole, moved, strict=True)))  # type: ignore[arg-type]
    return whole
