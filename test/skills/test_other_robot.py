"""A robot with none of the virtual arm's types or names: joints, texts, and commands on a topic."""

import time
import uuid
from contextlib import closing
from pathlib import Path

import gymnasium as gym
import pytest
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from turret import Turret

import pearl_sim  # noqa: F401
from pearl_ros.errors import PearlError
from pearl_ros.nodes.graph import open_node, spinning
from pearl_ros.nodes.graph.side_node import SideNode
from pearl_ros.nodes.robot.interlock import ARM
from pearl_ros.nodes.skills.inspection import inspect_robot
from pearl_ros.robot.skills.fields import number_reader
from pearl_ros.robot.skills.task import SkillTask
from pearl_ros.runs.config.schema import load_config

SWING, CLAW = range(2)


@pytest.fixture
def keys():
    return load_config(Path(__file__).with_name("turret.yaml")).env.keywords


@pytest.fixture(scope="module")
def node():
    with open_node("turret", f"test_{uuid.uuid4().hex[:8]}") as node:
        Turret(node)
        with spinning(node):
            yield node


def test_joints_by_name_a_text_and_an_until_with_a_parameter(node, keys):
    deadline = time.monotonic() + 120

    def keep_waiting(_):
        assert time.monotonic() < deadline

    with (
        gym.make("pearl/Ros-v0", namespace=node.get_namespace(), **keys) as env,
        closing(SideNode(node, "calls")) as side,
    ):
        assert side.call(side.client(Trigger, ARM), Trigger.Request(), keep_waiting).success
        pan, _, finger, part, loaded = env.reset()[0]
        assert (pan, finger, loaded) == (0, 0.04, 0)
        for angle in (1.5, -1.5, part):
            assert env.step((SWING, [angle]))[0][0] == pytest.approx(angle)
        state, reward, *_ = env.step((CLAW, [1]))
        assert (state[2], state[4], reward) == (0, 1, 1)


def test_a_place_that_two_drivers_fill_and_an_unknown_joint_are_named(node, keys):
    keys["observe"]["finger"]["field"] = "position[0]"
    keys["observe"]["head"]["fields"]["pan"] = "position[pan]"
    lines = {line.key: line for line in inspect_robot(SkillTask(keys), node.get_namespace())}
    assert not lines["observe.finger"].sound and "choose by name" in lines["observe.finger"].text
    assert not lines["observe.head"].sound and "has no 'pan'" in lines["observe.head"].text


def test_a_joint_is_found_in_any_order_and_a_place_must_keep_its_name():
    one, other = JointState(name=["a", "b"], position=[1.0, 2.0]), JointState(name=["b", "a"], position=[2.0, 1.0])
    by_name, by_place = (number_reader(JointState, path)[0] for path in ("position['b']", "position[1]"))
    assert [by_name(one), by_name(other), by_place(one), by_place(JointState(position=[3.0, 4.0]))] == [2, 2, 2, 4]
    with pytest.raises(PearlError, match=r"'b' in one message and 'a' in another; .* position\[b\]"):
        by_place(other)
