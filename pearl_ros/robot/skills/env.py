"""A robot's skills as a Gymnasium environment."""

import enum
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

import numpy as np

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.envs.adapter import FlatEnv
from pearl_ros.errors import EpisodeInterrupted, PearlError
from pearl_ros.robot.interlock import Monitor
from pearl_ros.robot.skills.feeds import Feed, RobotClock, holds, state_of
from pearl_ros.robot.skills.task import Command, SkillTask

_MAX_FAILED_RESETS = 5  # in a row
_MIN_PATIENCE = 60.0  # wall seconds for which a reset waits for a source or a server
_RESET_PAUSE = 1.0  # seconds after one that failed


class Ending(enum.Enum):
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    REJECTED = "rejected"
    CANCELLED = "was cancelled"
    LOST = "lost its server"


class Request(Protocol):
    """A goal, a service call or a message that has been sent."""

    ending: Ending | None
    detail: str  # what its server said of a failure
    over: bool  # it can no longer be moving the robot, which a lost goal may

    def cancel(self) -> None: ...


class Robot(Protocol):
    """The environment's view of the ROS graph."""

    clock: RobotClock
    feeds: list[Feed]
    lack: str  # the first source or server that is not there
    mistake: str  # the first that is there with another type

    def absence(self, command: Command) -> str: ...

    def send(self, command: Command, message: Any) -> Request: ...


class SkillEnv(FlatEnv):
    """Each step sends one skill, waits for its end, and observes. `reset` and `step` may raise EpisodeInterrupted.

    Args:
        task: The robot's description.
        robot: Its sources and servers, whose callbacks run inside `monitor.news()`.
        monitor: Says when the robot may move.
    """

    def __init__(self, task: SkillTask, robot: Robot, monitor: Monitor) -> None:
        super().__init__(task.signature)
        self.last_stop = ""
        self.performing = False  # a command has been sent, and has not ended
        self._task, self._robot, self._monitor = task, robot, monitor
        self._request: Request | None = None
        self._sent = ""  # the key of that request
        self._may_be_moving = self._has_begun = False
        self._steps: int | None = None  # of the episode in progress
        self._failed_resets = 0
        timeouts = [it.call.timeout for it in task.commands] + [it.source.timeout for it in task.readings]
        self._patience = max(_MIN_PATIENCE, 2 * max(timeouts))
        task.judge([0.0] * len(task.signature.variables))  # which compiles now, and not while a stop waits its turn

    @property
    def busy(self) -> bool:
        """Whether something that was sent may still be running."""
        return self._request is not None and not self._request.over

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        with self._in_charge():
            self._get_ready()
            for command in self._task.reset:
                if command is None:
                    self._ask_operator()
                else:
                    self._reset_by(command)
            self._failed_resets = 0
            self._come_to_rest()
            # Resetting again would not mend a source, so this waits where a step would give up.
            self._monitor.wait_for(self._unobserved, self._patience)
            self._steps, self.last_stop = 0, ""
            return np.array(state_of(self._robot.feeds)), {}

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        command, values = self._checked(action)
        steps = self._steps
        with self._in_charge():
            if steps is None:
                raise EpisodeInterrupted("no episode is in progress; reset first")
            ending = self._perform(command, values, skill=True)
            self._wait(self._observed)
            state = state_of(self._robot.feeds)
            reward, won, lost = self._task.judge(state)
            truncated = not (won or lost) and steps + 1 >= self._task.description.horizon
            self._steps = None if won or lost or truncated else steps + 1
        info = {"skill": ending.value} | ({"is_success": won} if self._task.success else {})
        return np.array(state), reward, won or lost, truncated, info

    def halt(self, again: bool = False) -> None:
        """From any thread, cancel what is running, and send `stop` once, or `again` if the robot was ever armed."""
        with self._monitor.news():
            self._steps = None
            if self._request and not self._request.over:
                self._request.cancel()
            if self._may_be_moving or (again and self._has_begun):
                self._may_be_moving = False
                for command in self._task.stop:
                    self._robot.send(command, command.template.build((), self._robot.clock.now()))

    @contextmanager
    def _in_charge(self) -> Iterator[None]:
        """Callbacks run only while this thread waits, so that no stop slips in between a check and a send."""
        with self._monitor.news():
            self._steps = None
            try:
                yield
            except BaseException as error:
                self.last_stop = str(error) or type(error).__name__
                self.halt()
                self._come_to_rest()
                raise

    def _checked(self, action: Any) -> tuple[Command, list[float]]:
        try:
            label, values = self.split(action)
        except (LookupError, TypeError, ValueError):
            label = -1
        if not 0 <= label < len(self._task.skills) or len(values) != len(self.signature.labels[label].parameters):
            raise PearlError(f"{action!r} is not one of {', '.join(map(str, self.signature.labels))}")
        for parameter, value in zip(self.signature.labels[label].parameters, values.tolist(), strict=True):
            if not parameter.low <= value <= parameter.high:
                raise PearlError(f"{self.action_names[label]} was not sent: {value} is not within {parameter}")
        return self._task.skills[label], values.tolist()

    def _get_ready(self) -> None:
        def lack() -> str:
            if self._robot.mistake:
                raise PearlError(self._robot.mistake)
            unfinished = f"{self._sent} has not ended" if self.busy else ""
            return self._monitor.trouble() or self._robot.lack or unfinished

        self._monitor.wait_for(lack, self._patience)
        self._monitor.wait_until_ready()
        self._may_be_moving = self._has_begun = True

    def _ask_operator(self) -> None:
        self._set_off(skill=False)
        self._monitor.ask_operator("set the scene for a new episode")
        self._get_ready()  # the operator may have disarmed the robot to reach in

    def _reset_by(self, command: Command) -> None:
        ending = self._perform(command, command.values, skill=False)
        if ending is Ending.SUCCEEDED:
            return
        assert self._request
        cause = f"{command.key}: {command.call.name} answered '{self._request.detail or ending.value}'"
        self._failed_resets += 1
        if self._failed_resets >= _MAX_FAILED_RESETS:
            raise PearlError(f"{cause}; that is {self._failed_resets} failed resets in a row")
        self._sleep(_RESET_PAUSE)
        raise EpisodeInterrupted(cause)

    def _perform(self, command: Command, values: Sequence[float], skill: bool) -> Ending:
        """Send it, once, and wait for its end."""
        clock, call = self._robot.clock, command.call
        message = command.template.build(values, clock.now())
        self._monitor.check()
        if absence := self._robot.absence(command):
            raise EpisodeInterrupted(absence)
        self._set_off(skill)
        deadline = clock.elapsed() + call.timeout
        self._may_be_moving, self.performing, self._sent = True, True, command.key
        request = self._request = self._robot.send(command, message)

        def done() -> bool:
            if request.ending in (Ending.LOST, Ending.CANCELLED):
                raise EpisodeInterrupted(f"{command.key}: {call.name} {request.ending.value}")
            if request.ending and (request.ending is not Ending.SUCCEEDED or holds(command, values, self._robot.feeds)):
                return True
            if clock.elapsed() > deadline:
                what = f"'{call.until}' did not hold within" if request.ending else f"{call.name} overran"
                raise EpisodeInterrupted(f"{command.key}: {what} its timeout of {call.timeout:g} s")
            return False

        self._wait(done)
        self._sleep(call.wait)
        self._come_to_rest()
        assert request.ending
        return request.ending

    def _set_off(self, skill: bool) -> None:
        for feed in self._robot.feeds:
            feed.begin(skill)

    def _come_to_rest(self) -> None:
        self.performing = False
        for feed in self._robot.feeds:
            feed.end()

    def _lacking(self) -> list[tuple[Feed, str]]:
        lacks = [(feed, feed.lack()) for feed in self._robot.feeds]
        return [(feed, f"observe.{feed.reading.name} ({feed.reading.source.origin}): {it}") for feed, it in lacks if it]

    def _unobserved(self) -> str:
        self._monitor.check()
        return next((lack for _, lack in self._lacking()), "")

    def _observed(self) -> bool:
        lacking = self._lacking()
        for feed, lack in lacking:
            if feed.overdue():
                raise EpisodeInterrupted(lack)
        return not lacking

    def _sleep(self, seconds: float) -> None:
        end = self._robot.clock.elapsed() + seconds
        self._wait(lambda: self._robot.clock.elapsed() >= end)

    def _wait(self, done: Callable[[], bool]) -> None:
        self._monitor.check()
        while not done():
            self._monitor.pause()
            self._monitor.check()
