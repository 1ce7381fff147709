"""How the universal CAT grows (CHiRP, Algorithm 1, line 14). All its splits are along the axes."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.state_tree import GRID, LEAF, Split, StateTree
from pearl_ros.abstraction.uniform import halve
from pearl_ros.options.invention.context import Changes

ENDPOINT_STRIDES = 4
MAX_HALVED = 3


def adopt(universal: SpaCat, tree: StateTree) -> None:
    """Δ ← Δ_o: graft the splits of an option's `tree` onto every leaf that the two trees reach by the same splits."""
    pairs = [(0, 0)]
    while pairs := [(ours, theirs) for ours, theirs in pairs if tree.kind[theirs] == GRID]:
        splits = {ours: _split_of(tree, theirs) for ours, theirs in pairs}
        universal.refine({ours: split for ours, split in splits.items() if universal.tree.kind[ours] == LEAF})
        pairs = [
            pair
            for ours, theirs in pairs
            if np.array_equal(_split_of(universal.tree, ours).coefficients, splits[ours].coefficients)
            for pair in zip(universal.tree.children(ours), tree.children(theirs), strict=True)
        ]


def _split_of(tree: StateTree, node: int) -> Split:
    children, start = tree.children(node), tree.split_start[node]
    coefficients = tree.coefficients[start : start + 2 * (len(children).bit_length() - 1)]
    return Split(GRID, coefficients, tree.low[children], tree.high[children])


def sharpen(universal: SpaCat, changes: Changes, slow: Bools, trajectory: Floats) -> None:
    """Make the CAT tell the trajectory's contexts apart, and place its ends and its changes within a few strides."""
    steps = np.flatnonzero(np.diff(trajectory[:, slow], axis=0).any(axis=1))
    for state in trajectory[np.unique([0, *steps, *steps + 1, len(trajectory) - 1])]:
        for variable in np.flatnonzero(slow).tolist():
            _isolate(universal, state, variable, changes.seen(variable))
        narrow(universal, state, ENDPOINT_STRIDES * np.where(slow, 0.0, changes.stride))


def _isolate(universal: SpaCat, state: Floats, variable: int, values: Floats) -> None:
    """Split until the leaf of `state` holds none of the variable's other `values`."""
    value = state[variable]
    for neighbour in (*values[values < value][-1:], *values[values > value][:1]):
        leaf, tree = universal.leaf(state), universal.tree
        if tree.low[leaf, variable] <= neighbour < tree.high[leaf, variable]:
            universal.refine({leaf: tree.grid_split(leaf, [variable], [(value + neighbour) / 2])})


def narrow(spacat: SpaCat, state: Floats, widest: Floats) -> None:
    """Halve the leaf of `state` until it is no wider than `widest`, in the variables for which that is not zero."""
    while True:
        region = spacat.region(leaf := spacat.leaf(state))
        excess = np.where(widest > 0, region.high - region.low, 0.0) / np.where(widest > 0, widest, 1.0)
        variables = [index for index in np.argsort(-excess, kind="stable").tolist() if 1 < excess[index] < np.inf]
        if not variables:
            return
        spacat.refine({leaf: halve(spacat, leaf, sorted(variables[:MAX_HALVED]))})
