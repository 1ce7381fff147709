"""A polygon map laid out for kernels, so that a move is tested against only the few edges that it could reach.

The unit square is cut into cells. A table holds, for each cell, where its list starts; then the edges as
(x1, y1, x2, y2); then each cell's list of (gap, where the edge is), nearest first and closed by an infinite gap.
No point of the cell is nearer to the edge than the gap. Places count from the start of the table.
"""

import math

import numpy as np
from numpy.typing import NDArray

from pearl_sim.core.kernel import Pointer, clip, inlined
from pearl_sim.polygon.polygon_map import distances

_CELLS = 32  # along each side


def wall_table(edges: NDArray[np.float64], reach: float) -> NDArray[np.float64]:
    """The table for a body that never looks further than `reach` from where it is."""
    starts = np.zeros(_CELLS**2)
    parts = [starts, edges.ravel()]
    size = starts.size + edges.size
    for cell in range(_CELLS**2):
        column, row = divmod(cell, _CELLS)
        centre = (column + 0.5) / _CELLS, (row + 0.5) / _CELLS
        gaps = distances(centre, edges) - math.sqrt(0.5) / _CELLS - 1e-9
        near = np.flatnonzero(gaps <= reach)
        near = near[np.argsort(gaps[near], kind="stable")]
        parts.append(np.append(np.column_stack([gaps[near], starts.size + 4 * near]), math.inf))
        starts[cell] = size
        size += parts[-1].size
    return np.concatenate(parts)


@inlined
def first_entry(world: Pointer, table: int, x: float, y: float) -> int:
    """Where in `world` the list for a point of [0, 1)^2 starts, given where the table does."""
    return table + int(world[table + int(x * _CELLS) * _CELLS + int(y * _CELLS)])


@inlined
def edge_number(world: Pointer, entry: int) -> int:
    """Which row of the edges an entry stands for."""
    return (int(world[entry + 1]) - _CELLS**2) // 4


@inlined
def towards_edge(world: Pointer, edge: int, x: float, y: float) -> tuple[float, float]:
    """The vector from (x, y) to the closest point of the edge stored at `world[edge]`."""
    x1, y1 = world[edge], world[edge + 1]
    ex, ey = world[edge + 2] - x1, world[edge + 3] - y1
    along = clip(((x - x1) * ex + (y - y1) * ey) / max(ex * ex + ey * ey, 1e-300), 0.0, 1.0)
    return x1 + along * ex - x, y1 + along * ey - y


@inlined
def touches(world: Pointer, table: int, x: float, y: float, radius: float) -> bool:
    """Whether a disc centred in [0, 1)^2 touches an edge."""
    entry = first_entry(world, table, x, y)
    while world[entry] <= radius:
        dx, dy = towards_edge(world, table + int(world[entry + 1]), x, y)
        if dx * dx + dy * dy <= radius * radius:
            return True
        entry += 2
    return False


@inlined
def blocked(world: Pointer, table: int, x: float, y: float, to_x: float, to_y: float) -> bool:
    """Whether a straight move leaves [0, 1)^2 or touches an edge."""
    if not (0.0 <= to_x < 1.0 and 0.0 <= to_y < 1.0):
        return True
    dx, dy = to_x - x, to_y - y
    length = abs(dx) + abs(dy)  # never less than the true length
    left, right, top, bottom = min(x, to_x), max(x, to_x), min(y, to_y), max(y, to_y)
    entry = first_entry(world, table, x, y)
    while world[entry] <= length:
        edge = table + int(world[entry + 1])
        x1, y1, x2, y2 = world[edge], world[edge + 1], world[edge + 2], world[edge + 3]
        # `&` rather than `and`: one well-predicted branch instead of four.
        if (min(x1, x2) <= right) & (max(x1, x2) >= left) & (min(y1, y2) <= bottom) & (max(y1, y2) >= top):
            ex, ey = x2 - x1, y2 - y1
            edge_straddles = (dx * (y1 - y) - dy * (x1 - x)) * (dx * (y2 - y) - dy * (x2 - x)) <= 0.0
            move_straddles = (ex * (y - y1) - ey * (x - x1)) * (ex * (to_y - y1) - ey * (to_x - x1)) <= 0.0
            if edge_straddles & move_straddles:
                return True
        entry += 2
    return False
