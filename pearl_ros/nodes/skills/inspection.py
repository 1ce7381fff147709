"""What `pearl check` says of a described robot. It listens, and sends nothing."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from pearl_ros.launching import network
from pearl_ros.nodes.graph import open_node, spinning
from pearl_ros.nodes.skills.links import Links
from pearl_ros.robot.interlock import Monitor, nothing_wrong
from pearl_ros.robot.skills.feeds import Feed
from pearl_ros.robot.skills.task import Command, SkillTask

_LEAST_LISTENING, _DISCOVERY = 1.5, 2.0  # seconds
_ANY_PUBLISHER = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)


class Line(NamedTuple):
    """One row of the answer. `sound` is false if it would keep the robot from learning."""

    key: str
    status: str
    text: str
    sound: bool = True


def inspect_robot(task: SkillTask, namespace: str = "") -> list[Line]:
    """Listen for a few seconds. A description of the virtual arm gets an arm of its own to look at."""
    with ExitStack() as stack:
        if task.description.virtual:
            from pearl_ros.nodes.skills.virtual_cell import running_cell

            namespace = f"check_{os.getpid()}"
            stack.enter_context(running_cell(namespace, task.description.virtual))
        node = stack.enter_context(open_node("pearl_check", namespace))
        monitor = Monitor(nothing_wrong, nothing_wrong)
        inspection = _Inspection(node, task, Links(node, task, monitor, tf_period=0.0))
        stack.enter_context(spinning(node))
        time.sleep(_LEAST_LISTENING)
        end = time.monotonic() + _DISCOVERY + 2 * max(reading.source.timeout for reading in task.readings)
        with monitor.news():
            while time.monotonic() < end and not inspection.is_complete():
                monitor.pause()
            return list(inspection.lines())


class _Inspection:
    def __init__(self, node: Node, task: SkillTask, links: Links) -> None:
        self._node, self._task, self._links = node, task, links
        self._arrivals: dict[Feed, list[float]] = {}
        for feed in links.feeds:
            if topic := feed.reading.source.topic:
                self._count(feed, topic)

    def is_complete(self) -> bool:
        return not self._links.lack and not any(feed.lack() for feed in self._links.feeds)

    def lines(self) -> Iterator[Line]:
        if trouble := self._links.clock.trouble():
            yield Line("use_sim_time", "missing", trouble, sound=False)
        for feed in self._links.feeds:
            yield from self._source(feed)
        for command in self._task.commands:
            yield self._server(command)
        if self._task.description.needs_operator:
            yield Line("reset", "operator", "is prompted, and confirms with Enter or robot/ready")
        yield from self._expressions()
        if all(finding.text for finding in self._links.findings.values()):
            yield Line("", "", f"Nothing of the robot was found: check the namespace and ROS_DOMAIN_ID. {network.HINT}")

    def _count(self, feed: Feed, topic: str) -> None:
        """The feed itself may get each message twice."""
        arrivals = self._arrivals[feed] = []
        kind = feed.reading.message_type
        self._node.create_subscription(kind, topic, lambda _: arrivals.append(time.monotonic()), _ANY_PUBLISHER)

    def _source(self, feed: Feed) -> Iterator[Line]:
        key, source = f"observe.{feed.reading.name}", feed.reading.source
        if (finding := self._links.findings[key]).text:
            yield Line(key, "wrong" if finding.mistake else "missing", finding.text, sound=False)
            return
        lack = feed.lack()
        facts = [source.origin, self._pace(feed), *self._qos(source.topic)]
        status = "found" if not lack else "silent" if feed.values is None else "stale"
        yield Line(key, status, ", ".join(filter(None, facts)) + (f": {lack}" if lack else ""), sound=not lack)
        for variable, value in zip(feed.reading.variables, feed.values or (), strict=False):
            outside = not variable.low <= value <= variable.high
            remark = f", outside its range [{variable.low:g}, {variable.high:g}]" * outside
            yield Line("", "", f"{variable.name} = {value:.4g}{remark}")

    def _pace(self, feed: Feed) -> str:
        if feed.constant or feed.on_change:
            return "static" if feed.constant else "publishes on change"
        times = self._arrivals.get(feed, feed.recent_stamps)
        return f"{(len(times) - 1) / (times[-1] - times[0]):.3g} Hz" if len(times) > 1 and times[-1] > times[0] else ""

    def _qos(self, topic: str | None) -> list[str]:
        publishers = self._node.get_publishers_info_by_topic(self._node.resolve_topic_name(topic)) if topic else []
        return sorted(
            {
                ("reliable" if info.qos_profile.reliability == ReliabilityPolicy.RELIABLE else "best effort")
                + (", latched" if info.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL else ", volatile")
                for info in publishers
            }
        )

    def _server(self, command: Command) -> Line:
        if (finding := self._links.findings[command.key]).text:
            return Line(command.key, "wrong" if finding.mistake else "missing", finding.text, sound=False)
        text = f"{command.call.kind} {command.call.name}"
        if not command.call.action and command not in self._task.stop:
            text += ", which cannot be cancelled" + ("" if self._task.stop else "; add 'stop' if the robot has one")
        return Line(command.key, "found", text)

    def _expressions(self) -> Iterator[Line]:
        task, feeds = self._task, self._links.feeds
        state = [value for feed in feeds for value in feed.values or ()]
        known = len(state) == len(task.signature.variables)
        for key, expression in (("success", task.success), ("failure", task.failure), ("reward", task.reward)):
            if expression and not known:
                yield Line(key, "unknown", expression.text)
            elif expression and key == "reward":
                yield Line(key, f"{task.judge(state).reward:.4g}", expression.text)
            elif expression:
                yield Line(key, "true" if expression(state) else "false", expression.text)
