"""The bridge, the safety filter and a base as real processes."""

import itertools
import re
import time
from types import SimpleNamespace

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped, Quaternion, TransformStamped, TwistStamped
from graph_helpers import Graph, wait_for
from nav_msgs.msg import Odometry
from PIL import Image
from std_msgs.msg import Header
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from pearl_bench.measurements.stand_in_base import StandInBase, write_open_floor
from pearl_interfaces.msg import EnvStatus, SafetyStatus
from pearl_interfaces.srv import ResetEnv, StepEnv
from pearl_ros.nodes import protocol
from pearl_ros.nodes.graph import LATCHED, open_node, seconds, to_stamp
from pearl_ros.nodes.robot import interlock, topics
from pearl_ros.nodes.robot.tf import STATIC_QOS
from pearl_ros.robot.mobile.poses import Pose

EAST = 0
TASK = "env: {id: pearl/Navigation-v0, start: [-2, -1]}\n"
SEQUENCE = itertools.count(1)


def episode(graph, *moves):
    """The answers to a reset and some steps. A stalled machine may interrupt an episode, as it should."""

    def attempt():
        answers = [graph.call(ResetEnv, protocol.RESET, sequence=next(SEQUENCE))]
        for label, distance in moves:
            answers += [graph.call(StepEnv, protocol.STEP, sequence=next(SEQUENCE), label=label, parameters=[distance])]
        assert all(answer.status in (EnvStatus.OK, EnvStatus.INTERRUPTED) for answer in answers), answers
        return all(answer.status == EnvStatus.OK for answer in answers) and answers

    return wait_for(attempt, "a whole episode")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A bridge and a filter that are not told what kind of base they have. Each new one turns their clock back."""
    folder = tmp_path_factory.mktemp("lab")
    (folder / "task.yaml").write_text(TASK + "robot: {like: virtual, cmd_vel_type: auto}")
    with Graph(folder) as graph:
        graph.start("safety_filter", "-r", "/clock:=clock", config="task.yaml", use_sim_time=True, armed=True)
        graph.start("bridge", "-r", "/clock:=clock", config="task.yaml", use_sim_time=True)
        lab = SimpleNamespace(graph=graph, base=None, odometry=graph.listen(Odometry, "odom", topics.ANY_PUBLISHER))

        def new_base(kind, **parameters):
            if lab.base:
                lab.base.terminate()
                lab.base.finish()
            (folder / "base.yaml").write_text(f"like: virtual\ncmd_vel_type: {kind}")
            lab.base = graph.start("virtual_robot", config="task.yaml", robot="base.yaml", **parameters)

        lab.new_base = new_base
        yield lab


@pytest.mark.parametrize(
    ("kind", "beams", "best_effort", "speed"),
    [("Twist", 40, True, 1), ("Twist", 247, False, 5), ("TwistStamped", 360, False, 1000)],
)
def test_every_kind_of_base_makes_the_same_move_and_stops_short_of_what_it_sees(lab, kind, beams, best_effort, speed):
    lab.new_base(kind, beams=beams, best_effort=best_effort, speed=speed, obstacles="[[-1.3, -1, 0.1]]")
    start, moved, blocked = episode(lab.graph, (EAST, 0.3), (EAST, 0.5))
    assert np.subtract(moved.state, start.state) == pytest.approx([0.3, 0], abs=0.05)
    assert (moved.reward, blocked.reward) == (-1, -2)
    assert blocked.state[0] == pytest.approx(-1.61, abs=0.05)
    wait_for(lambda: abs(lab.odometry[-1].pose.pose.position.x - 0.39) < 0.06, "the wheels to agree")


def test_commands_bear_the_robots_time_and_a_killed_learner_leaves_it_at_rest(lab):
    lab.new_base("TwistStamped")
    commands = lab.graph.listen(TwistStamped, "cmd_vel")
    learner = lab.graph.start("learner", config="task.yaml", out="run")
    wait_for(lambda: commands and commands[-1].twist.linear.x > 0, "the learner to move the robot")
    learner.kill()
    learner.wait()

    def at_rest_for_two_seconds():
        moving = [message for message in commands[:] if topics.read_command(message).moves]
        idle = seconds(lab.odometry[-1].header.stamp) - seconds(moving[-1].header.stamp)
        return idle > 2 and abs(lab.odometry[-1].twist.twist.linear.x) < 1e-3

    killed_at = lab.odometry[-1].pose.pose.position
    wait_for(at_rest_for_two_seconds, "the robot to rest")
    rests_at = lab.odometry[-1].pose.pose.position
    assert np.hypot(rests_at.x - killed_at.x, rests_at.y - killed_at.y) < 0.6  # one move at the most
    assert 0 < seconds(commands[-1].header.stamp) < time.time() / 1000


@pytest.fixture
def lone_filter(graph):
    """Starts an armed filter on open floor, and gives a function that waits for words in its reason."""

    def start(robot):
        task = f"{{id: pearl/Navigation-v0, map: {write_open_floor(graph.folder)}, start: [0, 0], target: [0, 3]}}"
        (graph.folder / "task.yaml").write_text(f"env: {task}\nrobot: {{radius: 0.11, odom_timeout: 2, {robot}}}")
        statuses = graph.listen(SafetyStatus, topics.SAFETY)
        graph.start("safety_filter", "-r", "/tf:=tf", "-r", "/tf_static:=tf_static", config="task.yaml", armed=True)
        return lambda words: wait_for(lambda: statuses and re.search(words, statuses[-1].reason), words)

    return start


def publish_static(graph, parent, child, **rotation):
    link = TransformStamped(header=Header(frame_id=parent), child_frame_id=child)
    link.transform.rotation = Quaternion(**rotation)
    graph.node.create_publisher(TFMessage, "tf_static", STATIC_QOS).publish(TFMessage(transforms=[link]))


def test_a_lidar_yaw_that_tf_contradicts_holds_the_robot(graph, lone_filter):
    StandInBase(graph.node)
    publish_static(graph, "base_link", "laser", z=1.0, w=0.0)
    lone_filter("pose_topic: null, lidar_yaw: 0")("lidar_yaw is 0, but by tf it is 3.14")


def test_an_old_latched_pose_is_waited_out_until_tf_has_the_correction(graph, lone_filter):
    StandInBase(graph.node, Pose(0.24))
    fix = PoseWithCovarianceStamped(header=Header(frame_id="map", stamp=to_stamp(time.time() - 5)))
    graph.node.create_publisher(PoseWithCovarianceStamped, "amcl_pose", LATCHED).publish(fix)
    says = lone_filter("")
    says("the pose on amcl_pose is old")
    publish_static(graph, "map", "odom", w=1.0)
    says("^$")


@pytest.mark.parametrize("multiplexer", [False, True])
def test_another_taker_of_goals_is_a_fault_unless_there_is_a_multiplexer(graph, lone_filter, multiplexer):
    StandInBase(graph.node)
    for name in ("goal_driver", "bt_navigator"):
        node = graph.enter_context(open_node(name, graph.namespace))
        node.create_subscription(PoseStamped, topics.GOAL, lambda _: None, 1)
    says = lone_filter(f"pose_topic: null, multiplexer: {multiplexer}")
    says("^$" if multiplexer else "bt_navigator also takes goals")
    assert graph.call(Trigger, interlock.ARM).success == multiplexer


def test_grey_cells_are_not_entered_and_a_reset_that_odometry_survives_is_true(graph):
    pixels = np.full((40, 40), 254, np.uint8)
    pixels[:, 20:24] = 205
    Image.fromarray(pixels).save(graph.folder / "map.pgm")
    (graph.folder / "map.yaml").write_text(
        "{image: map.pgm, resolution: 0.05, origin: [0, 0, 0], negate: 0, occupied_thresh: 0.65, free_thresh: 0.25}"
    )
    (graph.folder / "task.yaml").write_text(
        "env: {id: pearl/Navigation-v0, map: map.yaml, start: [0.5, 0.5], target: [0.5, 1.5]}\n"
        "robot: {like: turtlebot3, pose_topic: null, reset: service, reset_service: put_back, odom_timeout: 1}"
    )
    StandInBase(graph.node)  # whose scan sees nothing, and whose odometry goes on through a reset
    refusal = []
    graph.node.create_service(Trigger, "put_back", lambda *_: Trigger.Response(success=not refusal, message="jammed"))
    graph.start("safety_filter", config="task.yaml", armed=True)
    graph.start("bridge", config="task.yaml")
    _, blocked = episode(graph, (EAST, 0.5))
    assert blocked.reward == -2 and 0.6 < blocked.state[0] < 1 - 0.11
    assert list(episode(graph)[0].state) == pytest.approx([0.5, 0.5], abs=0.01)
    refusal.append(True)
    wait_for(lambda: "jammed" in graph.call(ResetEnv, protocol.RESET, sequence=next(SEQUENCE)).message, "a failure")
