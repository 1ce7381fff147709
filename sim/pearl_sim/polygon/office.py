"""The office domain of the PEARL paper."""

from collections.abc import Sequence

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from pearl_sim.backdrop import Backdrop, unit_square
from pearl_sim.core import keywords
from pearl_sim.core.base import KernelEnv, Vector, box
from pearl_sim.core.canvas import AGENT, GOAL, Canvas
from pearl_sim.core.kernel import RUNNING, SUCCEEDED, Pointer, reset_kernel, step_kernel
from pearl_sim.core.map_files import SHIPPED_MAPS, MapPath
from pearl_sim.core.streams import Task, draw_tasks
from pearl_sim.polygon.polygon_map import read_polygon_map
from pearl_sim.polygon.walking import MOVE_NAMES, MOVE_PARAMETERS, NEAR, STRIDE, displacement, move_spaces, near
from pearl_sim.polygon.walkways import Walkways
from pearl_sim.polygon.walls import blocked, wall_table

_START, _COFFEE, _MAIL, _TARGET, _WALLS = 0, 2, 4, 6, 8  # places in the world
_X, _Y, _HAS_COFFEE, _HAS_MAIL = range(4)  # places in the state
_ITEM_COLOURS = ("#d9a066", "#f2d54e")


@reset_kernel
def _reset(world: Pointer, state: Pointer, rng: Pointer) -> None:
    state[_X], state[_Y] = world[_START], world[_START + 1]
    state[_HAS_COFFEE] = state[_HAS_MAIL] = 0.0


@step_kernel
def _step(world: Pointer, state: Pointer, rng: Pointer, label: int, parameters: Pointer, reward: Pointer) -> int:
    dx, dy = displacement(label, parameters[0], rng)
    x, y = state[_X] + dx, state[_Y] + dy
    if blocked(world, _WALLS, state[_X], state[_Y], x, y):
        reward[0] = -2.0
        return RUNNING
    state[_X], state[_Y] = x, y
    if not state[_HAS_COFFEE] and near(x, y, world, _COFFEE):
        state[_HAS_COFFEE], reward[0] = 1.0, 0.0
    elif not state[_HAS_MAIL] and near(x, y, world, _MAIL):
        state[_HAS_MAIL], reward[0] = 1.0, 0.0
    elif state[_HAS_COFFEE] and state[_HAS_MAIL] and near(x, y, world, _TARGET):
        reward[0] = 1000.0
        return SUCCEEDED
    else:
        reward[0] = -1.0
    return RUNNING


class Office(KernelEnv):
    """Fetch the coffee and the mail, in either order, and bring both to the target.

    Observation: x and y in [0, 1), from the top left; has_coffee and has_mail, each 0 or 1. The agent is a point.

    Actions: 0 left, with dx in [-0.05, 0]; 1 right, with dx in [0, 0.05]; 2 up and 3 down, the same with dy. One move
    in ten goes the same signed distance along the other axis instead. A move that would touch a polygon or leave the
    square is blocked, and the agent stays where it is.

    Rewards: -1 for a move, -2 for a blocked one, 0 for a pick-up, 1000 at the goal.

    Episode end: near the target with both things. Near means within 0.06 on both coordinates, even through a wall. A
    step makes at most one pick-up or delivery, and a blocked move makes none.

    Args:
        map: The path of a `.cfg` file.
        start, coffee, mail, target: Positions, as (x, y).
        horizon: The most steps in an episode.
        render_mode: `rgb_array`, or None.
    """

    kernels = (_reset, _step)
    variable_names = ("x", "y", "has_coffee", "has_mail")
    action_names = MOVE_NAMES
    parameter_names = MOVE_PARAMETERS

    def __init__(
        self,
        map: MapPath = SHIPPED_MAPS / "office.cfg",
        start: Sequence[float] = (0.06, 0.94),
        coffee: Sequence[float] = (0.14, 0.19),
        mail: Sequence[float] = (0.52, 0.5),
        target: Sequence[float] = (0.93, 0.12),
        horizon: int = 400,
        render_mode: str | None = None,
    ) -> None:
        self.map = read_polygon_map(map)
        self.start = self.map.free_point("start", start)
        self.coffee = keywords.point("coffee", coffee)
        self.mail = keywords.point("mail", mail)
        self.target = keywords.point("target", target)
        x, y = self.target
        self.goal = box(np.clip([x - NEAR, y - NEAR, 1, 1], 0, 1), np.clip([x + NEAR, y + NEAR, 1, 1], 0, 1))
        world = np.concatenate([self.start, self.coffee, self.mail, self.target, wall_table(self.map.edges(), STRIDE)])
        super().__init__(box([0] * 4, [1] * 4), spaces.OneOf(move_spaces()), world, horizon, render_mode)

    def tasks(self, count: int, seed: int = 0) -> list[Task]:
        """The `start` and `target` of `count` tasks that can be solved on this map."""
        walkways = Walkways([self.map])

        def propose(rng: np.random.Generator) -> Task | None:
            start, target = walkways.random_place(rng), walkways.random_place(rng)
            if start and target and walkways.has_route(start, [(self.coffee, 0), (self.mail, 0), target], self.horizon):
                return {"start": list(start[0]), "target": list(target[0])}
            return None

        return draw_tasks(count, seed, propose)

    def backdrop(self, observation: Vector | None = None) -> Backdrop:
        return unit_square(self._scene(held=(0, 0)).pixels())

    def draw(self, state: Vector) -> NDArray[np.uint8]:
        x, y, *held = state
        canvas = self._scene(held)
        canvas.disc((x, y), 0.015, AGENT)
        for colour, is_held, side in zip(_ITEM_COLOURS, held, (-1, 1), strict=True):
            if is_held:
                canvas.disc((x + 0.018 * side, y - 0.018), 0.01, colour)
        return canvas.pixels()

    def _scene(self, held: Sequence[float]) -> Canvas:
        canvas = Canvas()
        canvas.square(self.target, NEAR, GOAL)
        canvas.text(self.target, "target", 0.03)
        items = {"coffee": self.coffee, "mail": self.mail}
        for (name, position), colour, is_held in zip(items.items(), _ITEM_COLOURS, held, strict=True):
            if not is_held:
                canvas.square(position, NEAR, colour)
                canvas.text(position, name, 0.03)
        canvas.polygons(self.map.polygons)
        return canvas
