"""Covering a grid with few rectangles."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def rectangles(grid: NDArray[Any]) -> list[tuple[int, int, int, int, int]]:
    """Rectangles of equal cells that tile the grid, as (value, column, row, columns, rows)."""
    finished = []
    growing: dict[tuple[int, int, int], int] = {}  # a run of cells, and the row where it began
    for row in range(len(grid) + 1):
        runs = {}
        if row < len(grid):
            starts = [0, *(np.flatnonzero(np.diff(grid[row])) + 1).tolist()]
            for run in zip(grid[row, starts].tolist(), starts, [*starts[1:], grid.shape[1]], strict=True):
                runs[run] = growing.pop(run, row)
        finished += [(value, first, since, end - first, row - since) for (value, first, end), since in growing.items()]
        growing = runs
    return finished
