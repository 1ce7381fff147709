"""An option's MDP (CHiRP, Algorithm 1, line 10), as new rewards for steps that were taken long ago."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, Ints
from pearl_ros.envs.handle import ENDED
from pearl_ros.options.learners.recollection import Frame, Recollection
from pearl_ros.options.planning.subgoals import Subgoal

# In strides. A borrowed step this near to one that succeeded would have succeeded; a little farther, it says nothing.
WOULD_SUCCEED, SAYS_NOTHING = 0.5, 2.0
# A step costs 1, and up to this if the environment punishes it.
DEAREST_STEP = 3.0


def successes(
    recollection: Recollection, frame: Frame, state: Floats, subgoal: Subgoal, must_end: bool
) -> tuple[Ints, Bools]:
    """The steps to learn `aim` from, and which of them achieve it. With `must_end`, the environment decides."""
    states, steps = recollection.buffer.states, recollection.recalled(frame, state)
    if subgoal.arrive:
        assert subgoal.place is not None
        wins = recollection.wins() if must_end else steps[:0]
        steps = np.union1d(steps, wins[recollection.agreeing(wins, state, frame.slow)])
        inside = subgoal.place.holds(np.where(frame.slow, state, states[steps + 1]))
        won = np.isin(steps, wins)
        if must_end:
            witnessed = (recollection.task_of[steps] == recollection.task) & recollection.agreeing(
                steps, state, frame.slow
            )
            if (inside & witnessed & ~won).any():  # the box is wider than the goal
                inside &= ~witnessed & (frame.distances(states[steps + 1], states[steps[won] + 1]) <= WOULD_SUCCEED)
        return steps, won | inside

    steps = np.union1d(steps, subgoal.event)
    achieved = np.isin(steps, subgoal.event)
    witnessed = recollection.agreeing(steps, state, frame.flags) & np.isin(
        recollection.task_of[steps], [recollection.task, *recollection.task_of[subgoal.event]]
    )
    witnessed &= (recollection.task_of[steps] == recollection.task) | (frame.slow == frame.flags).all()
    distance = np.full(len(steps), np.inf)
    for move in np.unique(recollection.move_of[subgoal.event]):
        borrowed, examples = (
            ~witnessed & (recollection.move_of[steps] == move),
            subgoal.event[recollection.move_of[subgoal.event] == move],
        )
        distance[borrowed] = frame.distances(states[steps[borrowed]], states[examples])
    achieved |= distance <= WOULD_SUCCEED
    kept = achieved | (distance > SAYS_NOTHING)
    return steps[kept], achieved[kept]


def costs(recollection: Recollection, frame: Frame, steps: Ints, achieved: Bools) -> tuple[Floats, Bools]:
    """Each step's cost, and whether it loses the aim by ending the episode or leaving the context some other way."""
    buffer = recollection.buffer
    lost = ~achieved & (np.isin(steps, recollection.changes(frame.slow)) | (buffer.status[steps] == ENDED))
    usual = np.median(buffer.reward[steps])
    return np.clip(1 + (usual - buffer.reward[steps]) / max(abs(usual), 1e-9), 1, DEAREST_STEP), lost
