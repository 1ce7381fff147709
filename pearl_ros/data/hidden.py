"""Steps that began alike and ended differently, which shows that the observation leaves something out."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats
from pearl_ros.data.buffer import ReplayBuffer

# Two steps began alike if no variable differs by more than these shares of its usual change and of its range.
SAME_STRIDE, SAME_RANGE = 0.25, 0.01
# So many repeats must conflict, and this share of those compared, which is more than one slip in ten makes.
MIN_CONFLICTS, MIN_SHARE = 8, 0.3
# The share of those with an ending or an unusual reward. Steps on both sides of a goal's border conflict too.
MIN_SHARE_OF_EVENTS = 0.45


class Ambiguity(NamedTuple):
    """`conflicts` of `repeats` led to another value of `variable` or, with None, another reward or ending.

    One of them took `label` in `state`.
    """

    conflicts: int
    repeats: int
    variable: int | None
    label: int
    state: Floats


def find_ambiguity(buffer: ReplayBuffer, noise: Floats) -> Ambiguity | None:
    """`noise` is the most by which two readings of each still variable differ."""
    steps = np.random.default_rng(0).permutation(buffer.steps())  # neighbours in time would share what is hidden
    states, change = buffer.states[steps], buffer.states[steps + 1] - buffer.states[steps]
    # Not the median, which may be the slip of moves along another axis.
    stride = np.array([np.quantile(np.abs(each[each != 0]), 0.75) if each.any() else np.inf for each in change.T])
    width = np.maximum(np.minimum(SAME_STRIDE * stride, SAME_RANGE * np.ptp(states, axis=0)), noise)
    inputs = np.column_stack([states, buffer.parameters[steps], buffer.label[steps]])
    widths = np.concatenate([width, SAME_RANGE * np.ptp(buffer.parameters[steps], axis=0), [1]])
    cells = np.floor(inputs / np.where(widths > 0, widths, 1))
    order = np.lexsort(cells.T)
    is_repeat = (cells[order[1:]] == cells[order[:-1]]).all(axis=1)
    first, second, cell = order[:-1][is_repeat], order[1:][is_repeat], np.cumsum(~is_repeat)[is_repeat]
    if not len(first):
        return None

    rewards, ended = buffer.reward[steps], buffer.terminal()[steps]
    large = np.ptp(rewards) / 4
    moved_apart = np.abs(change[first] - change[second]) >= stride + 2 * noise
    ended_apart = (np.abs(rewards[first] - rewards[second]) > large) | (ended[first] != ended[second])
    is_event = ended | (np.abs(rewards - np.median(rewards)) > large)
    # What is hidden may matter in one place only, such as a door. There the inputs must be just the same.
    is_exact = (inputs[first] == inputs[second]).all(axis=1)
    worst_place = is_exact & (cell == np.bincount(cell, is_exact & (moved_apart.any(axis=1) | ended_apart)).argmax())

    def judged(compared: Bools, variable: int | None, share: float = MIN_SHARE) -> Ambiguity | None:
        conflicts = compared & (ended_apart if variable is None else moved_apart[:, variable])
        if conflicts.sum() < max(MIN_CONFLICTS, share * compared.sum()):
            return None
        row = steps[first[conflicts.argmax()]]
        return Ambiguity(
            int(conflicts.sum()), int(compared.sum()), variable, int(buffer.label[row]), buffer.states[row]
        )

    most_apart = int(moved_apart.sum(axis=0).argmax())
    return (
        judged(np.ones(len(first), bool), most_apart)
        or judged(is_event[first] | is_event[second], None, MIN_SHARE_OF_EVENTS)
        or judged(worst_place, int(moved_apart[worst_place].sum(axis=0).argmax()))
        or judged(worst_place, None)
    )
