"""Real sensors are noisy and sometimes wrong. This tells noise from movement, and a wild value from a rare one."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, Ints
from pearl_ros.abstraction.ranges import Ranges
from pearl_ros.abstraction.signature import Signature
from pearl_ros.data.buffer import NO_STEP, ReplayBuffer

# A variable with no more values than this is a flag or a counter.
FEW_LEVELS = 16
# A variable is noisy if it turns back without cause after this share of the steps. Pure noise does after two in three.
MIN_REVERSALS = 0.15
# Two readings of a still variable seldom differ by more than this many times the usual reversal. That is measured
# by its smaller change, since a bounce is a reversal too, with one change far larger than the other.
NOISE_MARGIN = 6.5
# So many of the most extreme values may be wrong.
MAX_WILD, MAX_WILD_SHARE = 2, 0.002
# A wild reading lies this many widths outside its range. A wild reward is this many times larger than the rest.
WILD_READING, WILD_REWARD = 3.0, 20.0


def estimate_noise(buffer: ReplayBuffer, rows: Ints, move: Ints) -> Floats:
    """For each variable, the most by which two readings differ while it stands still; zero for an exact sensor.

    Noise shows as a change that the next step takes back, although neither action drives the variable.

    Args:
        buffer: The stored steps.
        rows: The steps to judge by.
        move: For each row of the buffer, a number that is the same for similar actions.
    """
    rows = rows[buffer.label[rows + 1] != NO_STEP]
    first, second = move[rows], move[rows + 1]
    noise = np.zeros(buffer.states.shape[1])
    for variable, column in enumerate(buffer.states.T):
        if len(np.unique(column[rows])) <= FEW_LEVELS:
            continue
        change, next_change = column[rows + 1] - column[rows], column[rows + 2] - column[rows + 1]
        drift, count = (np.bincount(first, each, second.max() + 1) for each in (np.sign(change), change != 0))
        drives = np.abs(drift) > (count + 2) / 2
        comparable = (first == second) | ~(drives[first] | drives[second])
        reverses = comparable & (change * next_change < 0)
        if np.count_nonzero(reverses) > MIN_REVERSALS * np.count_nonzero(comparable) + 2:
            noise[variable] = NOISE_MARGIN * np.median(np.abs([change[reverses], next_change[reverses]]).min(axis=0))
    return noise


def tame_states(states: Floats, signature: Signature) -> Floats:
    """`states`, with each wild reading drawn in to just beyond the sound ones. The order of values stays."""
    wild = max(MAX_WILD, int(MAX_WILD_SHARE * len(states)))
    if len(states) <= 4 * wild:
        return states
    usual = np.partition(states, [wild, -1 - wild], axis=0)
    low, high = Ranges(usual[wild], usual[-1 - wild], np.zeros(states.shape[1], bool)).working_bounds(signature)
    margin = np.where(low < high, WILD_READING * (high - low), np.inf)
    sound = (states >= low - margin) & (states <= high + margin)
    if sound.all():
        return states
    low, high = states.min(axis=0, where=sound, initial=np.inf), states.max(axis=0, where=sound, initial=-np.inf)
    return states.clip(low - (high - low) / 10, high + (high - low) / 10)


def tame_rewards(rewards: Floats, terminal: Bools) -> Floats:
    """`rewards`, with one or two that dwarf the rest cut down to their size. A prize at an episode's end never is."""
    prize = terminal & (rewards > 0)
    if len(rewards) <= 4 * MAX_WILD:
        return rewards
    usual = np.partition(np.abs(rewards) * ~prize, -1 - MAX_WILD)[-1 - MAX_WILD] or rewards[prize].max(initial=0.0)
    limit = np.where(terminal, WILD_REWARD * max(usual, rewards[prize].max(initial=0.0)), usual)
    wild = ~prize & (np.abs(rewards) > WILD_REWARD * usual) & (usual > 0)
    return np.where(wild, rewards.clip(-limit, limit), rewards)
