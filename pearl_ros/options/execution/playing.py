"""One greedy episode for a stated goal, step by step, exactly as `policy()` would play it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.data.buffer import ReplayBuffer, add_state
from pearl_ros.envs.handle import ABORTED, RUNNING, WON
from pearl_ros.options.execution.task import Task
from pearl_ros.options.goals import Condition
from pearl_ros.policy.chain import Position

# Where the noise is given, an episode has failed once so many steps in a row have changed nothing.
PATIENCE = 5


class Played(NamedTuple):
    """`takeovers` has each leg that took over, with the state in which it did."""

    steps: ReplayBuffer
    takeovers: list[tuple[int, Floats]]
    won: bool


def play_to(goal: Condition, task: Task, start: Position, max_steps: int, noise: Floats | None = None) -> Played:
    """An episode that is interrupted is begun again. One that starts at the goal is won in no steps."""
    status = ABORTED
    while status == ABORTED:
        task.restart()
        steps = ReplayBuffer.empty(start.chain.spacats[0].signature, max_steps + 1)
        position, takeovers, idle = start, list[tuple[int, Floats]](), 0
        add_state(steps, state := task.raw_state)
        status = WON if goal.holds(state) else RUNNING
        while status == RUNNING and idle < PATIENCE and task.episode_steps < max_steps:
            position, row, parameters = position.decide(state)
            if not takeovers or takeovers[-1][0] != position.leg:
                takeovers.append((position.leg, state))
            status = task.take(int(position.chain.policies[position.leg].actions.label[row]), parameters, steps)
            idle = 0 if noise is None or (np.abs(task.raw_state - state) > noise).any() else idle + 1
            state = task.raw_state
        status = task.settle(status)
        task.end_episode(status == WON)
    return Played(steps.used(), takeovers, status == WON)
