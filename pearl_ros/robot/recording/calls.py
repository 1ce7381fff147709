"""Skill calls that someone else made, each with the observation after it, as `SkillEnv` would have had it."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pearl_ros.envs.adapter import Step
from pearl_ros.robot.recording.transcript import Transcript
from pearl_ros.robot.skills.env import Ending
from pearl_ros.robot.skills.feeds import Feed, RobotClock, holds, state_of
from pearl_ros.robot.skills.task import Command, SkillTask

_STATES_KEPT = 200


@dataclass(eq=False)
class HeardCall:
    """A skill or a step of the reset. Whoever hears its end sets `ending`."""

    command: Command
    values: Sequence[float]
    began_at: float
    ending: Ending | None = None
    held_at: float | None = None  # when it had ended and its `until` held
    after: dict[Feed, list[float]] = field(default_factory=dict)


def note_call(
    task: SkillTask,
    transcript: Transcript,
    before: Sequence[float],
    label: int,
    values: Sequence[float],
    after: Sequence[float],
) -> None:
    """Add a step, unless the task was over before it: the person is then only clearing up."""
    if any(task.judge(before)[1:]):
        transcript.omit(f"{task.skills[label].key} began with the task already over; reset the scene")
        return
    reward, won, lost = task.judge(after)
    transcript.add(
        before, label, values, Step(np.array(after), reward, won or lost, False, won if task.success else None)
    )


class CallFollower:
    """Follows calls one at a time. Call `tick` often, and whenever a feed has heard something.

    Args:
        task: The robot's description.
        feeds: Its sources, which someone else feeds.
        clock: The robot's.
        transcript: Gets the steps.
    """

    def __init__(self, task: SkillTask, feeds: list[Feed], clock: RobotClock, transcript: Transcript) -> None:
        self._task, self._feeds, self._clock, self._transcript = task, feeds, clock, transcript
        self._calls: deque[HeardCall] = deque()
        self._before: list[float] | None = None  # the first of the calls
        self._at_rest = True
        self._states_at_rest: deque[tuple[float, list[float]]] = deque(maxlen=_STATES_KEPT)  # each with its time

    @property
    def busy(self) -> bool:
        return bool(self._calls)

    @property
    def is_observing(self) -> bool:
        """Whether a call has ended, and only its observation is awaited."""
        return self.busy and self._at_rest

    def begin(self, command: Command, values: Sequence[float], sent_at: float = math.inf) -> HeardCall | None:
        """None if it only repeats the call that is running, as a joystick's messages do.

        The news of a call may arrive after that of its effect, so the state before it is the last one by `sent_at`.
        """
        self.tick()
        call = HeardCall(command, values, self._clock.elapsed(), Ending.SUCCEEDED if command.call.topic else None)
        if self._calls and not (self._at_rest and len(self._calls) == 1):
            running = self._calls[-1]
            if running.command is command and (command.call.topic or running.values == values):
                return None
            self.drop(f"{command.key} began before {running.command.key} had ended and been observed")
            self._calls.append(call)
            self._start(None)  # it began in the middle of a motion
            return call
        self._calls.append(call)
        if len(self._calls) == 1:
            earlier = [state for time, state in self._states_at_rest if time <= sent_at]
            self._start(earlier[-1] if earlier else self._state())
        self.tick()
        return call

    def drop(self, cause: str) -> None:
        self._calls.clear()
        self._come_to_rest()
        self._transcript.omit(cause)

    def refuse(self, cause: str) -> None:
        """A call was made that is none of the described ones, or cannot be read."""
        self.tick(last_chance=True)
        self._transcript.misfit(cause)
        self.drop(cause)

    def finish(self) -> None:
        """Nothing more will be heard."""
        self.tick(last_chance=True)
        if self._calls and self._calls[0].command in self._task.skills:
            self.drop(f"{self._calls[0].command.key} had not ended and been observed when the recording did")

    def tick(self, last_chance: bool = False) -> None:
        if not self._calls and (state := self._state()):
            self._states_at_rest.append((self._clock.now(), state))
        if not self._calls or not (self._at_rest or self._has_ended(self._calls[0])):
            return
        call = self._calls[0]
        self._come_to_rest()
        for feed in [feed for feed in self._feeds if feed not in call.after]:
            lack, is_due = feed.lack(), last_chance or len(self._calls) > 1 or feed.overdue()
            # Only a stream must speak again. Any other source has had its time once the next call begins.
            if feed.values is not None and (not lack or (is_due and feed.on_change is not False and not feed.absence)):
                call.after[feed] = feed.values
            elif feed.overdue() or (
                len(self._calls) > 1 and self._calls[1].ending and not self._calls[1].command.call.topic
            ):
                self.drop(f"after {call.command.key}, observe.{feed.reading.name}: {lack}")
                return
        if len(call.after) == len(self._feeds):
            after = [value for feed in self._feeds for value in call.after[feed]]
            self._note(self._calls.popleft(), after)
            if self._calls:
                self._start(after)

    def _state(self) -> list[float] | None:
        return None if any(feed.values is None for feed in self._feeds) else state_of(self._feeds)

    def _start(self, before: list[float] | None) -> None:
        self._before, self._at_rest = before, False
        self._states_at_rest.clear()
        for feed in self._feeds:
            feed.begin(self._calls[0].command in self._task.skills)

    def _come_to_rest(self) -> None:
        if not self._at_rest:
            self._at_rest = True
            for feed in self._feeds:
                feed.end()

    def _has_ended(self, call: HeardCall) -> bool:
        command, now = call.command, self._clock.elapsed()
        if call.ending in (Ending.CANCELLED, Ending.LOST):
            self.drop(f"{command.key} {call.ending.value}")
        elif (
            call.held_at is None
            and call.ending
            and (call.ending is not Ending.SUCCEEDED or holds(command, call.values, self._feeds))
        ):
            call.held_at = now
        elif call.held_at is None and now - call.began_at > command.call.timeout:
            self.drop(f"{command.key} was not seen to end within its timeout of {command.call.timeout:g} s")
        return call.held_at is not None and now >= call.held_at + command.call.wait

    def _note(self, call: HeardCall, after: list[float]) -> None:
        if call.command not in self._task.skills:
            self._transcript.cut()
        elif self._before is None:
            self._transcript.omit(f"{call.command.key} began while the robot moved, or before a source had published")
        else:
            label = self._task.skills.index(call.command)
            note_call(self._task, self._transcript, self._before, label, call.values, after)
