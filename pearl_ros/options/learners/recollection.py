"""The steps of all tasks so far, and what they say about one context.

Moving about is much the same whatever is being carried, so a context borrows the steps of the others. Where steps
disagree, as when a door has closed, the newest count.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from pearl_ros.abstraction.arrays import Arrays, Bools, Floats, Ints
from pearl_ros.abstraction.moves import Moves
from pearl_ros.abstraction.signature import Signature
from pearl_ros.data.buffer import NO_STEP, ReplayBuffer
from pearl_ros.envs.handle import RUNNING, TIMED_OUT, WON
from pearl_ros.options.execution.task import TRACE_STEPS
from pearl_ros.policy.chain import Trace

NEVER = -1
MAX_HAUNTS = 2000
# Of each move in each cell, so many strides wide, only the latest steps are recalled; fewer if they are too many.
CELL, MAX_IN_CELL, MAX_RECALLED = 0.5, 6, 24_000
# A change of context that moves the agent this many strides leads to another place, with walls of its own.
JUMP_STRIDES = 4


class Frame(NamedTuple):
    """How states are compared: by the values of the `slow` variables, and in strides of the `moving` ones.

    `flags` are the slow variables that have been seen to change. The others are given by the task.
    """

    slow: Bools
    flags: Bools
    moving: Bools
    stride: Floats

    def places(self, states: Floats) -> Floats:
        return states[..., self.moving] / self.stride[self.moving]

    def distances(self, states: Floats, others: Floats, norm: float = np.inf) -> Floats:
        """From each of `states` to the nearest of `others`, in strides; by default along any one variable."""
        if not (len(others) and self.moving.any()):
            return np.full(len(states), 0.0 if len(others) else np.inf)
        return np.asarray(KDTree(self.places(others)).query(self.places(states), p=norm)[0])


def cell_keys(places: Floats) -> Ints:
    """For each row, a hash of the unit cell that it lies in."""
    keys = np.zeros(len(places), np.int64)
    for column in np.floor(places).astype(np.int64).T:
        keys = keys * 1_000_003 + column
    return keys


class Recollection:
    """An `Experience`, with the task of each row and the last task in which its step could not be repeated."""

    def __init__(self, signature: Signature, capacity: int) -> None:
        self.signature, self.moves, self.task = signature, Moves.of(signature), 0
        self._capacity = capacity
        self.buffer = ReplayBuffer.empty(signature, capacity + TRACE_STEPS + 1)
        self.task_of, self.refuted_in, self.move_of = np.zeros((3, len(self.buffer.label)), np.int64)

    def add(self, trace: Trace, status: int, guided: bool) -> None:
        """Keep at most TRACE_STEPS steps. `status` is the last one's, as the task judged it."""
        if not len(trace.labels):
            return
        if self.buffer.n_rows > self._capacity:
            self._forget()
        buffer, first = self.buffer, self.buffer.n_rows
        last = first + len(trace.labels)
        steps, rows = slice(first, last), slice(first, last + 1)
        buffer.states[rows], buffer.guided[rows], buffer.status[rows] = trace.states, guided, RUNNING
        buffer.label[steps], buffer.parameters[steps], buffer.reward[steps] = trace[1:]
        buffer.label[last], buffer.status[last - 1] = NO_STEP, status if status <= TIMED_OUT else RUNNING
        buffer.size[0] = last + 1
        self.task_of[rows], self.refuted_in[rows] = self.task, NEVER
        self.move_of[steps] = self.moves.move_of[self.moves.candidates_of(trace.labels, trace.parameters)]

    def changes(self, variables: Bools) -> Ints:
        """The rows whose step changed any of `variables`."""
        used = self.buffer.used()
        values = used.states[:, variables]
        return np.flatnonzero((values[1:] != values[:-1]).any(axis=1) & (used.label[:-1] != NO_STEP))

    def agreeing(self, rows: Ints, state: Floats, variables: Bools) -> Bools:
        """Which of `rows` have the values of `state` in `variables`."""
        agree = np.ones(len(rows), bool)
        for variable in np.flatnonzero(variables):
            agree &= self.buffer.states[rows, variable] == state[variable]
        return agree

    def wins(self) -> Ints:
        """The rows whose step reached this task's goal."""
        count = self.buffer.n_rows
        return np.flatnonzero((self.buffer.status[:count] == WON) & (self.task_of[:count] == self.task))

    def recalled(self, frame: Frame, state: Floats) -> Ints:
        """The steps that tell how to move about in the context of `state`, and those that leave it."""
        states, events = self.buffer.states, self.changes(frame.slow)
        jumps = events[np.abs(frame.places(states[events + 1] - states[events])).sum(axis=1) > JUMP_STRIDES]
        steps = self.buffer.steps()
        steps = steps[self.agreeing(steps, state, frame.slow & (states[jumps + 1] != states[jumps]).any(axis=0))]
        own = self.agreeing(steps, state, frame.slow)
        kept = own | ~np.isin(steps, events)
        steps, own = steps[kept], own[kept]

        key = cell_keys(np.column_stack([self.move_of[steps], frame.places(states[steps]) / CELL]))
        order = np.lexsort((-steps, ~(own & (self.task_of[steps] == self.task)), key))
        firsts = np.flatnonzero(np.diff(key[order], prepend=key[order[:1]] - 1))
        rank = np.arange(len(order)) - np.repeat(firsts, np.diff(firsts, append=len(order)))
        latest = order[rank < MAX_IN_CELL]
        latest = latest[np.lexsort((-steps[latest], rank[rank < MAX_IN_CELL]))[:MAX_RECALLED]]
        return np.sort(steps[latest])

    def haunts(self, frame: Frame, state: Floats) -> Floats:
        """Where policies have lately been in the context of `state`, and where they have stood still."""
        states, steps = self.buffer.states, self.buffer.steps()
        steps = steps[self.buffer.guided[steps] & self.agreeing(steps, state, frame.slow)]
        still = steps[(states[steps] == states[steps + 1]).all(axis=1)]
        return states[np.concatenate([steps[-MAX_HAUNTS:], still[-MAX_HAUNTS:]])]

    def view(self, steps: Ints, frame: Frame, state: Floats, room: int = 0) -> tuple[ReplayBuffer, Ints]:
        """`steps` as an experience in the context of `state`, with `room` for more rows; and each one's row in it."""
        rows = np.union1d(steps, steps + 1)
        view, at = ReplayBuffer.empty(self.signature, len(rows) + room), np.searchsorted(rows, steps)
        for ours, theirs in zip(view[:-1], self.buffer[:-1], strict=True):
            ours[: len(rows)] = theirs[rows]
        view.states[:, frame.slow], view.size[0] = state[frame.slow], len(rows)
        view.guided[: len(rows)] &= (self.task_of[rows] == self.task) & self.agreeing(rows, state, frame.slow)
        view.label[:] = NO_STEP
        view.label[at] = self.buffer.label[steps]
        view.status[view.status == WON] = RUNNING  # another task's goal is an ordinary place
        return view, at

    def forget_near(self, frame: Frame, state: Floats, strides: float) -> None:
        """Drop the walking of earlier tasks around `state`, if steps there are now blocked that used to get through."""
        states, steps = self.buffer.states, np.setdiff1d(self.buffer.steps(), self.changes(frame.slow))
        steps = steps[frame.distances(states[steps], state[None]) <= strides]
        is_old, moved = self.task_of[steps] != self.task, (states[steps] != states[steps + 1]).any(axis=1)
        # One number for a move and a cell, to find the old steps that are like the newly blocked ones.
        key = cell_keys(np.column_stack([self.move_of[steps], frame.places(states[steps]) / CELL]))
        always_blocked = np.setdiff1d(key[~is_old & ~moved], key[~is_old & moved])
        alike = is_old & np.isin(key, always_blocked)
        if not alike.any() or moved[alike].mean() > 1 / 2:
            self.buffer.label[steps[is_old & moved]] = NO_STEP

    def forget_all(self) -> None:
        self.buffer.size[0] = 0

    def to_arrays(self) -> Arrays:
        count = self.buffer.n_rows
        return {**self.buffer.to_arrays(), "task_of": self.task_of[:count], "refuted_in": self.refuted_in[:count]}

    def restore(self, arrays: Arrays) -> None:
        self.buffer.restore(arrays, self.signature)
        used, steps = self.buffer.used(), self.buffer.steps()
        self.task_of[: used.n_rows], self.refuted_in[: used.n_rows] = arrays["task_of"], arrays["refuted_in"]
        self.move_of[steps] = self.moves.move_of[self.moves.candidates_of(used.label[steps], used.parameters[steps])]

    def _forget(self) -> None:
        """Halve the rows. Greedy runs go first, oldest first, since they repeat each other."""
        used = self.buffer.used()
        run = used.episode_numbers()
        sizes, greedy = np.bincount(run), np.bincount(run, used.guided) > 0
        order = np.argsort(~greedy, kind="stable")
        dropped = np.zeros(len(sizes), bool)
        dropped[order] = np.cumsum(sizes[order]) - sizes[order] < used.n_rows / 2
        kept = ~dropped[run]
        for column in (self.task_of, self.refuted_in, self.move_of):
            column[: np.count_nonzero(kept)] = column[: len(kept)][kept]
        self.buffer.keep(kept)
