"""A round robot on a Nav2 map. The robot bridge aims and scores its moves with the same code."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from pearl_sim.backdrop import Backdrop
from pearl_sim.core import keywords
from pearl_sim.core.base import KernelEnv, Vector, box
from pearl_sim.core.canvas import AGENT, GOAL, Canvas
from pearl_sim.core.kernel import (
    RUNNING,
    SUCCEEDED,
    Pointer,
    clip,
    compiled,
    inlined,
    reset_kernel,
    step_kernel,
    three_noises,
)
from pearl_sim.core.keywords import Point
from pearl_sim.core.map_files import SHIPPED_MAPS, MapPath
from pearl_sim.core.streams import Task, draw_tasks
from pearl_sim.mobile.floor import Floor, clearance, free_run
from pearl_sim.mobile.nav2_map import read_nav2_map

MAX_PLACES = 8
STAND_OFF = 0.06  # a blocked move ends this much early, which leaves room to go on along the obstacle
LEAST_MOVE = 0.03  # a robot does not start for less
_SHORTEST = 0.2  # of the stride
_KEEP, _STRIDE, _NOISE, _TOLERANCE, _N_PLACES, _START, _TARGET, _PLACES = 0, 1, 2, 3, 4, 5, 7, 9  # places in the world
_FLOOR = _PLACES + 2 * MAX_PLACES
_X, _Y, _VISITED = range(3)  # places in the state


@inlined
def _aim(world: Pointer, x: float, y: float, label: int, distance: float) -> tuple[float, float, bool]:
    sign = 1 - (label & 2)
    ux, uy = float(sign * (~label & 1)), float(sign * (label & 1))
    length = clip(distance, _SHORTEST * world[_STRIDE], world[_STRIDE])
    run = free_run(world, _FLOOR, x, y, ux, uy, length + STAND_OFF, world[_KEEP])
    if run == length + STAND_OFF:
        return x + ux * length, y + uy * length, False
    run = run - STAND_OFF if run - STAND_OFF >= LEAST_MOVE else 0.0
    return x + ux * run, y + uy * run, True


@inlined
def _at(world: Pointer, state: Pointer, place: int) -> bool:
    return bool(max(abs(state[_X] - world[place]), abs(state[_Y] - world[place + 1])) <= world[_TOLERANCE])


@inlined
def _arrive(world: Pointer, state: Pointer, blocked: bool) -> tuple[float, bool]:
    reward, all_visited = -2.0 if blocked else -1.0, True
    for place in range(int(world[_N_PLACES])):
        if not state[_VISITED + place] and _at(world, state, _PLACES + 2 * place):
            state[_VISITED + place], reward = 1.0, 0.0
        all_visited &= state[_VISITED + place] == 1.0
    return (1000.0, True) if all_visited and _at(world, state, _TARGET) else (reward, False)


@inlined
def _land(world: Pointer, state: Pointer, rng: Pointer, x: float, y: float) -> None:
    """End near (x, y), but never further into the margin than that."""
    dx, dy, _ = three_noises(rng)
    dx, dy = world[_NOISE] * dx, world[_NOISE] * dy
    there = clearance(world, _FLOOR, x + dx, y + dy)
    allowed = there >= world[_KEEP] or there >= clearance(world, _FLOOR, x, y)
    state[_X], state[_Y] = (x + dx, y + dy) if allowed else (x, y)


@reset_kernel
def _reset(world: Pointer, state: Pointer, rng: Pointer) -> None:
    _land(world, state, rng, world[_START], world[_START + 1])
    for place in range(int(world[_N_PLACES])):
        state[_VISITED + place] = 0.0


@step_kernel
def _step(world: Pointer, state: Pointer, rng: Pointer, label: int, parameters: Pointer, reward: Pointer) -> int:
    x, y, blocked = _aim(world, state[_X], state[_Y], label, parameters[0])
    if x != state[_X] or y != state[_Y]:
        _land(world, state, rng, x, y)
    reward[0], succeeded = _arrive(world, state, blocked)
    return SUCCEEDED if succeeded else RUNNING


@compiled
def _aim_once(world: Pointer, x: float, y: float, label: int, distance: float) -> tuple[float, float, bool]:
    return _aim(world, x, y, label, distance)


@compiled
def _arrive_once(world: Pointer, state: Pointer, blocked: bool) -> tuple[float, bool]:
    return _arrive(world, state, blocked)


class Navigation(KernelEnv):
    """Drive a round robot to a target on a Nav2 map, after visiting any other places.

    Observation: x and y in metres in the map's frame; then visited_1, visited_2, ..., each 0 or 1.

    Actions: 0 east (+x), 1 north (+y), 2 west and 3 south, each with a distance from a fifth of `stride` to all of it.
    A move that would end within 6 cm of the margin, or cross it, is blocked and stops 6 cm short.

    Rewards: -1 for a move, -2 for a blocked one, 0 for a visit, 1000 at the goal.

    Episode end: at the target, after all the places.

    Args:
        map: The path of a Nav2 `map.yaml`. By default a small flat.
        start, target: Positions, as (x, y). A target or a place that cannot be reached is refused.
        places: Up to 8 positions to visit first, in any order.
        radius: The robot's radius. This and all other lengths are in metres.
        margin: The gap that the robot keeps from the geofence and from every cell that is not free.
        stride: The longest move.
        tolerance: How near, on each axis, counts as having arrived.
        noise: Moves and resets end up to this far off on each axis.
        geofence: The allowed area, as (x_min, y_min, x_max, y_max).
        horizon: The most steps in an episode. By default 100 for the target and for each place, or more on a large map.
        render_mode: `rgb_array`, or None.
    """

    kernels = (_reset, _step)
    action_names = ("east", "north", "west", "south")
    parameter_names = (("distance",),) * 4

    def __init__(
        self,
        map: MapPath | None = None,
        start: Sequence[float] | None = None,
        target: Sequence[float] | None = None,
        places: Sequence[Sequence[float]] | None = None,
        radius: float = 0.11,
        margin: float = 0.08,
        stride: float = 0.5,
        tolerance: float = 0.25,
        noise: float = 0.03,
        geofence: Sequence[float] | None = None,
        horizon: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        if map is None:
            start, target = (-2.2, -1.4) if start is None else start, (2.2, 1.2) if target is None else target
        self.map = read_nav2_map(SHIPPED_MAPS / "flat.yaml" if map is None else map)
        self.radius = keywords.between("radius", radius, 0.05, 2)
        self.margin = keywords.between("margin", margin, 0, 2)
        self.stride = keywords.between("stride", stride, 0.2, 10)
        self.tolerance = keywords.between("tolerance", tolerance, 0.05, 10)
        self.keep = self.radius + self.margin  # between the robot's centre and any wall
        noise = keywords.between("noise", noise, 0, round(0.7 * self.radius, 6))  # more could carry it through a wall
        self.geofence = None if geofence is None else _fence(geofence)
        self.floor = Floor(self.map, self.geofence)

        self.start = self._free_point("start", start)
        self._reachable = self.floor.reachable(self.start, self.keep)
        if self.floor.clearance(self.start) < self.radius or not len(self._reachable):
            raise ValueError(
                f"start: a robot of radius {self.radius:g} m has no room to move at {list(self.start)} on "
                f"{self.map.path}; choose a point at least {self.keep:g} m from the walls"
            )
        self.target = self._destination("target", target)
        places = () if places is None else places
        if not isinstance(places, list | tuple | np.ndarray) or len(places) > MAX_PLACES:
            raise ValueError(f"places: expected a list of at most {MAX_PLACES} points, such as [[1, 0.5], [2, 0]]")
        self.places = tuple(self._destination("places", place) for place in places)

        count = len(self.places)
        self.variable_names = ("x", "y", *(f"visited_{place + 1}" for place in range(count)))
        rows, columns = self.map.free.shape
        outline = self.map.to_metres([0, columns], [[0], [rows]]).reshape(-1, 2).round(6)
        low, high = self._bounds = np.array([outline.min(axis=0), outline.max(axis=0)])
        near = np.clip(np.add.outer([-self.tolerance, self.tolerance], self.target), low, high)
        self.goal = box([*near[0], *[1] * count], [*near[1], *[1] * count])
        if horizon is None:
            area = len(self._reachable) * self.floor.grid.resolution**2
            horizon = (1 + count) * max(100, math.ceil(area / self.stride**2))
        task = [self.keep, self.stride, noise, self.tolerance, count, *self.start, *self.target, *np.ravel(self.places)]
        super().__init__(
            box([*low, *[0] * count], [*high, *[1] * count]),
            spaces.OneOf([box(round(_SHORTEST * self.stride, 6), self.stride) for _ in self.action_names]),
            np.concatenate([task, np.zeros(_FLOOR - len(task)), self.floor.table]),
            horizon,
            render_mode,
        )

    def aim(self, position: Sequence[float], action: Any) -> tuple[Point, bool]:
        """Where the map lets this move end, and whether that is short of where it was meant to."""
        label = self._take(action)
        x, y, blocked = _aim_once(self._world, float(position[0]), float(position[1]), label, self._parameters[0])
        return (x, y), blocked

    def arrive(self, state: Vector, blocked: bool) -> tuple[float, bool]:
        """The reward of a move that ended in `state`, and whether that is the goal. Sets the state's flags."""
        return _arrive_once(self._world, state, blocked)

    def tasks(self, count: int, seed: int = 0) -> list[Task]:
        """The keywords of `count` solvable tasks on this map, with as many places as this one."""
        roomy = self.floor.reachable(self.start, self.keep + STAND_OFF)
        points = (roomy if len(roomy) else self._reachable).round(3)

        def propose(rng: np.random.Generator) -> Task:
            start = rng.choice(points)
            far = points[np.abs(points - start).max(axis=1) > 2 * self.tolerance]
            target, *places = rng.choice(far if len(far) else points, 1 + len(self.places)).tolist()
            return {"start": start.tolist(), "target": target, "places": places}

        return draw_tasks(count, seed, propose)

    def backdrop(self, observation: Vector | None = None) -> Backdrop:
        (left, bottom), (right, top) = self._bounds.tolist()
        return Backdrop(self._scene([0] * len(self.places)).pixels()[::-1], 0, 1, (left, right, bottom, top))

    def draw(self, state: Vector) -> NDArray[np.uint8]:
        canvas = self._scene(state[_VISITED:].tolist())
        canvas.disc(state[:2].tolist(), self.radius, AGENT)
        return canvas.pixels()[::-1].copy()

    def _scene(self, visited: Sequence[float]) -> Canvas:
        """Upside down, since a canvas has y downwards."""
        (left, bottom), (right, top) = self._bounds.tolist()
        canvas = Canvas(right - left, top - bottom, origin=(left, bottom))
        canvas.square(self.target, self.tolerance, GOAL)
        for place, done in zip(self.places, visited, strict=True):
            if not done:
                canvas.square(place, self.tolerance, "#f2d54e")
        canvas.polygons(self.map.outlines())
        return canvas

    def _free_point(self, name: str, value: Any) -> Point:
        if not isinstance(value, list | tuple | np.ndarray) or len(value) != 2:
            raise ValueError(f"{name}: expected [x, y] in metres in the map's frame, such as [1, 0.5], not {value!r}")
        point = keywords.number(name, value[0]), keywords.number(name, value[1])
        if self.floor.clearance(point) <= 0:
            fenced = "" if self.geofence is None else " inside the geofence"
            raise ValueError(
                f"{name}: {list(point)} is not on a free cell of {self.map.path}{fenced}; "
                "choose a free point, in metres in the map's frame"
            )
        return point

    def _destination(self, name: str, value: Any) -> Point:
        point = self._free_point(name, value)
        if np.abs(self._reachable - point).max(axis=1).min() > self.tolerance:
            raise ValueError(
                f"{name}: there is no way from the start to {list(point)} on {self.map.path} that stays "
                f"{self.keep:g} m (radius and margin) from all that is occupied or unknown; choose another point"
            )
        return point


def _fence(value: Any) -> tuple[float, ...]:
    """The keyword `geofence` as (x_min, y_min, x_max, y_max)."""
    listed = isinstance(value, list | tuple | np.ndarray)
    sides = tuple(keywords.number("geofence", side) for side in value) if listed else ()
    if len(sides) != 4 or sides[0] >= sides[2] or sides[1] >= sides[3]:
        raise ValueError(f"geofence: expected [x_min, y_min, x_max, y_max] in metres, not {value!r}")
    return sides
