"""The office domain of the CHiRP paper."""

from collections.abc import Sequence

import numpy as np

from pearl_sim.core.base import Vector, box
from pearl_sim.core.canvas import GOAL
from pearl_sim.core.kernel import RUNNING, SUCCEEDED, Pointer, reset_kernel, step_kernel
from pearl_sim.core.keywords import Point
from pearl_sim.core.map_files import SHIPPED_MAPS, MapPath
from pearl_sim.core.streams import Task
from pearl_sim.grid.grid_moves import COLUMN, NEAREST, ROW, START, TASK, aim, in_cell, is_free
from pearl_sim.grid.grid_world import FLAG, Area, GridWorld, Place, Stage

_STRIDE = GridWorld.stride
_COFFEE, _MAIL, _DESK = TASK, TASK + 2, TASK + 4  # places in the world
_HAS_COFFEE, _HAS_MAIL = 2, 3  # places in the state


@reset_kernel
def _reset(world: Pointer, state: Pointer, rng: Pointer) -> None:
    state[ROW], state[COLUMN] = world[START], world[START + 1]
    state[_HAS_COFFEE] = state[_HAS_MAIL] = 0.0


@step_kernel
def _step(world: Pointer, state: Pointer, rng: Pointer, label: int, parameters: Pointer, reward: Pointer) -> int:
    row, column = aim(state, label, _STRIDE, rng)
    if is_free(world, row, column, NEAREST):
        state[ROW], state[COLUMN] = row, column
    # What happens depends on the cell that was aimed at, even if the move was blocked.
    if state[_HAS_MAIL] and in_cell(world, row, column, NEAREST, _DESK):
        reward[0] = 500.0
        return SUCCEEDED
    if not state[_HAS_COFFEE]:
        state[_HAS_COFFEE] = in_cell(world, row, column, NEAREST, _COFFEE)
    elif in_cell(world, row, column, NEAREST, _MAIL):
        state[_HAS_MAIL] = 1.0
    reward[0] = 0.0
    return RUNNING


class OfficeGrid(GridWorld):
    """Fetch the coffee, then the mail, and bring both to the desk.

    Observation: row and column, real, from the top left; has_coffee and has_mail, each 0 or 1. A position is in the
    nearest cell.

    Actions: up, down, left and right, by 0.6, as `GridWorld` describes. A pick-up or the delivery happens in the cell
    that a move aims at, even if the move is blocked.

    Rewards: 500 at the desk, and nothing else.

    Episode end: at the desk with both things.

    Args:
        map: The path of a `.map` file.
        start: A position, as (row, column).
        coffee, mail, desk: Cells, as (row, column). `tasks` draws the desk.
        horizon: The most steps in an episode.
        render_mode: `rgb_array`, or None.
    """

    kernels = (_reset, _step)
    variable_names = ("row", "column", "has_coffee", "has_mail")

    def __init__(
        self,
        map: MapPath = SHIPPED_MAPS / "office_grid.map",
        start: Sequence[float] = (9.23, 1.41),
        coffee: Sequence[int] = (4, 4),
        mail: Sequence[int] = (5, 9),
        desk: Sequence[int] = (1, 12),
        horizon: int = 800,
        render_mode: str | None = None,
    ) -> None:
        self._locate(map, start)
        self.coffee = self._cell_keyword("coffee", coffee)
        self.mail = self._cell_keyword("mail", mail)
        self.desk = self._cell_keyword("desk", desk)
        low, high = self._winning_area()
        self.goal = box([*low, 1, 1], [*high, 1, 1])
        self._build([*self.coffee, *self.mail, *self.desk], [FLAG, FLAG], horizon, render_mode)

    def _winning_area(self) -> Area:
        """The desk's cell, and wherever a blocked move can aim at it from: all round a wall, or across a near edge."""
        low, high = self._cell_area(self.desk)
        if self.map.walls[self.desk]:
            return np.maximum(low - self.stride, 0), np.minimum(high + self.stride, self.map.size)
        return low, np.maximum(high, self.stride)

    def _places(self, state: Vector) -> list[Place]:
        return [
            Place("coffee", self._cell_area(self.coffee), "#d9a066", done=state[_HAS_COFFEE]),
            Place("mail", self._cell_area(self.mail), "#f2d54e", done=state[_HAS_MAIL]),
            Place("desk", self._cell_area(self.desk), GOAL),
        ]

    def _propose(self, rng: np.random.Generator, start: Point) -> tuple[Task, list[Stage]]:
        desk = rng.choice(self.map.free_cells()).tolist()
        return {"desk": desk}, [self._in_cell(where) for where in (self.coffee, self.mail, tuple(desk))]
