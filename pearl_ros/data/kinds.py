"""What experience says about each variable and move, so that exploration is spent on what the agent can change."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, Ints
from pearl_ros.abstraction.moves import Moves
from pearl_ros.abstraction.ranges import Ranges
from pearl_ros.abstraction.signature import Signature
from pearl_ros.data.buffer import ReplayBuffer

MAX_STEPS = 4000
RARE_CHANGE, FEW_LEVELS = 0.2, 16
BINS = 4
LEAST_EXPLAINED = 0.05
LEAST_MOMENTUM = 0.3


class VariableKinds(NamedTuple):
    """Each variable is a context (a flag or counter that seldom changes), steerable, or neither: noise or a given.

    `reach` is how far each candidate action moves the steerable variables, as a share of the best of its label.
    """

    low: Floats
    high: Floats
    context: Bools
    steerable: Bools
    reach: Floats

    @classmethod
    def of(cls, buffer: ReplayBuffer, signature: Signature, ranges: Ranges, moves: Moves) -> VariableKinds:
        low, high = ranges.working_bounds(signature)
        low, high = np.where(low <= high, low, 0.0), np.where(low <= high, high, 0.0)
        steps, count = buffer.steps(), len(low)
        if len(steps) == 0:
            return cls(low, high, np.zeros(count, bool), np.ones(count, bool), np.ones(len(moves.move_of)))
        change_rate = (buffer.states[steps + 1] != buffer.states[steps]).mean(axis=0)
        given = (change_rate == 0) & (ranges.low < ranges.high)
        rare = change_rate < RARE_CHANGE

        steps = steps[:: len(steps) // MAX_STEPS + 1]
        states = buffer.states[steps]
        change = buffer.states[steps + 1] - states
        candidate = moves.candidates_of(buffer.label[steps], buffer.parameters[steps])
        continued = buffer.label[steps + 1] >= 0
        next_change = buffer.states[steps[continued] + 2] - buffer.states[steps[continued] + 1]
        causes = [moves.move_of[candidate], *(_bins(column) for column in states.T)]
        driven = np.array(
            [
                _has_momentum(change[continued, index], next_change[:, index])
                or any(_explains(cause, change[:, index]) for cause in causes[: index + 1] + causes[index + 2 :])
                for index in range(count)
            ]
        )
        context = rare & ~given & np.array([len(np.unique(column)) <= FEW_LEVELS for column in states.T])
        steerable = (driven | rare | ~(driven | context).any()) & ~context & ~given
        if not steerable.any():
            steerable = ~context & ~given
        shares = np.abs(change) / np.maximum(high - low, 1e-300)
        return cls(
            low,
            high,
            context,
            steerable,
            _reach(moves, candidate, shares[:, steerable].sum(axis=1), buffer.terminal()[steps]),
        )


def _bins(values: Floats) -> Ints:
    return np.searchsorted(np.quantile(values, np.arange(1, BINS) / BINS), values)


def _explains(groups: Ints, change: Floats) -> bool:
    """Whether the direction of change depends on the group, by far more than chance would make it."""
    direction = np.sign(change) - np.sign(change).mean()
    sizes = np.bincount(groups)
    between = (np.bincount(groups, direction) ** 2 / np.maximum(sizes, 1)).sum()
    chance = (2 * np.count_nonzero(sizes) + 10) / len(groups)
    return bool(between > (LEAST_EXPLAINED + chance) * (direction**2).sum() > 0)


def _has_momentum(change: Floats, next_change: Floats) -> bool:
    """Whether a variable tends to go on the way it went, and not always the same way, as a clock does."""
    if len(change) < 30:
        return False
    now, then = np.sign(change) - np.sign(change).mean(), np.sign(next_change) - np.sign(next_change).mean()
    return bool(now @ then > (LEAST_MOMENTUM + 2 / len(now) ** 0.5) * np.sqrt((now @ now) * (then @ then)) > 0)


def _reach(moves: Moves, candidate: Ints, distance: Floats, terminal: Bools) -> Floats:
    """Judged on steps that moved at all, since long steps are the ones that walls block."""
    moved, label = distance > 0, moves.candidates.label
    counts = np.bincount(candidate[moved], minlength=len(label))
    means = np.bincount(candidate[moved], distance[moved], len(label)) / np.maximum(counts, 1)
    tries = np.bincount(candidate, minlength=len(label))
    means *= (np.bincount(candidate, ~terminal, len(label)) + 0.5) / (tries + 0.5)
    best = np.maximum.reduceat(means, moves.first_of_label[:-1])[label]
    return np.where(counts > 0, means / np.maximum(best, 1e-300), 1.0)
