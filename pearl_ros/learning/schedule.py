"""Whose turn it is: which kind of episode comes next, which explorer plays it, and which teacher proposes."""

from __future__ import annotations

import math

from pydantic import BaseModel, Field

from pearl_ros.learning.explore.explorers import Explorer
from pearl_ros.learning.gate import PROMISING, Gate
from pearl_ros.learning.progress import Progress
from pearl_ros.learning.registry import STEADY
from pearl_ros.learning.settings import ReplaySettings
from pearl_ros.learning.teachers.protocol import Teacher

EXPLORATION, PRACTICE, TRIAL = range(3)
# Exploration's share of the steps until something pays, and once nothing has for LOST_AFTER steps.
SEARCHING_SHARE, LOST_SHARE, LOST_AFTER = 0.95, 0.6, 1000
# The trials' share of the other steps, and the same while a good tree needs more of them or is challenged.
TRIAL_SHARE, PROVING_SHARE = 0.4, 0.85
# Trials may run ahead of their share by this share of all steps so far.
HURRY = 1.0
MIN_STEPS_PER_FIT = 50
# The wait for a fit is multiplied by these: with nothing to exploit, while a tree proves itself, while none has
# yet reached a known goal reliably, and for a cheap teacher.
WAIT_SEARCHING, WAIT_PROVING, WAIT_FAILING, WAIT_CHEAP = 6.0, 2.0, 1 / 3, 1 / 8
# It is also shorter while a tree of more than so many leaves has no challenger.
WAIT_LARGE, READABLE_LEAVES = 0.5, 24
# A teacher's standing moves this far towards each new result. One that stands this much lower gets 1/e of the turns.
STANDING_RATE, STANDING_SCALE, MIN_TURNS = 0.3, 0.1, 0.05
# A cheap teacher stands this much higher at first, and half as much after so many steps.
CHEAP_BONUS, BONUS_STEPS = 0.4, 1000
MAX_CREDIT = 1.5
# A steady teacher has at least this many times the turns of the best at first, and half as many after so many steps.
# The last multiplies the wait after its proposal, and the wait while nothing pays if it has ever applied.
STEADY_TURNS, STEADY_STEPS, WAIT_STEADY = 4.0, 10_000, 1.5


class Schedule(BaseModel):
    """`spent` is the steps of each kind of episode, divided by its share at the time.

    `dry_steps` are each explorer's steps since it last won. A teacher's `standing` is a running mean of its best
    proposals' scores, and its `credit` the turns that it is owed.
    """

    spent: list[float] = Field(default=[0.0, 0.0, 0.0], min_length=3, max_length=3)
    fitted_at: int = 0
    asked_at: int = 0
    proposer: str = ""
    explorers_asked_at: int = 0
    idle_explorers: list[str] = []
    dry_steps: dict[str, int] = {}
    standing: dict[str, float] = {}
    credit: dict[str, float] = {}

    def next_kind(self) -> int:
        return self.spent.index(min(self.spent))

    def may_hurry(self, progress: Progress) -> bool:
        """Whether a trial may come before its turn."""
        return self.spent[TRIAL] - min(self.spent) <= HURRY * progress.steps

    def spend(
        self, kind: int, steps: int, progress: Progress, gate: Gate, settings: ReplaySettings, is_perilous: bool
    ) -> None:
        """Count an episode's steps. Exploration has most of them for as long as following a policy does not pay."""
        dry = progress.steps - progress.paid_at
        exploring = settings.exploration if dry <= LOST_AFTER else LOST_SHARE
        if not progress.paid_at or (progress.has_wins and dry > progress.paid_at + 4 * LOST_AFTER):
            exploring = SEARCHING_SHARE
        # A tree that has never reached the goal, or that is brief and often fails, needs improving more than a record.
        is_poor = progress.reports_success and not progress.has_wins
        is_poor |= is_perilous and gate.incumbent.consistency <= PROMISING
        trying = PROVING_SHARE if (gate.is_proving or gate.is_settled) and not is_poor else TRIAL_SHARE
        self.spent[kind] += steps / (exploring, (1 - exploring) * (1 - trying), (1 - exploring) * trying)[kind]

    def claim(self, name: str, explorer: Explorer) -> int:
        """The explorer with the greatest claim plays. It is positive while its head start lasts."""
        return explorer.head_start - self.dry_steps.get(name, 0)

    def cheap_fit_is_due(self, progress: Progress, gate: Gate, settings: ReplaySettings) -> bool:
        return (
            not gate.is_proving and progress.steps - self.asked_at >= WAIT_CHEAP * settings.fit_growth * progress.steps
        )

    def fit_is_due(self, progress: Progress, gate: Gate, settings: ReplaySettings) -> bool:
        """The steps must have grown by a share since the last fit, so that fitting takes a constant time per step."""
        steps, wait = progress.steps, 1.0
        if not progress.paid_at:
            wait = WAIT_STEADY if STEADY & self.credit.keys() else WAIT_SEARCHING
        elif gate.is_proving:
            wait = WAIT_PROVING
        elif not gate.is_settled:
            steps, wait = min(steps, settings.capacity), WAIT_FAILING if progress.lengths else 1.0
        elif not gate.hopeful and gate.incumbent.leaves > READABLE_LEAVES:
            wait = WAIT_LARGE
        wait = max(wait, WAIT_STEADY) if self.proposer in STEADY else wait
        interval = wait * max(MIN_STEPS_PER_FIT, settings.fit_growth * steps)
        return not self.fitted_at or progress.steps - self.fitted_at >= interval

    def take_turn(self, teachers: dict[str, Teacher], steps: int) -> list[str]:
        """Share out one more turn. Returns the teachers in the order of the turns that they are owed."""
        best, bonus = max(self.standing.values(), default=0.0), CHEAP_BONUS / (1 + steps / BONUS_STEPS)
        standing = {name: self.standing.get(name, best) + bonus * each.cheap for name, each in teachers.items()}
        top = max(standing.values())
        weights = {name: max(MIN_TURNS, math.exp((value - top) / STANDING_SCALE)) for name, value in standing.items()}
        for name in STEADY & teachers.keys():
            weights[name] = max(weights[name], STEADY_TURNS / (1 + steps / STEADY_STEPS))
        for name, weight in weights.items():
            self.credit[name] = min(self.credit.get(name, 0.0) + weight / sum(weights.values()), MAX_CREDIT)
        self.asked_at = steps
        return sorted(teachers, key=lambda name: -self.credit[name])

    def note_proposal(self, name: str, steps: int) -> None:
        self.proposer, self.credit[name] = name, max(self.credit[name] - 1, -MAX_CREDIT)
        self.fitted_at = steps

    def note_results(self, gate: Gate) -> None:
        """Judge the last proposer by the best of its trees that have had a trial."""
        tried = [each for each in (gate.incumbent, *gate.challengers) if each.teacher == self.proposer and each.trials]
        if tried:
            score = max(float(each.scores.mean()) for each in tried)
            standing = self.standing.get(self.proposer, score)
            self.standing[self.proposer] = standing + STANDING_RATE * (score - standing)
