"""The abstraction as RViz markers: its regions, each coloured and labelled by its greedy action."""

import colorsys
from collections.abc import Callable, Iterator

from geometry_msgs.msg import Point
from rclpy.node import Node
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.nodes.floor_plan import Patch, floor_plan
from pearl_ros.nodes.graph import LATCHED, every

REGIONS = "abstraction/markers"
_MAX_LABELS = 300  # in a layer; more could not be read, and slow RViz
_INK = ColorRGBA(r=0.1, g=0.1, b=0.15, a=1.0)


class TreeMarkers:
    """Draws the latest tree, but only while someone is looking."""

    def __init__(self, node: Node, latest: Callable[[], SpaCat | None]) -> None:
        self._latest = latest
        self._drawn: SpaCat | None = None
        self._publisher = node.create_publisher(MarkerArray, REGIONS, LATCHED)
        every(node, 1.0, self._refresh)

    def _refresh(self) -> None:
        spacat = self._latest()
        if spacat is not None and spacat is not self._drawn and self._publisher.get_subscription_count():
            self._drawn = spacat
            self._publisher.publish(MarkerArray(markers=[Marker(action=Marker.DELETEALL), *tree_markers(spacat)]))


def tree_markers(spacat: SpaCat) -> Iterator[Marker]:
    root = spacat.region(0)
    for level, (layer, patches) in enumerate(floor_plan(spacat).items()):
        unit = float((root.high - root.low)[:2].max()) / 100
        height = unit * (0.1 + 20 * level)
        fill = new_marker(f"regions {layer}", 0, Marker.TRIANGLE_LIST, 1.0)
        edges = new_marker(f"regions {layer}", 1, Marker.LINE_LIST, unit / 8)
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
            label = new_marker(f"actions {layer}", patch.leaf, Marker.TEXT_VIEW_FACING, size)
            label.text = patch.action
            label.pose.position = Point(x=(left + right) / 2, y=(bottom + top) / 2, z=height + unit)
            yield label


def new_marker(namespace: str, identity: int, kind: int, size: float) -> Marker:
    marker = Marker(ns=namespace.strip(), id=identity, type=kind, color=_INK)
    marker.header.frame_id = "map"
    marker.scale.x = marker.scale.y = marker.scale.z = size
    return marker


def _area(box: tuple[float, float, float, float]) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def _largest_box(patch: Patch) -> tuple[float, float, float, float]:
    return max(patch.boxes, key=_area)
