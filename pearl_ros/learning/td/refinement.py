"""The refinement phase (PEARL, Algorithm 1, lines 12 to 20)."""

from __future__ import annotations

import math

import numpy as np

from pearl_ros.abstraction.action_table import ActionTable
from pearl_ros.abstraction.arrays import Floats, Ints
from pearl_ros.abstraction.flexible import flexible_split
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.state_tree import Split
from pearl_ros.abstraction.uniform import uniform_split
from pearl_ros.learning.settings import TdSettings
from pearl_ros.learning.td.episodes import RECENT_STATES, ErrorLog

DEFAULT_CAPS = {"flexible": 8, "uniform": 5}
GOOD_SUCCESS_RATE = 0.9


def share_to_refine(epsilon: float, success_rate: float) -> float:
    """The share of candidates that are split: all while exploring at random, few once the policy works."""
    return 0.1 if success_rate >= GOOD_SUCCESS_RATE else 1.642 / (2 - epsilon) - 0.642


def refine(spacat: SpaCat, log: ErrorLog, settings: TdSettings, beta: float, share: float) -> None:
    """Split the abstract states and actions whose values are least precise."""
    default_cap = DEFAULT_CAPS[settings.refinement]
    state_cap = default_cap if settings.k_cap is None else settings.k_cap
    action_cap = default_cap if settings.k_cap_actions is None else settings.k_cap_actions
    actions, owner = spacat.actions, spacat.actions.owner
    error_spread, value_spread = _dispersion(log.errors), _dispersion(log.estimates)

    logged = min(int(log.n_states[0]), RECENT_STATES)
    rows, states, targets = log.rows[:logged], log.states[:logged], log.targets[:logged]
    splits: dict[int, Split] = {}
    for row in find_imprecise_states(actions, error_spread, value_spread, beta, share, state_cap).tolist():
        leaf = int(owner[row])
        if settings.refinement == "flexible":
            ran = np.flatnonzero(rows == row)
            split = flexible_split(spacat.tree, leaf, states[ran], targets[ran], settings.max_clusters, settings.kernel)
        else:
            visited = np.flatnonzero((rows >= actions.start[leaf]) & (rows < actions.start[leaf + 1]))
            split = uniform_split(spacat, leaf, states[visited], settings.variables_to_split)
        if split is not None:
            splits[leaf] = split

    imprecise_actions = _top(error_spread * actions.splittable().any(axis=1), share, action_cap)
    spacat.actions = actions.halved(imprecise_actions.tolist(), spacat.signature)
    spacat.refine(splits)


def find_imprecise_states(
    actions: ActionTable, error_spread: Floats, value_spread: Floats, beta: float, share: float, cap: int
) -> Ints:
    """findImprecise, for states: the leaves to split, each given by the abstract action that exposed it.

    A leaf enters its best action by TD errors and its best by concrete values, weighted β to 1 - β.
    """
    owner = actions.owner
    scores = np.zeros(len(owner))
    for weight, spread in ((beta, error_spread), (1 - beta, value_spread)):
        best = _best_of_each(owner, spread)
        scores[best] += weight * spread[best]
    count = min(cap, math.ceil(share * np.count_nonzero(scores > 0)))
    entries = _best_of_each(owner, scores)
    return entries[_top(scores[entries], 1.0, count)]


def _dispersion(moments: Floats) -> Floats:
    """Standard deviation over the mean's size, which counts as at least 1.

    With a signed mean, ever smaller leaves along a drop in value would win every refinement.
    """
    count = np.maximum(moments[:, 0], 1)
    mean = moments[:, 1] / count
    variance = moments[:, 2] / count - mean**2
    deviation = np.sqrt(np.where(variance > 1e-12 * mean**2, variance, 0))
    return deviation / np.maximum(np.abs(mean), 1)


def _best_of_each(owner: Ints, scores: Floats) -> Ints:
    """For each leaf that has a positive score, the row with its highest."""
    rows = np.flatnonzero(scores > 0)
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    return rows[np.unique(owner[rows], return_index=True)[1]]


def _top(scores: Floats, share: float, cap: int) -> Ints:
    positive = np.flatnonzero(scores > 0)
    return positive[np.argsort(-scores[positive], kind="stable")[: min(cap, math.ceil(share * len(positive)))]]
