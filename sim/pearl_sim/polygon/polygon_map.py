"""The `.cfg` format: polygons in the unit square, and pinball's ball, target and start."""

import difflib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pearl_sim.core import keywords
from pearl_sim.core.keywords import Point
from pearl_sim.core.map_files import MapPath, read_lines

MAX_CORNERS = 5_000
_OVERHANG = 0.5  # a polygon may stick out of the square; one far outside is in other units
_FORMS = {"polygon": "x1 y1 x2 y2 x3 y3 ...", "ball": "radius", "target": "x y radius", "start": "x y"}


@dataclass(frozen=True, eq=False)
class PolygonMap:
    """A parsed `.cfg` file. Each polygon is an array of (x, y) corners, closed and possibly concave."""

    path: str
    polygons: tuple[NDArray[np.float64], ...]
    ball: tuple[float, ...] | None
    target: tuple[float, ...] | None
    start: tuple[float, ...] | None

    def edges(self) -> NDArray[np.float64]:
        """One row (x1, y1, x2, y2) for each edge, polygon after polygon."""
        return np.vstack([_edges(polygon) for polygon in self.polygons])

    def owners(self) -> NDArray[np.int64]:
        """The number of the polygon that each edge belongs to."""
        return np.concatenate([np.full(len(_edges(polygon)), number) for number, polygon in enumerate(self.polygons)])

    def inside(self, position: Point) -> bool:
        """Whether a position is within one of the polygons."""
        return any(_contains(polygon, position) for polygon in self.polygons)

    def free_point(self, name: str, value: object, radius: float = 0.0) -> Point:
        """The keyword `name` as a position where a body of this radius touches no polygon."""
        position = keywords.point(name, value)
        touching = distances(position, self.edges()).min() <= radius + 1e-12
        if touching or self.inside(position):
            raise ValueError(f"{name}: {list(position)} is in a wall of {self.path}; choose a free point")
        return position


def distances(position: Point, edges: NDArray[np.float64]) -> NDArray[np.float64]:
    """How far a position is from each edge."""
    x, y = position[0] - edges[:, 0], position[1] - edges[:, 1]
    dx, dy = edges[:, 2] - edges[:, 0], edges[:, 3] - edges[:, 1]
    along = np.clip((x * dx + y * dy) / np.maximum(dx * dx + dy * dy, 1e-300), 0, 1)
    return np.asarray(np.hypot(x - along * dx, y - along * dy))


def read_polygon_map(path: MapPath) -> PolygonMap:
    """Read a `.cfg` file; ValueError names the file and the line of a mistake."""
    polygons = []
    singles: dict[str, tuple[float, ...]] = {}
    corners = 0
    for line_number, line in enumerate(read_lines(path), start=1):
        words = line.partition("#")[0].split()
        if not words:
            continue
        place, item = f"{path}, line {line_number}", words[0].lower()
        if item not in _FORMS:
            _refuse_slip(place, words[0])
            continue
        values = _values(place, item, words[1:])
        if item == "polygon":
            polygons.append(np.reshape(values, (-1, 2)))
            corners += len(polygons[-1])
            if corners > MAX_CORNERS:
                raise ValueError(f"{place}: a map may have at most {MAX_CORNERS:,} corners; simplify its polygons")
        elif singles.setdefault(item, values) != values:
            raise ValueError(f"{place}: '{item}' is given twice; keep one")
    if not polygons:
        raise ValueError(f"{path}: the map has no polygon; write each as a line 'polygon {_FORMS['polygon']}'")
    return PolygonMap(str(path), tuple(polygons), singles.get("ball"), singles.get("target"), singles.get("start"))


def _values(place: str, item: str, words: list[str]) -> tuple[float, ...]:
    count = len(words)
    if not (count >= 6 and count % 2 == 0 if item == "polygon" else count == len(_FORMS[item].split())):
        raise ValueError(f"{place}: expected '{item} {_FORMS[item]}', but found {count} values")
    values = tuple(keywords.number(place, word) for word in words)
    for value in values:
        if not -_OVERHANG <= value <= 1 + _OVERHANG:
            raise ValueError(f"{place}: {value:g} is far outside the map; scale it to the unit square, 0 to 1")
    return values


def _refuse_slip(place: str, word: str) -> None:
    """The format ignores other lines, but one that was meant as an item would silently lose a wall."""
    if word.lstrip("+-.")[:1].isdigit():
        raise ValueError(f"{place}: the line starts with a number; write each polygon on one line, after 'polygon'")
    start = word.lower()[: len("polygon") + 1]
    if difflib.SequenceMatcher(None, start, "polygon").ratio() >= 0.75:
        raise ValueError(f"{place}: unknown item {word[:20]!r}; did you mean 'polygon', with spaces between values?")


def _edges(polygon: NDArray[np.float64]) -> NDArray[np.float64]:
    """A corner written twice, as when a polygon is closed by hand, makes no edge."""
    edges = np.hstack([polygon, np.roll(polygon, -1, axis=0)])
    real = (edges[:, :2] != edges[:, 2:]).any(axis=1)
    return np.asarray(edges[real] if real.any() else edges[:1])


def _contains(polygon: NDArray[np.float64], position: Point) -> bool:
    """Whether a ray from the position crosses the outline an odd number of times."""
    x, y = position
    edges = _edges(polygon)
    x1, y1, x2, y2 = edges[(edges[:, 1] > y) != (edges[:, 3] > y)].T
    return bool(np.count_nonzero(x < x1 + (y - y1) / (y2 - y1) * (x2 - x1)) % 2)
