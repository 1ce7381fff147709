"""Noticing that a way which used to work is shut, and forgetting what was known of that place."""

from __future__ import annotations

import numpy as np
from pydantic import BaseModel

from pearl_ros.data.buffer import NO_STEP
from pearl_ros.learning.explore.collector import Collector
from pearl_ros.learning.gate import RECORD_LENGTH, UNLIKELY

# Trees that stall more often than this are still being learnt, so a stall is no news.
MAX_USUAL_STALLS = 0.3
MIN_STALLS = 4
REACH = 1.5  # usual steps


class Stalls(BaseModel):
    """Whether each of the latest trials stalled, whichever tree it was of."""

    record: list[bool] = []
    streak: int = 0
    first_row: int = 0  # of the streak's first trial

    @property
    def suspicious(self) -> bool:
        """The last trial stalled, and that is rare: the tree in use must show that it still works."""
        return self.streak > 0 and self._rate <= MAX_USUAL_STALLS

    @property
    def world_changed(self) -> bool:
        return self.suspicious and self.streak >= MIN_STALLS and self._rate**self.streak < UNLIKELY

    def note(self, stalled: bool, first_row: int) -> None:
        if not stalled:
            self.record, self.streak = [*self.record, *[True] * self.streak, False][-RECORD_LENGTH // 4 :], 0
        elif self.streak:
            self.streak += 1
        else:
            self.streak, self.first_row = 1, first_row

    @property
    def _rate(self) -> float:
        return (sum(self.record) + 1) / (len(self.record) + 2)


def forget_around(collector: Collector, place: int, before: int) -> None:
    """Cut out the steps, in rows up to `before`, that began near the state of row `place`. Endings and events stay."""
    buffer, kinds = collector.buffer.used(), collector.kinds
    steps = buffer.steps()
    change = np.abs(buffer.states[steps + 1] - buffer.states[steps])
    usual = np.array([np.median(column[column >= column.max() / 10]) for column in change[buffer.guided[steps]].T])
    near = (np.abs(buffer.states[steps] - buffer.states[place]) <= REACH * usual)[:, kinds.steerable]
    plain = ~buffer.terminal()[steps] & ~change[:, kinds.context].any(axis=1)
    buffer.label[steps[near.all(axis=1) & plain & (steps < before)]] = NO_STEP
    collector.keep(np.ones(buffer.n_rows, bool))
