"""What a teacher is. `registry.py` lists them."""

from __future__ import annotations

from typing import NamedTuple, Protocol

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, Ints, Rng
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.data.buffer import ReplayBuffer
from pearl_ros.data.dataset import Dataset
from pearl_ros.learning.distil.policy_tree import Examples
from pearl_ros.learning.settings import FitSettings

# A win is worth at least this many times what the usual step would cost for ever.
MIN_PRIZE = 4.0


class Objective(NamedTuple):
    """What a policy is for: the rows of the steps to learn from, and each one's reward and outcome.

    A step is `terminal` if nothing follows it, and has `achieved` the objective if it wins.
    """

    rows: Ints
    reward: Floats
    terminal: Bools
    achieved: Bools

    @classmethod
    def of_task(cls, buffer: ReplayBuffer, wins: Bools, gamma: float) -> Objective:
        """The environment's rewards, but with `wins` (one for each row) paying more than idling on cheap steps."""
        rows = buffer.steps()
        reward, terminal, achieved = buffer.reward[rows], buffer.terminal()[rows], wins[rows]
        cost = 0.0 if terminal.all() else -float(np.median(reward[~terminal]))
        if cost > 0 and (ending := achieved & terminal).any():
            reward[ending] += max(0.0, MIN_PRIZE * cost / (1 - gamma) - reward[ending].min())
        return cls(rows, reward, terminal, achieved)

    def only(self, steps: Bools | Ints) -> Objective:
        return Objective(self.rows[steps], self.reward[steps], self.terminal[steps], self.achieved[steps])


class Teacher(Protocol):
    """Learns from the stored steps, and proposes a policy. Teachers take turns, by how their proposals have fared.

    A `cheap` one goes first, and may propose after every episode. The others wait for the buffer to grow.
    """

    cheap: bool

    def applies(self, data: Dataset, objective: Objective) -> bool:
        """Whether it has anything to offer here. It is asked often, so it must be quick."""

    def teach(
        self, data: Dataset, objective: Objective, settings: FitSettings, values: Floats, rng: Rng
    ) -> Examples | SpaCat | None:
        """Rated examples to distil a tree from, a whole tree, or nothing.

        Args:
            data: The stored steps, with wild values tamed.
            objective: What the policy is for.
            settings: The learner's.
            values: A number for each row of the buffer, which is kept for this teacher from one call to the next.
                It may change them. New rows have NaN.
            rng: Its only source of chance.
        """
