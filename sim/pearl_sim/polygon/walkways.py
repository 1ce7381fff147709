"""Where a walker can go on polygon maps, as a lattice of points. Task streams are drawn from it."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from pearl_sim.core.keywords import Point
from pearl_sim.core.streams import has_route
from pearl_sim.polygon.polygon_map import PolygonMap, distances
from pearl_sim.polygon.walking import NEAR, STRIDE

_POINTS = 80  # along each side
_MARGIN = 0.75 / _POINTS  # over half a diagonal, so the way to any point next to a clear one is clear too

Place = tuple[Point, int]  # a position, and the number of its map
_Node = tuple[int, int, int]  # map, column, row


class Walkways:
    """The points of `maps` at which a disc of `radius` is clear of every edge. Flights join the `airports`."""

    def __init__(self, maps: Sequence[PolygonMap], radius: float = 0.0, airports: Sequence[Sequence[Point]] = ()):
        self._maps = maps
        self._airports = [(position, city) for city, positions in enumerate(airports) for position in positions]
        self._clear = {
            (city, column, row)
            for city, edges in enumerate(streets.edges() for streets in maps)
            for column, row in np.ndindex(_POINTS, _POINTS)
            if distances(_position((city, column, row)), edges).min() > radius + _MARGIN
        }
        self._landings = set(filter(self._is_free, map(_node, self._airports)))
        self._gates = {node for node in self._clear if any(_near(airport, node) for airport in self._airports)}

    def random_place(self, rng: np.random.Generator, city: int = 0) -> Place | None:
        """A free point of a map; None if it has none."""
        nodes = ((city, index // _POINTS, index % _POINTS) for index in rng.permutation(_POINTS**2).tolist())
        return next(((_position(node), city) for node in nodes if self._is_free(node)), None)

    def has_route(self, start: Place, stops: Sequence[Place], horizon: int) -> bool:
        """Whether one can come near each stop in turn, at half the longest stride, within the horizon."""
        stages = [partial(_near, stop) for stop in stops]
        return has_route(_node(start), stages, self._moves, horizon * _POINTS * STRIDE / 2)

    def _is_free(self, node: _Node) -> bool:
        return node in self._clear and not self._maps[node[0]].inside(_position(node))

    def _moves(self, node: _Node) -> Iterator[_Node]:
        city, i, j = node
        yield from self._clear.intersection([(city, i - 1, j), (city, i + 1, j), (city, i, j - 1), (city, i, j + 1)])
        if node in self._gates:
            yield from self._landings


def _position(node: _Node) -> Point:
    return (node[1] + 0.5) / _POINTS, (node[2] + 0.5) / _POINTS


def _node(place: Place) -> _Node:
    (x, y), city = place
    return city, int(x * _POINTS), int(y * _POINTS)


def _near(place: Place, node: _Node) -> bool:
    (x, y), city = place
    node_x, node_y = _position(node)
    return city == node[0] and abs(node_x - x) < NEAR and abs(node_y - y) < NEAR
