"""Sorting steps: into the cells of a grid, and into ordinary ones and jumps."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, Ints

# A jump goes this many times farther than this share of the steps that move at all.
JUMP_FACTOR, ORDINARY_SHARE = 2.5, 0.9
# Jumps may be common, so steps of over this many times the median are not counted in that share.
LONGEST_ORDINARY = 4.0


def cell_keys(places: Floats) -> Ints:
    """For each row, a hash of the unit cell that it lies in. The hash of a sum of cells is the sum of their hashes."""
    keys = np.zeros(len(places), np.int64)
    for column in np.floor(places).astype(np.int64).T:
        keys = keys * 1_000_003 + column
    return keys


def ranks_in_cells(keys: Ints, priority: Ints) -> Ints:
    """For each of `keys`, how many that equal it have a higher `priority`."""
    order, ranks = np.lexsort((-priority, keys)), np.empty(len(keys), np.int64)
    ranks[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return ranks


def are_jumps(changes: Floats) -> Bools:
    """Which rows are far longer than the rest. The agent has not been on the ground between the ends of such a step."""
    lengths = np.linalg.norm(changes, axis=1)
    moving = lengths[lengths > 0] if lengths.any() else np.zeros(1)
    ordinary = moving[moving <= LONGEST_ORDINARY * np.median(moving)]
    return np.asarray(lengths > JUMP_FACTOR * np.quantile(ordinary, ORDINARY_SHARE))
