"""Checks on arrays from a file or a message. Kernels trust their indices, so nothing unsound may reach them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pearl_ros.abstraction.action_table import NO_ANCHOR, ActionTable
from pearl_ros.abstraction.arrays import Ints
from pearl_ros.abstraction.programs import is_sound
from pearl_ros.abstraction.ranges import Ranges
from pearl_ros.abstraction.signature import Signature
from pearl_ros.abstraction.state_tree import GRID, LEAF, LINEAR_SVM, MAX_SVM_CLASSES, RBF_SVM, StateTree
from pearl_ros.errors import PearlError


def require(condition: Any, what: str) -> None:
    if not np.all(condition):
        raise PearlError(f"it is damaged ({what}).")


def require_layout(dtype: type, shape: tuple[int, ...], *arrays: NDArray[Any]) -> None:
    require([array.dtype == dtype and array.shape == shape for array in arrays], "an array has the wrong shape or type")


def check_arrays(signature: Signature, ranges: Ranges, tree: StateTree, actions: ActionTable, visits: Ints) -> None:
    """Raise PearlError unless these are the parts of one SPA-CAT."""
    n_variables = len(signature.variables)
    require_layout(np.float64, (n_variables,), ranges.low, ranges.high)
    require_layout(np.bool_, (n_variables,), ranges.whole)
    require(~np.isnan([ranges.low, ranges.high]), "a range is not a number")
    check_tree(tree, n_variables)
    require_layout(np.int64, (tree.n_nodes,), visits)
    _check_actions(signature, tree, actions)


def check_tree(tree: StateTree, n_variables: int) -> None:
    """Raise PearlError unless every lookup in `tree` stays inside its arrays and ends at a leaf."""
    count = tree.parent.size
    require_layout(np.int64, (count,), tree.parent, tree.first_child, tree.n_children, tree.kind, tree.split_start)
    require_layout(np.float64, (count, n_variables), tree.low, tree.high)
    require_layout(np.float64, (tree.coefficients.size,), tree.coefficients)
    require_layout(np.bool_, (count,), tree.approximate)
    require_layout(np.float64, (*tree.features.shape, 0, 0)[:2], tree.features)
    require([is_sound(program, n_variables) for program in tree.features], "a feature cannot be worked out")
    require(count > 0 and tree.parent[0] == -1, "the tree has no root")
    require((tree.parent[1:] >= 0) & (tree.parent[1:] < np.arange(1, count)), "a node comes before its parent")
    require(np.isfinite(tree.coefficients), "a split is not a number")
    require(tree.low <= tree.high, "a node's box is inside out")
    require((tree.kind == LEAF) == (tree.n_children == 0), "a leaf has children")
    require(np.bincount(tree.parent[1:], minlength=count) == tree.n_children, "a node has the wrong parent")
    for node in np.flatnonzero(tree.kind != LEAF).tolist():
        children = tree.children(node)
        require(len(children) > 1 and node < children.start and children.stop <= count, "a child is out of place")
        require(tree.parent[children.start : children.stop] == node, "a node has the wrong parent")
        start = int(tree.split_start[node])
        require(start >= 0 and _split_fits(tree, node, start, n_variables), "a split does not fit its node")


def _split_fits(tree: StateTree, node: int, at: int, n_variables: int) -> bool:
    n_children, numbers = int(tree.n_children[node]), tree.coefficients
    if tree.kind[node] == GRID:
        end = at + 2 * (n_children.bit_length() - 1)
        columns, n_columns = numbers[at:end:2].tolist(), n_variables + len(tree.features)
        return n_children.bit_count() == 1 and end <= len(numbers) and all(0 <= c < n_columns for c in columns)
    if tree.kind[node] not in (LINEAR_SVM, RBF_SVM) or n_children > MAX_SVM_CLASSES:
        return False
    n_pairs = n_children * (n_children - 1) // 2
    if tree.kind[node] == LINEAR_SVM:
        return at + n_pairs * (n_variables + 1) <= len(numbers)
    at += n_variables
    for _ in range(n_pairs):
        if at >= len(numbers) or numbers[at] < 0:
            return False
        at += 2 + int(numbers[at]) * (n_variables + 1)
    return at <= len(numbers)


def _check_actions(signature: Signature, tree: StateTree, actions: ActionTable) -> None:
    whole_range = ActionTable.coarsest(signature)
    count, width = actions.q.size, whole_range.low.shape[1]
    require_layout(np.int64, (tree.n_nodes + 1,), actions.start)
    require_layout(np.int64, (count,), actions.label, actions.depth)
    require_layout(np.float64, (count,), actions.q)
    require_layout(np.float64, (count, width), actions.low, actions.high)
    require_layout(np.bool_, (count, width), actions.integer)
    require_layout(np.int64, (count, width), actions.anchor)
    n_columns = len(signature.variables) + len(tree.features)
    require((actions.anchor >= NO_ANCHOR) & (actions.anchor < n_columns), "an anchor is no variable or feature")
    require(actions.start[0] == 0 and actions.start[-1] == count, "the actions do not fill their table")
    require(np.sign(np.diff(actions.start)) == (tree.kind == LEAF), "a leaf has no action")
    require((actions.label >= 0) & (actions.label < len(signature.labels)), "an action has an unknown label")
    # Exploration walks a leaf's rows to find a label, so each must be there, in order.
    first_rows = actions.start[tree.leaves]
    rises = np.diff(actions.label, prepend=0)
    rises[first_rows] = 0
    ends = (actions.label[first_rows] == 0) & (actions.label[first_rows - 1] == len(signature.labels) - 1)
    require(ends.all() and np.isin(rises, (0, 1)).all(), "a leaf's labels are out of order")
    require(np.isfinite(actions.q), "a Q-value is not a number")
    require(actions.integer == whole_range.integer[actions.label], "a parameter has the wrong type")
    inside = (whole_range.low[actions.label] <= actions.low) & (actions.high <= whole_range.high[actions.label])
    inside |= (actions.anchor != NO_ANCHOR) & np.isfinite(actions.low) & np.isfinite(actions.high)
    require(inside & (actions.low <= actions.high), "an interval is outside its parameter's range")
