"""A forest that predicts a number, such as a TD error or a Q-value, for any state and abstract action."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.action_table import ActionTable
from pearl_ros.abstraction.arrays import Floats, Rng, kernel
from pearl_ros.learning.teachers.forest import Sapling, Shape, grow
from pearl_ros.learning.teachers.steps import Steps


def regress(
    steps: Steps,
    walls: Floats,
    shape: Shape,
    outcomes: Floats,
    table: ActionTable,
    queries: Floats,
    rng: Rng,
) -> Floats:
    """For each of `queries` and each row of `table`, what a forest makes of the `outcomes` of its label's steps."""
    predictions = np.full((len(queries), len(table.q)), outcomes.min())
    walls = np.concatenate([walls, np.zeros(steps.parameters.shape[1])])
    for label in np.unique(steps.label):
        taken, own = np.flatnonzero(steps.label == label), table.label == label
        middles, targets = table.midpoints()[own], outcomes[taken]
        features, successors = (
            np.ascontiguousarray(np.hstack([steps.columns[rows], steps.parameters[taken]]).T)
            for rows in (steps.rows[taken], steps.rows[taken] + 1)
        )
        total = np.zeros((len(queries), len(middles)))
        for _ in range(shape.trees):
            tree = grow(features, successors, walls, targets, shape, rng)
            _add_predictions(tree, targets, queries, middles, total, shape.shrinkage)
        predictions[:, own] = total / shape.trees
    return predictions


@kernel
def _add_predictions(
    tree: Sapling, targets: Floats, queries: Floats, middles: Floats, total: Floats, shrink: float
) -> None:
    """One descent serves all candidates: they travel as a set of bits, which parts only at a cut on a parameter."""
    n_nodes, n_variables, one = len(tree.feature), queries.shape[1], np.uint64(1)
    running, means, smoothed = np.zeros(len(targets) + 1), np.zeros(n_nodes), np.zeros(n_nodes)
    for position in range(len(targets)):
        running[position + 1] = running[position] + targets[tree.order[position]]
    for node in range(n_nodes):
        means[node] = (running[tree.end[node]] - running[tree.start[node]]) / (tree.end[node] - tree.start[node])
    smoothed[0], arriving = means[0], np.zeros(n_nodes, np.uint64)
    for candidate in range(len(middles)):
        arriving[0] |= one << np.uint64(candidate)
    for node in range(n_nodes):
        first = tree.first_child[node]
        if not first:
            continue
        trust = 1 / (1 + shrink / (tree.end[node] - tree.start[node]))
        for child in (first, first + 1):
            smoothed[child], arriving[child] = smoothed[node] + trust * (means[child] - means[node]), arriving[node]
        if tree.feature[node] >= n_variables:
            for candidate in range(len(middles)):
                above = middles[candidate, tree.feature[node] - n_variables] >= tree.threshold[node]
                arriving[first + 1 - above] &= ~(one << np.uint64(candidate))

    pending = np.empty(n_nodes, np.int64)
    for query in range(len(queries)):
        pending[0], n_pending = 0, 1
        while n_pending:
            n_pending -= 1
            node = pending[n_pending]
            while tree.first_child[node] and tree.feature[node] < n_variables:
                node = tree.first_child[node] + (queries[query, tree.feature[node]] >= tree.threshold[node])
            if tree.first_child[node]:
                for child in (tree.first_child[node], tree.first_child[node] + 1):
                    pending[n_pending] = child
                    n_pending += arriving[child] != 0
                continue
            bits, candidate = arriving[node], 0
            while bits:
                if bits & one:
                    total[query, candidate] += smoothed[node]
                bits >>= one
                candidate += 1
