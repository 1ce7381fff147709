"""Where an episode is meant to lead: a task's goal, and the termination set of the option that is running."""

from __future__ import annotations

from typing import NamedTuple

from pearl_ros.abstraction.arrays import Bools, Floats, Ints, tight_kernel
from pearl_ros.envs.handle import ENDED, RUNNING, TIMED_OUT, TIMED_OUT_WINNING, WON, CompiledHandle

# One more status, beside the link's: the option is over, and the episode goes on.
ARRIVED = 6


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


class Target(NamedTuple):
    """The goal, a termination set of closed boxes (one to a row), and the intrinsic reward for reaching either."""

    goal: GoalTest
    low: Floats
    high: Floats
    reward: float


@tight_kernel
def judge(target: Target, handle: CompiledHandle, status: int) -> int:
    """The last step's status as the task sees it: WON only at its goal, and ARRIVED in the termination set."""
    goal = target.goal
    inside, near = True, True
    for variable in range(len(goal.low)):
        beyond = max(goal.low[variable] - handle.state[variable], handle.state[variable] - goal.high[variable])
        inside &= beyond <= 0
        near &= beyond <= goal.margin[variable]
    if inside and goal.entry_suffices[0]:
        return WON
    if status in (WON, TIMED_OUT_WINNING):
        return WON if near else ENDED if status == WON else TIMED_OUT
    if status == ENDED:
        return WON if goal.silent[0] and (inside or (near and handle.reward[0] > 0)) else ENDED
    goal.steps_inside[0] += inside
    return ARRIVED if status == RUNNING and in_boxes(target.low, target.high, handle.state) else status


@tight_kernel
def in_boxes(low: Floats, high: Floats, state: Floats) -> bool:
    for box in range(len(low)):
        inside = True
        for variable in range(low.shape[1]):
            inside &= low[box, variable] <= state[variable] <= high[box, variable]
        if inside:
            return True
    return False
