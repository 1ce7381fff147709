"""Stands in for Nav2, a dock and a battery. It is written as simple servers are: one thread, which a goal blocks."""

import math
import time

from geometry_msgs.msg import TransformStamped
from rclpy.action import ActionServer
from sensor_msgs.msg import BatteryState
from tf2_msgs.msg import TFMessage

from pearl_interfaces.action import StandInNavigateToPose
from pearl_ros.nodes.graph import every, seconds
from pearl_ros.nodes.graph.process import run_node
from pearl_ros.nodes.robot.tf import STATIC_QOS

DOCK, ODOM = (1.0, -0.5), (0.5, 0.25)


def build(process):
    node, robot = process.node, [0.3, 0.3]
    tf, static = node.create_publisher(TFMessage, "/tf", 10), node.create_publisher(TFMessage, "/tf_static", STATIC_QOS)
    battery = node.create_publisher(BatteryState, "battery_state", 10)

    def link(parent, child, x, y):
        message = TransformStamped(child_frame_id=child)
        message.header.frame_id, message.header.stamp = parent, node.get_clock().now().to_msg()
        message.transform.translation.x, message.transform.translation.y = x, y
        return message

    def report():
        tf.publish(TFMessage(transforms=[link("map", "odom", *ODOM)]))
        tf.publish(TFMessage(transforms=[link("odom", "base_link", robot[0] - ODOM[0], robot[1] - ODOM[1])]))
        battery.publish(BatteryState(current=1.0 if math.dist(robot, DOCK) < 0.5 else -1.0))

    def navigate(goal):
        header, pose = goal.request.pose.header, goal.request.pose.pose
        if header.frame_id == "map" and abs(seconds(header.stamp) - time.time()) < 30 and pose.orientation.w == 1:
            robot[:] = pose.position.x, pose.position.y
            goal.succeed()
        else:
            goal.abort()
        return StandInNavigateToPose.Result()

    static.publish(TFMessage(transforms=[link("map", "dock", *DOCK)]))
    process.cleanup.callback(ActionServer(node, StandInNavigateToPose, "navigate_to_pose", navigate).destroy)
    every(node, 0.02, report)


run_node("navigator", build)
