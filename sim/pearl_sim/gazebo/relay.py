"""Carries Gazebo's transport over standard input and output, as one JSON list a line.

Out go a topic's name and its values, and in come a speed and a turn rate.
Gazebo's own Python runs this as a script, since its bindings load in no other. It ends when its input does.
"""

import json
import math
import sys
import threading
from typing import Any

from gz.msgs import clock_pb2, contacts_pb2, laserscan_pb2, odometry_pb2, twist_pb2
from gz.transport import Node, SubscribeOptions

_output = threading.Lock()


def say(*event: object) -> None:
    with _output:
        print(json.dumps(event), flush=True)


def seconds(time: Any) -> float:
    return float(time.sec + time.nsec * 1e-9)


def planar(pose: Any) -> list[float]:
    q = pose.orientation
    yaw = math.atan2(2 * (q.w * q.z + q.x * q.y), 1 - 2 * (q.y * q.y + q.z * q.z))
    return [pose.position.x, pose.position.y, yaw]


def listen(node: Node) -> None:
    def relay(topic: str, kind: Any, values: Any, options: SubscribeOptions) -> None:
        node.subscribe(kind, f"/{topic}", lambda message: say(topic, *values(message)), options)

    def odometry(it: Any) -> tuple[object, ...]:
        return seconds(it.header.stamp), planar(it.pose), [it.twist.linear.x, it.twist.angular.z]

    each, throttled = SubscribeOptions(), SubscribeOptions()
    throttled.msgs_per_sec = 50
    relay("clock", clock_pb2.Clock, lambda it: [seconds(it.sim)], throttled)
    relay("odom", odometry_pb2.Odometry, odometry, each)
    relay("truth", odometry_pb2.Odometry, lambda it: [seconds(it.header.stamp), planar(it.pose)], each)
    relay("scan", laserscan_pb2.LaserScan, lambda it: [seconds(it.header.stamp), list(it.ranges)], each)
    relay("contacts", contacts_pb2.Contacts, lambda it: [seconds(it.header.stamp)], each)


def obey(node: Node) -> None:
    commands = node.advertise("/cmd_vel", twist_pb2.Twist)
    for line in sys.stdin:
        speed, turn_rate = json.loads(line)
        commands.publish(twist_pb2.Twist(linear={"x": speed}, angular={"z": turn_rate}))


if __name__ == "__main__":
    transport = Node()
    listen(transport)
    obey(transport)
