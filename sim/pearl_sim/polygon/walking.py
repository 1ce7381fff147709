"""How the agent of the office and of multi-city walks: four moves of a chosen length, which sometimes slip."""

from gymnasium import spaces

from pearl_sim.core.base import box
from pearl_sim.core.kernel import Pointer, clip, inlined, random

STRIDE = 0.05
NEAR = 0.06
SLIP_PROBABILITY = 0.1

MOVE_NAMES = ("left", "right", "up", "down")
MOVE_PARAMETERS = (("dx",), ("dx",), ("dy",), ("dy",))


def move_spaces() -> list[spaces.Box]:
    return [box(-STRIDE, 0), box(0, STRIDE), box(-STRIDE, 0), box(0, STRIDE)]


@inlined
def displacement(label: int, parameter: float, rng: Pointer) -> tuple[float, float]:
    """The move's (dx, dy). A slip goes the same signed distance along the other axis instead."""
    high = STRIDE * (label & 1)
    distance = clip(parameter, high - STRIDE, high)
    along_x = (label < 2) != (random(rng) < SLIP_PROBABILITY)
    return distance * along_x, distance * (not along_x)


@inlined
def near(x: float, y: float, world: Pointer, place: int) -> bool:
    """Whether (x, y) is near the position stored at `world[place]`, walls or no walls."""
    return bool((abs(x - world[place]) <= NEAR) & (abs(y - world[place + 1]) <= NEAR))
