"""The test of whether a model is worth having: does one predict steps that it was not fitted to?"""

from __future__ import annotations

import numpy as np

from pearl_ros.data.dataset import Dataset
from pearl_ros.learning.model.transitions import Transitions
from pearl_ros.learning.teachers.protocol import Objective

MIN_STEPS, TEST_STEPS, TEST_TERMS = 48, 900, 12
# A variable's change is predicted if it is, to within this share of its spread.
MAX_ERROR = 0.3
# The share of each variable's changes that must be. Graded rewards guide a search at every step, so a rough model will
# do, and the share is then of all the changes together.
MIN_PREDICTED, MIN_PREDICTED_IF_GRADED = 0.97, 0.8
# Where more than this share of the steps end an episode, a few leaps decide it, and there is nothing to steer.
MAX_ENDINGS = 0.15
# Rewards are graded if they have more than this many values.
FEW_REWARDS = 20


def is_smooth(data: Dataset, objective: Objective) -> bool:
    """Whether a quick model predicts most of every third step, when it is fitted to the others."""
    if len(objective.rows) < MIN_STEPS or objective.terminal.mean() > MAX_ENDINGS:
        return False
    if (seen := Transitions.of(data, objective)) is None:
        return False
    steps = np.flatnonzero(~seen.objective.terminal)
    steps = steps[:: len(steps) // TEST_STEPS + 1]
    if len(steps) < MIN_STEPS:
        return False
    held_out, library = np.arange(len(steps)) % 3 == 0, seen.library(steps, seen.layout.after)
    shares, graded = [1.0], is_graded(objective)
    for change in seen.changes[data.kinds.watched][:, steps]:
        _, errors = library.fit(change, 1.0 - held_out, TEST_TERMS)
        shares.append(np.mean(np.abs(errors[held_out]) <= MAX_ERROR * change.std() + 1e-3 * abs(change.mean())))
        if shares[-1] < MIN_PREDICTED and not graded:
            return False
    return bool(np.mean(shares) >= MIN_PREDICTED_IF_GRADED)


def is_graded(objective: Objective) -> bool:
    return len(np.unique(objective.reward[~objective.terminal][-TEST_STEPS:])) > FEW_REWARDS
