"""The multi-city domain of the PEARL paper."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from pearl_sim.backdrop import Backdrop, unit_square
from pearl_sim.core import keywords
from pearl_sim.core.base import KernelEnv, Vector, box
from pearl_sim.core.canvas import AGENT, FLOOR, GOAL, Canvas
from pearl_sim.core.kernel import RUNNING, SUCCEEDED, Pointer, clip, inlined, random, reset_kernel, step_kernel
from pearl_sim.core.keywords import Point
from pearl_sim.core.map_files import SHIPPED_MAPS, MapPath
from pearl_sim.core.streams import Task, draw_tasks
from pearl_sim.polygon.polygon_map import read_polygon_map
from pearl_sim.polygon.walking import MOVE_NAMES, MOVE_PARAMETERS, NEAR, STRIDE, displacement, move_spaces, near
from pearl_sim.polygon.walkways import Walkways
from pearl_sim.polygon.walls import blocked, touches, wall_table

RADIUS = 0.03
MAX_CITIES = MAX_AIRPORTS = 16

# The world holds three places as (x, y, city), the number of cities, and where each city starts.
# A city is the number of its airports, their positions, and its walls.
_START, _PACKAGE, _TARGET, _N_CITIES, _CITIES = 0, 3, 6, 9, 10
_X, _Y, _HAS_PACKAGE, _CITY = range(4)  # places in the state
_FLY = 4
_AIRPORT_COLOUR, _PACKAGE_COLOUR = "#cfdff2", "#d9a066"

_MAPS = tuple(SHIPPED_MAPS / f"{name}.cfg" for name in ("harbour", "old_town", "garden_city"))
_AIRPORTS = (
    ((0.62, 0.25), (0.12, 0.6), (0.27, 0.88)),
    ((0.25, 0.48), (0.6, 0.82), (0.88, 0.4)),
    ((0.5, 0.55), (0.14, 0.27), (0.72, 0.86)),
)


class Place(NamedTuple):
    position: Point
    city: int


@reset_kernel
def _reset(world: Pointer, state: Pointer, rng: Pointer) -> None:
    state[_X], state[_Y], state[_CITY] = world[_START], world[_START + 1], world[_START + 2]
    state[_HAS_PACKAGE] = 0.0


@inlined
def _at_airport(world: Pointer, state: Pointer, city: int) -> bool:
    found = False
    for airport in range(int(world[city])):
        found |= near(state[_X], state[_Y], world, city + 1 + 2 * airport)
    return found


@inlined
def _at(world: Pointer, state: Pointer, place: int) -> bool:
    return bool((state[_CITY] == world[place + 2]) & near(state[_X], state[_Y], world, place))


@step_kernel
def _step(world: Pointer, state: Pointer, rng: Pointer, label: int, parameters: Pointer, reward: Pointer) -> int:
    city = int(world[_CITIES + int(state[_CITY])])
    reward[0] = -1.0
    if label != _FLY:
        dx, dy = displacement(label, parameters[0], rng)
        x, y = state[_X] + dx, state[_Y] + dy
        walls = city + 1 + 2 * int(world[city])
        if blocked(world, walls, state[_X], state[_Y], x, y) or touches(world, walls, x, y, RADIUS):
            reward[0] = -2.0
            return RUNNING
        state[_X], state[_Y] = x, y
    elif _at_airport(world, state, city):
        destination = int(clip(parameters[0], 0.0, world[_N_CITIES] - 1))
        city = int(world[_CITIES + destination])
        airport = city + 1 + 2 * int(random(rng) * world[city])
        state[_X], state[_Y], state[_CITY] = world[airport], world[airport + 1], destination
        return RUNNING
    if not state[_HAS_PACKAGE]:
        if _at(world, state, _PACKAGE):
            state[_HAS_PACKAGE], reward[0] = 1.0, 0.0
    elif _at(world, state, _TARGET):
        reward[0] = 10_000.0
        return SUCCEEDED
    return RUNNING


class MultiCity(KernelEnv):
    """Fetch a package in one city and deliver it in another, flying between their airports.

    Observation: x and y in [0, 1), from the top left; has_package, 0 or 1; city, from 0. The agent is a disc of radius
    0.03.

    Actions: the office's four moves, and 4 fly(city). Near an airport, fly puts the agent on a random airport of the
    chosen city, which may be the present one. Elsewhere it does nothing. Landing picks up and delivers nothing.

    Rewards: -1 for a move or a flight, -2 for a blocked move, 0 for the pick-up, 10000 at the goal.

    Episode end: near the target with the package.

    Args:
        maps: A `.cfg` file for each of up to 16 cities.
        start, package, target: Places, as {"city": number, "position": (x, y)}.
        airports: A list of up to 16 positions for each city. One within 0.03 of a building is allowed, but can be left
            only by air or by a move that gets clear.
        horizon: The most steps in an episode.
        render_mode: `rgb_array`, or None.
    """

    kernels = (_reset, _step)
    variable_names = ("x", "y", "has_package", "city")
    action_names = (*MOVE_NAMES, "fly")
    parameter_names = (*MOVE_PARAMETERS, ("city",))

    def __init__(
        self,
        maps: Sequence[MapPath] = _MAPS,
        start: Mapping[str, Any] = {"city": 0, "position": (0.77, 0.25)},
        package: Mapping[str, Any] = {"city": 1, "position": (0.89, 0.82)},
        target: Mapping[str, Any] = {"city": 2, "position": (0.29, 0.55)},
        airports: Sequence[Sequence[Sequence[float]]] = _AIRPORTS,
        horizon: int = 400,
        render_mode: str | None = None,
    ) -> None:
        self.maps = [read_polygon_map(path) for path in keywords.items("maps", maps, MAX_CITIES, "[a.cfg, b.cfg]")]
        n_cities = len(self.maps)
        self.airports = _airports(airports, n_cities)
        self.start = _place("start", start, n_cities)
        self.package = _place("package", package, n_cities)
        self.target = _place("target", target, n_cities)
        self.maps[self.start.city].free_point("start", self.start.position, RADIUS)
        corners = np.clip(np.add(self.target.position, [[-NEAR], [NEAR]]), 0, 1)
        self.goal = box(*([*corner, 1, self.target.city] for corner in corners))
        actions = spaces.OneOf([*move_spaces(), spaces.Box(0, n_cities - 1, (1,), np.int64)])
        super().__init__(box([0] * 4, [1, 1, 1, n_cities]), actions, self._lay_out(), horizon, render_mode)

    def tasks(self, count: int, seed: int = 0) -> list[Task]:
        """The `start` and `target` of `count` tasks that can be solved on these maps. Both stay in their cities."""
        walkways = Walkways(self.maps, RADIUS, self.airports)

        def propose(rng: np.random.Generator) -> Task | None:
            start, target = (walkways.random_place(rng, place.city) for place in (self.start, self.target))
            if start and target and walkways.has_route(start, [self.package, target], self.horizon):
                places = {"start": start, "target": target}
                return {name: {"city": city, "position": list(at)} for name, (at, city) in places.items()}
            return None

        return draw_tasks(count, seed, propose)

    def backdrop(self, observation: Vector | None = None) -> Backdrop:
        city = self.start.city if observation is None else int(np.clip(observation[_CITY], 0, len(self.maps) - 1))
        return unit_square(self._scene(city, has_package=False).pixels())

    def draw(self, state: Vector) -> NDArray[np.uint8]:
        x, y, has_package, city = state
        canvas = self._scene(int(city), has_package)
        canvas.disc((x, y), RADIUS, AGENT)
        if has_package:
            canvas.square((x, y), 0.013, _PACKAGE_COLOUR)
        return canvas.pixels()

    def _scene(self, city: int, has_package: bool) -> Canvas:
        marks = [("airport", position, _AIRPORT_COLOUR) for position in self.airports[city]]
        if city == self.target.city:
            marks.append(("target", self.target.position, GOAL))
        if city == self.package.city and not has_package:
            marks.append(("package", self.package.position, _PACKAGE_COLOUR))
        canvas = Canvas()
        for name, position, colour in marks:
            canvas.square(position, NEAR, colour)
            canvas.text(position, name, 0.025)
        canvas.polygons(self.maps[city].polygons)
        canvas.rectangle(0.01, 0.01, 0.13, 0.06, FLOOR)
        canvas.text((0.07, 0.035), f"city {city}", 0.032)
        return canvas

    def _lay_out(self) -> Vector:
        places = [(*place.position, place.city) for place in (self.start, self.package, self.target)]
        cities = [
            np.concatenate([[len(airports)], np.ravel(airports), wall_table(streets.edges(), STRIDE)])
            for airports, streets in zip(self.airports, self.maps, strict=True)
        ]
        starts = _CITIES + len(cities) + np.cumsum([0, *map(len, cities[:-1])])
        return np.concatenate([np.ravel(places), [len(cities)], starts, *cities])


def _place(name: str, value: Any, n_cities: int) -> Place:
    if not isinstance(value, Mapping) or set(value) != {"city", "position"}:
        raise ValueError(f"{name}: expected {{city: 0, position: [0.1, 0.2]}}, not {value!r}")
    city = keywords.integer(f"{name}.city", value["city"], 0, n_cities - 1)
    return Place(keywords.point(f"{name}.position", value["position"]), city)


def _airports(value: Any, n_cities: int) -> list[list[Point]]:
    """An airport may lie in a wall, as one of the benchmark's does: one can then only fly out of it."""
    example = "[[0.1, 0.2], [0.5, 0.5]]"
    cities = keywords.items("airports", value, MAX_CITIES, f"[{example}, ...]")
    if len(cities) != n_cities:
        raise ValueError(f"airports: there are {len(cities)} lists for {n_cities} maps; give one list for each city")
    names = [f"airports of city {city}" for city in range(n_cities)]
    return [
        [keywords.point(name, position) for position in keywords.items(name, positions, MAX_AIRPORTS, example)]
        for name, positions in zip(names, cities, strict=True)
    ]
