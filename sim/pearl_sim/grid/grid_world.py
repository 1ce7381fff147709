"""What the Gymnasium classes of CHiRP's five grid worlds share: the map, the start, task streams and pictures."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import Any, ClassVar, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from pearl_sim.backdrop import Backdrop
from pearl_sim.core import keywords
from pearl_sim.core.base import KernelEnv, Vector, box
from pearl_sim.core.canvas import AGENT, WALL, Canvas
from pearl_sim.core.keywords import Point
from pearl_sim.core.map_files import MapPath
from pearl_sim.core.streams import Task, draw_tasks, has_route
from pearl_sim.grid.grid_map import read_grid_map
from pearl_sim.grid.grid_moves import COLUMN, FLOOR, MOVE_NAMES, NEAREST, ROW, TASK, WALLS, cell, is_free

FLAG = (0, 2)  # the benchmark declares an integer's upper bound as one past its last value

Cell = tuple[int, int]
Stage = Callable[[Point], bool]  # whether a position completes one stage of a task
Area = tuple[Vector, Vector]  # the lowest and the highest (row, column)


class Place(NamedTuple):
    """Something to draw. It is faded once it is `done`."""

    name: str
    area: Area
    colour: str
    done: bool = False


class GridWorld(KernelEnv):
    """A grid of walls on which the agent has a real position (row, column) and moves by a fixed stride.

    The actions are 0 up, 1 down, 2 left and 3 right. One move in five goes to one side instead. A move that would end
    in a wall or off the map is blocked, and its path is not tested. Flags are 0 or 1, with declared bounds of 0 and 2.

    A domain calls `_locate`, checks its own keywords, and then calls `_build`.
    """

    stride: ClassVar[float] = 0.6
    cell_rule: ClassVar[int] = NEAREST
    action_names: tuple[str, ...] = MOVE_NAMES

    def tasks(self, count: int, seed: int = 0) -> list[Task]:
        """The keywords of `count` tasks that can be solved on this map. A longer stream extends a shorter one."""
        return draw_tasks(count, seed, self._solvable_task)

    def backdrop(self, observation: Vector | None = None) -> Backdrop:
        rows, columns = self.map.size
        canvas = self._scene([place._replace(done=False) for place in self._places(self._state)])
        return Backdrop(canvas.pixels(), COLUMN, ROW, (0.0, float(columns), float(rows), 0.0))

    def draw(self, state: Vector) -> NDArray[np.uint8]:
        canvas = self._scene(self._places(state))
        canvas.disc((state[COLUMN], state[ROW]), max(self.map.size) / 75, AGENT)
        return canvas.pixels()

    def _scene(self, places: list[Place]) -> Canvas:
        rows, columns = self.map.size
        canvas, letter = Canvas(columns, rows), max(rows, columns) / 38
        for (top, left), (bottom, right) in self._wall_areas():
            canvas.rectangle(left, top, right, bottom, WALL)
        for _, ((top, left), (bottom, right)), colour, done in places:
            canvas.rectangle(left, top, right, bottom, "#dcdad4" if done else colour)
        for name, (low, high), _, _ in places:
            (row, column), margin = (low + high) / 2, 0.3 * letter * len(name)
            canvas.text((min(max(column, margin), columns - margin), row), name, letter)
        return canvas

    def _places(self, state: Vector) -> list[Place]:
        raise NotImplementedError

    def _propose(self, rng: np.random.Generator, start: Point) -> tuple[Task, list[Stage]]:
        """The rest of a random task, and where the agent must go to solve it."""
        raise NotImplementedError

    def _locate(self, map: MapPath, start: Any) -> None:
        self.map = read_grid_map(map)
        self.start = keywords.point("start", start, self.map.size)
        self._world = np.concatenate([self.map.size, self.start, np.zeros(WALLS - TASK), self.map.walls.ravel()])
        if not is_free(self._world, *self.start, self.cell_rule):
            raise ValueError(f"start: {list(self.start)} is in a wall of {self.map.path}; choose a free point")

    def _build(
        self, task: Sequence[float], bounds: Sequence[tuple[float, float]], horizon: int, render_mode: str | None
    ) -> None:
        """`task` goes into the world at TASK; `bounds` are those of the variables after the position."""
        self._world[TASK : TASK + len(task)] = task
        self.parameter_names = ((),) * len(self.action_names)
        low, high = np.transpose([*((0, side) for side in self.map.size), *bounds])
        super().__init__(box(low, high), spaces.Discrete(len(self.action_names)), self._world, horizon, render_mode)

    def _cell_keyword(self, name: str, value: Any) -> Cell:
        row, column = keywords.point(name, value, self.map.size)
        if not (row.is_integer() and column.is_integer()):
            raise ValueError(f"{name}: expected a cell, as two whole numbers (row, column), not {[row, column]}")
        return int(row), int(column)

    def _cell_area(self, where: Cell) -> Area:
        """The positions that belong to a cell."""
        size = np.array(self.map.size)
        before = {NEAREST: 0.5, FLOOR: 0.0}.get(self.cell_rule, 0.005)
        low = np.subtract(where, before)
        return np.maximum(low, 0), np.where((size - 1 == where) & (self.cell_rule == NEAREST), size, low + 1)

    def _in_cell(self, where: Cell) -> Stage:
        (rows, columns), rule = self.map.size, self.cell_rule
        return lambda position: (cell(position[0], rows, rule), cell(position[1], columns, rule)) == where

    def _wall_areas(self) -> Iterator[Area]:
        """One area for each run of wall cells in a row."""
        for row, cells in enumerate(self.map.walls.tolist()):
            column = 0
            for wall, run in groupby(cells):
                first, column = column, column + len(list(run))
                if wall:
                    yield self._cell_area((row, first))[0], self._cell_area((row, column - 1))[1]

    def _solvable_task(self, rng: np.random.Generator) -> Task | None:
        low, high = self._cell_area(tuple(rng.choice(self.map.free_cells())))
        # Strides and borders are multiples of 0.05. Off those, no later position is within rounding error of a border.
        twentieths = rng.integers(np.rint(20 * low), np.rint(20 * high))
        row, column = ((5 * twentieths + rng.integers(1, 5, size=2)) / 100).tolist()
        task, stages = self._propose(rng, (row, column))
        return {"start": [row, column], **task} if self._has_route((row, column), stages) else None

    def _has_route(self, start: Point, stages: list[Stage]) -> bool:
        @cache
        def free(position: Point) -> bool:
            return is_free(self._world, *position, self.cell_rule)

        def moves(position: Point) -> Iterator[Point]:
            row, column = position
            shifts = ((-self.stride, 0), (self.stride, 0), (0, -self.stride), (0, self.stride))
            return filter(free, ((round(row + down, 2), round(column + across, 2)) for down, across in shifts))

        # Slips make a route about half as long again.
        return has_route(start, stages, moves, self.horizon / 2)
