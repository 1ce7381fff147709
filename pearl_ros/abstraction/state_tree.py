"""The state tree, or S-CAT (PEARL, Def. A.2; CHiRP, Def. 2.3)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, Ints, tight_kernel
from pearl_ros.abstraction.by_reference import by_reference
from pearl_ros.abstraction.programs import STACK_SIZE, run, scratch, values_of

LEAF, GRID, LINEAR_SVM, RBF_SVM = range(4)
MAX_SVM_CLASSES = STACK_SIZE  # their votes are counted in scratch room


class Split(NamedTuple):
    """How a node shares its states among its children, and each child's box.

    The coefficients, for d variables:
    - GRID: (column, threshold) pairs. Bit i of the child's number says that the state is at or above threshold i.
    - LINEAR_SVM: d weights and an intercept for each pair of children (0, 1), (0, 2), ... (1, 2), ...
    - RBF_SVM: d scales; then for each pair a count, an intercept, and that many (scaled vector, weight) rows.
    A positive decision is a vote for the first of the pair. The first child with the most votes wins.
    """

    kind: int
    coefficients: Floats
    low: Floats
    high: Floats


@by_reference
class StateTree(NamedTuple):
    """Nodes in flat arrays. A node's index is its abstract state's id, and never changes as the tree grows.

    A node's box is low <= state < high, infinite at the outside, so that every state is in exactly one leaf.
    Below an SVM split the box only bounds the states seen there, and is marked `approximate`.

    `features` holds a program in each row. A state's *columns* are its variables and then its features, and a grid
    split may cut any of them. Boxes are over the variables alone; `cuts` gives a node's bounds on all columns.
    """

    parent: Ints
    first_child: Ints
    n_children: Ints
    kind: Ints
    split_start: Ints
    coefficients: Floats
    low: Floats
    high: Floats
    approximate: Bools
    features: Floats

    @classmethod
    def root(cls, n_variables: int, features: Floats | None = None) -> StateTree:
        """The coarsest abstraction: one abstract state."""
        everywhere = np.full((1, n_variables), np.inf)
        first_child, n_children, kind, split_start = (np.zeros(1, np.int64) for _ in range(4))
        parent = np.array([-1])
        nodes = (parent, first_child, n_children, kind, split_start)
        features = np.zeros((0, 0)) if features is None else features
        return cls(*nodes, np.zeros(0), -everywhere, everywhere, np.zeros(1, bool), features)

    @property
    def n_nodes(self) -> int:
        return len(self.parent)

    @property
    def leaves(self) -> Ints:
        return np.flatnonzero(self.kind == LEAF)

    def children(self, node: int) -> range:
        return range(self.first_child[node], self.first_child[node] + self.n_children[node])

    def depths(self) -> Ints:
        """Each node's number of edges from the root."""
        depth = np.zeros(self.n_nodes, np.int64)
        ancestor = self.parent
        while (has_ancestor := ancestor >= 0).any():
            depth += has_ancestor
            ancestor = np.where(has_ancestor, self.parent[ancestor], -1)
        return depth

    def leaves_of(self, states: Floats) -> Ints:
        """The abstraction function, for each row of `states`."""
        if len(states) and np.shape(states)[1:] != self.low.shape[1:]:
            raise ValueError(f"expected rows of {self.low.shape[1]} values, not an array of shape {np.shape(states)}")
        leaves = np.empty(len(states), np.int64)
        _find_leaves(self, np.ascontiguousarray(states, np.float64), leaves)
        return leaves

    def columns(self, states: Floats) -> Floats:
        """Each row of `states`, with its features after it."""
        return np.hstack([states, values_of(self.features, states)])

    def cuts(self, node: int) -> tuple[Floats, Floats]:
        """The lower and the upper bound of each column in `node`."""
        unbounded = np.full(len(self.features), np.inf)
        low, high = np.append(self.low[node], -unbounded), np.append(self.high[node], unbounded)
        while len(self.features) and (parent := self.parent[node]) >= 0:
            for bit in range(int(self.n_children[parent]).bit_length() - 1 if self.kind[parent] == GRID else 0):
                at = self.split_start[parent] + 2 * bit
                column, threshold = int(self.coefficients[at]), self.coefficients[at + 1]
                if (node - self.first_child[parent]) >> bit & 1:
                    low[column] = max(low[column], threshold)
                else:
                    high[column] = min(high[column], threshold)
            node = parent
        return low, high

    def grid_split(self, node: int, variables: Sequence[int], thresholds: Sequence[float]) -> Split:
        """Cut `node` at one threshold on each of `variables`, which may be any columns."""
        children = np.arange(2 ** len(variables))
        low, high = (bound[node, None].repeat(len(children), axis=0) for bound in (self.low, self.high))
        for bit, (variable, threshold) in enumerate(zip(variables, thresholds, strict=True)):
            if variable >= low.shape[1]:
                continue
            above = (children >> bit) & 1 == 1
            low[above, variable] = high[~above, variable] = np.clip(
                threshold, self.low[node, variable], self.high[node, variable]
            )
        return Split(GRID, np.column_stack([variables, thresholds]).astype(np.float64).ravel(), low, high)

    def refined(self, splits: dict[int, Split]) -> StateTree:
        """A new tree in which each leaf named in `splits` has children."""
        if not splits:
            return self
        nodes, parts = np.array(list(splits)), list(splits.values())
        counts = np.array([len(split.low) for split in parts])
        sizes = np.array([len(split.coefficients) for split in parts])
        kinds, blank = np.array([split.kind for split in parts]), np.zeros(counts.sum(), np.int64)

        def extended(array: Ints, values: Ints) -> Ints:
            array = np.concatenate([array, blank])
            array[nodes] = values
            return array

        return StateTree(
            parent=np.concatenate([self.parent, nodes.repeat(counts)]),
            first_child=extended(self.first_child, self.n_nodes + counts.cumsum() - counts),
            n_children=extended(self.n_children, counts),
            kind=extended(self.kind, kinds),
            split_start=extended(self.split_start, len(self.coefficients) + sizes.cumsum() - sizes),
            coefficients=np.concatenate([self.coefficients, *(split.coefficients for split in parts)]),
            low=np.concatenate([self.low, *(split.low for split in parts)]),
            high=np.concatenate([self.high, *(split.high for split in parts)]),
            approximate=np.concatenate(
                [self.approximate, np.repeat(self.approximate[nodes] | (kinds != GRID), counts)]
            ),
            features=self.features,
        )


@tight_kernel
def column_value(tree: StateTree, column: int, state: Floats) -> float:
    n_variables = tree.low.shape[1]
    return float(state[column]) if column < n_variables else run(tree.features, column - n_variables, state)


@tight_kernel
def find_leaf(tree: StateTree, state: Floats) -> int:
    """The abstraction function: the one leaf that holds `state`."""
    node = 0
    while tree.kind[node] != LEAF:
        at = tree.split_start[node]
        if tree.kind[node] == GRID:
            child, bit = 0, 1
            while bit < tree.n_children[node]:
                if column_value(tree, int(tree.coefficients[at]), state) >= tree.coefficients[at + 1]:
                    child += bit
                bit *= 2
                at += 2
        else:
            child = _svm_child(tree, node, state)
        node = tree.first_child[node] + child
    return node


@tight_kernel
def _svm_child(tree: StateTree, node: int, state: Floats) -> int:
    """One-against-one voting."""
    n_variables, n_children, numbers = tree.low.shape[1], tree.n_children[node], tree.coefficients
    votes: Any = scratch()
    for child in range(n_children):
        votes[child] = 0
    scales = tree.split_start[node]
    at = scales + n_variables if tree.kind[node] == RBF_SVM else scales
    for first in range(n_children):
        for second in range(first + 1, n_children):
            if tree.kind[node] == LINEAR_SVM:
                decision = numbers[at + n_variables]
                for variable in range(n_variables):
                    decision += numbers[at + variable] * state[variable]
                at += n_variables + 1
            else:
                n_vectors, decision = int(numbers[at]), numbers[at + 1]
                at += 2
                for _ in range(n_vectors):
                    distance = 0.0
                    for variable in range(n_variables):
                        distance += (state[variable] * numbers[scales + variable] - numbers[at + variable]) ** 2
                    decision += numbers[at + n_variables] * np.exp(-distance)
                    at += n_variables + 1
            votes[first if decision > 0 else second] += 1
    winner = 0
    for child in range(n_children):
        if votes[child] > votes[winner]:
            winner = child
    return winner


@tight_kernel
def _find_leaves(tree: StateTree, states: Floats, leaves: Ints) -> None:
    for row in range(len(states)):
        leaves[row] = find_leaf(tree, states[row])
