"""Where one call in the same facts has had different outcomes, something that the facts leave out must matter."""

from __future__ import annotations

import numpy as np
from scipy.special import gammaln

from pearl_ros.abstraction.arrays import Bools, Floats, Ints

# The logarithm of how much likelier the outcomes must be with a threshold than without.
MIN_EVIDENCE = 4.5
# An outcome is unusual if it has less than this share of its situation, which has at least so many.
UNUSUAL_SHARE, MIN_CASES = 0.3, 4


def kinds(*columns: Ints | Bools) -> Ints:
    """A number for each row, which equal rows share."""
    return np.asarray(np.unique(np.column_stack(columns), axis=0, return_inverse=True)[1]).ravel()


def best_threshold(situation: Ints, outcome: Ints, values: Floats) -> tuple[int, float] | None:
    """The column of `values`, and a threshold on it, that best tell outcomes apart within situations; if any does."""
    n_outcomes = outcome.max(initial=0) + 1
    table = np.zeros((situation.max(initial=0) + 1, n_outcomes))
    np.add.at(table, (situation, outcome), 1)
    mixed = np.flatnonzero(np.count_nonzero(table, axis=1)[situation] > 1)
    if len(mixed) < MIN_CASES or not values.size:
        return None
    situation = kinds(situation[mixed])
    cases = np.zeros((len(mixed), situation.max() + 1, n_outcomes), np.float32)
    cases[np.arange(len(mixed)), situation, outcome[mixed]] = 1
    best, found, total = MIN_EVIDENCE, None, cases.sum(axis=0)
    for column, each in enumerate(values[mixed].T):
        order = np.argsort(each)
        cuts = np.flatnonzero(np.diff(each[order]) > 1e-2 * each.std())
        below = np.cumsum(cases[order], axis=0)[cuts]
        evidence = _log_likelihood(below) + _log_likelihood(total - below) - _log_likelihood(total)
        if len(cuts) and evidence.max() > best:
            cut = cuts[evidence.argmax()]
            best, found = evidence.max(), (column, float(each[order[cut : cut + 2]].mean()))
    return found


def unusual(situation: Ints, outcome: Ints) -> Bools:
    """Which outcomes are rare in their situations."""
    cases, alike = np.bincount(situation)[situation], kinds(situation, outcome)
    return np.asarray((cases >= MIN_CASES) & (np.bincount(alike)[alike] < UNUSUAL_SHARE * cases))


def _log_likelihood(counts: Floats) -> Floats:
    """Of each situation's counts of outcomes, summed, under Jeffreys' prior."""
    half = counts.shape[-1] / 2
    each = (gammaln(counts + 0.5) - gammaln(0.5)).sum(axis=-1) - gammaln(counts.sum(axis=-1) + half) + gammaln(half)
    return np.asarray(each.sum(axis=-1))
