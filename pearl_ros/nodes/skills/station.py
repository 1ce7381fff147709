"""A described robot with its safety around it: arming, the emergency stop, the operator, and a watch that halts it."""

import time

from rclpy.node import Node

from pearl_ros.nodes.graph import every
from pearl_ros.nodes.robot.interlock import offer_interlock, offer_ready
from pearl_ros.nodes.skills.links import Links
from pearl_ros.robot.interlock import Cause, Interlock, Monitor, nothing_wrong
from pearl_ros.robot.skills.env import SkillEnv
from pearl_ros.robot.skills.task import SkillTask
from pearl_ros.robot.terminal import typed

_WATCH_PERIOD = 0.01
_QUIET_WAIT = 1.0  # seconds of waiting for one thing before the log tells of it
_PARTING = 0.2, 2.0  # the least and the most seconds for a last cancel and stop to arrive


class Station:
    """The node must spin in another thread than the one that calls `env`.

    Args:
        node: Where the robot's names are resolved, and `robot/arm` is offered.
        task: The robot's description.
        armed: Whether it may move without a call to `robot/arm`.
        abandoned: Why the call in progress is no longer wanted.
        objection: Why it must not be armed.
    """

    def __init__(
        self, node: Node, task: SkillTask, armed: bool, abandoned: Cause, objection: Cause = nothing_wrong
    ) -> None:
        self._logger, self._abandoned = node.get_logger(), abandoned
        self.interlock = Interlock(armed, objection)
        self.monitor = Monitor(lambda: self.interlock.reason() or self.links.clock.trouble(), abandoned)
        self.links: Links = Links(node, task, self.monitor)
        self.env = SkillEnv(task, self.links, self.monitor)
        self._waiting, self._waiting_since, self._told = "", 0.0, False
        self._prompted = self._emergency = False
        self._undecided = [feed for feed in self.links.feeds if feed.on_change is None]
        offer_interlock(node, self.interlock, self.watch, self.monitor.trouble)
        offer_ready(node, self.monitor)
        every(node, _WATCH_PERIOD, self.watch)

    @property
    def waiting_for(self) -> str:
        """What holds up the reset. A part that is missing is named even before the robot is armed."""
        waiting, lack = self.monitor.waiting_for, self.links.lack
        if waiting.endswith("robot/ready"):
            return f"{waiting} or press Enter"
        return f"{waiting}; and {lack}" if waiting and lack and waiting == self.interlock.reason() else waiting

    def watch(self) -> None:
        """Halt the robot if it must stop, even between two steps."""
        with self.monitor.news():
            if self.monitor.trouble() or self._abandoned():
                self.env.halt(again=self.interlock.emergency and not self._emergency)
            self._emergency = self.interlock.emergency
            self._hear_terminal()
            self._tell()

    def part(self) -> None:
        """Halt the robot, and stay until that has arrived. The node must still be spinning."""
        self.env.halt()
        since = time.monotonic()
        time.sleep(_PARTING[0])
        while self.env.busy and time.monotonic() - since < _PARTING[1]:
            time.sleep(_WATCH_PERIOD)

    def _hear_terminal(self) -> None:
        """Only a line that is typed after the prompt counts."""
        prompted, self._prompted = self._prompted, self.monitor.waiting_for.endswith("robot/ready")
        if self._prompted and b"\n" in typed() and prompted:
            self.monitor.hear_operator()

    def _tell(self) -> None:
        for feed in [feed for feed in self._undecided if feed.on_change and not feed.constant]:
            self._undecided.remove(feed)
            self._logger.info(f"observe.{feed.reading.name} is quiet, so it is taken to publish only on change")
        waiting = self.waiting_for
        subject = waiting.partition(": ")[0]
        if subject != self._waiting:
            self._waiting, self._waiting_since, self._told = subject, time.monotonic(), False
        if waiting and not self._told and (self._prompted or time.monotonic() - self._waiting_since > _QUIET_WAIT):
            self._told = True
            self._logger.info(f"waiting: {waiting}")
