"""The SPA-CAT (PEARL, Def. 3.3) with its Q-table: all that is needed to act, to serve queries and to explain."""

from __future__ import annotations

import copy
import reprlib
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pearl_ros.abstraction.action_table import ActionTable, best_row, ground
from pearl_ros.abstraction.arrays import Arrays, Bools, Floats, Ints, Rng, prefixed, section
from pearl_ros.abstraction.integrity import check_arrays, require, require_layout
from pearl_ros.abstraction.ranges import Ranges
from pearl_ros.abstraction.signature import Signature
from pearl_ros.abstraction.state_tree import LEAF, Split, StateTree, find_leaf
from pearl_ros.errors import PearlError

Sampling = Literal["uniform", "midpoint"]


class Region(NamedTuple):
    """An abstract state as intervals (PEARL, Def. A.1), within the variables' working bounds.

    Intervals of `whole` variables hold both ends. `approximate` says that this only bounds an SVM region.
    """

    low: Floats
    high: Floats
    whole: Bools
    approximate: bool


@dataclass
class SpaCat:
    """A state tree, each leaf's action trees and Q-values, and how many steps were taken in each node."""

    signature: Signature
    ranges: Ranges
    tree: StateTree
    actions: ActionTable
    visits: Ints
    sampling: Sampling = "uniform"

    @classmethod
    def coarsest(cls, signature: Signature, sampling: Sampling = "uniform") -> SpaCat:
        """One abstract state, and one abstract action for each label."""
        count = len(signature.variables)
        actions = ActionTable.coarsest(signature)
        return cls(signature, Ranges.unseen(count), StateTree.root(count), actions, np.zeros(1, np.int64), sampling)

    @property
    def n_abstract_states(self) -> int:
        return len(self.tree.leaves)

    def leaf(self, state: ArrayLike) -> int:
        """The abstract state that holds `state`."""
        names = self.signature.names
        try:
            vector = np.array(state, np.float64)
        except (TypeError, ValueError, OverflowError):
            raise PearlError(f"A state is a list of numbers ({', '.join(names)}), not {reprlib.repr(state)}.") from None
        if vector.shape != (len(names),):
            raise PearlError(f"A state has {len(names)} values ({', '.join(names)}), not {vector.size}.")
        if not np.isfinite(vector).all():
            position = int(np.argmin(np.isfinite(vector)))
            raise PearlError(
                f"{names[position]} is {vector[position]}; a state's values must be finite, not NaN or inf."
            )
        return find_leaf(self.tree, vector)

    def best_action(self, leaf: int) -> int:
        """The row in `actions` of the leaf's greedy abstract action."""
        if not (0 <= leaf < self.tree.n_nodes and self.tree.kind[leaf] == LEAF):
            raise PearlError(f"{leaf} is not a leaf of the tree, so it has no action.")
        return best_row(self.actions, leaf)

    def grounded(self, row: int, rng: Rng) -> tuple[int, Floats]:
        """The label of abstract action `row`, and parameters chosen from its intervals as `sampling` says."""
        label, parameters = int(self.actions.label[row]), np.empty(self.actions.low.shape[1])
        ground(self.actions, row, self.sampling == "midpoint", rng, parameters)
        return label, parameters[: len(self.signature.labels[label].parameters)]

    def region(self, node: int) -> Region:
        """The intervals of any node."""
        low, high = self.ranges.working_bounds(self.signature)
        seen = self.ranges.low <= self.ranges.high
        unbounded = low > high
        low, high = np.where(unbounded, -np.inf, low), np.where(unbounded, np.inf, high)
        # A node beyond all that was seen shrinks to its nearest edge.
        low, high = np.clip([low, high], self.tree.low[node], self.tree.high[node])
        first = np.ceil(np.maximum(self.tree.low[node], self.ranges.low)) + 0.0  # never minus zero
        last = np.minimum(np.ceil(self.tree.high[node]) - 1, self.ranges.high)
        whole = self.ranges.whole & seen & (first <= last)
        return Region(
            np.where(whole, first, low), np.where(whole, last, high), whole, bool(self.tree.approximate[node])
        )

    def refine(self, splits: dict[int, Split]) -> None:
        """Split leaves. Their children inherit their action trees and Q-values."""
        self.grow_to(self.tree.refined(splits))

    def grow_to(self, tree: StateTree) -> None:
        """Move to a tree that has grown from this one."""
        self.actions = self.actions.inherited(tree)
        self.visits = np.concatenate([self.visits, np.zeros(tree.n_nodes - self.tree.n_nodes, np.int64)])
        self.tree = tree

    def copy(self) -> SpaCat:
        return copy.deepcopy(self)

    def to_arrays(self) -> Arrays:
        return {
            **prefixed("ranges", self.ranges._asdict()),
            **prefixed("tree", self.tree._asdict()),
            **prefixed("actions", self.actions._asdict()),
            "visits": self.visits,
            "midpoint": np.array(self.sampling == "midpoint"),
        }

    @classmethod
    def from_arrays(cls, signature: Signature, arrays: Arrays) -> SpaCat:
        """The inverse of `to_arrays`. Raises PearlError unless the arrays make a sound SPA-CAT."""
        names = cls.coarsest(signature).to_arrays().keys()
        require([name in arrays for name in names], "an array is missing")
        arrays = {name: arrays[name] for name in names}
        ranges, tree = Ranges(**section("ranges", arrays)), StateTree(**section("tree", arrays))
        actions = ActionTable(**section("actions", arrays))
        check_arrays(signature, ranges, tree, actions, arrays["visits"])
        require_layout(np.bool_, (), arrays["midpoint"])
        return cls(signature, ranges, tree, actions, arrays["visits"], "midpoint" if arrays["midpoint"] else "uniform")
