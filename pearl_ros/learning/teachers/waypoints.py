"""Shortest ways over the places where the agent has been, for teachers that only need a point to aim at."""

from __future__ import annotations

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from pearl_ros.abstraction.arrays import Floats, Ints
from pearl_ros.data.grouping import cell_keys

# A cell with few others within so many widths is near a wall or the unknown, and costs more to cross.
ROOM = 2.5
# Lengths are raised to this power, so that a way keeps to short links and cuts no corner.
LENGTH_POWER = 1.5


class Ground:
    """A graph of the cells, each `width` wide, that the steps from `rows` began or ended in.

    `places` has one for every row of the buffer. A cell's centre is the mean of those that lie in it. Cells are
    linked if a step joined them, or if their centres are within `touching` widths.
    """

    def __init__(self, places: Floats, rows: Ints, width: float, touching: float) -> None:
        visited = places[np.append(rows, rows + 1)]
        cell = np.unique(cell_keys(visited / width), return_inverse=True)[1]
        self.centres = np.array([np.bincount(cell, column) for column in visited.T]).T / np.bincount(cell)[:, None]
        self._nearest = KDTree(self.centres)
        neighbours = self._nearest.query_pairs(touching * width, output_type="ndarray")
        starts, ends = np.unique(np.hstack([cell.reshape(2, -1), neighbours.T]), axis=1)
        tightness = 1 / self._nearest.query_ball_point(self.centres, ROOM * width, return_length=True)
        lengths = np.linalg.norm(self.centres[starts] - self.centres[ends], axis=1) ** LENGTH_POWER
        costs = lengths * (tightness[starts] + tightness[ends])
        self._links = coo_array((costs, (starts, ends)), (len(self.centres),) * 2)

    def onward(self, goals: Floats) -> Ints:
        """Each cell's next on the way to the nearest of `goals`; itself, if it has arrived or no way is known."""
        ends = np.unique(self._nearest.query(goals)[1])
        onward = dijkstra(self._links, directed=False, indices=ends, min_only=True, return_predecessors=True)[1]
        return np.where(onward < 0, np.arange(len(onward)), onward)

    def ahead(self, onward: Ints, places: Floats, count: int) -> Ints:
        """The cell that lies `count` cells on from each of `places`."""
        cells: Ints = self._nearest.query(places)[1]
        for _ in range(count):
            cells = onward[cells]
        return cells

    def distances_from_way(self, onward: Ints, start: Floats) -> Floats:
        """How far each cell is from the way that begins at `start`."""
        way = [self._nearest.query(start)[1]]
        while onward[way[-1]] != way[-1]:
            way.append(onward[way[-1]])
        return np.asarray(KDTree(self.centres[way]).query(self.centres)[0])
