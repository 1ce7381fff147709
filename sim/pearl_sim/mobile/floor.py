"""Where a round robot may be on a Nav2 map, laid out for kernels.

A floor's table holds the grid's pose and size, then the clearance of each corner of each cell: its distance in metres
from the nearest cell that is not free. Between corners, clearance is interpolated.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pearl_sim.core.kernel import Pointer, compiled, fused
from pearl_sim.mobile.map_image import MAX_PIXELS
from pearl_sim.mobile.nav2_map import Nav2Map

_X, _Y, _COS, _SIN, _COLUMNS, _ROWS, _CORNERS = range(7)  # places in the table; cos and sin are in cells per metre
_COARSEST = 0.0501  # metres; larger cells are cut up, or a corridor could lie between two rows of corners
_PROBE = 0.02  # metres between the points at which a tight move is checked
_MAX_SAMPLES = 1000  # along a ray


@fused
def clearance(world: Pointer, table: int, x: float, y: float) -> float:
    dx, dy = x - world[table + _X], y - world[table + _Y]
    u = dx * world[table + _COS] + dy * world[table + _SIN]
    v = dy * world[table + _COS] - dx * world[table + _SIN]
    if not (0.0 <= u < world[table + _COLUMNS] and 0.0 <= v < world[table + _ROWS]):
        return 0.0
    column, row, width = int(u), int(v), int(world[table + _COLUMNS]) + 1
    below = table + _CORNERS + row * width + column
    above, u, v = below + width, u - column, v - row
    lower = world[below] + u * (world[below + 1] - world[below])
    upper = world[above] + u * (world[above + 1] - world[above])
    return float(lower + v * (upper - lower))


@fused
def free_run(world: Pointer, table: int, x: float, y: float, ux: float, uy: float, length: float, keep: float) -> float:
    """How much of a straight move keeps `keep` clear. A robot that is nearer already may go wherever is no nearer."""
    here = clearance(world, table, x, y)
    if here <= 0.0:
        return 0.0
    least, done = min(keep, here) - 1e-9, 0.0
    cos, sin = world[table + _COS], world[table + _SIN]
    # Interpolated clearance changes no faster than the distance along the grid's two axes together.
    safe_share = 0.999 * math.sqrt(cos * cos + sin * sin) / (abs(ux * cos + uy * sin) + abs(uy * cos - ux * sin))
    while done < length:
        ahead = done + max(_PROBE, safe_share * (here - least))
        if ahead > length + _PROBE:
            return length
        ahead = min(ahead, length)
        here = clearance(world, table, x + ux * ahead, y + uy * ahead)
        if here < least:
            break
        done = ahead
    return done


@compiled
def _clearance(table: Pointer, x: float, y: float) -> float:
    return clearance(table, 0, x, y)


@compiled
def _free_run(table: Pointer, x: float, y: float, ux: float, uy: float, length: float, keep: float) -> float:
    return free_run(table, 0, x, y, ux, uy, length, keep)


class Floor:
    """A map's clearances. All outside the `geofence` (x_min, y_min, x_max, y_max) counts as wall."""

    def __init__(self, grid: Nav2Map, geofence: Sequence[float] | None = None) -> None:
        cuts = math.ceil(grid.resolution / _COARSEST)
        if grid.free.size * cuts**2 > 1.1 * MAX_PIXELS:
            raise ValueError(f"{grid.path}: the map covers too much ground; crop it, or check its resolution")
        free = grid.free.repeat(cuts, axis=0).repeat(cuts, axis=1)
        occupied = grid.occupied.repeat(cuts, axis=0).repeat(cuts, axis=1)
        self.grid = Nav2Map(grid.path, free, grid.resolution / cuts, grid.origin, occupied)
        padded = np.pad(free, 1)
        inside = padded[1:, 1:] & padded[1:, :-1] & padded[:-1, 1:] & padded[:-1, :-1]
        corners = ndimage.distance_transform_edt(inside) * self.grid.resolution
        if geofence is not None:
            points = self.corner_positions()
            to_fence = np.minimum(points - geofence[:2], geofence[2:] - points).min(axis=-1)
            corners = np.clip(to_fence, 0, corners)
        x, y, yaw = grid.origin
        axis = np.array([math.cos(yaw), math.sin(yaw)]) / self.grid.resolution
        self.table = np.concatenate([[x, y], axis, free.shape[::-1], corners.ravel()])
        self.corners: NDArray[np.float64] = self.table[_CORNERS:].reshape(corners.shape)

    def corner_positions(self) -> NDArray[np.float64]:
        """The (x, y) of each entry of `corners`."""
        rows, columns = self.grid.free.shape
        return self.grid.to_metres(np.arange(columns + 1), np.arange(rows + 1)[:, None])

    def clearance(self, point: Sequence[float]) -> float:
        return _clearance(self.table, float(point[0]), float(point[1]))

    def free_run(self, start: Sequence[float], heading: float, length: float, keep: float) -> float:
        """How much of a straight move keeps `keep` clear, or at least as clear as at its start."""
        x, y = float(start[0]), float(start[1])
        return _free_run(self.table, x, y, math.cos(heading), math.sin(heading), float(length), float(keep))

    def passable(self, start: Sequence[float], end: Sequence[float], keep: float) -> bool:
        """Whether a robot can go straight from `start` to `end`."""
        dx, dy = end[0] - start[0], end[1] - start[1]
        length = math.hypot(dx, dy)
        return not length or self.free_run(start, math.atan2(dy, dx), length, keep) == length

    def cast(self, origin: complex, directions: NDArray[np.complex128], reach: float) -> NDArray[np.float64]:
        """How far each ray goes before an occupied cell; infinity beyond `reach`. Points are x + iy."""
        grid = self.grid
        distances = np.linspace(0, reach, min(math.ceil(1.5 * reach / grid.resolution), _MAX_SAMPLES) + 1)
        to_cells = np.exp(-1j * grid.origin[2]) / grid.resolution
        cells = (origin - complex(*grid.origin[:2])) * to_cells + np.outer(directions * to_cells, distances)
        walls = ndimage.map_coordinates(
            grid.occupied, [cells.imag - 0.5, cells.real - 0.5], order=0, mode="grid-constant"
        )
        return np.where(walls.any(axis=1), distances[walls.argmax(axis=1)], math.inf)

    def way_in(self, start: Sequence[float], keep: float) -> int | None:
        """The flat index of the nearest corner that keeps `keep` clear, and that a robot can go straight to."""
        points = self.corner_positions().reshape(-1, 2)
        distances = np.hypot(*(points - start).T)
        near = np.flatnonzero((distances <= 2 * keep + self.grid.resolution) & (self.corners.ravel() >= keep))
        nearest_first = near[np.argsort(distances[near])].tolist()
        return next((index for index in nearest_first if self.passable(start, points[index], keep)), None)

    def reachable(self, start: Sequence[float], keep: float) -> NDArray[np.float64]:
        """The (x, y) of the corners that keep `keep` clear, and that a robot can get to from `start`."""
        first = self.way_in(start, keep)
        if first is None:
            return np.empty((0, 2))
        areas, _ = ndimage.label(self.corners >= keep)
        return self.corner_positions()[areas == areas.flat[first]]
