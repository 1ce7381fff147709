"""The abstraction as RViz markers: its regions, each coloured and labelled by its greedy action; and the plan.

A tree that has no floor plan is shown as its rules.
"""

import colorsys
import math
from collections.abc import Callable, Iterable, Iterator

from geometry_msgs.msg import Point
from rclpy.node import Node
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.words import rules
from pearl_ros.nodes.graph import LATCHED, every
from pearl_ros.nodes.serving.floor_plan import Patch, floor_plan
from pearl_ros.nodes.serving.option_answers import Shelf

REGIONS = "abstraction/markers"  # latched MarkerArray: The tree's regions for RViz, or else its rules as text.
PLAN = "abstraction/plan_markers"  # latched MarkerArray: An arrow for each option in the current plan.
_MAX_LABELS = 300  # in a layer; more could not be read, and slow RViz
_MAX_RULES = 16  # of a tree, the most used
_INK = ColorRGBA(r=0.1, g=0.1, b=0.15, a=1.0)


class TreeMarkers:
    """Draws the latest tree or, of a library, its chain and that chain's trees; but only while someone is looking."""

    def __init__(self, node: Node, latest: Callable[[], SpaCat | Shelf | None]) -> None:
        self._latest = latest
        self._drawn: SpaCat | Shelf | None = None
        self._regions = node.create_publisher(MarkerArray, REGIONS, LATCHED)
        self._plan = node.create_publisher(MarkerArray, PLAN, LATCHED)
        every(node, 1.0, self._refresh)

    def _refresh(self) -> None:
        latest, watched = self._latest(), self._regions.get_subscription_count() or self._plan.get_subscription_count()
        if latest is None or latest is self._drawn or not watched:
            return
        self._drawn = latest
        if isinstance(latest, Shelf):
            trees = {f"option {option.number}": option.spacat for option in latest.chain}
        else:
            trees = {"": latest}
        self._regions.publish(_in_place_of_all(_tree_markers(trees)))
        self._plan.publish(_in_place_of_all(_plan_markers(latest) if isinstance(latest, Shelf) else []))


def _in_place_of_all(markers: Iterable[Marker]) -> MarkerArray:
    return MarkerArray(markers=[Marker(action=Marker.DELETEALL), *markers])


def _unit(spacat: SpaCat) -> float:
    """A hundredth of the drawing's width."""
    root = spacat.region(0)
    return float((root.high - root.low)[:2].max()) / 100


def _plan_markers(shelf: Shelf) -> Iterator[Marker]:
    """For each option in turn, an arrow between the ends of a run of it."""
    unit = _unit(shelf.library.universal)
    for place, option in enumerate(shelf.chain if len(shelf.library.context) > 1 and math.isfinite(unit) else ()):
        arrow = _new_marker("plan", place, Marker.ARROW, 2 * unit)
        arrow.scale.x = 0.7 * unit
        arrow.points = [Point(x=float(end[0]), y=float(end[1]), z=2 * unit) for end in (option.entry, option.outcome)]
        label = _new_marker("plan labels", place, Marker.TEXT_VIEW_FACING, 3 * unit)
        x, y = ((option.entry + option.outcome)[:2] / 2).tolist()
        label.text, label.pose.position = f"{place + 1}: option {option.number}", Point(x=x, y=y, z=5 * unit)
        yield from (arrow, label)


def _tree_markers(trees: dict[str, SpaCat]) -> Iterator[Marker]:
    plans = {name: floor_plan(spacat) for name, spacat in trees.items()}
    if unplanned := {name: trees[name] for name, plan in plans.items() if not plan}:
        yield _rules_marker(unplanned)
    layers = [
        (f"{name} {layer}".strip(), trees[name], patches) for name in trees for layer, patches in plans[name].items()
    ]
    for level, (layer, spacat, patches) in enumerate(layers):
        unit = _unit(spacat)
        height = unit * (0.1 + 20 * level)
        fill = _new_marker(f"regions {layer}", 0, Marker.TRIANGLE_LIST, 1.0)
        edges = _new_marker(f"regions {layer}", 1, Marker.LINE_LIST, unit / 8)
        for patch in patches:
            red, green, blue = colorsys.hsv_to_rgb(patch.label / len(spacat.signature.labels), 0.6, 0.95)
            for left, bottom, right, top in patch.boxes:
                corners = (left, bottom), (right, bottom), (right, top), (left, top)
                a, b, c, d = (Point(x=x, y=y, z=height) for x, y in corners)
                fill.points += [a, b, c, a, c, d]
                fill.colors += [ColorRGBA(r=red, g=green, b=blue, a=0.45)] * 6
                if len(patch.boxes) == 1:  # a slanted region is many strips, whose outlines would hide it
                    edges.points += [a, b, b, c, c, d, d, a]
        yield from (fill, edges)
        for patch in sorted(patches, key=lambda patch: -_area(_largest_box(patch)))[:_MAX_LABELS]:
            left, bottom, right, top = _largest_box(patch)
            size = min(2 * unit, top - bottom, 1.5 * (right - left) / len(patch.action))
            label = _new_marker(f"actions {layer}", patch.leaf, Marker.TEXT_VIEW_FACING, size)
            label.text = patch.action
            label.pose.position = Point(x=(left + right) / 2, y=(bottom + top) / 2, z=height + unit)
            yield label


def _rules_marker(trees: dict[str, SpaCat]) -> Marker:
    lines = [
        f"{name} {rule.condition} -> {rule.action}".strip()  # RViz's font has no arrow
        for name, spacat in trees.items()
        for rule in rules(spacat)[:_MAX_RULES]
    ]
    marker = _new_marker("rules", 0, Marker.TEXT_VIEW_FACING, 0.025)
    marker.text, marker.pose.position = "\n".join(lines), Point(z=0.6)
    return marker


def _new_marker(namespace: str, identity: int, kind: int, size: float) -> Marker:
    marker = Marker(ns=namespace.strip(), id=identity, type=kind, color=_INK)
    marker.header.frame_id = "map"
    marker.scale.x = marker.scale.y = marker.scale.z = size
    return marker


def _area(box: tuple[float, float, float, float]) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def _largest_box(patch: Patch) -> tuple[float, float, float, float]:
    return max(patch.boxes, key=_area)
