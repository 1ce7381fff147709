"""The teacher that repeats a short win. Where every episode starts alike, what worked once mostly works again.

The teachers that learn values need several wins before they trust a narrow interval of parameters.
"""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Floats, Ints, Rng, below
from pearl_ros.data.dataset import Dataset
from pearl_ros.learning.distil.choices import Choices
from pearl_ros.learning.distil.policy_tree import Examples
from pearl_ros.learning.settings import FitSettings
from pearl_ros.learning.teachers.protocol import Objective

LONGEST_WIN, MAX_STEPS = 10, 2000
# Episodes start alike if no variable differs between them by more than its noise and this share of its range.
ALIKE = 0.05


class RepetitionTeacher:
    """Repeats the last few steps of the shortest win, since its first steps may have been of no use."""

    cheap = True

    def applies(self, data: Dataset, objective: Objective) -> bool:
        if not (data.signature.max_parameters and objective.achieved.any() and len(objective.rows) <= MAX_STEPS):
            return False
        starts, kinds = data.buffer.states[data.buffer.first_rows()], data.kinds
        are_alike = (np.ptp(starts, axis=0) <= kinds.noise + ALIKE * (kinds.high - kinds.low)).all()
        return len(starts) > 1 and bool(are_alike) and len(_shortest_win(data, objective)) <= LONGEST_WIN

    def teach(self, data: Dataset, objective: Objective, settings: FitSettings, values: Floats, rng: Rng) -> Examples:
        buffer, rows = data.buffer, _shortest_win(data, objective)
        rows = rows[-1 - min(below(rng, len(rows)), below(rng, len(rows))) :]
        choices = Choices.of_actions(data.moves, buffer.label[rows], buffer.parameters[rows])
        q = np.eye(len(rows), len(choices.leaves))
        return Examples(buffer.states[rows], np.ones(len(rows)), q, choices, "midpoint")


def _shortest_win(data: Dataset, objective: Objective) -> Ints:
    """Its rows. Of equally short ones it is the latest."""
    firsts, lasts = data.buffer.first_rows(), objective.rows[objective.achieved][::-1]
    firsts = firsts[np.searchsorted(firsts, lasts, "right") - 1]
    shortest = np.argmin(lasts - firsts)
    return np.arange(firsts[shortest], lasts[shortest] + 1)
