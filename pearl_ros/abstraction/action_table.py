"""The action trees, or PA-CATs (PEARL, Def. 3.2), of every leaf of a state tree, and their Q-values."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, Ints, Rng, tight_kernel, uniform
from pearl_ros.abstraction.by_reference import by_reference
from pearl_ros.abstraction.signature import Signature
from pearl_ros.abstraction.state_tree import LEAF, StateTree

NARROWEST_INTERVAL = 0.001
# That suits the benchmarks' units. A parameter in smaller ones may still be cut to this share of its range.
NARROWEST_SHARE = 0.02
# Halving k parameters makes 2**k abstract actions, so beyond this many only the least refined are halved.
MAX_HALVED_AT_ONCE = 4
NO_ANCHOR = -1


@by_reference
class ActionTable(NamedTuple):
    """One row for each abstract action (PEARL, Def. 3.1): a label and an interval, low to high, for each parameter.

    The rows of a node are start[node] to start[node + 1], ordered by label; inner nodes have none. The rows of one leaf
    and label are the leaves of its PA-CAT, `depth` halvings below the label's whole range. Integer intervals hold both
    ends. Columns beyond a label's parameters are zero.

    A parameter's `anchor` is a variable or a feature, by its column of the state tree. Its interval is then a residual,
    which is added to the anchor's value.
    """

    start: Ints
    label: Ints
    low: Floats
    high: Floats
    integer: Bools
    depth: Ints
    q: Floats
    anchor: Ints

    @classmethod
    def coarsest(cls, signature: Signature) -> ActionTable:
        """For a tree that is only a root: each label, over its whole range."""
        count = len(signature.labels)
        shape = (count, max(signature.max_parameters, 1))
        low, high, integer = np.zeros(shape), np.zeros(shape), np.zeros(shape, bool)
        for row, label in enumerate(signature.labels):
            for column, parameter in enumerate(label.parameters):
                low[row, column], high[row, column] = parameter.low, parameter.high
                integer[row, column] = parameter.integer
        depth, anchor = np.zeros(count, np.int64), np.full(shape, NO_ANCHOR)
        return cls(np.array([0, count]), np.arange(count), low, high, integer, depth, np.zeros(count), anchor)

    @property
    def owner(self) -> Ints:
        """The leaf of each row."""
        return np.repeat(np.arange(len(self.start) - 1), np.diff(self.start))

    def rows(self, node: int) -> range:
        return range(self.start[node], self.start[node + 1])

    def values(self) -> Floats:
        """Each leaf's greatest Q-value; zero for inner nodes."""
        leaves = np.flatnonzero(np.diff(self.start))
        values = np.zeros(len(self.start) - 1)
        values[leaves] = np.maximum.reduceat(self.q, self.start[leaves])
        return values

    def midpoints(self) -> Floats:
        """The parameters that midpoint sampling gives each row."""
        middle = (self.low + self.high) / 2
        return np.where(self.integer, np.ceil(middle), middle)

    def splittable(self) -> Bools:
        """For each row and parameter, whether its interval is wide enough to halve."""
        # Every leaf's rows cover each label's whole range, so the first leaf's tell what that is.
        first = slice(self.start[np.argmax(self.start > 0)])
        low, high = np.full((2, self.label.max() + 1, self.low.shape[1]), np.nan)
        np.fmin.at(low, self.label[first], self.low[first])
        np.fmax.at(high, self.label[first], self.high[first])
        narrowest = np.fmin(NARROWEST_INTERVAL, NARROWEST_SHARE * (high - low))
        return (self.high - self.low >= narrowest[self.label]) & (self.high > self.low)

    def halved(self, rows: Iterable[int], signature: Signature) -> ActionTable:
        """A table in which each of `rows` gives way to its children in the PA-CAT, which inherit its Q-value."""
        whole_range = ActionTable.coarsest(signature)
        whole_width, splittable = whole_range.high - whole_range.low, self.splittable()
        counts = np.ones(len(self.q), np.int64)
        chosen = {}
        for row in rows:
            columns = np.flatnonzero(splittable[row])
            share = (self.high[row] - self.low[row])[columns] / whole_width[self.label[row], columns]
            chosen[row] = np.sort(columns[np.argsort(-share.round(9), kind="stable")[:MAX_HALVED_AT_ONCE]])
            counts[row] = 2 ** len(chosen[row])
        offsets = np.concatenate([[0], np.cumsum(counts)])
        table = self.taken(np.repeat(np.arange(len(counts)), counts), offsets[self.start])
        for row, columns in chosen.items():
            for child, sides in enumerate(itertools.product((False, True), repeat=len(columns)), offsets[row]):
                table.depth[child] += len(columns) > 0
                for column, upper in zip(columns, sides, strict=True):
                    middle = (self.low[row, column] + self.high[row, column]) / 2
                    if self.integer[row, column]:
                        middle = np.floor(middle) + upper
                    (table.low if upper else table.high)[child, column] = middle
        return table

    def inherited(self, tree: StateTree) -> ActionTable:
        """The table for `tree`, which has grown from this table's: new leaves copy the leaf they came from."""
        source = np.arange(tree.n_nodes)
        while (new := source >= len(self.start) - 1).any():
            source[new] = tree.parent[source[new]]
        counts = np.where(tree.kind == LEAF, np.diff(self.start)[source], 0)
        start = np.concatenate([[0], np.cumsum(counts)])
        return self.taken(np.arange(start[-1]) + np.repeat(self.start[source] - start[:-1], counts), start)

    def taken(self, rows: Ints, start: Ints) -> ActionTable:
        """A table of copies of `rows`, shared among nodes by `start`."""
        return ActionTable(start, *(column[rows] for column in self[1:]))  # type: ignore[arg-type]


@tight_kernel
def best_row(actions: ActionTable, leaf: int) -> int:
    """The leaf's greedy abstract action; of equals, the first."""
    best = actions.start[leaf]
    for row in range(best + 1, actions.start[leaf + 1]):
        if actions.q[row] > actions.q[best]:
            best = row
    return int(best)


@tight_kernel
def ground(actions: ActionTable, row: int, midpoint: bool, rng: Rng, parameters: Floats) -> None:
    """Write a value from each of the intervals of `row`: their midpoints, or uniform draws. Anchors are not added."""
    for column in range(actions.low.shape[1]):
        low, high = actions.low[row, column], actions.high[row, column]
        share = 0.5 if midpoint or low == high else uniform(rng)
        if actions.integer[row, column]:
            parameters[column] = low + np.floor(share * (high - low + 1))
        else:
            parameters[column] = min(low + share * (high - low), high)
