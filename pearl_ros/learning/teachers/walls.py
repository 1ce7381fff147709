"""Where the walls are, going by the steps that got through and those that were blocked. Distances are in strides."""

from __future__ import annotations

import itertools

import numpy as np
from scipy.spatial import KDTree

from pearl_ros.abstraction.arrays import Bools, Floats, Ints
from pearl_ros.data.grouping import cell_keys

GRAIN = 0.125
# A wall is taken to go on for this many grains from where it was met, except where free ground is nearer.
EXTENT = 4
# Steps that start farther than this from any that was blocked have no bearing on a wall.
VICINITY = 2.5
# Cells share this many flags, by their keys. Only a cell whose flag is set need be looked for among the walls.
FLAGS = 2**20


class Walls:
    """Steps were to lead from `starts` by `changes`. One that was `blocked` met a wall where no other has passed."""

    def __init__(self, starts: Floats, changes: Floats, blocked: Bools) -> None:
        passed = ~blocked & np.isfinite(KDTree(starts[blocked]).query(starts, distance_upper_bound=VICINITY)[0])
        free = _distinct(np.concatenate([_cells_along(starts[passed], changes[passed]), starts[blocked] // GRAIN]))
        suspects = _distinct(_cells_along(starts[blocked], changes[blocked]))
        suspects = suspects[~np.isin(cell_keys(suspects), cell_keys(free))]

        cells = _around(suspects)
        to_suspect = _search_tree(suspects).query(cells, distance_upper_bound=EXTENT)[0]
        cells, to_suspect = cells[np.isfinite(to_suspect)], to_suspect[np.isfinite(to_suspect)]
        is_wall = to_suspect < _search_tree(free).query(cells, distance_upper_bound=EXTENT)[0]
        self._keys: Ints = np.append(np.sort(cell_keys(cells[is_wall])), np.iinfo(np.int64).max)
        self._flags = np.zeros(FLAGS, bool)
        self._flags[self._keys & (FLAGS - 1)] = True

    def stop(self, starts: Floats, changes: Floats) -> Bools:
        """Whether a step from each of `starts` would meet a wall. `changes` has a row for each, or one for all."""
        shares = np.linspace(0, 1, 2 + int(np.abs(changes).max(initial=0.0) / GRAIN))
        keys = np.array([cell_keys(0.5 + share * changes / GRAIN) for share in shares]) + cell_keys(starts / GRAIN)
        walled = self._flags[keys & (FLAGS - 1)]
        flagged = keys[walled]
        walled[walled] = self._keys[np.searchsorted(self._keys, flagged)] == flagged
        return np.asarray(walled.any(axis=0))


def _cells_along(starts: Floats, changes: Floats) -> Floats:
    counts = 2 + (np.abs(changes).max(axis=1) / GRAIN).astype(np.int64)
    step = np.repeat(np.arange(len(starts)), counts)
    share = (np.arange(len(step)) - (np.cumsum(counts) - counts)[step]) / (counts[step] - 1)
    return np.floor((starts[step] + share[:, None] * changes[step]) / GRAIN)


def _around(cells: Floats) -> Floats:
    """All cells within EXTENT of `cells`, and some more."""
    width = cells.shape[1]
    neighbours, members = (
        np.array(list(itertools.product(each, repeat=width))) for each in ((-1, 0, 1), range(EXTENT))
    )
    blocks = _distinct((_distinct(cells // EXTENT)[:, None] + neighbours).reshape(-1, width))
    return np.asarray(EXTENT * blocks[:, None] + members).reshape(-1, width)


def _distinct(cells: Floats) -> Floats:
    return cells[np.unique(cell_keys(cells), return_index=True)[1]]


def _search_tree(cells: Floats) -> KDTree:
    return KDTree(cells, balanced_tree=False, compact_nodes=False)  # far quicker to build
