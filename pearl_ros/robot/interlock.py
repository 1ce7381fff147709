"""What lets any robot move, and what stops it: arming, the emergency stop, the operator and the learner."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pearl_ros.errors import EpisodeInterrupted, PearlError

NOT_ARMED = "not armed; call robot/arm"
EMERGENCY = "emergency stop; call robot/release, then robot/arm"

_PATIENCE = 60.0  # wall seconds to wait for a sensor or a peer. A person is waited for without end.
_PAUSE = 0.05  # wall seconds for which a wait goes without looking at the clock

Cause = Callable[[], str]  # says what is wrong; empty if nothing is


def nothing_wrong() -> str:
    return ""


class Interlock:
    """Arming and the emergency stop.

    Args:
        armed: Whether the robot may move without a call to `arm`.
        objection: Why it must not be armed, such as another node that commands it.
    """

    def __init__(self, armed: bool = False, objection: Cause = nothing_wrong) -> None:
        self.armed, self.emergency = armed, False
        self._objection = objection

    def arm(self) -> str:
        """Why arming is refused; empty if the robot is now armed."""
        refusal = EMERGENCY if self.emergency else self._objection()
        self.armed = not refusal
        return refusal

    def disarm(self) -> None:
        self.armed = False

    def emergency_stop(self) -> None:
        """It latches, and disarms, so that releasing it moves nothing."""
        self.emergency, self.armed = True, False

    def release(self) -> None:
        self.emergency = False

    def reason(self) -> str:
        """Why the robot may not move; empty if it may."""
        return EMERGENCY if self.emergency else "" if self.armed else NOT_ARMED


def abandonment(stopping: Callable[[], bool], learner_silence: Callable[[], float], learner_timeout: float) -> Cause:
    """Why the call in progress is no longer wanted: its node is `stopping`, or the learner has been silent too long."""

    def cause() -> str:
        if stopping():
            return "the bridge is shutting down"
        return "the learner has gone" if learner_silence() > learner_timeout else ""

    return cause


class Monitor:
    """The waits of the one thread that moves a robot. They raise EpisodeInterrupted as soon as it must stop.

    Callbacks change what the waits look at inside `with monitor.news():`.

    Args:
        trouble: Why the robot may not move now: `Interlock.reason`, and whatever its sensors add.
        abandoned: Why the call in progress is no longer wanted; see `abandonment`.
        wall: The clock by which waits are given up.
    """

    def __init__(self, trouble: Cause, abandoned: Cause, wall: Callable[[], float] = time.monotonic) -> None:
        self.waiting_for = ""
        self.incident = ""  # the first trouble since the robot was last ready
        self._trouble, self._abandoned, self._wall = trouble, abandoned, wall
        self._changed = threading.Condition()
        self._operator_asked = False

    @contextmanager
    def news(self) -> Iterator[None]:
        with self._changed:
            yield
            self._changed.notify_all()

    def trouble(self) -> str:
        """Why the robot may not move now. It is remembered, for it spoils the episode even between two steps."""
        with self._changed:
            trouble = self._trouble()
            self.incident = self.incident or trouble
            return trouble

    def check(self) -> None:
        """Raise if the robot must stop, or has had to since it was last ready."""
        if reason := self.trouble() or self.incident or self._abandoned():
            raise EpisodeInterrupted(reason)

    def wait_until_ready(self) -> None:
        """Wait until there is no trouble, and forget what there was. Every reset begins with this."""
        with self._changed:
            self.wait_for(self.trouble)
            self.incident = ""

    def ask_operator(self, request: str) -> None:
        """Wait for `robot/ready`, with the robot left to the operator."""
        with self._changed:
            self._operator_asked = True
            try:
                self.wait_for(lambda: f"{request}, then call robot/ready" if self._operator_asked else "", math.inf)
            finally:
                self._operator_asked = False

    def hear_operator(self) -> bool:
        """The operator has done as asked. False if nobody had asked."""
        with self.news():
            asked, self._operator_asked = self._operator_asked, False
        return asked

    def wait_for(self, lack: Cause, patience: float = _PATIENCE) -> None:
        """Wait, with the robot at rest, until `lack` no longer names something that is missing."""
        with self._changed:
            since = self._wall()
            try:
                while missing := lack():
                    self.waiting_for = missing
                    if missing in (NOT_ARMED, EMERGENCY):
                        since = self._wall()
                    elif self._wall() - since > patience:
                        raise PearlError(f"gave up after {patience:g} s: {missing}")
                    if reason := self._abandoned():
                        raise EpisodeInterrupted(reason)
                    self.pause()
            finally:
                self.waiting_for = ""

    def pause(self) -> None:
        """Let the callbacks run until there is news, or for a moment."""
        with self._changed:
            self._changed.wait(_PAUSE)
