"""How the search for one aim is going, and so where and for how long the scout is sent next."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.learning.replay.scout import Lure
from pearl_ros.options.recollection import Frame
from pearl_ros.options.state_sets import StateSet

SHORTEST_SCOUTING, LONGEST_SCOUTING = 20, 160
# A place is given up after this many tries of each move within NEAR strides of it, or this many steps on the way.
TRIES_IN_PLACE, NEAR, STEPS_ON_THE_WAY = 15, 2.0, 4000
STEPS_TO_A_GUESS = 800
# While the scout gets no nearer, a lure fades over about this many steps, and the long way round is made cheaper.
LURE_FADING, LURE_FADING_NEARBY = 100, 1000
STRONGEST_LURE, WEAKEST_LURE = 3.0, 0.7
STEP_COST, CHEAPEST_STEP = 0.5, 0.1


class Pursuit:
    """`policy` is the one to try next, if any; `stalls` are where earlier ones stalled."""

    scouting: int  # steps in the next stretch
    _nearest: float
    _no_nearer: int
    _steps_near: int
    _steps: int

    def __init__(self) -> None:
        self.policy: SpaCat | None = None
        self.stalls: list[Floats] = []
        self.given_up = False
        self._begin_search()

    def lure(self, frame: Frame, place: StateSet | None) -> Lure:
        if place is None:
            return Lure.none()
        low, high = np.where(frame.moving, [place.low.min(axis=0), place.high.max(axis=0)], 0.0)
        per_unit = frame.moving / np.where(frame.moving, frame.stride, 1.0)
        fading = 1 / (1 + self._no_nearer / (LURE_FADING if self._nearest > NEAR else LURE_FADING_NEARBY))
        return Lure(
            low, high, per_unit, max(WEAKEST_LURE, STRONGEST_LURE * fading), max(CHEAPEST_STEP, STEP_COST * fading)
        )

    def note_scouting(self, lure: Lure, states: Floats, succeeded: bool) -> None:
        self.scouting = min(2 * self.scouting, LONGEST_SCOUTING)
        if not lure.power:
            return
        gaps = np.maximum(lure.low - states, states - lure.high).clip(0) * lure.per_unit
        nearest, taken = float(gaps.sum(axis=1).min()), len(states) - 1
        self._no_nearer = 0 if nearest < self._nearest - 1 else self._no_nearer + taken
        self._nearest = min(self._nearest, nearest)
        self._steps_near = 0 if succeeded else self._steps_near + int((gaps[1:] <= NEAR).all(axis=1).sum())
        self._steps = 0 if succeeded else self._steps + taken

    def is_hopeless(self, n_moves: int, is_guess: bool) -> bool:
        most_steps = STEPS_TO_A_GUESS if is_guess else STEPS_ON_THE_WAY
        return self._steps_near > TRIES_IN_PLACE * n_moves or self._steps > most_steps

    def give_up(self) -> None:
        self.given_up = True
        self._begin_search()

    def _begin_search(self) -> None:
        self.scouting = SHORTEST_SCOUTING
        self._nearest = np.inf
        self._no_nearer = self._steps_near = self._steps = 0
