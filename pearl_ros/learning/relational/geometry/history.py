"""The stored steps, with what they say about each variable: when it really changed, and whether it lies still."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, Ints
from pearl_ros.abstraction.ranges import ABSURD_BOUND
from pearl_ros.abstraction.signature import Signature
from pearl_ros.data.buffer import NO_STEP, ReplayBuffer

# Only so many of the latest steps are looked at, and the latest wins before them.
MAX_STEPS, MAX_WINS = 2000, 10
# Two readings differ if they are this many deviations of the noise apart, and this share of the variable's range.
DEVIATIONS, MIN_CHANGE = 4.5, 0.01
MAX_QUANTUM = 0.03
# A variable whose noise would be over this share of its range is not noisy, but changes at nearly every step.
MAX_NOISE = 0.2
# Declared bounds say nothing if the readings keep to less than this share of them, over so many placings.
MIN_SHARE_USED, MIN_PLACINGS = 0.2, 6
MIN_STEPS_FOR_NOISE = 3
UNSCATTERED = 0.1
# A thing is moved by less than this share of any one skill's calls, unlike the robot.
MAX_DISTURBANCE = 0.35


class History:
    """Step i took `label[i]` with `parameters[i]` from `before[i]` to `after[i]`.

    Args:
        signature: The variables and labels.
        buffer: The replay buffer.
        goals: For each of its rows, whether the step from there reached the goal.
        rows: The steps to take; by default the latest, and the episodes of the latest wins.
    """

    def __init__(self, signature: Signature, buffer: ReplayBuffer, goals: Bools, rows: Ints | None = None) -> None:
        episode = buffer.episode_numbers()
        if rows is None:
            rows = buffer.steps()
            is_late = np.arange(len(rows)) >= len(rows) - MAX_STEPS
            rows = rows[is_late | np.isin(episode[rows], episode[goals][-MAX_WINS:])]
        self.signature = signature
        self.before, self.after = buffer.states[rows], buffer.states[rows + 1]
        self.label, self.parameters = buffer.label[rows], buffer.parameters[rows]
        self.won: Bools = goals[rows]
        self.lost: Bools = buffer.terminal()[rows] & ~self.won
        self.episode: Ints = np.unique(episode[rows], return_inverse=True)[1]
        self.first: Bools = (rows == 0) | (buffer.label[rows - 1] == NO_STEP)
        self.seen: Floats = np.vstack([self.before, self.after, buffer.states[buffer.n_rows - 1]])
        self.starts: Floats = self.before[self.first] if self.first.any() else self.before[:1]

    def __len__(self) -> int:
        return len(self.label)

    @cached_property
    def fractional(self) -> Bools:
        """The variables that may be measurements: not those with two values, or a few whole ones."""
        values = np.sort(self.seen, axis=0)
        few = np.count_nonzero(np.diff(values, axis=0), axis=0) < 2
        declared = np.array([(each.low, each.high) for each in self.signature.variables]).T
        at_ends = ((values == declared[0]) | (values == declared[1])).all(axis=0)
        return ~(few & at_ends) & ~((values == np.rint(values)) & (np.abs(values) < 20)).all(axis=0)

    @cached_property
    def bounds(self) -> Floats:
        """Each variable's low and high: as declared or, where that is no use, of all such variables' readings."""
        bounds = np.array([(each.low, each.high) for each in self.signature.variables]).T.clip(
            -ABSURD_BOUND, ABSURD_BOUND
        )
        least, most = np.quantile(self.seen, [0.002, 0.998], axis=0, method="nearest")
        for shared in np.unique(bounds, axis=1).T:
            alike = (shared == bounds.T).all(axis=1)
            pool = next(each for each in (alike & self.scattered, alike & self.fractional, alike) if each.any())
            low, high = least[pool].min(), most[pool].max()
            is_known = np.count_nonzero(alike & self.scattered) * len(self.starts) >= MIN_PLACINGS
            if np.ptp(shared) >= ABSURD_BOUND or (is_known and high - low < MIN_SHARE_USED * np.ptp(shared)):
                bounds[:, alike] = np.array([[low], [high]])
        return bounds

    @property
    def declared(self) -> Bools:
        """The variables whose declared bounds are of use."""
        return np.all(np.equal(self.bounds.T, [(each.low, each.high) for each in self.signature.variables]), axis=1)

    @property
    def width(self) -> Floats:
        return np.maximum(self.bounds[1] - self.bounds[0], 1e-300)

    @cached_property
    def noise(self) -> Floats:
        """How far apart two readings may be while nothing moves. Most steps leave most things where they are."""
        change = np.abs(self.after - self.before)
        noise = _noise(change)
        for label in np.flatnonzero(np.bincount(self.label) >= MIN_STEPS_FOR_NOISE):  # a robot stands still for some
            own = _noise(change[self.label == label])
            noise = np.where(own < noise / 3, own, noise)
        spread = np.diff(np.quantile(self.seen, [0.02, 0.98], axis=0), axis=0)[0]
        quantum = np.where(change > 0, change, np.inf).min(axis=0)  # a reading that is rounded flickers by this much
        quantum[quantum > MAX_QUANTUM * spread] = 0
        return np.asarray(np.max([noise, MIN_CHANGE * spread, 1.5 * quantum], axis=0) * self.fractional)

    @cached_property
    def restless(self) -> Bools:
        """The variables that change at nearly every step, by leaps or by creeping."""
        change = self.after - self.before
        drift = np.cumsum(change * (np.abs(change) <= self.noise), axis=0)
        firsts = np.flatnonzero(np.diff(self.episode, prepend=-1))
        creeps = (np.maximum.reduceat(drift, firsts) - np.minimum.reduceat(drift, firsts) > 2 * self.noise).mean(
            axis=0
        ) > 0.3
        return np.asarray((self.noise > MAX_NOISE * np.maximum(self.width, np.ptp(self.seen, axis=0))) | creeps)

    @cached_property
    def changed(self) -> Bools:
        """For each step and variable, whether it changed by more than noise."""
        return np.abs(self.after - self.before) > self.noise

    @cached_property
    def lively(self) -> Bools:
        """The variables whose changes cannot be told from noise, as those of a hand that every call moves."""
        return np.asarray(self.fractional & (self.restless | (self.noise > 2 * self.seen.std(axis=0))))

    @cached_property
    def scattered(self) -> Bools:
        """The variables that start somewhere new in each episode."""
        spread = (self.starts - self.starts[0]).std(axis=0)  # exactly 0 if all are equal, whatever the rounding
        return np.asarray(self.fractional & (spread > self.noise / 2))

    @property
    def as_coordinate(self) -> Floats:
        """How likely each variable is to say where a thing is, going by whether it is scattered when others are."""
        return np.where(self.scattered | ~self.scattered.any(), 1.0, UNSCATTERED)

    @property
    def shows_things(self) -> bool:
        """Whether things lie about that a skill could be aimed at: one that is scattered, or else two."""
        rates = [
            self.changed[self.label == label].sum(axis=0) / ((self.label == label).sum() + 1)
            for label in np.unique(self.label)
        ]
        is_left_alone = np.max(rates, axis=0) < MAX_DISTURBANCE
        still = self.resting & (is_left_alone | (self.scattered & (self.changed.mean(axis=0) < MAX_DISTURBANCE / 2)))
        return bool((still & self.scattered).any() if self.scattered.any() else np.count_nonzero(still) >= 2)

    @cached_property
    def resting(self) -> Bools:
        """The measurements that lie still until something is done to them, as an object's coordinates do."""
        columns = self.seen.T
        is_copy = [
            any(np.array_equal(column, other) for other in columns[:index]) for index, column in enumerate(columns)
        ]
        return self.fractional & ~self.restless & ~np.array(is_copy)


def _noise(change: Floats) -> Floats:
    """From the smallest changes, which are noise even if the variable moves in most steps. Few give a wider bound."""
    fifth, half = np.quantile(change, [0.2, 0.5], axis=0) / [[0.253], [0.674]]  # those of a standard normal's size
    bound = DEVIATIONS * np.maximum(fifth, np.minimum(half, 5 * fifth))
    small = change <= bound
    return np.asarray(DEVIATIONS * np.sqrt((change**2 * small).sum(axis=0) / small.sum(axis=0)) * (1 + 5 / len(change)))
