"""The taxi domain of the CHiRP paper."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pearl_sim.core import keywords
from pearl_sim.core.base import Vector, box
from pearl_sim.core.canvas import GOAL
from pearl_sim.core.kernel import RUNNING, SUCCEEDED, Pointer, reset_kernel, step_kernel
from pearl_sim.core.keywords import Point
from pearl_sim.core.map_files import SHIPPED_MAPS, MapPath
from pearl_sim.core.streams import Task
from pearl_sim.grid.grid_moves import COLUMN, FLOOR_OF_HUNDREDTHS, MOVE_NAMES, ROW, START, TASK, aim, in_cell, is_free
from pearl_sim.grid.grid_world import FLAG, Cell, GridWorld, Place, Stage

_STRIDE, _RULE = GridWorld.stride, FLOOR_OF_HUNDREDTHS
_MAX_STANDS, _RIDING = 4, -4.0
_PICK_UP, _DROP_OFF = 4, 5
_FROM, _TO, _FROM_CELL, _TO_CELL = TASK, TASK + 1, TASK + 2, TASK + 4  # places in the world
_PASSENGER, _IN_TAXI = 2, 3  # places in the state


@reset_kernel
def _reset(world: Pointer, state: Pointer, rng: Pointer) -> None:
    state[ROW], state[COLUMN] = world[START], world[START + 1]
    state[_PASSENGER], state[_IN_TAXI] = world[_FROM], 0.0


@step_kernel
def _step(world: Pointer, state: Pointer, rng: Pointer, label: int, parameters: Pointer, reward: Pointer) -> int:
    if label < _PICK_UP:
        row, column = aim(state, label, _STRIDE, rng)
        if is_free(world, row, column, _RULE):
            state[ROW], state[COLUMN] = row, column
        reward[0] = -1.0
    elif label == _PICK_UP and not state[_IN_TAXI] and in_cell(world, state[ROW], state[COLUMN], _RULE, _FROM_CELL):
        state[_PASSENGER], state[_IN_TAXI], reward[0] = _RIDING, 1.0, 0.0
    elif label == _DROP_OFF and state[_IN_TAXI] and in_cell(world, state[ROW], state[COLUMN], _RULE, _TO_CELL):
        state[_PASSENGER], state[_IN_TAXI], reward[0] = world[_TO], 0.0, 500.0
        return SUCCEEDED
    else:
        reward[0] = -100.0
    return RUNNING


class Taxi(GridWorld):
    """Pick a passenger up at one stand and drop them off at another.

    Observation: row and column, real, from the top left; passenger, their stand or -4 while riding; in_taxi, 0 or 1. A
    coordinate's cell is its floor, after rounding to 0.01.

    Actions: up, down, left and right, by 0.6, as `GridWorld` describes; 4 pick_up; 5 drop_off.

    Rewards: -1 for a move, blocked or not; 0 for the pick-up and 500 for the drop-off; -100 for either in the wrong
    cell.

    Episode end: the drop-off.

    Args:
        map: The path of a `.map` file.
        start: A position, as (row, column).
        passenger, destination: Numbers of stands. `tasks` draws two different ones.
        stands: Two to four cells, as {1: (row, column), ...}. By default the corners.
        horizon: The most steps in an episode.
        render_mode: `rgb_array`, or None.
    """

    kernels = (_reset, _step)
    cell_rule = _RULE
    variable_names = ("row", "column", "passenger", "in_taxi")
    action_names = (*MOVE_NAMES, "pick_up", "drop_off")

    def __init__(
        self,
        map: MapPath = SHIPPED_MAPS / "taxi.map",
        start: Sequence[float] = (14.32, 9.71),
        passenger: int = 1,
        destination: int = 4,
        stands: Mapping[int, Sequence[int]] | None = None,
        horizon: int = 1000,
        render_mode: str | None = None,
    ) -> None:
        self._locate(map, start)
        self.stands = self._read_stands(stands)
        self.passenger = keywords.integer("passenger", passenger, 1, len(self.stands))
        self.destination = keywords.integer("destination", destination, 1, len(self.stands))
        source, target = self.stands[self.passenger], self.stands[self.destination]
        low, high = self._cell_area(target)
        self.goal = box([*low, self.destination, 0], [*high, self.destination, 0])
        bounds = [(_RIDING, _MAX_STANDS + 1), FLAG]
        self._build([self.passenger, self.destination, *source, *target], bounds, horizon, render_mode)

    def _read_stands(self, given: Any) -> dict[int, Cell]:
        if given is None:
            bottom, right = (side - 1 for side in self.map.size)
            given = [(0, 0), (0, right), (bottom, 0), (bottom, right)]
        if isinstance(given, list | tuple):
            given = dict(enumerate(given, start=1))
        items = given.items() if isinstance(given, Mapping) else ()
        cells = {keywords.integer("stands", number, 1, _MAX_STANDS): where for number, where in items}
        if len(cells) < 2 or not max(cells) == len(cells) == len(items):
            raise ValueError("stands: expected two to four cells numbered from 1, such as {1: [0, 0], 2: [0, 29]}")
        stands = {number: self._cell_keyword(f"stands: {number}", cells[number]) for number in sorted(cells)}
        for number, where in stands.items():
            if self.map.walls[where]:
                raise ValueError(f"stands: {number}: {list(where)} is in a wall of {self.map.path}; choose a free cell")
        return stands

    def _places(self, state: Vector) -> list[Place]:
        source, target = self.stands[self.passenger], self.stands[self.destination]
        return [
            Place("passenger", self._cell_area(source), "#f2d54e", done=state[_PASSENGER] != self.passenger),
            Place("destination", self._cell_area(target), GOAL),
        ]

    def _propose(self, rng: np.random.Generator, start: Point) -> tuple[Task, list[Stage]]:
        passenger, destination = rng.choice(list(self.stands), size=2, replace=False).tolist()
        stages = [self._in_cell(self.stands[number]) for number in (passenger, destination)]
        return {"passenger": passenger, "destination": destination}, stages
