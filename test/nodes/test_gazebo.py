"""A second opinion on the base, from a simulator that shares no physics, lidar or timing with ours."""

import math
import os

import numpy as np
import psutil
import pytest
from geometry_msgs.msg import PoseWithCovarianceStamped, Twist
from graph_helpers import wait_for
from sensor_msgs.msg import LaserScan
from std_msgs.msg import UInt32
from std_srvs.srv import Trigger
from test_robot_manual import run, summary, up  # noqa: F401

from pearl_ros.nodes.graph import LATCHED
from pearl_ros.nodes.robot import topics
from pearl_sim.gazebo.server import PREFIX_VARIABLE

pytestmark = pytest.mark.skipif(
    not os.environ.get(PREFIX_VARIABLE),
    reason=f"no Gazebo; see docs/robot-reference.md, and set {PREFIX_VARIABLE}",
)


def start_base(graph, pillar, keys=""):
    """At (-2, -1), facing east."""
    (graph.folder / "task.yaml").write_text("env: {id: pearl/Navigation-v0, start: [-2, -1], target: [-1.4, 0]}")
    (graph.folder / "robot.yaml").write_text(f"{{like: gazebo, {keys}}}")
    return graph.start("virtual_robot", config="task.yaml", robot="robot.yaml", obstacles=str([pillar]), beams=360)


def test_a_saved_agent_wins_without_a_collision(graph, run):  # noqa: F811
    up(graph, "deploy", f"run:={run}", "robot:=gazebo", "episodes:=2").finish()
    assert summary(graph).items() >= {"finished": True, "successes": 2, "collisions": 0}.items()


def test_driving_into_a_pillar_counts_and_the_base_can_be_put_back(graph):
    counts = graph.listen(UInt32, topics.COLLISIONS, LATCHED)
    fixes = graph.listen(PoseWithCovarianceStamped, "amcl_pose")
    wheels = graph.node.create_publisher(Twist, "cmd_vel", 1)
    base = start_base(graph, [-1.4, -1, 0.1])
    wait_for(lambda: counts and wheels.get_subscription_count() and base.poll() is None, "the base")
    assert counts[-1].data == 0
    forwards = Twist()
    forwards.linear.x = 0.2
    wait_for(lambda: wheels.publish(forwards) or counts[-1].data, "the collision")
    wait_for(lambda: fixes and abs(fixes[-1].pose.pose.position.x + 1.61) < 0.05, "a fix at the pillar")
    wheels.publish(Twist())
    assert graph.call(Trigger, topics.PUT_BACK).success
    wait_for(lambda: abs(fixes[-1].pose.pose.position.x + 2) < 0.1, "a fix at the start")

    children = psutil.Process(base.pid).children(recursive=True)
    base.terminate()
    base.finish()
    assert children and not any(child.is_running() for child in children)


def test_a_turned_and_upturned_lidar_sees_a_pillar_where_tf_says_and_losing_gazebo_ends_the_node(graph):
    scans = graph.listen(LaserScan, "scan")
    base = start_base(graph, [-1.9, -0.7, 0.05], "lidar_x: 0.1, lidar_yaw: 1, lidar_upside_down: true")
    scan = wait_for(lambda: scans, "a scan")[-1]
    near = np.flatnonzero(np.abs(np.array(scan.ranges) - 0.26) < 0.05)
    assert scan.angle_min + scan.angle_increment * np.median(near) == pytest.approx(1 - math.pi / 2, abs=0.05)

    next(child for child in psutil.Process(base.pid).children() if "-s" in child.cmdline()).kill()
    assert "Gazebo exited with code -9" in base.finish(1)
