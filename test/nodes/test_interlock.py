"""The operator's services and topic, with no robot behind them."""

import itertools

import pytest
from graph_helpers import wait_for
from rclpy.event_handler import PublisherEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import Bool
from std_srvs.srv import Trigger

from pearl_ros.nodes.graph import LATCHED
from pearl_ros.nodes.robot.interlock import ARM, EMERGENCY_STOP, RELEASE, offer_interlock
from pearl_ros.robot.interlock import EMERGENCY, NOT_ARMED, Interlock

OFFERS = itertools.product(
    (ReliabilityPolicy.BEST_EFFORT, ReliabilityPolicy.RELIABLE),
    (DurabilityPolicy.VOLATILE, DurabilityPolicy.TRANSIENT_LOCAL),
)


def offered(graph, **keywords):
    interlock = Interlock(**keywords)
    offer_interlock(graph.node, interlock, lambda: None, interlock.reason)
    return interlock


@pytest.mark.parametrize(("reliability", "durability"), list(OFFERS))
def test_any_publisher_stops_the_robot_and_gets_no_warning(graph, reliability, durability):
    interlock, warnings = offered(graph, armed=True), []
    qos = QoSProfile(depth=1, reliability=reliability, durability=durability)
    events = PublisherEventCallbacks(incompatible_qos=warnings.append)
    button = graph.node.create_publisher(Bool, EMERGENCY_STOP, qos, event_callbacks=events)
    plain = (reliability, durability) == (ReliabilityPolicy.BEST_EFFORT, DurabilityPolicy.VOLATILE)
    wait_for(lambda: button.get_subscription_count() == (1 if plain else 2), "a subscription with what it offers")
    wait_for(lambda: button.publish(Bool(data=True)) or interlock.emergency, "the stop")
    assert graph.call(Trigger, ARM).message == EMERGENCY and not warnings


def test_a_latched_stop_from_before_the_start_holds(graph):
    graph.node.create_publisher(Bool, EMERGENCY_STOP, LATCHED).publish(Bool(data=True))
    interlock = offered(graph, armed=True)
    wait_for(lambda: interlock.emergency, "the stop")
    assert graph.call(Trigger, RELEASE).message == NOT_ARMED


def test_an_objection_refuses_arming(graph):
    interlock = offered(graph, objection=lambda: "/teleop drives it too")
    answer = graph.call(Trigger, ARM)
    assert (answer.success, answer.message, interlock.armed) == (False, "/teleop drives it too", False)
