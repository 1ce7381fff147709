"""The minecraft domain of the CHiRP paper."""

import math
from collections.abc import Sequence
from functools import partial
from typing import cast

import numpy as np

from pearl_sim.core import keywords
from pearl_sim.core.base import Vector, box
from pearl_sim.core.canvas import GOAL
from pearl_sim.core.kernel import RUNNING, SUCCEEDED, Pointer, reset_kernel, step_kernel
from pearl_sim.core.keywords import Point
from pearl_sim.core.map_files import SHIPPED_MAPS, MapPath
from pearl_sim.core.streams import Task
from pearl_sim.grid.grid_moves import COLUMN, FLOOR, ROW, START, TASK, aim, is_free
from pearl_sim.grid.grid_world import FLAG, Area, GridWorld, Place, Stage

_STRIDE, _REACH = 0.45, 1.0
_AXES = ("iron", "stone")
_FORESTS = 4  # in one stream, so that its tasks have something in common
_WOOD_ROW, _WOOD_COLUMN, _HAS_WOOD, _USED_WORKBENCH, _HAS_IRON, _HAS_STONE, _USED_TOOLSHED = range(2, 9)
# From TASK on, the world has a row, a column and the index of a flag for each of the four stages.


@reset_kernel
def _reset(world: Pointer, state: Pointer, rng: Pointer) -> None:
    state[ROW], state[COLUMN] = world[START], world[START + 1]
    state[_WOOD_ROW], state[_WOOD_COLUMN] = world[TASK], world[TASK + 1]
    for flag in range(_HAS_WOOD, _USED_TOOLSHED + 1):
        state[flag] = 0.0


@step_kernel
def _step(world: Pointer, state: Pointer, rng: Pointer, label: int, parameters: Pointer, reward: Pointer) -> int:
    row, column = aim(state, label, _STRIDE, rng)
    if not is_free(world, row, column, FLOOR):
        reward[0] = -5.0
        return RUNNING
    state[ROW], state[COLUMN] = row, column
    stage = TASK + 3 * int(state[_HAS_WOOD] + state[_USED_WORKBENCH] + state[_HAS_IRON] + state[_HAS_STONE])
    if (row - world[stage]) ** 2 + (column - world[stage + 1]) ** 2 < _REACH**2:
        state[int(world[stage + 2])] = 1.0
    reward[0] = 1000.0 if state[_USED_TOOLSHED] else -1.0
    return SUCCEEDED if state[_USED_TOOLSHED] else RUNNING


class Minecraft(GridWorld):
    """Make an axe: get wood, use the workbench, get iron or stone, and use the toolshed.

    Observation: row and column, real, from the top left; wood_row and wood_column; has_wood, used_workbench, has_iron,
    has_stone and used_toolshed, each 0 or 1. A coordinate's cell is its floor.

    Actions: up, down, left and right, by 0.45, as `GridWorld` describes. A stage is done when an unblocked move ends
    less than 1 from its place. Only the next stage counts.

    Rewards: -1 for a move, -5 for a blocked one, 1000 at the toolshed.

    Episode end: at the toolshed, after the other stages.

    Args:
        map: The path of a `.map` file.
        start, wood, workbench, iron, stone, toolshed: Positions, as (row, column). `tasks` draws the wood from four
            places that its seed fixes.
        axe: The material, "iron" or "stone". `tasks` draws this too.
        horizon: The most steps in an episode.
        render_mode: `rgb_array`, or None.
    """

    kernels = (_reset, _step)
    stride = _STRIDE
    cell_rule = FLOOR
    variable_names = (
        *("row", "column", "wood_row", "wood_column"),
        *("has_wood", "used_workbench", "has_iron", "has_stone", "used_toolshed"),
    )

    def __init__(
        self,
        map: MapPath = SHIPPED_MAPS / "minecraft.map",
        start: Sequence[float] = (13.62, 14.21),
        wood: Sequence[float] = (17, 18),
        axe: str = "iron",
        workbench: Sequence[float] = (4, 10),
        iron: Sequence[float] = (12, 7),
        stone: Sequence[float] = (3, 2),
        toolshed: Sequence[float] = (2, 12),
        horizon: int = 1000,
        render_mode: str | None = None,
    ) -> None:
        self._locate(map, start)
        if axe not in _AXES:
            raise ValueError(f"axe: expected 'iron' or 'stone', not {axe!r}")
        self.axe = axe
        given = {"wood": wood, "workbench": workbench, "iron": iron, "stone": stone, "toolshed": toolshed}
        self.places = {name: keywords.point(name, value, self.map.size) for name, value in given.items()}
        flags = dict(zip(given, range(_HAS_WOOD, _USED_TOOLSHED + 1), strict=True))
        recipe = ("wood", "workbench", axe, "toolshed")
        low, high = self._around(self.places["toolshed"])
        rest = [*self.places["wood"], *(name in recipe for name in given)]
        self.goal = box([*low, *rest], [*high, *rest])
        task = [value for name in recipe for value in (*self.places[name], flags[name])]
        self._build(task, [(0, side) for side in self.map.size] + [FLAG] * len(flags), horizon, render_mode)

    def _around(self, place: Point) -> Area:
        return np.maximum(np.subtract(place, _REACH), 0), np.minimum(np.add(place, _REACH), self.map.size)

    def _places(self, state: Vector) -> list[Place]:
        colours = ("#d9a066", "#f2d54e", "#9db8d9", "#b8a9c9", GOAL)
        return [
            Place(name, self._around(place), colour, done)
            for (name, place), colour, done in zip(self.places.items(), colours, state[_HAS_WOOD:], strict=True)
        ]

    def _propose(self, rng: np.random.Generator, start: Point) -> tuple[Task, list[Stage]]:
        # The forests come from the stream's seed and not from its state, so that every task draws among the same.
        seed = cast(np.random.SeedSequence, rng.bit_generator.seed_seq)
        forests = np.random.default_rng(seed).choice(self.map.free_cells(), _FORESTS)
        wood, axe = rng.choice(forests).tolist(), _AXES[rng.integers(len(_AXES))]
        route = [wood, *(self.places[name] for name in ("workbench", axe, "toolshed"))]
        return {"wood": wood, "axe": axe}, [partial(_within_reach, place) for place in route]


def _within_reach(place: Point, position: Point) -> bool:
    return math.dist(place, position) < _REACH
