"""The mobile base as the bridge's worker sees it: calls that block, and raise if the robot must stop."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from pearl_ros.errors import EpisodeInterrupted, PearlError
from pearl_ros.robot.mobile.locator import Locator
from pearl_ros.robot.mobile.poses import Points, Pose
from pearl_ros.robot.mobile.safety import COMMAND_TIMEOUT, EMERGENCY, NOT_ARMED, Command
from pearl_ros.robot.mobile.senses import Odometry, Senses

_FILTER_LOST = 2.0  # wall seconds of silence that end a step; the robot is stopped long before
_PATIENCE = 60.0  # wall seconds to wait for a sensor or a peer. A person is waited for without end.
_MAP_JUMP = 0.3  # metres of correction that spoil a step


class Reading(NamedTuple):
    odometry: Odometry
    pose: Pose  # on the map
    obstacles: Points  # in the robot's frame


class Base:
    """Callbacks feed `senses`, `locator` and the `hear_` methods inside `with base.news():`; one worker does the rest.

    `send` passes a command to the safety filter. `abandoned` says why the call in progress is no longer wanted.
    """

    def __init__(self, senses: Senses, send: Callable[[Command], None], abandoned: Callable[[], str]) -> None:
        self.senses, self.locator = senses, Locator(senses)
        self.waiting_for = ""
        self.incident = ""  # the first trouble since the robot was last ready
        self._send, self._abandoned = send, abandoned
        self._changed = threading.Condition()
        self._filter_reason = ""
        self._filter_heard = -math.inf
        self._operator_asked = False
        self._last: Reading | None = None

    @contextmanager
    def news(self) -> Iterator[None]:
        with self._changed:
            yield
            self._changed.notify_all()

    def hear_filter(self, reason: str) -> None:
        self._filter_reason, self._filter_heard = reason, self.senses.wall()
        self.incident = self.incident or reason

    def hear_operator(self) -> bool:
        """The operator says that the robot is at the start. False if nobody had asked."""
        asked, self._operator_asked = self._operator_asked, False
        return asked

    def must_stop_by_itself(self) -> bool:
        """Whether the filter has just fallen silent with the robot free to move, so the bridge must send zeros."""
        silence = self.senses.wall() - self._filter_heard
        return not self._filter_reason and COMMAND_TIMEOUT < silence < COMMAND_TIMEOUT + _FILTER_LOST

    def trouble(self) -> str:
        """Why the robot cannot be driven now. It is remembered, for it spoils the episode even between two steps."""
        with self._changed:
            silent = self.senses.wall() - self._filter_heard > _FILTER_LOST
            trouble = "the safety filter is silent" if silent else self.senses.trouble() or self._filter_reason
            self.incident = self.incident or trouble
            return trouble

    def wait_until_ready(self) -> None:
        with self._changed:
            self.wait_for(self.trouble)
            self.incident, self._last = "", None

    def ask_operator(self, request: str) -> None:
        """Wait for `robot/ready`, with the base left to the operator."""
        with self._changed:
            self._operator_asked = True
            try:
                self.wait_for(lambda: f"{request}, then call robot/ready" if self._operator_asked else "", math.inf)
            finally:
                self._operator_asked = False

    def wait_for(self, lack: Callable[[], str], patience: float = _PATIENCE) -> None:
        """Wait until `lack` no longer names something that is missing."""
        with self._changed:
            since = self.senses.wall()
            try:
                while missing := lack():
                    self.waiting_for = missing
                    if missing in (NOT_ARMED, EMERGENCY):
                        since = self.senses.wall()
                    elif self.senses.wall() - since > patience:
                        raise PearlError(f"gave up after {patience:g} s: {missing}")
                    if reason := self._abandoned():
                        raise EpisodeInterrupted(reason)
                    self.pause()
            finally:
                self.waiting_for = ""

    def locate(self) -> Pose | None:
        with self._changed:
            return self.locator.pose()

    def read(self) -> Reading:
        with self._changed:
            self._check()
            odometry, pose = self.senses.odometry, self.locator.pose()
            if odometry is None or pose is None:
                raise EpisodeInterrupted("the robot's pose on the map is not known")
            if last := self._last:
                expected = last.pose.to_parent(last.odometry.pose.to_local(odometry.pose.position))
                if abs(pose.position - expected) > _MAP_JUMP:
                    raise EpisodeInterrupted(f"localisation jumped by {abs(pose.position - expected):.2f} m")
            self._last = Reading(odometry, pose, self.senses.obstacles())
            return self._last

    def drive(self, reading: Reading, speed: float, turn_rate: float) -> Reading:
        """Answer a reading with a command, and return the next one. So motion follows the robot's clock, not ours."""
        command, sent = Command(reading.odometry.stamp, speed, turn_rate), -math.inf
        with self._changed:
            while True:
                if self.senses.wall() - sent >= COMMAND_TIMEOUT / 3:
                    self._send(command)
                    sent = self.senses.wall()
                if self.senses.odometry is not reading.odometry:
                    return self.read()
                self.pause()
                self._check()

    def halt(self) -> None:
        with self._changed:
            self._send(Command(self.senses.now()))

    def pause(self) -> None:
        """Let the callbacks run until there is news, or for a moment."""
        self._changed.wait(COMMAND_TIMEOUT / 3)

    def _check(self) -> None:
        if reason := self.trouble() or self.incident or self._abandoned():
            raise EpisodeInterrupted(reason)
