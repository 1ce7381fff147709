"""The gate: a new tree replaces the one in use only by doing as well in real episodes, and the smaller wins a tie."""

from __future__ import annotations

import math
import zlib
from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Arrays, Floats, Ints, prefixed, section
from pearl_ros.abstraction.integrity import require_layout
from pearl_ros.abstraction.signature import Signature
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.learning.settings import ReplaySettings

RECORD_LENGTH = 200
# A run of failures less likely than this means that the world has changed, and the record before it is void.
UNLIKELY = 1e-4
# A tree is reliable, promising or flawless if its mean score is these shares of its best.
RELIABLE, PROMISING, FLAWLESS = 0.7, 0.9, 0.94
# Once a tree has held its place, its challengers have these shares of its leaves: the first if it is flawless.
SIZES_TO_SHRINK, SIZES_TO_IMPROVE = (0.05, 0.12, 0.18, 0.25, 0.4, 0.7, 1.0), (0.25, 0.5, 1.0, 1.7)
# So many rules are read at a glance. They are added to a tree's leaves, so that a tiny tree gains little by its size.
FEW_LEAVES = 8
# A good record may be out of date, so the incumbent has a trial at the latest after so many of others.
MAX_TRIALS_WAITED = 8
# The return of a trial that was cut short because it got nowhere.
CUT_SHORT = math.nan


class Bounds(NamedTuple):
    """What a tree's record vouches for, and what that might come to with more trials. Scores run from 0 to 1."""

    lower: float
    upper: float

    @classmethod
    def of(cls, scores: Floats, enough: int) -> Bounds:
        """One standard error about the mean, less one failure more. After `enough` trials that weighs no less."""
        if not len(scores):
            return cls(0.0, math.inf)
        mean = float(scores.sum()) / len(scores)
        error = math.sqrt((scores - mean) @ (scores - mean)) / len(scores)
        return cls((mean - error) * (1 - 1 / (min(len(scores), enough) + 1)), (mean + error) * (1 - 1 / (enough + 1)))


class Contender:
    """A tree, the teacher that proposed it, and the return and the win (1 or 0) of each of its latest trials."""

    def __init__(self, spacat: SpaCat, teacher: str = "") -> None:
        self.spacat, self.teacher, self.leaves = spacat, teacher, spacat.n_abstract_states
        self.returns, self.wins, self.scores = np.zeros((3, 0))
        self.bounds = Bounds(0.0, 1.0)
        self.path: int | None = None  # a hash of its last trial's states

    @property
    def trials(self) -> int:
        return len(self.returns)

    @property
    def is_reliable(self) -> bool:
        return self.consistency > RELIABLE

    @property
    def consistency(self) -> float:
        """Its mean score as a share of its best; 0 if it has never done well."""
        best = self.scores.max(initial=0.0)
        return float(self.scores.sum() / self.trials / best) if best > 0.5 else 0.0

    def failing_streak(self) -> tuple[int, float]:
        """How many of its last trials failed in a row, and how often those before them did."""
        failed = self.scores < self.scores.max(initial=0.0) / 2
        streak = int(np.argmin(failed[::-1])) if self.trials else 0
        return streak, (np.count_nonzero(failed) - streak + 1) / (self.trials - streak + 2)

    def to_arrays(self) -> Arrays:
        teacher = np.frombuffer(self.teacher.encode(), np.uint8)
        spacat = prefixed("spacat", self.spacat.to_arrays())
        return {**spacat, "teacher": teacher, "returns": self.returns, "wins": self.wins, "path": _stored(self.path)}

    @classmethod
    def from_arrays(cls, signature: Signature, arrays: Arrays) -> Contender:
        contender = cls(SpaCat.from_arrays(signature, section("spacat", arrays)), arrays["teacher"].tobytes().decode())
        require_layout(np.float64, (arrays["returns"].size,), arrays["returns"], arrays["wins"])
        contender.returns, contender.wins = arrays["returns"], arrays["wins"]
        contender.path = _restored(arrays["path"])
        return contender


class Gate:
    """The `incumbent`, which is the tree in use, and the `challengers` that wait for trials.

    A trial's score is its return, from 0 for the worst known to 1 for the best. Once the task is known to have wins,
    winning counts for half. A tree's bounds fall by `settings.size_penalty` for each doubling of its leaves.
    """

    def __init__(self, signature: Signature, settings: ReplaySettings) -> None:
        self._settings = settings
        self.incumbent = Contender(SpaCat.coarsest(signature))
        self.challengers: list[Contender] = []
        self._deposed: list[Contender] = []  # the last incumbent, which returns if its successor was only lucky
        self._has_wins = False
        self._waited = 0  # trials since the incumbent's last
        self._repeats: int | None = 0  # trials that went exactly as their tree's last did; None once one has not

    @property
    def hopeful(self) -> list[Contender]:
        """The challengers that might yet replace the incumbent."""
        incumbent = self.incumbent
        hopeful = [each for each in self.challengers if each.bounds.upper > incumbent.bounds.lower]
        if self.is_settled and incumbent.consistency > PROMISING:  # trials are too dear to spend on a long shot
            return [each for each in hopeful if not each.trials or each.consistency > PROMISING]
        return hopeful

    @property
    def rising(self) -> list[Contender]:
        """The hopeful challengers that have done well so far, and need only more trials."""
        return [
            each
            for each in self.hopeful
            if each.is_reliable and each.trials < max(self._trials_needed(each), self._settings.trials)
        ]

    @property
    def is_settled(self) -> bool:
        """Whether a reliable tree has held its place, so that it is time to look for smaller ones."""
        return self.incumbent.is_reliable and 2 * self.incumbent.trials >= self._settings.trials

    @property
    def is_flawless(self) -> bool:
        """Whether the incumbent hardly ever fails, so that a few trials expose a tree that does."""
        return self.incumbent.consistency > FLAWLESS

    @property
    def in_doubt(self) -> bool:
        """Whether the incumbent has just failed, which it seldom does. It must then show that it still works."""
        streak, rate = self.incumbent.failing_streak()
        return streak > 0 and rate < 1 - RELIABLE

    @property
    def world_changed(self) -> bool:
        """Whether the incumbent has failed too often in a row for chance."""
        streak, rate = self.incumbent.failing_streak()
        return rate**streak < UNLIKELY

    def sizes_wanted(self) -> list[int]:
        """The most leaves of the trees to distil from the next examples, in the order of their trials."""
        largest, incumbent = self._settings.max_leaves, self.incumbent
        if not incumbent.is_reliable:
            return [largest]
        shares = SIZES_TO_SHRINK if self.is_flawless else SIZES_TO_IMPROVE
        sizes = [round(share * incumbent.leaves) + FEW_LEAVES * (share > 1) for share in shares]
        return sorted({min(max(2, size), largest) for size in (sizes if self.is_settled else sizes[-1:])})

    def admit(self, challengers: list[Contender]) -> None:
        """New challengers take the place of all that are not rising. Those that would halve the tree go first."""
        self.challengers = sorted(self.rising + challengers, key=lambda each: 2 * each.leaves > self.incumbent.leaves)

    def next_on_trial(self) -> Contender:
        """The first hopeful challenger, unless the incumbent is new, in doubt, overdue, or has less of a record."""
        incumbent = self.incumbent
        challenger = next(iter(self.hopeful), incumbent)
        untried = bool(incumbent.teacher) and not incumbent.trials
        untried &= challenger.teacher == incumbent.teacher or challenger.trials > 0  # it may date from before any win
        settling = incumbent.consistency > PROMISING and not self.is_settled
        behind = incumbent.trials < challenger.trials and incumbent.bounds.upper > challenger.bounds.lower
        behind &= not (self.is_settled and challenger.leaves < incumbent.leaves and challenger.consistency > FLAWLESS)
        overdue = self._waited >= MAX_TRIALS_WAITED and incumbent.is_reliable
        return incumbent if untried or settling or behind or overdue or self.in_doubt else challenger

    @property
    def is_proving(self) -> bool:
        """Whether the next tree on trial has done well so far, and needs only more trials."""
        return (contender := self.next_on_trial()).consistency > PROMISING and contender.trials < self._settings.trials

    def record(self, contender: Contender, episode_return: float, won: bool, states: Floats) -> None:
        """Add a trial that went through `states`. While no tree has ever taken two ways, a repeat counts for more."""
        path, count = zlib.crc32(states.tobytes()), 1
        if contender.path is not None and self._repeats is not None:
            self._repeats = self._repeats + 1 if path == contender.path else None
            count += min((self._repeats or 0) // 2, self._settings.trials)
        contender.path, self._waited = path, 0 if contender is self.incumbent else self._waited + 1
        contender.returns = np.append(contender.returns, [episode_return] * count)[-RECORD_LENGTH:]
        contender.wins = np.append(contender.wins, [won] * count)[-RECORD_LENGTH:]

    def rescore(self, baseline: float, has_wins: bool) -> None:
        """Bring every contender's scores and bounds up to date. `baseline` is what an episode of no skill returns."""
        contenders, self._has_wins = [self.incumbent, *self.challengers, *self._deposed], has_wins
        returns = np.concatenate([[baseline], *(each.returns for each in contenders)])
        worst, best = np.fmin.reduce(returns), np.fmax.reduce(returns)
        for each in contenders:
            scores = np.fmax((each.returns - worst) / (best - worst) if best > worst else 0 * each.returns + 1, 0.0)
            each.scores = (scores + each.wins) / 2 if has_wins else scores
            lower, upper = Bounds.of(each.scores, self._settings.trials)
            share = (1 - self._settings.size_penalty) ** math.log2(1 + each.leaves / FEW_LEAVES)
            each.bounds = Bounds(lower * share, upper * share)

    def start_afresh(self) -> None:
        """Forget every trial before the incumbent's present run of failures."""
        incumbent, streak = self.incumbent, self.incumbent.failing_streak()[0]
        incumbent.returns, incumbent.wins = incumbent.returns[-streak:], incumbent.wins[-streak:]
        incumbent.scores, self.challengers, self._deposed = incumbent.scores[-streak:], [], []

    def promote(self, at_once: bool) -> bool:
        """Put the best contender in use. Returns whether the incumbent changed.

        The newest needs no trial `at_once`, or if the incumbent has been tried and has never won.
        """
        incumbent = self.incumbent
        earned = [each for each in self.challengers + self._deposed if self._has_earned(each)]
        best = max(earned, key=lambda each: each.bounds.lower, default=None)
        if at_once or (best is None and self._has_wins and incumbent.trials and not incumbent.wins.any()):
            best = next((each for each in reversed(self.challengers) if not each.trials), None)
        elif self.in_doubt:  # if the world has changed, the others' records are stale too
            best = None
        if best is None:
            return False
        self.challengers = [each for each in self.challengers if each is not best]
        self.incumbent, self._deposed = best, [incumbent] if incumbent.is_reliable else []
        return True

    def _trials_needed(self, challenger: Contender) -> int:
        """To replace a settled tree. A gain in size alone takes a full record, and twice that if it is slight."""
        incumbent, enough = self.incumbent, self._settings.trials
        if challenger.leaves >= incumbent.leaves or incumbent.consistency <= PROMISING:
            return min(incumbent.trials, enough)
        return enough * (2 if incumbent.leaves <= 1.5 * FEW_LEAVES else 1)

    def _has_earned(self, contender: Contender) -> bool:
        """Its record is long enough, and better. However small it is, it has also won about as often."""
        incumbent = self.incumbent
        needed = self._trials_needed(contender) if self.is_settled else 1
        if (
            contender.trials < needed and contender not in self._deposed
        ) or contender.bounds.lower <= incumbent.bounds.lower:
            return False
        ours, theirs = (Bounds.of(each.wins, self._settings.trials).lower for each in (contender, incumbent))
        return not self._has_wins or (ours > 0 and ours >= theirs - (incumbent.bounds.upper - incumbent.bounds.lower))

    def to_arrays(self) -> Arrays:
        arrays = {**prefixed("incumbent", self.incumbent.to_arrays()), "repeats": _stored(self._repeats)}
        arrays["waited"] = np.array([self._waited])
        for name, contenders in (("challenger", self.challengers), ("deposed", self._deposed)):
            for index, contender in enumerate(contenders):
                arrays |= prefixed(f"{name}.{index}", contender.to_arrays())
        return arrays

    def restore(self, arrays: Arrays) -> None:
        """The inverse of `to_arrays`. Rescore afterwards."""
        signature, self._repeats = self.incumbent.spacat.signature, _restored(arrays["repeats"])
        self._waited = int(arrays["waited"].item())
        self.incumbent = Contender.from_arrays(signature, section("incumbent", arrays))
        for name, contenders in (("challenger", self.challengers), ("deposed", self._deposed)):
            while stored := section(f"{name}.{len(contenders)}", arrays):
                contenders.append(Contender.from_arrays(signature, stored))


def _stored(number: int | None) -> Ints:
    return np.array([] if number is None else [number], np.int64)


def _restored(array: Ints) -> int | None:
    return abs(int(array.item())) if array.size else None
