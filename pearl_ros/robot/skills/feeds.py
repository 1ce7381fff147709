"""What each source last said, and whether that is newer than the end of the last skill."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from pearl_ros.errors import PearlError
from pearl_ros.robot.frames import Frames
from pearl_ros.robot.skills.fields import OtherJoints
from pearl_ros.robot.skills.task import TF_PARTS, Command, Reading

_CLOCK_TIMEOUT = 10.0  # wall seconds
# A source is a stream once it has published so often, over so many seconds, while the robot was at rest.
_STREAM_MESSAGES, _STREAM_SPAN = 3, 0.5
_ECHO = 0.02  # seconds within which a second message may be a copy of the first
_IN_FLIGHT = 0.002  # seconds after a skill's end in which a message without a stamp may still be from before it
# A source that publishes on change has _SETTLE seconds to do so, or only _PROMPT once it has always been that prompt.
_SETTLE, _PROMPT, _PROMPT_SKILLS = 0.25, 0.005, 3
_LISTENING = "listening to how often it publishes"


class RobotClock:
    """The robot's time, which may be simulated, and so may stop or jump back.

    Args:
        now: The time of the robot's stamps, in seconds; zero until a simulator has given one.
        wall: The clock by which it is found to have stopped.
    """

    def __init__(self, now: Callable[[], float], wall: Callable[[], float] = time.monotonic) -> None:
        self.now, self._wall = now, wall
        self._last, self._elapsed, self._ticked_at = now(), 0.0, wall()

    def elapsed(self) -> float:
        """Seconds on it so far. They never fall."""
        now = self.now()
        if now != self._last:
            self._elapsed += max(0.0, now - self._last) if self._last else 0.0
            self._last, self._ticked_at = now, self._wall()
        return self._elapsed

    def trouble(self) -> str:
        self.elapsed()
        stopped = not self._last or self._wall() - self._ticked_at > _CLOCK_TIMEOUT
        return "simulated time is not running on /clock" if stopped else ""


class Feed:
    """One source's latest values.

    A stream must publish again after every skill. A source that publishes only on change keeps its last values.
    Unless the description says which it is, that is decided by listening while the robot is at rest.
    """

    def __init__(self, reading: Reading, clock: RobotClock) -> None:
        self.reading, self._source, self._clock = reading, reading.source, clock
        initial = self._source.initial
        self.values = None if initial is None else [initial[part] for part in reading.parts]
        self.on_change = True if initial is not None and self._source.on_change is None else self._source.on_change
        self.absence = ""  # why the graph has no such source now
        self.fault = ""  # why the latest message was of no use
        self.mistake = ""  # what a message has shown to be wrong with the description
        self.constant = False  # as a static transform is
        self.recent_stamps: deque[float] = deque(maxlen=100)
        self._stamp: float | None = None
        self._tf_stamp: float | None = None
        self._heard = -math.inf
        self._mark, self._mark_stamp = clock.elapsed(), clock.now()
        self._at_rest, self._in_skill = True, False
        self._spoke = self._changed = False  # since the mark
        self._first_at_rest = self._last_at_rest = -math.inf
        self._count_at_rest = self._prompt_skills = 0
        self._lateness = 0.0  # the longest that a change has come after its skill's end

    def hear(self, values: Sequence[float], stamp: float | None) -> None:
        """Take a message. `stamp` is None if it has none."""
        if not all(map(math.isfinite, values)):
            self.reject("its latest message has a NaN or an infinity")
            return
        now = self._heard = self._clock.elapsed()
        changed = self.values != list(values)
        self._changed |= changed
        self.values, self._stamp, self.fault, self._spoke = list(values), stamp, "", True
        if stamp is not None:
            self.recent_stamps.append(stamp)
        if not self._at_rest:
            return
        if changed and self._in_skill and now - self._mark < self._source.timeout:
            self._lateness = max(self._lateness, now - self._mark)
        if now - self._last_at_rest > _ECHO:
            if now - self._last_at_rest > self._source.timeout:
                self._first_at_rest, self._count_at_rest = now, 0
            self._last_at_rest, self._count_at_rest = now, self._count_at_rest + 1
            streams = self._count_at_rest >= _STREAM_MESSAGES and now - self._first_at_rest >= _STREAM_SPAN
            if streams and self._source.on_change is None:
                self.on_change = False

    def hear_message(self, message: Any) -> None:
        if self.mistake:
            return
        stamp: Any = getattr(getattr(message, "header", message), "stamp", None)
        try:
            values = [read(message) for read in self.reading.readers]
        except IndexError:
            self.reject("a list in its latest message is too short for the field")
        except OtherJoints as other:
            if self.values is None:
                self.reject(str(other))
        except PearlError as mistake:
            self.values, self.mistake = None, str(mistake)
        else:
            self.hear(values, (stamp.sec + stamp.nanosec * 1e-9 or None) if hasattr(stamp, "nanosec") else None)

    def look_up(self, frames: Frames) -> None:
        """Hear its transform, if that is news."""
        if transform := frames.lookup(*self._source.tf or ()):
            pose = dict(zip(TF_PARTS, [*transform.translation.tolist(), transform.yaw], strict=True))
            values = [pose[part] for part in self.reading.parts]
            if (transform.stamp, values) != (self._tf_stamp, self.values):  # the stamp is only the oldest link's
                self._tf_stamp, self.constant = transform.stamp, transform.stamp is None
                self.hear(values, transform.stamp or None)

    def reject(self, fault: str) -> None:
        self.values, self.fault = None, fault

    def begin(self, skill: bool) -> None:
        """The robot starts to move, in a skill or in a reset."""
        self._decide()
        self._at_rest, self._in_skill, self._last_at_rest = False, skill, -math.inf
        self._set_mark()

    def end(self) -> None:
        """It has come to rest. Only what is newer than this will do."""
        self._prompt_skills += self._in_skill and self._changed and not self._at_rest
        self._at_rest = True
        self._set_mark()

    def lack(self) -> str:
        """Why `values` may not be used yet; empty if they may."""
        self._decide()
        now = self._clock.elapsed()
        self._mark_stamp = min(self._mark_stamp, self._clock.now())  # a simulator's reset may turn its clock back
        if trouble := self.mistake or self.absence or self.fault:
            return trouble
        if self.values is None:
            return "it has published nothing; if it publishes only on change, latch it or give it 'initial'"
        if self.constant:
            return ""
        if self.on_change:
            settled = now - self._mark >= self._patience() or (self._changed and self._source.settle is None)
            return "" if settled or not self._at_rest else "waiting for it to settle"
        settle = self._source.settle or 0.0
        if not self._spoke or (self._stamp is None and self._heard - self._mark < max(settle, _IN_FLIGHT)):
            if self.on_change is None:
                return _LISTENING
            return "it has published nothing new; if it publishes only on change, set 'on_change: true'"
        if self._stamp is not None and self._stamp <= self._mark_stamp + settle:
            age = self._clock.now() - self._stamp
            return f"its latest stamp is {age:.3g} s old; check its delay, the clocks and 'use_sim_time'"
        return _LISTENING if self.on_change is None and self._at_rest else ""

    def overdue(self) -> bool:
        """Whether it has had all the time that it is given."""
        return self._clock.elapsed() - self._mark > self._source.timeout + (self._source.settle or 0.0) + _PROMPT

    def _patience(self) -> float:
        if self._source.settle is not None:
            return self._source.settle
        if self._in_skill and self._prompt_skills >= _PROMPT_SKILLS and self._lateness <= _PROMPT:
            return _PROMPT
        return min(max(_SETTLE, 1.5 * self._lateness), self._source.timeout)

    def _decide(self) -> None:
        silent = self._clock.elapsed() - self._heard > self._source.timeout
        if self.on_change is None and self.values is not None and silent:
            self.on_change = True

    def _set_mark(self) -> None:
        self._mark, self._mark_stamp = self._clock.elapsed(), self._clock.now()
        self._spoke = self._changed = False


def state_of(feeds: Sequence[Feed]) -> list[float]:
    """Their latest values, with NaN for those that have none."""
    return [value for feed in feeds for value in feed.values or [math.nan] * len(feed.reading.parts)]


def holds(command: Command, parameters: Sequence[float], feeds: Sequence[Feed]) -> bool:
    """Whether its `until` does, by what has been heard since it was sent."""
    if command.until is None:
        return True
    owners = [feed for feed in feeds for _ in feed.reading.parts]
    lacking = any(owners[index].lack() for index in command.until.variables if index < len(owners))
    return not lacking and bool(command.until([*state_of(feeds), *parameters]))
