"""Where an episode is meant to lead: a task's goal, and the termination set of the option that is running."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, Ints, tight_kernel
from pearl_ros.abstraction.by_reference import by_reference
from pearl_ros.envs.handle import ENDED, RUNNING, TIMED_OUT, TIMED_OUT_WINNING, WON, CompiledHandle

# One more status, beside the link's: the option is over, and the episode goes on.
ARRIVED = 6


@by_reference
class GoalTest(NamedTuple):
    """A goal box, closed at both ends, which may be drawn wider or narrower than where the environment ends the task.

    `silent` says that the environment has no `is_success`, and `entry_suffices` that it does not end the task at all.
    `steps_inside` counts the steps that led into the box and did not end the episode.
    """

    low: Floats
    high: Floats
    margin: Floats
    silent: Bools
    entry_suffices: Bools
    steps_inside: Ints


@by_reference
class Target(NamedTuple):
    """The goal, a termination set of closed boxes (one to a row), and the intrinsic reward for reaching either.

    They are tested on `reading`, which is the state as `rounded` by `precision`.
    """

    goal: GoalTest
    low: Floats
    high: Floats
    reward: float
    precision: Floats
    reading: Floats


@tight_kernel
def judge(target: Target, handle: CompiledHandle, status: int) -> int:
    """The last step's status as the task sees it: WON only at its goal, and ARRIVED in the termination set."""
    goal, state = target.goal, target.reading
    inside, near = True, True
    for variable in range(len(goal.low)):
        state[variable] = _rounded(handle.state[variable], target.precision[variable])
        beyond = max(goal.low[variable] - state[variable], state[variable] - goal.high[variable])
        inside &= beyond <= 0
        near &= beyond <= goal.margin[variable]
    if inside and goal.entry_suffices[0]:
        return WON
    if status in (WON, TIMED_OUT_WINNING):
        return WON if near else ENDED if status == WON else TIMED_OUT
    if status == ENDED:
        return WON if goal.silent[0] and (inside or (near and handle.reward[0] > 0)) else ENDED
    goal.steps_inside[0] += inside
    return ARRIVED if status == RUNNING and in_boxes(target.low, target.high, state) else status


def rounded(states: Floats, precision: Floats) -> Floats:
    """Each variable at the nearest multiple of one over its `precision`. Where that is zero, it stays as it is."""
    if not precision.any():
        return states
    return np.where(precision > 0, np.rint(states * precision) / np.where(precision > 0, precision, 1.0) + 0.0, states)


@tight_kernel
def _rounded(value: float, precision: float) -> float:
    return float(np.rint(value * precision) / precision) if precision > 0 else value


@tight_kernel
def in_boxes(low: Floats, high: Floats, state: Floats) -> bool:
    for box in range(len(low)):
        inside = True
        for variable in range(low.shape[1]):
            inside &= low[box, variable] <= state[variable] <= high[box, variable]
        if inside:
            return True
    return False
