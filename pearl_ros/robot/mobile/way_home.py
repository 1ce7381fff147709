"""Planning the drive back to the start: on the map, and round what the scan has seen."""

import dataclasses

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from pearl_ros.robot.mobile.motion import BERTH
from pearl_ros.robot.mobile.poses import Points, Pose
from pearl_sim.core.keywords import Point
from pearl_sim.mobile.floor import Floor
from pearl_sim.mobile.navigation import STAND_OFF, Navigation

_SIGHT = 1.5  # metres; further off, a small error of heading moves a wall into the room


class WayHome:
    """One trip. What was seen is kept for its length, since an obstacle's far side is hidden from each new place."""

    def __init__(self, task: Navigation) -> None:
        self._task, self._floor = task, task.floor

    def see(self, pose: Pose, obstacles: Points) -> None:
        near = pose.to_parent(obstacles[np.abs(obstacles) < self._task.radius + _SIGHT])
        unmapped = np.array([point for point in near if self._floor.clearance((point.real, point.imag)) > BERTH])
        if len(unmapped):
            grid = self._floor.grid
            cells = Pose(complex(*grid.origin[:2]), grid.origin[2]).to_local(unmapped) / grid.resolution
            free = grid.free.copy()
            free[cells.imag.astype(int), cells.real.astype(int)] = False
            self._floor = Floor(dataclasses.replace(grid, free=free), self._task.geofence)

    def plan(self, position: Point) -> list[Point] | None:
        """The ends of straight legs from `position` to the start, or None if there is no way."""
        floor, keep, home = self._floor, self._task.keep, self._task.start
        first, last = floor.way_in(position, keep), floor.way_in(home, keep)
        if first is None or last is None:
            return None
        corners = _cheapest_path(floor, keep, first, last)
        if corners is None:
            return None
        path = [position, *map(tuple, floor.corner_positions().reshape(-1, 2)[corners].tolist()), home]
        legs, here = [], 0
        while here < len(path) - 1:
            # A short cut may be as tight as its ends are, but no tighter than is comfortable.
            reach = here + 1
            for there in range(here + 2, len(path)):
                if floor.passable(path[here], path[there], min(keep + STAND_OFF, floor.clearance(path[there]))):
                    reach = there
            legs.append(path[here := reach])
        return legs


def _cheapest_path(floor: Floor, keep: float, first: int, last: int) -> list[int] | None:
    """Corners, as flat indices. Those near a wall cost more."""
    clearances, width = floor.corners.ravel(), floor.corners.shape[1]
    open_corners = np.flatnonzero(clearances >= keep)  # none is on the grid's edge, so each has all its neighbours
    steps = np.array([1, width, width - 1, width + 1])
    origins, kinds = np.nonzero(clearances[open_corners[:, None] + steps] >= keep)
    origins = open_corners[origins]
    costs = np.sqrt([1, 1, 2, 2])[kinds] * (1 + 4 * np.clip(2 - clearances[origins] / keep, 0, 1))
    edges = origins.astype(np.int32), (origins + steps[kinds]).astype(np.int32)
    graph = coo_array((costs, edges), shape=(len(clearances),) * 2)
    distances, towards_last = dijkstra(graph, directed=False, indices=last, return_predecessors=True)
    if np.isinf(distances[first]):
        return None
    path = [first]
    while path[-1] != last:
        path.append(towards_last[path[-1]])
    return path
