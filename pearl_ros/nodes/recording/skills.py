"""Recording a person who calls a described robot's skills: by typing them, or through ROS."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from pearl_ros.envs.adapter import Adapter
from pearl_ros.errors import EpisodeInterrupted, PearlError
from pearl_ros.nodes.graph import every, open_node, spinning
from pearl_ros.nodes.recording.keyboard import typed_lines
from pearl_ros.nodes.recording.overhearing import Overhearing, Tap
from pearl_ros.nodes.skills.station import Station
from pearl_ros.robot.recording.calls import CallFollower, note_call
from pearl_ros.robot.recording.transcript import Transcript
from pearl_ros.robot.recording.typed import NEXT, QUIT, RESET, STATE, read_call
from pearl_ros.robot.skills.feeds import state_of
from pearl_ros.robot.skills.task import SkillTask

_EVERY_MESSAGE = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)  # from any publisher
_TICK = 0.02
_ECHO = 0.2  # seconds for which its own call may still be heard
_DISCOVERY = 5.0  # seconds after which what is still missing is named


def record_skills(task: SkillTask, transcript: Transcript, namespace: str, stop: threading.Event) -> None:
    """Until `stop`, `quit` or the end of the input. Nothing is sent but what is typed."""
    with ExitStack() as stack:
        if virtual := task.description.virtual:
            from pearl_ros.nodes.skills.virtual_cell import running_cell  # which needs PyBullet

            stack.enter_context(running_cell(namespace, virtual))
        node = stack.enter_context(open_node("pearl_record", namespace))
        recorder = _Recorder(node, task, transcript, stop)
        stack.enter_context(spinning(node))
        stack.callback(recorder.finish)
        recorder.greet()
        for line in typed_lines(stop):
            recorder.obey(line)
    if recorder.failure:
        raise recorder.failure


class _Recorder:
    def __init__(self, node: Node, task: SkillTask, transcript: Transcript, stop: threading.Event) -> None:
        self.failure: PearlError | None = None  # in a callback, such as a full disk
        self._task, self._transcript, self._stop, self._tell = task, transcript, stop, transcript.tell
        self._reset_steps = list(task.reset)
        self._station = Station(node, task, bool(task.description.virtual), lambda: "stopped" * stop.is_set())
        self._monitor, self._links, self._env = self._station.monitor, self._station.links, self._station.env
        self._follower = CallFollower(task, self._links.feeds, self._links.clock, transcript)
        self._overhearing = Overhearing(task, self._follower, node.resolve_topic_name)
        task.reset.clear()  # so that the environment's reset only observes
        for tap in self._overhearing.taps:
            node.create_subscription(tap.type, tap.topic, partial(self._hear, tap), _EVERY_MESSAGE)
        every(node, _TICK, self._tick)

    def greet(self) -> None:
        """Wait until the sources are known, so that the first step is not lost."""
        since, told = time.monotonic(), False
        with self._monitor.news():
            while (lack := self._lack()) and not self._stop.is_set():
                if self._links.mistake:
                    raise PearlError(self._links.mistake)
                if not told and (told := time.monotonic() - since > _DISCOVERY):
                    self._tell(f"waiting: {lack}")
                self._monitor.pause()
        if not self._stop.is_set():
            calls = [
                " ".join([label.name, *(it.name.upper() for it in label.parameters)])
                for label in self._env.signature.labels
            ]
            self._tell(
                f"Recording. Call the skills through ROS, or type: {', '.join([*calls, RESET, NEXT, STATE, QUIT])}"
            )
            self.obey(STATE)

    def obey(self, line: str) -> None:
        with self._monitor.news():
            signature, state = self._task.signature, state_of(self._links.feeds)
            if line == STATE:
                self._tell("  ".join(f"{name}={value:.3f}" for name, value in zip(signature.names, state, strict=True)))
            elif line == NEXT:
                self._transcript.cut()
            elif refusal := self._refusal(line):
                self._tell(f"not sent: {refusal}")
            else:
                with self._in_charge():
                    self._reset() if self._is_reset(line) else self._call(line)

    def finish(self) -> None:
        """A step whose skill has ended is still given the time to be observed."""
        with self._monitor.news():
            while self._follower.is_observing and not self.failure:
                self._monitor.pause()
            self._follower.finish()
            self._overhearing.deaf = True
        self._station.part()

    def _is_reset(self, line: str) -> bool:
        return line == RESET and RESET not in self._env.action_names

    def _refusal(self, line: str) -> str:
        """A call is never held back until the robot is ready, as it would then move when nobody expects it."""
        try:
            if not self._is_reset(line):
                read_call(line, self._task.signature, state_of(self._links.feeds))
        except PearlError as error:
            return str(error)
        busy = "another call is still running" * (self._follower.busy or self._env.busy)
        return self._monitor.trouble() or self._links.lack or busy

    def _reset(self) -> None:
        self._transcript.cut()
        self._task.reset[:] = self._reset_steps
        try:
            self._env.reset()
        finally:
            self._task.reset.clear()
        self.obey(STATE)

    def _call(self, line: str) -> None:
        before = self._env.reset()[0].tolist()
        try:
            label, values = read_call(line, self._task.signature, before)
        except PearlError as error:
            self._tell(f"not sent: {error}")
            return
        after, *_, info = self._env.step(Adapter(self._env).action(label, values))
        note_call(self._task, self._transcript, before, label, values, after.tolist())
        if info["skill"] != "succeeded":
            self._tell(f"{self._env.action_names[label]} {info['skill']}")

    @contextmanager
    def _in_charge(self) -> Iterator[None]:
        self._overhearing.deaf = True
        try:
            yield
        except EpisodeInterrupted as error:
            self._transcript.omit(str(error))
        finally:
            end = time.monotonic() + _ECHO
            while time.monotonic() < end:
                self._monitor.pause()
            self._overhearing.deaf = False

    def _lack(self) -> str:
        lacks = (f"observe.{feed.reading.name}: {feed.lack()}" for feed in self._links.feeds if feed.lack())
        return self._links.lack or next(lacks, "")

    def _hear(self, tap: Tap, message: Any) -> None:
        with self._listening():
            tap.hear(message)

    def _tick(self) -> None:
        with self._listening():
            self._follower.tick()

    @contextmanager
    def _listening(self) -> Iterator[None]:
        with self._monitor.news():
            try:
                yield
            except PearlError as error:
                self.failure = error
                self._stop.set()
