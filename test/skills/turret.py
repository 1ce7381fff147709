"""A stand-in for the robot of turret.yaml. Its turret and its claw have a driver each, and share `joint_states`."""

import random

from geometry_msgs.msg import PointStamped, Twist
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import Empty, SetBool

from pearl_ros.nodes.graph import LATCHED, every

STRIDE = 0.4  # radians in a tick


class Turret:
    def __init__(self, node):
        self.pan = self.goal = self.part = 0.0
        self.closed, self.clock, self.random = False, node.get_clock(), random.Random(0)
        self.drivers = [node.create_publisher(JointState, "joint_states", 10) for _ in range(2)]
        self.parts = node.create_publisher(PointStamped, "part", 10)
        self.state = node.create_publisher(String, "claw/state", LATCHED)
        self.state.publish(String(data="open"))
        node.create_subscription(JointState, "turret/command", lambda it: setattr(self, "goal", it.position[0]), 10)
        node.create_subscription(Twist, "turret/halt", lambda _: setattr(self, "goal", self.pan), 10)
        node.create_service(SetBool, "claw/close", self.close)
        node.create_service(Empty, "turret/home", self.home)
        every(node, 0.03, self.tick)

    def tick(self):
        self.pan += min(max(self.goal - self.pan, -STRIDE), STRIDE)
        part = PointStamped()
        part.header.stamp, part.point.y = self.clock.now().to_msg(), self.part
        self.parts.publish(part)
        turret = JointState(name=["tilt_joint", "pan_joint"], position=[0.2, self.pan], velocity=[0.0, 0.0])
        claw = JointState(name=["claw-finger"], position=[0.0 if self.closed else 0.04])
        for driver, joints in zip(self.drivers, (turret, claw), strict=True):
            joints.header = part.header
            driver.publish(joints)

    def close(self, request, response):
        response.success = request.data != self.closed
        if response.success:
            self.closed, over_part = request.data, abs(self.pan - self.part) < 0.3
            self.state.publish(String(data="open" if not self.closed else "loaded" if over_part else "empty"))
        return response

    def home(self, _, response):
        self.pan = self.goal = 0.0
        self.part = self.random.choice((-1, 1)) * self.random.uniform(0.5, 1.2)
        self.close(SetBool.Request(data=False), SetBool.Response())
        return response
