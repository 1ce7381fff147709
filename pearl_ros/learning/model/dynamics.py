"""Fitting the model to the stored steps: how each variable changes, what a step pays, and when it is the last."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Floats, Ints
from pearl_ros.data.dataset import Dataset
from pearl_ros.learning.model.events import Flags, fit_contact, fit_endings
from pearl_ros.learning.model.rollouts import Model, Motion
from pearl_ros.learning.model.splines import Singles, Terms
from pearl_ros.learning.model.transitions import ROUNDING, Transitions, sample

MAX_STEPS, MIN_FREE_STEPS = 2000, 60
# The model is trusted this share of each range beyond what was seen.
MARGIN = 0.25
# The steps beyond that margin pay this quantile of the rewards seen.
LOST_QUANTILE = 0.05


def fit_model(data: Dataset, seen: Transitions, rng: np.random.Generator) -> Model:
    """Steps in contact and an episode's last step are left to trees, as a bounce or a prize follows other laws."""
    objective, layout, flags = seen.objective, seen.layout, Flags.of(seen)
    going_on, free = np.flatnonzero(~objective.terminal), np.flatnonzero(~objective.terminal & ~flags.touching)
    motion = _fit_motion(data, seen, flags.variables, free if len(free) >= MIN_FREE_STEPS else going_on, rng)
    steps = sample(going_on, MAX_STEPS, rng)
    reward, _ = seen.library(steps, layout.terms).fit(objective.reward[steps], np.ones(len(steps)))
    contact, endings = fit_contact(seen, motion, flags, rng), fit_endings(seen, motion, flags, rng)

    ends, paid = np.array([data.ranges.low, data.ranges.high]), objective.reward[going_on]
    known = _extent(ends.T) + (np.array([[-ROUNDING], [ROUNDING]]) * np.abs(ends)).astype(np.float32)
    costs = np.minimum([paid.mean(), np.quantile(paid, LOST_QUANTILE)], 0.0).tolist()
    return Model(layout, motion, contact, reward, _extent(paid[None]), endings, known, *costs)


def _fit_motion(data: Dataset, seen: Transitions, flags: Ints, free: Ints, rng: np.random.Generator) -> Motion:
    """From the `free` steps. Flags and echoes keep their values."""
    layout, changes, states = seen.layout, seen.changes, np.hstack([seen.before, seen.after])
    changes[flags] = changes[seen.columns.echoes] = 0.0
    library = seen.library(steps := sample(free, MAX_STEPS, rng), layout.after)
    fits = [library.fit(own[steps], np.ones(len(steps))) for own in changes]
    low, high = np.array([(variable.low, variable.high) for variable in data.signature.variables]).T.clip(-1e30, 1e30)
    low[angles := seen.angles] = np.inf  # an angle starts again from the least that it has been
    return Motion(
        Terms.joined([terms for terms, _ in fits]),
        _extent(changes[:, free]),
        np.array([1.5 * np.median(np.abs(errors)) for _, errors in fits], np.float32),
        np.array([np.minimum(low, states.min(axis=1)), np.maximum(high, states.max(axis=1))], np.float32),
        data.ranges.whole,
        np.isin(np.arange(len(states)), angles),
        np.flatnonzero((layout.gain[2 * seen.columns.n_plain :] == 0) & (layout.gain[: len(states) - 1] > 0)),
    )


def _extent(rows: Floats) -> Singles:
    low, high = rows.min(axis=1), rows.max(axis=1)
    return np.array([low - MARGIN * (high - low), high + MARGIN * (high - low)], np.float32)
