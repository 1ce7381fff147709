"""An environment's things as RViz markers, from its optional `blocks()`."""

from collections.abc import Iterable
from typing import Any

import gymnasium as gym
from geometry_msgs.msg import Point, Quaternion, Vector3
from PIL import ImageColor
from rclpy.node import Node
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from pearl_ros.nodes.graph import LATCHED, TICK, every
from pearl_sim.shapes import Block

SCENE = "env/markers"  # latched MarkerArray: The scene for RViz, if the environment has `blocks()`.


def with_scene_markers(node: Node, env: gym.Env[Any, Any]) -> gym.Env[Any, Any]:
    """`env`, wrapped so that RViz sees its blocks if it has any."""
    return _ShownEnv(env, node) if callable(getattr(env.unwrapped, "blocks", None)) else env


def block_markers(blocks: Iterable[Block]) -> MarkerArray:
    markers = [Marker(action=Marker.DELETEALL)]
    for number, block in enumerate(blocks):
        marker = Marker(header=Header(frame_id="map"), ns=block.name, id=number, type=Marker.CUBE)
        marker.pose.position = Point(**_named("xyz", block.centre))
        marker.pose.orientation = Quaternion(**_named("xyzw", block.orientation))
        marker.scale = Vector3(**_named("xyz", block.size))
        marker.color = ColorRGBA(a=1.0, **_named("rgb", (part / 255 for part in ImageColor.getrgb(block.colour))))
        markers.append(marker)
    return MarkerArray(markers=markers)


def _named(names: str, values: Iterable[float]) -> dict[str, float]:
    return dict(zip(names, map(float, values), strict=False))


class _ShownEnv(gym.Wrapper[Any, Any, Any, Any]):
    """The thread that steps takes the blocks, and a timer publishes the latest, so that training does not wait."""

    def __init__(self, env: gym.Env[Any, Any], node: Node) -> None:
        super().__init__(env)
        self._blocks = env.get_wrapper_attr("blocks")
        self._latest: list[Block] | None = None
        self._shown: list[Block] | None = None
        self._publisher = node.create_publisher(MarkerArray, SCENE, LATCHED)
        every(node, TICK, self._publish)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        result = self.env.reset(seed=seed, options=options)
        self._latest = list(self._blocks())
        return result

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        self._latest = list(self._blocks())
        return result

    def _publish(self) -> None:
        if (latest := self._latest) is not None and latest is not self._shown:
            self._shown = latest
            self._publisher.publish(block_markers(latest))
