"""What the steps of all tasks so far say about one context.

Moving about is much the same whatever is being carried, so a context borrows the steps of the others, if they are of
the same place. Where steps disagree, as when a door has closed, the newest count.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from pearl_ros.abstraction.arrays import Bools, Floats, Ints
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.data.buffer import NO_STEP, add_state
from pearl_ros.data.dataset import Dataset
from pearl_ros.data.grouping import are_jumps, cell_keys, ranks_in_cells
from pearl_ros.envs.handle import ENDED, RUNNING, WON
from pearl_ros.envs.target import rounded
from pearl_ros.learning.teachers.roadmap import CELL

# Of each move in each cell, only so many of the latest steps are recalled.
MAX_IN_CELL = 6
# Times this, any two values of a flag lie in different unit cells.
FINELY = 1e6


class ContextSteps:
    """The replay buffer as seen from the context of `state`. It holds until more steps are stored.

    States are compared by the values of the `slow` variables, and in strides of the `moving` ones. `flags` are the slow
    variables that have been seen to change; the others are given by the task. `events` are the steps that changed one.

    Args:
        data: The steps of all tasks, and the kinds of variable.
        first_row: Where the present task's steps begin.
        slow: The variables whose values make a context.
        precision: What each variable is rounded by.
        state: Where the agent is.
        most: The most steps to recall.
    """

    def __init__(self, data: Dataset, first_row: int, slow: Bools, precision: Floats, state: Floats, most: int) -> None:
        self.data, self.first_row, self.slow, self.state, self._most = data, first_row, slow, state, most
        self.buffer, self.steps, self.stride = data.buffer.used(), data.buffer.steps(), data.kinds.stride
        self.states, self.context = rounded(self.buffer.states, precision), tuple(state[slow].tolist())
        changed = (self.states[1:, slow] != self.states[:-1, slow]) & (self.buffer.label[:-1, None] != NO_STEP)
        self.events, self.flags = np.flatnonzero(changed.any(axis=1)), slow.copy()
        self.flags[slow], self.moving = changed[self.events].any(axis=0), data.kinds.watched & ~slow & (self.stride > 0)
        self.wins = first_row + np.flatnonzero(self.buffer.status[first_row:] == WON)

    @property
    def is_forked(self) -> bool:
        """Whether the present task has had two different changes from one context."""
        events = self.events[self.events >= self.first_row]
        before, after = (cell_keys(FINELY * self.states[rows][:, self.slow]) for rows in (events, events + 1))
        return len(set(zip(before, after, strict=True))) > len(set(before))

    def places(self, states: Floats) -> Floats:
        return states[..., self.moving] / self.stride[self.moving]

    def distances(self, states: Floats, others: Floats, norm: float = np.inf) -> Floats:
        """From each of `states` to the nearest of `others`, in strides; by default along any one variable."""
        if not (len(others) and self.moving.any()):
            return np.full(len(states), 0.0 if len(others) else np.inf)
        return np.asarray(KDTree(self.places(others)).query(self.places(states), p=norm)[0])

    def agreeing(self, rows: Ints, state: Floats, variables: Bools) -> Bools:
        """Which of `rows` have the values of `state` in `variables`."""
        agree = np.ones(len(rows), bool)
        for variable in np.flatnonzero(variables):
            agree &= self.states[rows, variable] == state[variable]
        return agree

    def within(self, place: StateSet, rows: Ints) -> Bools:
        """Which of `rows` are in `place`, as far as the moving variables go."""
        return place.pinned(self.state, ~self.moving).holds(np.where(self.moving, self.states[rows], self.state))

    def moved(self, steps: Ints) -> Bools:
        """Which of `steps` changed anything."""
        moved = self.data.kinds.moved(self.states[steps], self.states[steps + 1])
        return np.asarray(moved[:, self.moving | self.flags].any(axis=1))

    def own(self, since: int) -> Ints:
        """The steps that were taken in this very context, from row `since` on."""
        steps = self.steps[self.steps >= since]
        return steps[self.agreeing(steps, self.state, self.slow)]

    @cached_property
    def recalled(self) -> Ints:
        """The steps that tell how to move about in this context, and those that leave it."""
        steps = self.steps[self.agreeing(self.steps, self.state, self._tell_places_apart())]
        own = self.agreeing(steps, self.state, self.slow)
        steps, own = np.array([steps, own & (steps >= self.first_row)])[:, own | ~np.isin(steps, self.events)]
        return _first_ranked(steps, ranks_in_cells(self._keys(steps), steps + own * self.buffer.n_rows), self._most)

    def dataset(self, steps: Ints, room: int = 0) -> tuple[Dataset, Ints]:
        """`steps` as if taken in this context, and each one's row there. A last episode begins where the agent is."""
        rows = np.union1d(steps, steps + 1)
        view, at = self.buffer.take(rows, room + 1), np.searchsorted(rows, steps)
        view.states[:, self.slow] = self.state[self.slow]
        view.guided[: len(rows)] &= self.agreeing(rows, self.state, self.slow)
        view.label[:] = NO_STEP
        view.label[at] = self.buffer.label[steps]
        view.status[view.status == WON] = RUNNING  # another task's goal is an ordinary place
        view.status[at[np.isin(steps, self.events)]] = ENDED  # they lead nowhere here
        add_state(view, self.state)
        kinds = self.data.kinds
        steerable = self.moving if self.moving.any() else kinds.steerable & ~self.slow
        return self.data._replace(buffer=view, kinds=kinds._replace(context=self.slow, steerable=steerable)), at

    def forget_near(self, strides: float) -> None:
        """Drop the walking of earlier tasks around here, if steps here are now blocked that used to get through."""
        steps = np.setdiff1d(self.steps, self.events)
        steps = steps[self.distances(self.states[steps], self.state[None]) <= strides]
        is_old, moved = steps < self.first_row, self.moved(steps)
        key = np.unique(self._keys(steps), return_inverse=True)[1]
        # By votes, since a slip moves the agent even where its way is blocked.
        then, now = (np.bincount(key, when * (2 * moved - 1)) for when in (is_old, ~is_old))
        was_tried = np.bincount(key, is_old) > 0
        if ((now < 0) & (then > 0)).any() or not ((now < 0) & was_tried).any():
            self.buffer.label[steps[is_old & moved]] = NO_STEP

    def thin_out(self) -> int:
        """Keep only the steps that some context would recall. Returns the present task's new first row."""
        is_event = np.isin(self.steps, np.union1d(self.events, self.wins))
        apart = np.where(is_event[:, None], self.slow, self._tell_places_apart())
        keys = self._keys(self.steps, FINELY * self.states[self.steps] * apart, is_event)
        ranks = ranks_in_cells(keys, self.steps)
        kept = _first_ranked(self.steps, ranks - MAX_IN_CELL * (is_event & (ranks < MAX_IN_CELL)), self._most)
        dropped, rows = np.setdiff1d(self.steps, kept), np.isin(np.arange(self.buffer.n_rows), [kept, kept + 1])
        self.buffer.label[dropped], self.buffer.status[dropped] = NO_STEP, RUNNING
        self.buffer.keep(rows)
        return int(np.count_nonzero(rows[: self.first_row]))

    def _tell_places_apart(self) -> Bools:
        """The flags that have changed with a jump. Nothing shows that the ground before and after it is the same."""
        change = self.states[self.steps + 1] - self.states[self.steps]
        return np.asarray(self.flags & change[are_jumps(self.places(change))].any(axis=0))

    def _keys(self, steps: Ints, *more: Floats | Bools) -> Ints:
        """One number for each step's move and cell."""
        return cell_keys(np.column_stack([*more, self.data.move_of(steps), self.places(self.states[steps]) / CELL]))


def _first_ranked(steps: Ints, ranks: Ints, most: int) -> Ints:
    """At most `most` of `steps`: each cell's first, then each one's second, and so on."""
    steps, ranks = steps[ranks < MAX_IN_CELL], ranks[ranks < MAX_IN_CELL]
    return np.sort(steps[np.lexsort((-steps, ranks))[:most]])
