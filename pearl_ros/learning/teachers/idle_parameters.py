"""Parameters that make no difference. A policy ties them to the state, so a regression would credit them with much."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats
from pearl_ros.learning.teachers.steps import Steps

MIN_STEPS, STEPS_PER_BIN, MAX_BINS = 100, 20, 16
# A parameter matters if it explains this many times more of some effect's variance than chance would. Of a variable's
# change it must explain this share besides, since explorers tie parameters to the state a little too.
CHANCE, MIN_EXPLAINED = 3.0, 0.03


def without_idle_parameters(steps: Steps, outcomes: Floats) -> Steps:
    """`steps`, with one value for each parameter that showed no effect on `outcomes` or the state in exploration."""
    before, after, parameters = steps.columns[steps.rows], steps.columns[steps.rows + 1], steps.parameters.copy()
    for label in np.unique(steps.label):
        own = steps.label == label
        explored = own & ~steps.guided
        if np.count_nonzero(explored & (steps.discount > 0)) < MIN_STEPS:  # an ending need not show in the state
            continue
        # An aim whose best value follows the state may have no effect on average. It has one on these products.
        gains = _standardised(outcomes[explored, None])
        gains = _standardised(np.hstack([gains, gains * _standardised(before[explored])]))
        idle = _are_idle(parameters[explored], gains, _standardised((after - before)[explored]))
        parameters[np.ix_(own, idle)] = parameters[own][0, idle]
    return steps._replace(parameters=parameters)


def _are_idle(parameters: Floats, gains: Floats, changes: Floats) -> Bools:
    """Each is judged by what the stronger ones leave unexplained, since an explorer does not draw them independently.

    If none shows an effect, there is too little to go by, and none is idle.
    """
    left, n_bins = np.hstack([gains, changes]), min(MAX_BINS, len(gains) // STEPS_PER_BIN)
    least = CHANCE * n_bins / len(gains) + np.repeat([0.0, MIN_EXPLAINED], [gains.shape[1], changes.shape[1]])
    idle = np.ones(parameters.shape[1], bool)
    while idle.any():
        fits = {column: _bin_means(parameters[:, column], left, n_bins) for column in np.flatnonzero(idle)}
        excess = {column: ((fit**2).mean(axis=0) - least).max() for column, fit in fits.items()}
        if excess[strongest := max(excess, key=excess.__getitem__)] < 0:
            break
        idle[strongest], left = False, left - fits[strongest]
    return idle & ~idle.all()


def _standardised(columns: Floats) -> Floats:
    columns = columns - columns[0]  # so that a constant one is exactly 0
    return np.asarray((columns - columns.mean(axis=0)) / np.maximum(columns.std(axis=0), 1e-300))


def _bin_means(values: Floats, effects: Floats, n_bins: int) -> Floats:
    """For each step, the mean effects of the steps with like `values`."""
    bins = np.searchsorted(np.quantile(values, np.arange(1, n_bins) / n_bins), values)
    sums = np.zeros((n_bins, effects.shape[1]))
    np.add.at(sums, bins, effects)
    return np.asarray(sums[bins] / np.bincount(bins)[bins, None])
