"""A drive by teleoperation, as the moves that the agent could have made."""

import math

import numpy as np

from pearl_ros.envs.adapter import Adapter, Step
from pearl_ros.robot.recording.transcript import Transcript
from pearl_sim.mobile.navigation import Navigation

_EAST, _NORTH, _WEST, _SOUTH = range(4)
# A move is made once the robot is this share of a stride ahead. Beyond the second, it was carried, or has slipped away.
_AHEAD, _OUT_OF_REACH = 0.8, 3.0
_NEAR_START = 0.3  # metres


class DriveFollower:
    """The agent moves along the axes and a person in curves, so the steps are a staircase that follows the robot.

    They keep the map's margin, as the agent's own would.

    Args:
        task: The map and the errand.
        transcript: Gets the steps.
    """

    def __init__(self, task: Navigation, transcript: Transcript) -> None:
        self._task, self._transcript, self._adapter = task, transcript, Adapter(task)
        self._shortest = self._adapter.signature.labels[0].parameters[0].low
        self._state = np.zeros(len(task.variable_names))
        self._in_episode = self._has_arrived = False

    def cut(self) -> None:
        """The next episode begins wherever the robot then is."""
        self._transcript.cut()
        self._in_episode = self._has_arrived = False

    def hear(self, position: tuple[float, float] | None) -> None:
        """Take where the robot is on the map now, if that is known."""
        task = self._task
        if position is None or (self._has_arrived and math.dist(position, task.start) > _NEAR_START):
            return
        if self._in_episode and math.dist(position, self._state[:2]) > _OUT_OF_REACH * task.stride:
            self._transcript.omit("the robot has jumped, or has gone where the map does not let the agent follow")
            self._in_episode = False
        if not self._in_episode:
            if task.floor.clearance(position) >= task.keep:
                self._state, self._in_episode, self._has_arrived = np.zeros_like(self._state), True, False
                self._state[:2] = position
            return
        while self._in_episode and self._move_towards(position):
            pass

    def _move_towards(self, position: tuple[float, float]) -> bool:
        """Where the robot has reached a place or the target, the steps catch up with it however near it is."""
        task, gap = self._task, position - self._state[:2]
        there = np.array([*position, *self._state[2:]])
        is_event = task.arrive(there, False)[1] or (there[2:] != self._state[2:]).any()
        if np.abs(gap).max() < _AHEAD * task.stride and not is_event:
            return False
        for axis in np.argsort(-np.abs(gap)).tolist():
            label = (_EAST, _NORTH)[axis] if gap[axis] > 0 else (_WEST, _SOUTH)[axis]
            distance = min(max(abs(gap[axis]), self._shortest), task.stride)
            end, blocked = task.aim(self._state[:2].tolist(), self._adapter.action(label, [distance]))
            if not blocked and math.dist(end, position) < math.hypot(*gap) - 1e-6:
                before, self._state = self._state, np.array([*end, *self._state[2:]])
                reward, won = task.arrive(self._state, False)
                self._transcript.add(before.tolist(), label, [distance], Step(self._state, reward, won, False, won))
                self._in_episode, self._has_arrived = not won, won
                return True
        return False
