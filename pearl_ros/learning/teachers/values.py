"""The value of every stored state, by planning over the stored steps.

Each of several trees sorts the states into leaves, which makes an abstract model: what each move led to from each leaf.
Value iteration runs over all the models at once, so that no single tree's borders decide a value.
"""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Floats, Ints, Rng, kernel
from pearl_ros.learning.teachers.forest import Shape, grow, number_leaves
from pearl_ros.learning.teachers.steps import Steps

SWEEPS = 15


def solve_values(steps: Steps, walls: Floats, shape: Shape, values: Floats, rng: Rng) -> None:
    """Improve `values`, one for each row of `steps.columns`. Later trees split on what earlier ones found."""
    columns = np.ascontiguousarray(steps.columns.T)
    starts, ends = np.ascontiguousarray(columns[:, steps.rows]), np.ascontiguousarray(columns[:, steps.rows + 1])
    leaf_of, n_nodes = np.empty((shape.trees, len(values)), np.int64), 0
    for index in range(shape.trees):
        targets = steps.targets(values)
        tree = grow(starts, ends, walls, targets, shape, rng)
        number_leaves(tree, columns, n_nodes, leaf_of[index])
        n_nodes += len(tree.feature)
        if index + 1 in (shape.trees // 2, shape.trees):
            counts, sums = np.zeros((2, n_nodes, steps.move.max() + 2))
            _iterate(
                np.ascontiguousarray(leaf_of[: index + 1].T),
                steps,
                targets,
                counts,
                sums,
                values,
                SWEEPS,
                shape.shrinkage,
            )


@kernel
def _iterate(
    leaf_of: Ints,
    steps: Steps,
    targets: Floats,
    counts: Floats,
    sums: Floats,
    values: Floats,
    sweeps: int,
    shrinkage: float,
) -> None:
    """Value iteration in place. Rows are swept newest first, so one sweep carries a reward back along its episode.

    `counts` and `sums` are of the targets of each leaf and move; their last column is for all moves together. A move's
    value in a leaf is drawn towards the leaf's mean as if by `shrinkage` steps, so that luck counts for less.
    """
    n_trees, n_nodes, every = leaf_of.shape[1], len(counts), counts.shape[1] - 1
    for index in range(len(targets)):
        for tree in range(n_trees):
            leaf = leaf_of[steps.rows[index], tree]
            for column in (steps.move[index], every):
                counts[leaf, column] += 1
                sums[leaf, column] += targets[index]
    best, own_weight, mean_weight = np.empty(n_nodes, np.int64), np.empty(n_nodes), np.empty(n_nodes)
    for _ in range(sweeps):
        for leaf in range(n_nodes):
            highest = -np.inf
            for move in range(every if counts[leaf, every] else 0):
                if counts[leaf, move]:
                    weight, pull = 1 / (counts[leaf, move] + shrinkage), shrinkage / counts[leaf, every]
                    value = (sums[leaf, move] + pull * sums[leaf, every]) * weight
                    if value > highest or highest == -np.inf:
                        highest, best[leaf], own_weight[leaf], mean_weight[leaf] = value, move, weight, pull * weight
        index = len(targets) - 1
        for row in range(len(values) - 1, -1, -1):
            total = 0.0
            for tree in range(n_trees):
                leaf = leaf_of[row, tree]
                total += sums[leaf, best[leaf]] * own_weight[leaf] + sums[leaf, every] * mean_weight[leaf]
            values[row] = total / n_trees
            if index >= 0 and steps.rows[index] == row - 1:
                change = steps.reward[index] + steps.discount[index] * values[row] - targets[index]
                targets[index] += change
                for tree in range(n_trees):
                    sums[leaf_of[row - 1, tree], steps.move[index]] += change
                    sums[leaf_of[row - 1, tree], every] += change
                index -= 1
