"""The maze and four rooms domains of the CHiRP paper, which differ only in their defaults."""

from collections.abc import Sequence

import numpy as np

from pearl_sim.core import keywords
from pearl_sim.core.base import Vector, box
from pearl_sim.core.canvas import GOAL
from pearl_sim.core.kernel import RUNNING, SUCCEEDED, Pointer, reset_kernel, step_kernel
from pearl_sim.core.keywords import Point
from pearl_sim.core.map_files import SHIPPED_MAPS, MapPath
from pearl_sim.core.streams import Task
from pearl_sim.grid.grid_moves import COLUMN, NEAREST, ROW, START, TASK, aim, is_free, on_map
from pearl_sim.grid.grid_world import Area, GridWorld, Place, Stage

_STRIDE = GridWorld.stride
_LOW, _HIGH = TASK, TASK + 2  # places in the world: the goal's corners


@reset_kernel
def _reset(world: Pointer, state: Pointer, rng: Pointer) -> None:
    state[ROW], state[COLUMN] = world[START], world[START + 1]


@step_kernel
def _step(world: Pointer, state: Pointer, rng: Pointer, label: int, parameters: Pointer, reward: Pointer) -> int:
    row, column = aim(state, label, _STRIDE, rng)
    in_goal = world[_LOW] <= row <= world[_HIGH] and world[_LOW + 1] <= column <= world[_HIGH + 1]
    if in_goal and on_map(world, row, column):
        state[ROW], state[COLUMN], reward[0] = row, column, 500.0
        return SUCCEEDED
    if is_free(world, row, column, NEAREST):
        state[ROW], state[COLUMN], reward[0] = row, column, -1.0
    else:
        reward[0] = -2.0
    return RUNNING


class Maze(GridWorld):
    """Find the way through a maze.

    Observation: row and column, real, from the top left. A position is in the nearest cell.

    Actions: up, down, left and right, by 0.6, as `GridWorld` describes.

    Rewards: -1 for a move, -2 for a blocked one, 500 at the goal.

    Episode end: a move ends with both coordinates in [g - t, 1.001 (g + t)], even inside a wall.

    Args:
        map: The path of a `.map` file.
        start: A position, as (row, column).
        goal: The position g. `tasks` draws it from the half of the free cells that are furthest from the start.
        goal_tolerance: The distance t.
        horizon: The most steps in an episode.
        render_mode: `rgb_array`, or None.
    """

    kernels = (_reset, _step)
    variable_names = ("row", "column")

    def __init__(
        self,
        map: MapPath = SHIPPED_MAPS / "maze.map",
        start: Sequence[float] = (21.83, 2.14),
        goal: Sequence[float] = (10, 14),
        goal_tolerance: float = 0.6,
        horizon: int = 500,
        render_mode: str | None = None,
    ) -> None:
        self._locate(map, start)
        self.goal_tolerance = keywords.number("goal_tolerance", goal_tolerance)
        if self.goal_tolerance <= 0:
            raise ValueError(f"goal_tolerance: expected a number above 0, not {goal_tolerance!r}")
        self.goal_position = keywords.point("goal", goal, self.map.size)
        low, high = self._around(self.goal_position)
        self.goal = box(low, high)
        self._build([*low, *high], [], horizon, render_mode)

    def _around(self, goal: Point) -> Area:
        """The benchmark stretches the far sides by a thousandth."""
        low, high = np.subtract(goal, self.goal_tolerance), 1.001 * np.add(goal, self.goal_tolerance)
        return np.maximum(low, 0), np.minimum(high, self.map.size)

    def _places(self, state: Vector) -> list[Place]:
        return [Place("goal", self._around(self.goal_position), GOAL)]

    def _propose(self, rng: np.random.Generator, start: Point) -> tuple[Task, list[Stage]]:
        cells = self.map.free_cells()
        distances = np.abs(cells - start).sum(axis=1)
        goal = rng.choice(cells[distances >= np.median(distances)]).tolist()
        (top, left), (bottom, right) = self._around(goal)
        return {"goal": goal}, [lambda position: top < position[0] < bottom and left < position[1] < right]


class FourRooms(Maze):
    """Cross four large rooms to a small goal.

    The rules and the arguments are those of `Maze`, with other defaults.
    """

    def __init__(
        self,
        map: MapPath = SHIPPED_MAPS / "four_rooms.map",
        start: Sequence[float] = (5.42, 6.17),
        goal: Sequence[float] = (24, 25),
        goal_tolerance: float = 0.3,
        horizon: int = 800,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(map, start, goal, goal_tolerance, horizon, render_mode)
