"""Parameters that make no difference. A policy ties them to the state, so a regression would credit them with much."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats
from pearl_ros.learning.teachers.steps import Steps

MIN_STEPS, STEPS_PER_BIN, MAX_BINS = 100, 20, 16
# A parameter matters if it explains this share of some effect's variance, beyond so many times what chance would.
MIN_EXPLAINED, CHANCE = 0.03, 3.0


def without_idle_parameters(steps: Steps, outcomes: Floats) -> Steps:
    """`steps`, with 0 for each parameter that showed no effect on `outcomes` or on any variable during exploration."""
    effects = np.column_stack([outcomes, steps.columns[steps.rows + 1] - steps.columns[steps.rows]])
    parameters = steps.parameters.copy()
    for label in np.unique(steps.label):
        own = steps.label == label
        if np.count_nonzero(explored := own & ~steps.guided) >= MIN_STEPS:
            parameters[np.ix_(own, _are_idle(parameters[explored], effects[explored]))] = 0.0
    return steps._replace(parameters=parameters)


def _are_idle(parameters: Floats, effects: Floats) -> Bools:
    """Each is judged by what the stronger ones leave unexplained, since an explorer does not draw them independently.

    If none shows an effect, there is too little to go by, and none is idle.
    """
    effects = effects[:, np.ptp(effects, axis=0) > 0]
    left, n_bins = (effects - effects.mean(axis=0)) / effects.std(axis=0), min(MAX_BINS, len(effects) // STEPS_PER_BIN)
    idle, least = np.ones(parameters.shape[1], bool), MIN_EXPLAINED + CHANCE * n_bins / len(effects)
    while idle.any():
        fits = {column: _bin_means(parameters[:, column], left, n_bins) for column in np.flatnonzero(idle)}
        explained = {column: (fit**2).mean(axis=0).max(initial=0.0) for column, fit in fits.items()}
        if explained[strongest := max(explained, key=explained.__getitem__)] < least:
            break
        idle[strongest], left = False, left - fits[strongest]
    return idle & ~idle.all()


def _bin_means(values: Floats, effects: Floats, n_bins: int) -> Floats:
    """For each step, the mean effects of the steps with like `values`."""
    bins = np.searchsorted(np.quantile(values, np.arange(1, n_bins) / n_bins), values)
    sums = np.zeros((n_bins, effects.shape[1]))
    np.add.at(sums, bins, effects)
    return np.asarray(sums[bins] / np.bincount(bins)[bins, None])
