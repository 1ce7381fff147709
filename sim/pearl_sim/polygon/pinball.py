"""The pinball domain of the PEARL paper."""

import math
from collections.abc import Sequence

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from pearl_sim.backdrop import Backdrop, unit_square
from pearl_sim.core import keywords
from pearl_sim.core.base import KernelEnv, Vector, box
from pearl_sim.core.canvas import AGENT, GOAL, Canvas
from pearl_sim.core.kernel import RUNNING, SUCCEEDED, Pointer, clip, inlined, reset_kernel, step_kernel
from pearl_sim.core.map_files import SHIPPED_MAPS, MapPath
from pearl_sim.polygon.polygon_map import PolygonMap, read_polygon_map
from pearl_sim.polygon.walls import edge_number, first_entry, towards_edge, wall_table

SUBSTEPS = 20
DRAG = 0.995
MAX_VELOCITY = 2.0
GOAL_REWARD = 10_000.0
MIN_RADIUS, MAX_RADIUS = 0.002, 0.2

_START, _HOLE, _HOLE_RADIUS, _BALL_RADIUS, _WALLS_AT, _OWNERS = 0, 2, 4, 5, 6, 7  # places in the world
_X, _Y, _VX, _VY = range(4)  # places in the state
_COAST = 4
_LEAST_COSINE = math.cos(math.pi / 1.99)  # an edge further round from the velocity is being left behind
_BELOW_ONE = math.nextafter(1.0, 0.0)


@inlined
def impulse(label: int, parameter: float) -> tuple[float, float, float]:
    """What an action adds to vx and to vy, and its reward."""
    if label == _COAST:
        return 0.0, 0.0, -1.0
    high = 1.0 if label < 2 else 0.0
    change = clip(parameter, high - 1.0, high) / 5.0
    return (0.0, change, -5.0) if label & 1 else (change, 0.0, -5.0)


@reset_kernel
def _reset(world: Pointer, state: Pointer, rng: Pointer) -> None:
    state[_X], state[_Y] = world[_START], world[_START + 1]
    state[_VX] = state[_VY] = 0.0


@inlined
def _bounce(world: Pointer, x: float, y: float, vx: float, vy: float) -> tuple[float, float, bool]:
    """The velocity after any contact, and whether exactly one polygon was hit."""
    table, radius = int(world[_WALLS_AT]), world[_BALL_RADIUS]
    hits, hit_edge, polygon, one_polygon = 0, 0, 0.0, True
    entry = first_entry(world, table, clip(x, 0.0, _BELOW_ONE), clip(y, 0.0, _BELOW_ONE))
    while world[entry] <= radius:
        edge = table + int(world[entry + 1])
        dx, dy = towards_edge(world, edge, x, y)
        squared = dx * dx + dy * dy
        if squared <= radius**2 and dx * vx + dy * vy >= _LEAST_COSINE * math.sqrt(squared * (vx * vx + vy * vy)):
            owner = world[_OWNERS + edge_number(world, entry)]
            one_polygon &= hits == 0 or owner == polygon
            hits, hit_edge, polygon = hits + 1, edge, owner
        entry += 2
    if hits == 0:
        return vx, vy, False
    if hits > 1:
        return -vx, -vy, one_polygon
    ex, ey = world[hit_edge + 2] - world[hit_edge], world[hit_edge + 3] - world[hit_edge + 1]
    along = 2.0 * (vx * ex + vy * ey) / max(ex * ex + ey * ey, 1e-300)
    return along * ex - vx, along * ey - vy, True


@inlined
def on_the_table(coordinate: float) -> float:
    return 0.95 if coordinate > 1.0 else 0.05 if coordinate < 0.0 else coordinate


@step_kernel
def _step(world: Pointer, state: Pointer, rng: Pointer, label: int, parameters: Pointer, reward: Pointer) -> int:
    dvx, dvy, reward[0] = impulse(label, parameters[0])
    x, y, vx, vy = state[_X], state[_Y], state[_VX] + dvx, state[_VY] + dvy
    duration = world[_BALL_RADIUS] / SUBSTEPS
    status = RUNNING
    for substep in range(1, SUBSTEPS + 1):
        x, y = x + vx * duration, y + vy * duration
        vx, vy, one_polygon = _bounce(world, x, y, vx, vy)
        if one_polygon and substep == SUBSTEPS:
            x, y = x + vx * duration, y + vy * duration
        if (x - world[_HOLE]) ** 2 + (y - world[_HOLE + 1]) ** 2 < world[_HOLE_RADIUS] ** 2:
            status, reward[0] = SUCCEEDED, GOAL_REWARD
            break
    if status == RUNNING:
        x, y, vx, vy = on_the_table(x), on_the_table(y), vx * DRAG, vy * DRAG
    state[_X], state[_Y] = clip(x, 0.0, 1.0), clip(y, 0.0, 1.0)
    state[_VX], state[_VY] = clip(vx, -MAX_VELOCITY, MAX_VELOCITY), clip(vy, -MAX_VELOCITY, MAX_VELOCITY)
    return status


class Pinball(KernelEnv):
    """Steer a bouncing ball into the hole.

    Observation: x and y in [0, 1], from the top left; vx and vy in [-2, 2], in ball radii per step.

    Actions: 0 plus_x and 1 plus_y, with thrust in [0, 1]; 2 minus_x and 3 minus_y, with thrust in [-1, 0]; 4 coast. A
    thrust adds a fifth of its value to the velocity, and the ball then moves in 20 sub-steps. An edge mirrors its
    velocity. A corner, or two polygons at once, reverses it. Drag takes 0.5% of the velocity in each step. On a map
    with no outer walls, a ball that leaves the square is put back 0.05 inside it. Nothing is random.

    Rewards: -5 for a thrust, -1 for coasting, 10000 at the goal.

    Episode end: the ball's centre is in the hole.

    Args:
        map: The path of a `.cfg` file.
        start, target: Positions, as (x, y), that replace the map's.
        target_radius: Replaces the map's. From 0.002 to 1.
        ball_radius: Replaces the map's. From 0.002 to 0.2.
        horizon: The most steps in an episode.
        render_mode: `rgb_array`, or None.
    """

    kernels = (_reset, _step)
    variable_names = ("x", "y", "vx", "vy")
    action_names = ("plus_x", "plus_y", "minus_x", "minus_y", "coast")
    parameter_names = (("thrust",),) * 4 + ((),)

    def __init__(
        self,
        map: MapPath = SHIPPED_MAPS / "pinball.cfg",
        start: Sequence[float] | None = None,
        target: Sequence[float] | None = None,
        target_radius: float | None = None,
        ball_radius: float | None = None,
        horizon: int = 600,
        render_mode: str | None = None,
    ) -> None:
        self.map = table = read_polygon_map(map)
        hole, hole_radius = (table.target[:2], table.target[2]) if table.target else (None, None)
        ball = table.ball[0] if table.ball else None
        self.ball_radius = keywords.between(*_either(table, "ball_radius", ball_radius, ball), MIN_RADIUS, MAX_RADIUS)
        self.target_radius = keywords.between(
            *_either(table, "target_radius", target_radius, hole_radius), MIN_RADIUS, 1
        )
        self.start = table.free_point(*_either(table, "start", start, table.start), self.ball_radius)
        self.target = keywords.point(*_either(table, "target", target, hole))

        low, high = np.clip(np.add(self.target, [[-self.target_radius], [self.target_radius]]), 0, 1)
        fastest = np.full(2, MAX_VELOCITY)
        self.goal = box([*low, *-fastest], [*high, *fastest])
        owners = table.owners()
        task = [*self.start, *self.target, self.target_radius, self.ball_radius, _OWNERS + len(owners)]
        world = np.concatenate([task, owners, wall_table(table.edges(), self.ball_radius)])
        actions = spaces.OneOf([box(0, 1), box(0, 1), box(-1, 0), box(-1, 0), box(0, 0)])
        super().__init__(box([0, 0, *-fastest], [1, 1, *fastest]), actions, world, horizon, render_mode)

    def backdrop(self, observation: Vector | None = None) -> Backdrop:
        return unit_square(self._scene().pixels())

    def draw(self, state: Vector) -> NDArray[np.uint8]:
        x, y, vx, vy = state
        canvas = self._scene()
        trail = 3 * self.ball_radius
        canvas.line([x - vx * trail, y - vy * trail, x, y], self.ball_radius / 3, "#9dbfe8")
        canvas.disc((x, y), self.ball_radius, AGENT)
        return canvas.pixels()

    def _scene(self) -> Canvas:
        canvas = Canvas()
        canvas.disc(self.target, self.target_radius, GOAL)
        canvas.polygons(self.map.polygons)
        return canvas


def _either(table: PolygonMap, name: str, keyword: object, in_map: object) -> tuple[str, object]:
    """The keyword, or else the map's value, with what to call it in an error."""
    if keyword is not None:
        return name, keyword
    if in_map is None:
        item = name.removesuffix("_radius")
        raise ValueError(f"{name}: {table.path} has no '{item}' line; add one, or give the keyword '{name}'")
    return f"{name} (from {table.path})", in_map
