"""The services and the topic by which an operator arms, stops and releases any robot."""

from collections.abc import Callable

from rclpy.node import Node
from std_msgs.msg import Bool
from std_srvs.srv import Trigger

from pearl_ros.nodes.graph.subscriptions import MatchingSubscription
from pearl_ros.robot.interlock import Cause, Interlock, Monitor

ARM = "robot/arm"  # service Trigger: Allows the robot to move.
DISARM = "robot/disarm"  # service Trigger: Stops the robot until it is armed again.
EMERGENCY_STOP = "robot/emergency_stop"  # service Trigger: Stops and disarms the robot until it is released.
RELEASE = "robot/release"  # service Trigger: Ends an emergency stop. The robot stays disarmed.
READY = "robot/ready"  # service Trigger: The operator confirms that the next episode can start.


def offer_interlock(node: Node, interlock: Interlock, on_change: Callable[[], object], reason: Cause) -> None:
    """`on_change` runs after each request. The answer then gives the `reason` why the robot may not move."""

    def offer(name: str, act: Callable[[], str | None]) -> None:
        def answer() -> tuple[bool, str]:
            refusal = act()
            on_change()
            return not refusal, refusal or reason()

        _offer_trigger(node, name, answer)

    def on_button(message: Bool) -> None:
        if message.data:
            interlock.emergency_stop()
            on_change()

    MatchingSubscription(node, Bool, EMERGENCY_STOP, on_button, depth=100)
    offer(EMERGENCY_STOP, interlock.emergency_stop)
    offer(RELEASE, interlock.release)
    offer(ARM, interlock.arm)
    offer(DISARM, interlock.disarm)


def offer_ready(node: Node, monitor: Monitor) -> None:
    """The service that ends `Monitor.ask_operator`."""

    def answer() -> tuple[bool, str]:
        asked = monitor.hear_operator()
        return asked, "" if asked else "the bridge is not waiting for an operator"

    _offer_trigger(node, READY, answer)


def _offer_trigger(node: Node, name: str, answer: Callable[[], tuple[bool, str]]) -> None:
    def serve(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        response.success, response.message = answer()
        return response

    node.create_service(Trigger, name, serve)
