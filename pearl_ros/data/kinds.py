"""What the stored steps say about each variable and move, so that exploration is spent on what the agent can change."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, Ints
from pearl_ros.abstraction.by_reference import by_reference
from pearl_ros.abstraction.moves import Moves
from pearl_ros.abstraction.ranges import Ranges
from pearl_ros.abstraction.signature import Signature
from pearl_ros.data.buffer import NO_STEP, ReplayBuffer, ends
from pearl_ros.data.noise import FEW_LEVELS, estimate_noise, tame_states
from pearl_ros.envs.handle import WON

MAX_STEPS = 4000
# A context changes in less than this share of the steps.
RARE_CHANGE = 0.2
BINS, MIN_SHIFTS = 4, 3
# A world is perilous if more than this share of exploration's steps lose an episode. There is then no ground to cross.
MAX_ENDINGS = 0.1
# A variable is steerable if a cause explains this share of its changes' directions, or they correlate this much.
MIN_EXPLAINED, MIN_MOMENTUM = 0.05, 0.3


@by_reference
class VariableKinds(NamedTuple):
    """Each variable is a context (a flag or counter that seldom changes), steerable, or neither: noise or a given.

    `noise` is the most by which two readings of a still variable differ, and `stride` the usual size of a real change.
    `reach` is how far each candidate action moves the steerable variables, as a share of the best of its label.
    `shift` is what each move usually adds to each steerable variable, and 0 if it has no usual direction.
    """

    low: Floats
    high: Floats
    context: Bools
    steerable: Bools
    noise: Floats
    stride: Floats
    reach: Floats
    shift: Floats

    @classmethod
    def of(cls, buffer: ReplayBuffer, signature: Signature, moves: Moves) -> VariableKinds:
        buffer, steps, count = buffer.used(), buffer.steps(), len(signature.variables)
        states = tame_states(buffer.states, signature)
        seen = Ranges(states.min(axis=0, initial=np.inf), states.max(axis=0, initial=-np.inf), np.zeros(count, bool))
        low, high = seen.working_bounds(signature)
        low, high = np.where(low <= high, [low, high], 0.0)
        if len(steps) == 0:
            (noise, stride), shift = np.zeros((2, count)), np.zeros((moves.n_moves, count))
            everything = np.ones(count, bool)
            return cls(low, high, ~everything, everything, noise, stride, np.ones(len(moves.move_of)), shift)

        sample = steps[:: len(steps) // MAX_STEPS + 1]
        candidate, needed = np.zeros(len(states), np.int64), np.intersect1d(steps, [sample, sample + 1])
        candidate[needed] = moves.candidates_of(buffer.label[needed], buffer.parameters[needed])
        move = moves.move_of[candidate]
        noise, has_ground = estimate_noise(buffer, sample, move), not is_perilous(buffer)
        # Leaps to and fro look like noise. They are none if such a variable reads just the same at every start.
        if not has_ground and noise[np.ptp(states[buffer.first_rows()], axis=0) == 0].any():
            noise[:] = 0.0
        change = np.diff(states, axis=0, append=states[-1:])
        change[(np.abs(change) <= noise) | (buffer.label == NO_STEP)[:, None]] = 0.0
        # Noise passes its own limit now and then, but hardly ever by half.
        sizes = [column[column > 1.5 * limit] for column, limit in zip(np.abs(change).T, noise, strict=True)]
        stride = np.array([np.median(each) if len(each) else 0.0 for each in sizes])

        # What varies and yet never moves is a given of each episode, or pure noise.
        inert = (seen.low < seen.high) & (stride == 0)
        rare = ((change[steps] != 0).mean(axis=0) < RARE_CHANGE) & ~inert
        levels = np.where(noise > 0, np.floor(states[sample] / np.where(noise > 0, 2 * noise, 1)), states[sample])
        context = rare & np.array([len(np.unique(column)) <= FEW_LEVELS for column in levels.T])
        driven = _driven(states, buffer.label, sample, move[sample])
        steerable = (driven | rare | ~(driven | context).any() & ~inert) & ~context
        if not (steerable.any() and has_ground):
            steerable |= ~context & ~inert
        distance = (np.abs(change[sample]) / np.maximum(high - low, 1e-300))[:, steerable].sum(axis=1)
        reach = _reach(moves, candidate[sample], distance, buffer.terminal()[sample])
        steered = change[sample] * steerable * has_ground
        shift = np.array([_usual_shift(steered[move[sample] == each]) for each in range(moves.n_moves)])
        return cls(low, high, context, steerable, noise, stride, reach, shift)

    @property
    def watched(self) -> Bools:
        """The variables that say where the agent is."""
        return self.steerable | self.context

    def moved(self, before: Floats, after: Floats) -> Bools:
        """For each variable of each pair of states, whether it changed by more than its noise."""
        return np.abs(after - before) > self.noise


def is_perilous(buffer: ReplayBuffer) -> bool:
    """Whether exploration's episodes are lost within a few steps, so that a few actions decide each."""
    latest = slice(max(0, buffer.n_rows - MAX_STEPS), buffer.n_rows)
    status = buffer.status[latest][~buffer.guided[latest] & (buffer.label[latest] != NO_STEP)]
    return bool(np.count_nonzero(ends(status) & (status != WON)) > MAX_ENDINGS * len(status))


def _driven(states: Floats, label: Ints, rows: Ints, move: Ints) -> Bools:
    """Whether each variable's changes follow the move, another variable, both together, or its own momentum."""
    direction = np.sign(states[rows + 1] - states[rows])
    continued = label[rows + 1] != NO_STEP
    next_direction = np.sign(states[rows[continued] + 2] - states[rows[continued] + 1])
    bins = [np.searchsorted(np.quantile(column, np.arange(1, BINS) / BINS), column) for column in states[rows].T]
    # A turn changes a heading's cosine one way or the other, according to its sine.
    causes = [(other, groups) for other, own in enumerate(bins) for groups in (own, own + BINS * move)]
    return np.array(
        [
            _has_momentum(own[continued], next_direction[:, variable])
            or _explains(move, own)
            or any(_explains(groups, own) for other, groups in causes if other != variable)
            for variable, own in enumerate(direction.T.copy())
        ]
    )


def _explains(groups: Ints, direction: Floats) -> bool:
    """Whether the direction of change depends on the group, by far more than chance would make it."""
    direction, sizes = direction - direction.mean(), np.bincount(groups)
    between = (np.bincount(groups, direction) ** 2 / np.maximum(sizes, 1)).sum()
    chance = (2 * np.count_nonzero(sizes) + 10) / len(groups)
    return bool(between > (MIN_EXPLAINED + chance) * (direction @ direction) > 0)


def _has_momentum(direction: Floats, next_direction: Floats) -> bool:
    """Whether a variable tends to go on the way it went, and not always the same way, as a clock does."""
    if len(direction) < 30:
        return False
    now, then = direction - direction.mean(), next_direction - next_direction.mean()
    return bool(now @ then > (MIN_MOMENTUM + 2 / len(now) ** 0.5) * np.sqrt((now @ now) * (then @ then)) > 0)


def _usual_shift(changes: Floats) -> Floats:
    """The median of one move's `changes`, in the variables that most of them take the same way."""
    moved = changes[changes.any(axis=1)]
    if len(moved) <= max(MIN_SHIFTS, len(changes) / 4):
        return np.zeros(changes.shape[1])
    return np.asarray(np.median(moved, axis=0) * (np.abs(np.sign(moved).mean(axis=0)) > 1 / 2))


def _reach(moves: Moves, candidate: Ints, distance: Floats, terminal: Bools) -> Floats:
    """Judged on steps that moved at all, since long steps are the ones that walls block."""
    moved, label = distance > 0, moves.candidates.label
    counts = np.bincount(candidate[moved], minlength=len(label))
    means = np.bincount(candidate[moved], distance[moved], len(label)) / np.maximum(counts, 1)
    tries = np.bincount(candidate, minlength=len(label))
    means *= (np.bincount(candidate, ~terminal, len(label)) + 0.5) / (tries + 0.5)
    best = np.maximum.reduceat(means, moves.first_of_label[:-1])[label]
    return np.where(counts > 0, means / np.maximum(best, 1e-300), 1.0)
