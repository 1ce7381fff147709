"""A described robot on the ROS graph: its sources, its servers, and which of them are missing."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.parameter import Parameter

from pearl_ros.errors import did_you_mean
from pearl_ros.nodes.graph import every
from pearl_ros.nodes.graph.subscriptions import MatchingSubscription
from pearl_ros.nodes.robot.tf import listen_to_tf
from pearl_ros.nodes.skills.ports import PORTS, SEND_GOAL, Port, Sent, port_name
from pearl_ros.robot.interlock import Monitor
from pearl_ros.robot.skills.feeds import Feed, RobotClock
from pearl_ros.robot.skills.interfaces import type_name
from pearl_ros.robot.skills.task import Command, SkillTask

_SURVEY_PERIOD = 0.1


class Finding(NamedTuple):
    """What is wrong with a source or a server. A `mistake` is in the description, so waiting will not mend it."""

    text: str = ""
    mistake: bool = False


class Links:
    """The `Robot` of a `SkillEnv`. Making it sends nothing.

    `tf_period` is the least time between two look-ups in tf that nothing is waiting for.
    """

    def __init__(self, node: Node, task: SkillTask, monitor: Monitor, tf_period: float = 0.05) -> None:
        self._node, self._task, self._monitor, self._tf_period = node, task, monitor, tf_period
        if task.description.use_sim_time:
            node.set_parameters([Parameter("use_sim_time", value=True)])
        self.clock = RobotClock(lambda: node.get_clock().now().nanoseconds * 1e-9)
        self.feeds = [Feed(reading, self.clock) for reading in task.readings]
        self.findings: dict[str, Finding] = {}  # by key
        self.lack, self.mistake = "looking for the robot", ""
        self._running: list[Sent] = []
        self._ports: dict[tuple[str, str], Port] = {}
        for command in task.commands:
            kind, name = command.call.kind, command.call.name
            if (kind, name) not in self._ports:
                self._ports[kind, name] = PORTS[kind](node, monitor, port_name(node, command), command.interface)
        for feed in self.feeds:
            if topic := feed.reading.source.topic:
                depth = feed.reading.queue_depth
                MatchingSubscription(node, feed.reading.message_type, topic, partial(self._hear, feed), depth)
        self._tf_feeds = [feed for feed in self.feeds if feed.reading.source.tf]
        self._looked_up = 0.0
        if self._tf_feeds:
            self._frames = listen_to_tf(node, self._tf_news, task.description.tf_topic)
        every(node, _SURVEY_PERIOD, self._survey)

    def absence(self, command: Command) -> str:
        finding = self._find_server(command).text
        return finding and f"{command.key}: {finding}"

    def send(self, command: Command, message: Any) -> Sent:
        sent = self._port(command).send(message, command.call.timeout)
        self._running.append(sent)
        return sent

    def _port(self, command: Command) -> Port:
        return self._ports[command.call.kind, command.call.name]

    def _hear(self, feed: Feed, message: Any) -> None:
        with self._monitor.news():
            feed.hear_message(message)

    @contextmanager
    def _tf_news(self) -> Iterator[None]:
        with self._monitor.news():
            yield
            if time.monotonic() - self._looked_up > self._tf_period or any(feed.lack() for feed in self._tf_feeds):
                self._look_up_frames()

    def _look_up_frames(self) -> None:
        self._looked_up = time.monotonic()
        for feed in self._tf_feeds:
            feed.look_up(self._frames)

    def _survey(self) -> None:
        with self._monitor.news():
            self._look_up_frames()
            self._running = [sent for sent in self._running if not sent.over]
            for sent in self._running:
                sent.watch()
            for feed in self.feeds:
                finding = self._find_frames(feed) if feed.reading.source.tf else self._find_publisher(feed)
                self.findings[f"observe.{feed.reading.name}"], feed.absence = finding, finding.text
            self.findings |= {command.key: self._find_server(command) for command in self._task.commands}
            wrong = [(f"{key}: {it.text}", it.mistake) for key, it in self.findings.items() if it.text]
            self.lack = next((text for text, _ in wrong), "")
            self.mistake = next((text for text, mistake in wrong if mistake), "")

    def _find_frames(self, feed: Feed) -> Finding:
        if feed.values is not None:
            return Finding()
        frames, known = [name.lstrip("/") for name in feed.reading.source.tf or ()], self._frames.names
        if not known:
            return Finding(f"nothing is published on {self._task.description.tf_topic}")
        for frame in frames:
            if frame not in known:
                return Finding(f"tf has no frame {frame}. {did_you_mean(frame, known)}")
        return Finding(f"tf does not join {' and '.join(frames)}")

    def _find_publisher(self, feed: Feed) -> Finding:
        if feed.mistake:
            return Finding(feed.mistake, mistake=True)
        node, wanted = self._node, type_name(feed.reading.message_type)
        name = node.resolve_topic_name(feed.reading.source.topic)
        offered = {info.topic_type for info in node.get_publishers_info_by_topic(name)}
        if wanted in offered:
            return Finding()
        return _finding(f"nothing publishes {name}", name, wanted, offered, self._topics(node.count_publishers))

    def _find_server(self, command: Command) -> Finding:
        node, port, kind = self._node, self._port(command), command.call.kind
        if port.is_ready():
            return Finding()
        wanted = type_name(port.interface)
        if kind == "topic":
            offered = {info.topic_type for info in node.get_subscriptions_info_by_topic(port.name)}
            missing = f"nothing subscribes to {port.name}" + " without asking for latching" * (wanted in offered)
            return _finding(missing, port.name, wanted, offered, self._topics(node.count_subscribers))
        servers = {
            name.removesuffix(SEND_GOAL): {each.removesuffix("_SendGoal") for each in types}
            for name, types in node.get_service_names_and_types()
            if (name.endswith(SEND_GOAL) if kind == "action" else "/_action/" not in name)
        }
        offered = servers.get(port.name, set())
        return _finding(f"nothing serves the {kind} {port.name}", port.name, wanted, offered, servers)

    def _topics(self, count: Any) -> dict[str, set[str]]:
        return {name: set(types) for name, types in self._node.get_topic_names_and_types() if count(name)}


def _finding(missing: str, name: str, wanted: str, offered: set[str], others: dict[str, set[str]]) -> Finding:
    if wrong := sorted(offered - {wanted}):
        return Finding(f"{name} is not a {wanted}. Did you mean the type '{wrong[0]}'?", mistake=True)
    alike = [other for other, types in others.items() if other != name and wanted in types]
    return Finding(f"{missing}. {did_you_mean(name, alike)}" if alike else missing)
