"""Context variables, context-specific CATs, and the two distances (CHiRP, Sec. 3.2)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, Ints
from pearl_ros.abstraction.state_tree import StateTree
from pearl_ros.envs.target import rounded

# A variable is slow if it changes at most this share as often as the one that changes most.
LOW_FREQUENCY = 0.15
SPOT_STRIDES = 2.5
# Rounded values lie at least this many times the noise apart.
ROUNDING_MARGIN = 2.5
# Fewer changes than this say nothing new of how long a stride is, since they may all be jumps.
MIN_TO_MEASURE = 10
FEW_VALUES, MAX_VALUES = 16, 256
# The weights of Def. 3.3, which the paper leaves open.
ANCESTOR_WEIGHT, PATH_WEIGHT = 0.9, 0.1


@dataclass
class Changes:
    """For each variable: how often it has changed, how far in all, and its first distinct values (NaN beyond those).

    A difference within its `noise` is no change. Contexts are told by equal values, so a noisy variable that the agent
    does not steer is `rounded`, to the `precision` that the noise leaves.
    """

    counts: Ints
    travel: Floats
    values: Floats
    noise: Floats
    precision: Floats

    @classmethod
    def unseen(cls, n_variables: int) -> Changes:
        counts, values = np.zeros(n_variables, np.int64), np.full((n_variables, MAX_VALUES), np.nan)
        travel, noise, precision = np.zeros((3, n_variables))
        return cls(counts, travel, values, noise, precision)

    def note(self, states: Floats) -> None:
        """Take in consecutive states."""
        states = rounded(states, self.precision)
        for variable, sizes in enumerate(np.abs(np.diff(states, axis=0)).T):
            sizes, stride = sizes[sizes > self.noise[variable]], self.stride[variable]
            if len(sizes) >= (MIN_TO_MEASURE if stride else 1):
                stride = np.quantile(sizes, 0.6, method="higher")
            self.travel[variable] += len(sizes) * stride
            self.counts[variable] += len(sizes)
        for variable in np.flatnonzero(np.isnan(self.values[:, -1])).tolist():
            values = np.union1d(self.seen(variable), states[:, variable])[:MAX_VALUES]
            self.values[variable, : len(values)] = values

    def note_noise(self, noise: Floats, steerable: Bools) -> None:
        """Take in a new estimate. A variable that begins or ceases to be rounded is counted afresh."""
        is_rounded = (noise > 0) & ~steerable
        new = is_rounded != (self.precision > 0)
        self.counts[new], self.travel[new], self.values[new] = 0, 0.0, np.nan
        self.noise[:] = noise
        self.precision[:] = 10 ** np.floor(-np.log10(ROUNDING_MARGIN * np.where(is_rounded, noise, np.inf)))

    def seen(self, variable: int) -> Floats:
        return self.values[variable][~np.isnan(self.values[variable])]

    @property
    def slow(self) -> Bools:
        """The variables with a low frequency of change. One that has changed to ever new values is a measurement."""
        has_few_values = (self.counts == 0) | np.isnan(self.values[:, FEW_VALUES])
        return has_few_values & (self.counts <= LOW_FREQUENCY * self.counts.max())

    @property
    def spot(self) -> Floats:
        """How far each variable may go while the agent still counts as being in one spot."""
        return np.where(self.slow, 0.0, SPOT_STRIDES * self.stride)

    @property
    def stride(self) -> Floats:
        """How far each variable goes when it changes; zero if it never has."""
        return self.travel / np.maximum(self.counts, 1)


def degrees_of_refinement(tree: StateTree, changes: Changes) -> Floats:
    """For each variable, one over the mean number of its values to an interval. At 1 the tree tells them all apart."""
    degrees = np.ones(len(changes.counts))
    for variable in range(len(degrees)):
        if len(values := changes.seen(variable)):
            intervals = np.searchsorted(np.unique(tree.low[:, variable]), values, "right")
            degrees[variable] = len(np.unique(intervals)) / len(values)
    return degrees


def context_variables(tree: StateTree, changes: Changes) -> Bools:
    """Of the variables that seldom change, those that are relatively refined: at least half as much as the others."""
    degrees, slow = degrees_of_refinement(tree, changes), changes.slow
    return slow & (degrees >= (0.0 if slow.all() else degrees[~slow].mean() / 2))


def context_specific_cat(tree: StateTree, context: Bools, state: Floats) -> Bools:
    """CHiRP, Def. 3.1: which nodes agree with the values of the `context` variables in `state`."""
    agrees = (tree.low[:, context] <= state[context]) & (state[context] < tree.high[:, context])
    return np.asarray(agrees.all(axis=1))


def context_specific_distance(tree: StateTree, first: Bools, second: Bools) -> int:
    """δ (CHiRP, Def. 3.2): the summed depths of the subtrees that only one of two C-CATs has. A leaf has depth 1."""
    in_both = first & second
    parted = np.flatnonzero((first != second) & in_both[tree.parent])
    return sum(_depth(tree, first if first[node] else second, node) for node in parted.tolist())


def _depth(tree: StateTree, nodes: Bools, node: int) -> int:
    return 1 + max((_depth(tree, nodes, child) for child in tree.children(node) if nodes[child]), default=0)


class ContextIndependentDistance:
    """σ (CHiRP, Def. 3.3) between nodes of one tree. It is a metric, and zero from a node to itself."""

    def __init__(self, tree: StateTree) -> None:
        self._parent: list[int] = tree.parent.tolist()
        self._depth: list[int] = tree.depths().tolist()
        self._max_depth = max(self._depth)

    def __call__(self, first: int, second: int) -> float:
        if first == second:
            return 0.0
        shared = self._depth[self.common_ancestor(first, second)]
        mean_path = (self._depth[first] + self._depth[second]) / 2 - shared
        return ANCESTOR_WEIGHT * (self._max_depth - shared + 1) + PATH_WEIGHT * mean_path

    def common_ancestor(self, first: int, second: int) -> int:
        while first != second:  # a parent's index is below its children's
            first, second = (self._parent[first], second) if first > second else (first, self._parent[second])
        return first
