"""A box around a stated goal, which tells the planner and the explorer where to look. Finding it takes no step."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.options.goals import Condition, everywhere

MAX_KNOWN, BATCH, MAX_BATCHES = 5000, 2000, 100
SCAN, BISECTIONS = 64, 20
# A variable with no bounds is searched this many times as widely as it has been seen to range.
BEYOND_SEEN = 10.0


def box_around(goal: Condition, universal: SpaCat, known: Floats, rng: np.random.Generator) -> StateSet:
    """As far as `goal` reaches along each variable from one state that meets it; everywhere, if none is found.

    That state is one of the `known` or else a guess, as like the last of them as can be.
    """
    low, high = universal.ranges.working_bounds(universal.signature)
    declared = np.array([(each.low, each.high) for each in universal.signature.variables]).T
    low, high = np.fmin(low, known.min(axis=0)), np.fmax(high, known.max(axis=0))
    room = BEYOND_SEEN * np.maximum(high - low, 1.0)
    low, high = np.maximum(declared[0], low - room).clip(max=low), np.minimum(declared[1], high + room).clip(min=high)
    if (state := _example(goal, known[-MAX_KNOWN:], low, high, rng)) is None:
        return everywhere(universal.signature)
    whole = (state == np.rint(state)) & (known == np.rint(known)).all(axis=0)
    ends = np.zeros((2, len(state)))
    for _ in range(2):  # the second time from the middle
        for variable in range(len(state)):
            ends[:, variable] = [_edge(goal, state, variable, each[variable], whole[variable]) for each in (low, high)]
            middle = state.copy()
            middle[variable] = np.ceil(ends[:, variable].mean()) if whole[variable] else ends[:, variable].mean()
            is_free = ends[0, variable] <= low[variable] and ends[1, variable] >= high[variable]
            state = middle if goal.would_hold(middle) and not is_free else state
    return StateSet.box(np.where(ends[0] <= low, -np.inf, ends[0]), np.where(ends[1] >= high, np.inf, ends[1]))


def _example(goal: Condition, known: Floats, low: Floats, high: Floats, rng: np.random.Generator) -> Floats | None:
    """Each value of a guess is the last known one, another known one, a bound, a whole number or anything."""
    guesses, shape = known, (BATCH, len(low))
    for _ in range(MAX_BATCHES):
        if len(hits := guesses[goal.among(guesses)]):
            state = hits[np.argmin(np.abs((hits - known[-1]) / np.maximum(high - low, 1e-300)).sum(axis=1))]
            for variable, value in enumerate(known[-1]):
                plain = np.where(np.arange(len(state)) == variable, value, state)
                state = plain if goal.would_hold(plain) else state
            return np.asarray(state)
        anything = rng.uniform(low, high, shape)
        rounded = np.rint(anything).clip(low, high)
        seen = np.take_along_axis(known, rng.integers(len(known), size=shape), 0)
        anything = np.where((known == np.rint(known)).all(axis=0) & (rng.random((BATCH, 1)) < 0.8), rounded, anything)
        kinds = rng.choice(6, shape, p=[0.15, 0.05, 0.05, 0.1, 0.15, 0.5])
        guesses = np.choose(kinds, [known[-1], seen, low, high, rounded, anything])
    return None


def _edge(goal: Condition, state: Floats, variable: int, bound: float, whole: bool) -> float:
    """The last value on the way to `bound` at which the goal still holds."""

    def holds(value: float) -> bool:
        changed = state.copy()
        changed[variable] = np.rint(value) if whole else value
        return goal.would_hold(changed)

    inside = float(state[variable])
    for outside in np.linspace(inside, bound, SCAN)[1:].tolist():
        if not holds(outside):
            for _ in range(BISECTIONS):
                middle = (inside + outside) / 2
                inside, outside = (middle, outside) if holds(middle) else (inside, middle)
            return float(np.rint(inside)) if whole else inside
        inside = outside
    return bound
