"""The `.map` format: one line for each row of a grid, `#` for a wall and `.` for a free cell."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pearl_sim.core.map_files import MapPath, read_lines

MAX_SIDE = 1_000
_NOT_A_CELL = re.compile(r"[^#.]")
_PROSE = re.compile(r"[^#.\s]")


@dataclass(frozen=True, eq=False)
class GridMap:
    """A parsed `.map` file. `walls[row, column]` is true in a wall; row 0 is on top."""

    path: str
    walls: NDArray[np.bool_]

    @property
    def size(self) -> tuple[int, int]:
        rows, columns = self.walls.shape
        return rows, columns

    def free_cells(self) -> NDArray[np.intp]:
        """One (row, column) for each free cell."""
        return np.argwhere(~self.walls)


def read_grid_map(path: MapPath) -> GridMap:
    """Read a `.map` file; ValueError names the file and the line of a mistake."""
    rows = {number: row for number, line in enumerate(read_lines(path), start=1) if (row := _without_comment(line))}
    # A lone "#" is an empty comment, unless the whole map is one cell wide.
    if any(len(row) > 1 for row in rows.values()):
        rows = {number: row for number, row in rows.items() if row != "#"}
    first = next(iter(rows), 0)
    for count, (number, row) in enumerate(rows.items(), start=1):
        place = f"{path}, line {number}"
        if stray := _NOT_A_CELL.search(row):
            raise ValueError(
                f"{place}: {stray.group()!r} is not a cell; write '#' for a wall and '.' for a free cell, "
                "with nothing between them, and start a comment with '# '"
            )
        if max(count, len(row)) > MAX_SIDE:
            raise ValueError(f"{place}: a map may have at most {MAX_SIDE:,} rows and columns; use larger cells")
        if len(row) != len(rows[first]):
            raise ValueError(
                f"{place}: the row has {len(row)} cells, but line {first} has {len(rows[first])}; make them equal"
            )
    if not any("." in row for row in rows.values()):
        raise ValueError(f"{path}: the map has no free cell; write one line for each row, with '.' for a free cell")
    return GridMap(str(path), np.array([list(row) for row in rows.values()]) == "#")


def _without_comment(line: str) -> str:
    """`#` is also a wall, so only words that a blank sets apart make a comment."""
    words = line.split(maxsplit=1)
    if len(words) == 2 and _PROSE.search(words[1]):
        if words[1].startswith("#"):
            return words[0]
        if words[0] in ("#", "##", "###"):
            return ""
    return line.strip()
