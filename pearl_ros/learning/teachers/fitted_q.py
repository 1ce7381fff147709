"""The teacher for outcomes that a few actions decide: fitted Q-iteration with extremely randomized trees."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Floats, Rng, uniform
from pearl_ros.data.dataset import Dataset
from pearl_ros.learning.distil.policy_tree import Examples
from pearl_ros.learning.settings import FitSettings
from pearl_ros.learning.teachers.forest import Shape
from pearl_ros.learning.teachers.idle_parameters import without_idle_parameters
from pearl_ros.learning.teachers.protocol import Objective
from pearl_ros.learning.teachers.regression import regress
from pearl_ros.learning.teachers.steps import Steps

Q_FOREST = Shape(trees=14, min_samples=3, wall_weight=0.0, noise=0.0, bins=3, features_tried=20, shrinkage=2.0)
# To keep the pause short, the trees times the steps are at most this many, as long as that leaves so many trees.
MAX_WORK, MIN_TREES = 210_000, 10
# Each fit looks two steps further ahead, so endings must be common: at least this share of the steps.
MIN_ENDINGS = 0.05
# A step that changes little, for each variable's spread, is discounted by up to this much more.
# Otherwise putting off the deciding action would look free, and a tree would do so for ever.
DAWDLING_COST, DAWDLING_DISTANCE = 0.25, 1.2
INTERVALS_PER_PARAMETER = 16
# Twice the leaves must gain this share of what the best action gains over the average one.
SIZE_PRICE = 0.018
# A rare effect may not have shown yet, so this share of the fits heeds even the parameters that seem idle.
FULL_FITS = 0.15


class FittedQTeacher:
    """Makes two rounds of Q-iteration at each fit, going on from the last."""

    cheap = False

    def applies(self, data: Dataset, objective: Objective) -> bool:
        return bool(objective.terminal.mean() >= MIN_ENDINGS)

    def teach(self, data: Dataset, objective: Objective, settings: FitSettings, values: Floats, rng: Rng) -> Examples:
        steps = Steps.of(data, objective, settings.gamma, settings.steps_per_fit)
        steps = steps._replace(discount=steps.discount * (1 - DAWDLING_COST * _dawdling(data, steps)))
        shape, walls = steps.suited(Q_FOREST, data, settings), np.zeros(steps.columns.shape[1])
        shape = shape._replace(trees=min(shape.trees, max(MIN_TREES, MAX_WORK // len(steps.rows))))
        fitted = steps.first_values(values)
        if uniform(rng) >= FULL_FITS:
            steps = without_idle_parameters(steps, steps.targets(fitted))
        choices = steps.choices(data, steps.targets(fitted), INTERVALS_PER_PARAMETER)
        # A start that is seldom won needs its leaves as much as any.
        (rows, weights), reached = steps.rows_to_rate(rng, weight_of_wins=1.0), steps.rows[steps.discount > 0] + 1
        for rated in (reached, np.append(reached, rows)):
            q = regress(steps, walls, shape, steps.targets(fitted), choices.candidates, steps.columns[rated], rng)
            fitted[reached] = q[: len(reached)].max(axis=1)
        values[steps.source], q = fitted, q[len(reached) :]
        price = SIZE_PRICE * float(weights @ (q.max(axis=1) - q.mean(axis=1)))
        # Where one action decides much, drawn parameters would only spoil its aim.
        return Examples(data.buffer.states[steps.source[rows]], weights, q, choices, "midpoint", size_price=price)


def _dawdling(data: Dataset, steps: Steps) -> Floats:
    """For each step, from 1 if it changed very little to 0 if it changed much. Standing quite still is plain to see."""
    before, after = (data.buffer.states[steps.source[rows]] for rows in (steps.rows, steps.rows + 1))
    spread = before.std(axis=0)
    moving = (spread > 0) & (before != after).any(axis=0)
    distance = (((after - before)[:, moving] / spread[moving]) ** 2).sum(axis=1) / max(np.count_nonzero(moving), 1)
    return np.where(data.kinds.moved(before, after).any(axis=1), np.exp(-distance / DAWDLING_DISTANCE**2), 0.0)
