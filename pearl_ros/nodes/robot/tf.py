"""Listening to tf, with no tf2 library."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from tf2_msgs.msg import TFMessage

from pearl_ros.nodes.graph import seconds
from pearl_ros.robot.frames import Frames

TF, TF_STATIC = "/tf", "/tf_static"
STATIC_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_MOVING_QOS = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)


def listen_to_tf(
    node: Node, guard: Callable[[], AbstractContextManager[object]] = nullcontext, topic: str = TF
) -> Frames:
    """Frames that the node's subscriptions feed, each message inside `with guard():`."""
    frames = Frames()

    def hear(message: TFMessage, static: bool) -> None:
        with guard():
            hear_links(frames, message, static)

    node.create_subscription(TFMessage, topic, lambda message: hear(message, static=False), _MOVING_QOS)
    node.create_subscription(TFMessage, f"{topic}_static", lambda message: hear(message, static=True), STATIC_QOS)
    return frames


def hear_links(frames: Frames, message: TFMessage, static: bool) -> None:
    for link in message.transforms:
        at, turn = link.transform.translation, link.transform.rotation
        stamp = None if static else seconds(link.header.stamp)
        pose = (at.x, at.y, at.z), (turn.x, turn.y, turn.z, turn.w)
        frames.hear(link.header.frame_id, link.child_frame_id, *pose, stamp)
