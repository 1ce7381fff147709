"""The teacher that copies the best episodes (behaviour cloning)."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Floats, Rng
from pearl_ros.data.dataset import Dataset
from pearl_ros.learning.distil.choices import Choices
from pearl_ros.learning.distil.policy_tree import Examples
from pearl_ros.learning.settings import FitSettings
from pearl_ros.learning.teachers.protocol import Objective

# With no win to go by, an episode is copied if its return is within this share of the returns' range from the best.
NEAR_THE_BEST = 0.25
MAX_STEPS = 5000


class ImitationTeacher:
    """An expert never shows what the other actions lead to, which the teachers that learn values need to know."""

    cheap = False

    def applies(self, data: Dataset, objective: Objective) -> bool:
        return 0 < len(objective.rows) <= MAX_STEPS or not data.buffer.guided.any()

    def teach(self, data: Dataset, objective: Objective, settings: FitSettings, values: Floats, rng: Rng) -> Examples:
        buffer, moves = data.buffer, data.moves
        episode = np.unique(buffer.episode_numbers()[objective.rows], return_inverse=True)[1]
        returns, has_won = np.bincount(episode, objective.reward), np.bincount(episode, objective.achieved) > 0
        is_best = has_won if has_won.any() else returns >= returns.max() - NEAR_THE_BEST * np.ptp(returns)
        rows = objective.rows[is_best[episode]][-settings.steps_per_fit :]
        return Examples(
            buffer.states[rows], np.ones(len(rows)), np.eye(moves.n_moves)[data.move_of(rows)], Choices.of_moves(moves)
        )
