"""Sets of abstract states (CHiRP, Def. 2.2), such as an option's endpoints and a task's goal."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pearl_ros.abstraction.arrays import Bools, Floats, Ints
from pearl_ros.abstraction.state_tree import StateTree


class StateSet(NamedTuple):
    """A union of boxes, one to a row, closed at both ends. Unlike a tree's leaves, they outlive its refinement."""

    low: Floats
    high: Floats

    @classmethod
    def box(cls, low: ArrayLike, high: ArrayLike) -> StateSet:
        return cls(np.array(low, np.float64, ndmin=2), np.array(high, np.float64, ndmin=2))

    @classmethod
    def nowhere(cls, n_variables: int) -> StateSet:
        return cls(np.zeros((0, n_variables)), np.zeros((0, n_variables)))

    @classmethod
    def agreeing(cls, state: Floats, variables: Bools) -> StateSet:
        """All states that have the values of `state` in `variables`."""
        return cls.box(np.where(variables, state, -np.inf), np.where(variables, state, np.inf))

    @classmethod
    def leaving(cls, state: Floats, variables: Bools) -> StateSet:
        """All states that differ from `state` in any of `variables`."""
        one, everywhere = (
            np.eye(len(state), dtype=bool)[variables],
            np.full((np.count_nonzero(variables), len(state)), np.inf),
        )
        above, below = (
            np.where(one, np.nextafter(state, np.inf), -np.inf),
            np.where(one, np.nextafter(state, -np.inf), np.inf),
        )
        return cls(np.concatenate([above, -everywhere]), np.concatenate([everywhere, below]))

    @classmethod
    def of_nodes(cls, tree: StateTree, nodes: Sequence[int] | Ints) -> StateSet:
        return cls(tree.low[nodes], np.where(np.isinf(high := tree.high[nodes]), high, np.nextafter(high, -np.inf)))

    @classmethod
    def joined(cls, sets: Sequence[StateSet]) -> StateSet:
        return cls(np.concatenate([each.low for each in sets]), np.concatenate([each.high for each in sets]))

    def pinned(self, state: Floats, variables: Bools) -> StateSet:
        """These boxes with `variables` at their values in `state`."""
        return StateSet(np.where(variables, state, self.low), np.where(variables, state, self.high))

    def widened(self, margin: Floats) -> StateSet:
        return StateSet(self.low - margin, self.high + margin)

    def holds(self, states: Floats) -> Bools:
        """Whether a state, or each row of `states`, is in the set."""
        states = states[..., None, :]
        return _in_any((self.low <= states) & (states <= self.high))

    def meets(self, other: StateSet) -> Bools:
        """For each box, whether it shares a state with `other`."""
        return _in_any((self.low[:, None] <= other.high) & (other.low <= self.high[:, None]))

    def inside(self, other: StateSet) -> Bools:
        """For each box, whether it lies within one of `other`'s."""
        return _in_any((other.low <= self.low[:, None]) & (self.high[:, None] <= other.high))

    def union(self, other: StateSet) -> StateSet:
        """Both sets, without the boxes of either that the other covers."""
        new = ~other.inside(self)
        kept = ~self.inside(StateSet(other.low[new], other.high[new]))
        return StateSet(
            np.concatenate([self.low[kept], other.low[new]]), np.concatenate([self.high[kept], other.high[new]])
        )


def _in_any(fits: Bools) -> Bools:
    """From whether each variable fits each box, the last two axes, to whether all do for some box."""
    return np.asarray(np.any(np.all(fits, axis=-1), axis=-1))
