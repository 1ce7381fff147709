"""How the search for one subgoal is going, and so where and for how long the explorer is sent next."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.data.grouping import cell_keys
from pearl_ros.learning.explore.routes import Lure
from pearl_ros.options.learners.context_steps import ContextSteps

SHORTEST_EXPLORATION, LONGEST_EXPLORATION = 20, 160
# A place is given up after this many tries of each move within NEAR strides of it, or this many steps on the way;
# one that is only a guess, also after this many that come no nearer.
TRIES_IN_PLACE, NEAR, STEPS_ON_THE_WAY = 15, 2.0, 4000
STEPS_TO_A_GUESS = 800
# While the explorer gets no nearer, a lure fades over about this many steps, and the long way round is made cheaper.
LURE_FADING, LURE_FADING_NEARBY = 100, 1000
STRONGEST_LURE, WEAKEST_LURE = 3.0, 0.7
STEP_COST, CHEAPEST_STEP = 0.5, 0.1
# Exploring is counted in districts so many strides wide, and so many steps of it make one seem a stride farther off.
DISTRICT, STEPS_PER_STRIDE = 4.0, 10.0
# A base must be this many strides away, and as much better than where the agent is.
WORTH_THE_TRIP = 10.0


def best_base(seen: ContextSteps, place: StateSet) -> StateSet | None:
    """Known ground to look for `place` from: near it, and little explored in this task. None if here will do."""
    explored = seen.own(seen.first_row)
    districts = np.sort(cell_keys(seen.places(seen.states[explored[~seen.buffer.guided[explored]]]) / DISTRICT))

    known = np.vstack([seen.state, seen.states[seen.recalled]])
    gaps = seen.places(known - np.clip(known, place.low.min(axis=0), place.high.max(axis=0)))
    keys = cell_keys(seen.places(known) / DISTRICT)
    effort = np.searchsorted(districts, keys, "right") - np.searchsorted(districts, keys)
    remoteness = np.linalg.norm(gaps, axis=1) + effort / STEPS_PER_STRIDE
    best = np.argmin(remoteness)
    if min(remoteness[0] - remoteness[best], np.linalg.norm(seen.places(known[best] - seen.state))) < WORTH_THE_TRIP:
        return None
    return StateSet.agreeing(known[best], seen.moving).widened(NEAR * seen.stride)


class SubgoalPolicy:
    """`policy` is the one to try next, if any; `stalls` are where earlier ones stalled, `slips` how many slipped."""

    exploration: int  # steps in the next stretch
    _nearest: float
    _no_nearer: int
    _steps_near: int
    _steps: int

    def __init__(self) -> None:
        self.policy: SpaCat | None = None
        self.stalls: list[Floats] = []
        self.slips = 0
        self.must_explore = False  # a policy has gone astray, and with nothing new learnt the next would too
        self.begin_search()

    def lure(self, seen: ContextSteps, place: StateSet | None) -> Lure:
        if place is None:
            return Lure.none()
        low, high = np.where(seen.moving, [place.low.min(axis=0), place.high.max(axis=0)], 0.0)
        per_unit = seen.moving / np.where(seen.moving, seen.stride, 1.0)
        fading = 1 / (1 + self._no_nearer / (LURE_FADING if self._nearest > NEAR else LURE_FADING_NEARBY))
        return Lure(
            low, high, per_unit, max(WEAKEST_LURE, STRONGEST_LURE * fading), max(CHEAPEST_STEP, STEP_COST * fading)
        )

    def note_exploration(self, lure: Lure, states: Floats, succeeded: bool) -> None:
        self.exploration, self.must_explore = min(2 * self.exploration, LONGEST_EXPLORATION), False
        if not lure.power:
            return
        gaps = np.maximum(lure.low - states, states - lure.high).clip(0) * lure.per_unit
        nearest, taken = float(gaps.sum(axis=1).min()), len(states) - 1
        self._no_nearer = 0 if nearest < self._nearest - 1 else self._no_nearer + taken
        self._nearest = min(self._nearest, nearest)
        self._steps_near = 0 if succeeded else self._steps_near + int((gaps[1:] <= NEAR).all(axis=1).sum())
        self._steps = 0 if succeeded else self._steps + taken

    def is_hopeless(self, n_moves: int, is_guess: bool) -> bool:
        is_astray = self._steps > STEPS_ON_THE_WAY or (is_guess and self._no_nearer > STEPS_TO_A_GUESS)
        return is_astray or self._steps_near > TRIES_IN_PLACE * n_moves

    def begin_search(self) -> None:
        self.exploration = SHORTEST_EXPLORATION
        self._nearest = np.inf
        self._no_nearer = self._steps_near = self._steps = 0
