"""The SPA-CAT (PEARL, Def. 3.3) with its Q-table: all that is needed to act, to serve queries and to explain."""

from __future__ import annotations

import copy
import json
import reprlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pearl_ros.abstraction.action_table import ActionTable, best_row
from pearl_ros.abstraction.arrays import Arrays, Bools, Floats, Ints, prefixed, section
from pearl_ros.abstraction.expressions import Expression
from pearl_ros.abstraction.integrity import check_arrays, require, require_layout
from pearl_ros.abstraction.programs import stacked
from pearl_ros.abstraction.ranges import Ranges
from pearl_ros.abstraction.signature import Signature
from pearl_ros.abstraction.state_tree import LEAF, Split, StateTree, find_leaf
from pearl_ros.errors import PearlError

Sampling = Literal["uniform", "midpoint"]
# A value is unfamiliar if it lies beyond all that was seen by both these shares: of what was seen, and of its bounds.
BEYOND_SEEN, BEYOND_BOUNDS = 0.5, 0.1


class Region(NamedTuple):
    """An abstract state as intervals (PEARL, Def. A.1), within the variables' working bounds.

    Intervals of `whole` variables hold both ends. `approximate` says that this only bounds an SVM region.
    `features` gives the name and both bounds of each feature that has been cut on the way to it.
    """

    low: Floats
    high: Floats
    whole: Bools
    approximate: bool
    features: tuple[tuple[str, float, float], ...] = ()


@dataclass
class SpaCat:
    """A state tree, each leaf's action trees and Q-values, and how many steps were taken in each node."""

    signature: Signature
    ranges: Ranges
    tree: StateTree
    actions: ActionTable
    visits: Ints
    sampling: Sampling = "uniform"
    feature_names: tuple[str, ...] = ()

    @classmethod
    def coarsest(
        cls, signature: Signature, sampling: Sampling = "uniform", features: Sequence[Expression] = ()
    ) -> SpaCat:
        """One abstract state, and one abstract action for each label. It may come to be split on `features`."""
        count = len(signature.variables)
        tree = StateTree.root(count, stacked([feature.program for feature in features]))
        actions, names = ActionTable.coarsest(signature), tuple(feature.text for feature in features)
        return cls(signature, Ranges.unseen(count), tree, actions, np.zeros(1, np.int64), sampling, names)

    @property
    def column_names(self) -> list[str]:
        """Of the variables, and then of the features."""
        return [*self.signature.names, *self.feature_names]

    @property
    def n_abstract_states(self) -> int:
        return len(self.tree.leaves)

    def leaf(self, state: ArrayLike) -> int:
        """The abstract state that holds `state`."""
        return find_leaf(self.tree, self.checked(state))

    def unfamiliar(self, state: ArrayLike) -> str:
        """Why `state` is far outside all that was seen, so that its action is a guess; empty if it is not."""
        vector, seen = self.checked(state), self.ranges
        if (seen.low > seen.high).any():
            return ""
        low, high = seen.working_bounds(self.signature)
        width = np.where(low < high, high - low, np.maximum(np.abs(low), 1.0))
        margin = np.maximum(BEYOND_SEEN * (seen.high - seen.low), BEYOND_BOUNDS * width)
        # A policy that goes by features and anchors holds for a variable that it never cuts anywhere in its bounds.
        is_relative = len(self.tree.features) > 0 or bool((self.actions.anchor >= 0).any())
        is_cut = np.isfinite([self.tree.low, self.tree.high]).any(axis=(0, 1)) | (not is_relative)
        least, most = np.where(is_cut, [seen.low, seen.high], [low, high])
        for index in np.flatnonzero((vector < least - margin) | (vector > most + margin)):
            return (
                f"{self.signature.names[index]} is {vector[index]:g}, far outside all that the agent has seen "
                f"({seen.low[index]:.4g} to {seen.high[index]:.4g})"
            )
        return ""

    def checked(self, state: ArrayLike) -> Floats:
        """`state` as a vector that kernels can be given. Raises PearlError if it is not a state of this problem."""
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
        return vector

    def best_action(self, leaf: int) -> int:
        """The row in `actions` of the leaf's greedy abstract action."""
        if not (0 <= leaf < self.tree.n_nodes and self.tree.kind[leaf] == LEAF):
            raise PearlError(f"{leaf} is not a leaf of the tree, so it has no action.")
        return best_row(self.actions, leaf)

    def region(self, node: int) -> Region:
        """The intervals of any node."""
        return self.region_within(*self.tree.cuts(node), bool(self.tree.approximate[node]))

    def region_within(self, lower: Floats, upper: Floats, approximate: bool = False) -> Region:
        """The intervals of the states whose columns are at least `lower` and below `upper`."""
        count = len(self.signature.variables)
        bounds = zip(self.feature_names, lower[count:].tolist(), upper[count:].tolist(), strict=True)
        features = tuple(feature for feature in bounds if np.isfinite(feature[1:]).any())
        lower, upper = lower[:count], upper[:count]
        low, high = self.ranges.working_bounds(self.signature)
        seen = self.ranges.low <= self.ranges.high
        unbounded = low > high
        low, high = np.where(unbounded, -np.inf, low), np.where(unbounded, np.inf, high)
        # A node beyond all that was seen shrinks to its nearest edge.
        low, high = np.clip([low, high], lower, upper)
        first = np.ceil(np.maximum(lower, self.ranges.low)) + 0.0  # never minus zero
        last = np.minimum(np.ceil(upper) - 1, self.ranges.high)
        whole = self.ranges.whole & seen & (first <= last)
        low, high = np.where(whole, first, low), np.where(whole, last, high)
        return Region(low, high, whole, approximate, features)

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
            "feature_names": np.frombuffer(json.dumps(self.feature_names).encode(), np.uint8),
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
        require_layout(np.uint8, (arrays["feature_names"].size,), arrays["feature_names"])
        feature_names = tuple(map(str, json.loads(arrays["feature_names"].tobytes())))
        require(len(feature_names) == len(tree.features), "a feature has no name")
        sampling: Sampling = "midpoint" if arrays["midpoint"] else "uniform"
        return cls(signature, ranges, tree, actions, arrays["visits"], sampling, feature_names)
