"""Abstract states, abstract actions and the policy, in words."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.action_table import NO_ANCHOR
from pearl_ros.abstraction.arrays import Bools, Floats
from pearl_ros.abstraction.expressions import split_name
from pearl_ros.abstraction.spacat import Region, SpaCat

# Simplifying takes time in the square of their number, and nobody reads more.
MAX_RULES_TO_SIMPLIFY = 256


class Rule(NamedTuple):
    """What the policy does in one abstract state, and the share of steps that were taken there."""

    leaf: int
    condition: str
    action: str
    share: float

    def __str__(self) -> str:
        return f"{self.condition} → {self.action}"


def rules(spacat: SpaCat) -> list[Rule]:
    """Return the greedy policy as rules, one for each leaf, with the most used first. Print a rule to read it.

    A condition is left out if the action is the same without it. Two rules may then cover one state, and agree on it.

    Args:
        spacat: A policy tree, such as `agent.spacat`.
    """
    leaves = spacat.tree.leaves
    leaves = leaves[np.argsort(-spacat.visits[leaves], kind="stable")].tolist()
    total = max(int(spacat.visits[leaves].sum()), 1)
    rows = [spacat.best_action(leaf) for leaf in leaves]
    if len(leaves) > MAX_RULES_TO_SIMPLIFY or spacat.tree.approximate.any():
        conditions = [describe_state(spacat, leaf) for leaf in leaves]
    else:
        conditions = [_describe_cuts(spacat, *box) for box in _widened_boxes(spacat, leaves, rows)]
    return [
        Rule(leaf, condition, describe_action(spacat, row), int(spacat.visits[leaf]) / total)
        for leaf, condition, row in zip(leaves, conditions, rows, strict=True)
    ]


def _widened_boxes(spacat: SpaCat, leaves: list[int], rows: list[int]) -> Iterator[Floats]:
    """Each leaf's bounds, less those beyond which there are only leaves with the same action."""
    table, boxes = spacat.actions, np.array([spacat.tree.cuts(leaf) for leaf in leaves])
    actions = np.column_stack([table.label[rows], table.low[rows], table.high[rows], table.anchor[rows]])
    for box, action in zip(boxes.copy(), actions, strict=True):
        others = boxes[(actions != action).any(axis=1)]
        for end, column in np.argwhere(np.isfinite(box)):
            bound, box[end, column] = box[end, column], (-np.inf, np.inf)[end]
            if ((others[:, 0] < box[1]) & (box[0] < others[:, 1])).all(axis=1).any():
                box[end, column] = bound
        yield box


def describe_state(spacat: SpaCat, node: int) -> str:
    """For example `has_coffee = 0, x in [0.25, 0.50), y < 0.33`."""
    if spacat.tree.approximate[node]:  # an SVM region's box is no cut
        return describe_region(spacat, spacat.region(node))
    return _describe_cuts(spacat, *spacat.tree.cuts(node))


def _describe_cuts(spacat: SpaCat, lower: Floats, upper: Floats) -> str:
    """A cut is a condition even while nothing has been seen beyond it."""
    region = spacat.region_within(lower, upper)
    box = np.array([lower, upper])[:, : len(region.low)]
    low, high = np.where(np.isfinite(box) & ~region.whole, box, [region.low, region.high])
    return describe_region(spacat, region._replace(low=low, high=high), np.isfinite(box))


def describe_region(spacat: SpaCat, region: Region, cuts: Bools | None = None) -> str:
    """The conditions that set `region` apart from the whole space, those on flags and counters first.

    `cuts` marks the lower and the upper ends that are to be given in any case.
    """
    everywhere = spacat.region(0)
    ends = np.array([region.low > everywhere.low, region.high < everywhere.high]) | (False if cuts is None else cuts)
    conditions = []
    for index in np.argsort(~region.whole, kind="stable"):
        name, low, high = spacat.signature.variables[index].name, region.low[index], region.high[index]
        has_low, has_high = ends[:, index]
        if not (has_low or has_high):
            continue
        if region.whole[index]:
            conditions.append(f"{name} = {low:.0f}" if low == high else f"{name} in {low:.0f}..{high:.0f}")
            continue
        decimals = _decimals(everywhere.high[index] - everywhere.low[index], high - low)
        conditions.append(_condition(name, low if has_low else -np.inf, high if has_high else np.inf, decimals))
    for name, low, high in region.features:
        size = max(abs(end) for end in (low, high) if math.isfinite(end))
        conditions.append(_condition(name, low, high, _decimals(10 * size, high - low)))
    return ("about " if region.approximate else "") + (", ".join(conditions) or "anywhere")


def _condition(name: str, low: float, high: float, decimals: int) -> str:
    first, last = (f"{round(float(end), decimals) + 0.0:.{decimals}f}" for end in (low, high))  # never minus zero
    if low == -math.inf:
        return f"{name} < {last}"
    return f"{name} >= {first}" if high == math.inf else f"{name} in [{first}, {last})"


def anchor_names(spacat: SpaCat, row: int) -> list[str]:
    """For each parameter of an abstract action, the name of its anchor, or empty text."""
    names, count = spacat.column_names, len(spacat.signature.labels[spacat.actions.label[row]].parameters)
    return ["" if column == NO_ANCHOR else names[column] for column in spacat.actions.anchor[row, :count]]


def describe_action(spacat: SpaCat, row: int) -> str:
    """For example `right(0.025..0.05)`, `fly(2)`, `coast`, `pick at red + (0.004, -0.01)` or `go(2 * gap + 0.1)`."""
    label, anchors = spacat.signature.labels[spacat.actions.label[row]], anchor_names(spacat, row)
    intervals = []
    for parameter, low, high, anchor in zip(
        label.parameters, spacat.actions.low[row], spacat.actions.high[row], anchors, strict=False
    ):
        if anchor and spacat.sampling == "midpoint":
            low = high = (low + high) / 2
        decimals = 0 if parameter.integer else _decimals(parameter.high - parameter.low, high - low)
        ends = [np.format_float_positional(round(float(end), decimals) + 0.0, trim="-") for end in (low, high)]
        intervals.append(ends[0] if low == high else "..".join(ends))
    things = {split_name(anchor)[0] for anchor in anchors}
    in_order = [split_name(anchor)[1] for anchor in anchors] == list("xyz"[: len(anchors)])
    if len(anchors) > 1 and len(things) == 1 and in_order and set(anchors) <= set(spacat.signature.names):
        offset = "" if set(intervals) == {"0"} else f" + ({', '.join(intervals)})"
        return f"{label.name} at {things.pop()}{offset}"
    return f"{label.name}({', '.join(map(_anchored, anchors, intervals))})" if intervals else label.name


def _anchored(anchor: str, interval: str) -> str:
    if not anchor or interval == "0":
        return anchor or interval
    if ".." in interval:
        return f"{anchor} + ({interval})"
    return f"{anchor} - {interval[1:]}" if interval.startswith("-") else f"{anchor} + {interval}"


def _decimals(whole_width: float, width: float) -> int:
    """Enough to place an end within a hundredth of the whole range, and to tell the two ends apart."""
    steps = [step for step in (whole_width / 100, width / 2) if 0 < step < math.inf]
    return max(0, math.ceil(-math.log10(min(steps)) - 0.01)) if steps else 2
