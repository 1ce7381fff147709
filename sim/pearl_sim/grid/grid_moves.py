"""How the agent moves in CHiRP's grid worlds, and the part of `world` and `state` that they share."""

import numpy as np
from numba.extending import register_jitable

from pearl_sim.core.kernel import Pointer, inlined, random

MOVE_NAMES = ("up", "down", "left", "right")
SLIP = 0.1  # to each side

NEAREST, FLOOR, FLOOR_OF_HUNDREDTHS = range(3)  # the ways from a coordinate to its cell

ROWS, COLUMNS, START, TASK, WALLS = 0, 1, 2, 4, 16  # places in the world
ROW, COLUMN = 0, 1  # places in the state


@register_jitable
def cell(coordinate: float, size: float, rule: int) -> int:
    """The index of the cell that holds a coordinate, on an axis of `size` cells."""
    if rule == NEAREST:
        return int(min(np.rint(coordinate), size - 1))
    if rule == FLOOR_OF_HUNDREDTHS:
        coordinate = np.rint(coordinate * 100) / 100
    return int(np.floor(coordinate))


@register_jitable
def on_map(world: Pointer, row: float, column: float) -> bool:
    return bool(0 <= row < world[ROWS] and 0 <= column < world[COLUMNS])


@register_jitable
def is_free(world: Pointer, row: float, column: float, rule: int) -> bool:
    """Whether a move may end here. The path to it is not tested."""
    i, j = cell(row, world[ROWS], rule), cell(column, world[COLUMNS], rule)
    return on_map(world, row, column) and on_map(world, i, j) and world[WALLS + i * int(world[COLUMNS]) + j] == 0


@inlined
def in_cell(world: Pointer, row: float, column: float, rule: int, place: int) -> bool:
    """Whether a position is in the cell stored at `world[place]`."""
    return bool(cell(row, world[ROWS], rule) == world[place] and cell(column, world[COLUMNS], rule) == world[place + 1])


@inlined
def aim(state: Pointer, label: int, stride: float, rng: Pointer) -> tuple[float, float]:
    """Where a move would end, after any slip to one side."""
    vertical, forwards = label < 2, label % 2 == 1
    chance = random(rng)
    if chance < 2 * SLIP:
        vertical, forwards = not vertical, chance < SLIP
    distance = stride if forwards else -stride
    if vertical:
        return state[ROW] + distance, state[COLUMN]
    return state[ROW], state[COLUMN] + distance
