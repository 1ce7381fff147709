"""What the learner has made out about its task: what a win is, how long one takes, and when anything last paid."""

from __future__ import annotations

import statistics

import numpy as np
from pydantic import BaseModel

from pearl_ros.abstraction.arrays import Bools, Floats, Ints
from pearl_ros.envs.handle import ENDED, TIMED_OUT_WINNING, WON, is_terminal
from pearl_ros.learning.explore.acting import NEVER

REMEMBERED = 15
# A policy's episode is overdue after this many times the usual steps to a win, and a few more, once so many are known.
OVERDUE, GRACE_STEPS, MIN_LENGTHS = 2, 20, 3
# A return is a record if it beats the best so far by this share of that one's lead, and of the baseline's size.
RECORD_MARGIN = 0.25
# An ending that costs more than so many usual steps is a defeat, even if living on for ever would cost more.
PUNISHMENT = 10


class Progress(BaseModel):
    """`lengths` are the steps of the latest episodes that ended in a win or were overdue.

    `explored_returns` are those of the latest explorations that did not win. `paid_at` is the step of the latest win
    or, until there is one, of the latest record return or reward; 0 if there has been none.
    """

    steps: int = 0
    paid_at: int = 0
    reports_success: bool = False
    has_wins: bool = False
    was_shown: bool = False
    usual_reward: float = 0.0
    best_reward: float = 0.0
    best_ending: float | None = None
    best_return: float | None = None
    lengths: list[int] = []
    explored_returns: list[float] = []
    guided_length: float = 1.0
    trial_length: float = 1.0

    @property
    def baseline(self) -> float:
        """What an episode of no skill returns; NaN until one has been seen."""
        return statistics.median(self.explored_returns or [np.nan])

    @property
    def deadline(self) -> int:
        """The steps after which a policy's episode is overdue."""
        return (
            int(OVERDUE * statistics.median(self.lengths)) + GRACE_STEPS if len(self.lengths) >= MIN_LENGTHS else NEVER
        )

    @property
    def must_move(self) -> bool:
        """Whether a policy that stays in one place has failed: there is an ending to reach, or nothing to stay for."""
        return bool(self.lengths) or not self.paid_at

    def wins(self, status: Ints, reward: Floats, gamma: float) -> Bools:
        """Which steps won. If the environment does not say, they are the best endings, if those beat living on."""
        if self.reports_success or self.best_ending is None:
            return (status == WON) | (status == TIMED_OUT_WINNING)
        beats_living = reward > self.usual_reward / (1 - gamma) + 1e-9 * np.abs(reward)
        is_punished = reward < -PUNISHMENT * abs(self.usual_reward)
        is_best = beats_living & ~is_punished & (reward >= self.best_ending - abs(self.best_ending) / 2)
        return ((status == ENDED) & is_best) | (status == WON)  # only a demonstration is WON here

    def note(self, rewards: Floats, status: int, guided: bool, gamma: float) -> bool:
        """Take in a finished episode's rewards and its last step's status. Returns whether it won."""
        ended, total = is_terminal(status), float(rewards.sum())
        if len(going_on := rewards[: len(rewards) - ended]) and not guided:
            self.usual_reward = float(np.median(going_on))
        if not self.reports_success:
            self._revise_wins(float(rewards[-1]) if ended else None, gamma)
        won = bool(self.wins(np.array(status), rewards[-1], gamma))
        self.has_wins |= won
        if won or (not self.has_wins and rewards.max() > (1 + RECORD_MARGIN) * self.best_reward):
            self.paid_at, self.best_reward = self.steps, max(self.best_reward, float(rewards.max()))
        if won and ended:
            self.note_length(len(rewards))
        if guided:
            self.guided_length += 0.2 * (len(rewards) - self.guided_length)
        elif not won:
            self.explored_returns = [*self.explored_returns[1 - REMEMBERED :], total]
        return won

    def note_length(self, steps: int) -> None:
        """An overdue episode counts too, or a few short wins would cut every longer one for ever."""
        self.lengths = [*self.lengths[1 - REMEMBERED :], steps]

    def note_trial(self, episode_return: float, steps: int) -> None:
        self.trial_length += 0.3 * (steps - self.trial_length)
        best = self.baseline if self.best_return is None else self.best_return
        margin = RECORD_MARGIN * (abs(self.baseline) if self.best_return is None else best - self.baseline)
        if not self.has_wins and episode_return > best + max(margin, 0.0):
            self.paid_at, self.best_return = self.steps, episode_return

    def _revise_wins(self, ending: float | None, gamma: float) -> None:
        """What was taken for a win is none if a far better ending turns up, or living on proves better."""
        if ending is not None and (self.best_ending is None or ending > self.best_ending + abs(self.best_ending) / 2):
            self.best_ending, self.lengths = ending, []
        if self.best_ending is not None and not self.wins(np.array(ENDED), np.array(self.best_ending), gamma):
            self.has_wins, self.lengths = False, []
