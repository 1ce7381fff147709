"""The teacher for long paths: values by planning over the stored steps, and then a regression of TD errors.

Along a long path an action changes a state's value very little, and a regression of Q would be lost in the slope of the
values themselves. TD errors vary slowly, so they can be regressed.
"""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Floats, Rng
from pearl_ros.data.dataset import Dataset
from pearl_ros.data.kinds import is_perilous
from pearl_ros.learning.distil.policy_tree import Examples
from pearl_ros.learning.settings import FitSettings
from pearl_ros.learning.teachers.fitted_q import MIN_ENDINGS
from pearl_ros.learning.teachers.forest import Shape
from pearl_ros.learning.teachers.protocol import Objective
from pearl_ros.learning.teachers.regression import regress
from pearl_ros.learning.teachers.steps import Steps
from pearl_ros.learning.teachers.values import solve_values

VALUE_FOREST = Shape(trees=14, min_samples=9, wall_weight=0.5, noise=0.7, bins=16, features_tried=6, shrinkage=1.5)
ERROR_FOREST = Shape(trees=12, min_samples=4, wall_weight=0.3, noise=0.7, bins=16, features_tried=6, shrinkage=10.0)
# The largest TD errors come from places whose values are still wrong, and would drown out the rest.
ERRORS_TRUSTED = 0.96
# Against a steerable variable, a context counts as this many walls.
CONTEXT_WALL = 4.0
INTERVALS_PER_PARAMETER = 6


class ForestTeacher:
    """Can serve every problem."""

    cheap = False

    def applies(self, data: Dataset, objective: Objective) -> bool:
        """Unless a few well-aimed actions decide an episode. There is then no long path to plan."""
        is_brief = objective.terminal.mean() >= MIN_ENDINGS and is_perilous(data.buffer)
        return not (is_brief and data.signature.max_parameters)

    def teach(self, data: Dataset, objective: Objective, settings: FitSettings, values: Floats, rng: Rng) -> Examples:
        steps = Steps.of(data, objective, settings.gamma, settings.steps_per_fit)
        walls = (data.kinds.steerable + CONTEXT_WALL * data.kinds.context) * settings.walls
        walls = np.append(walls, np.zeros(len(data.features)))
        planned = steps.first_values(values)
        solve_values(steps, walls, steps.suited(VALUE_FOREST, data, settings), planned, rng)
        values[steps.source] = planned

        errors, going_on = steps.targets(planned) - planned[steps.rows], steps.discount > 0
        if going_on.any():
            bound = np.quantile(np.abs(errors[going_on]), ERRORS_TRUSTED)
            errors[going_on] = errors[going_on].clip(-bound, bound)
        choices, (rows, weights) = steps.choices(data, errors, INTERVALS_PER_PARAMETER), steps.rows_to_rate(rng)
        shape = steps.suited(ERROR_FOREST, data, settings)
        q = planned[rows, None] + regress(steps, walls, shape, errors, choices.candidates, steps.columns[rows], rng)
        # Over a long path, drawn parameters shake a policy out of cycles.
        return Examples(data.buffer.states[steps.source[rows]], weights, q, choices, "uniform")
