"""Abstract states, abstract actions and the policy, in words."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Bools
from pearl_ros.abstraction.spacat import Region, SpaCat


class Rule(NamedTuple):
    """What the policy does in one abstract state, and the share of steps that were taken there."""

    leaf: int
    condition: str
    action: str
    share: float

    def __str__(self) -> str:
        return f"{self.condition} → {self.action}"


def rules(spacat: SpaCat) -> list[Rule]:
    """The greedy policy, one rule for each leaf, most used first."""
    leaves = spacat.tree.leaves
    leaves = leaves[np.argsort(-spacat.visits[leaves], kind="stable")]
    total = max(int(spacat.visits[leaves].sum()), 1)
    return [
        Rule(
            leaf,
            describe_state(spacat, leaf),
            describe_action(spacat, spacat.best_action(leaf)),
            int(spacat.visits[leaf]) / total,
        )
        for leaf in leaves.tolist()
    ]


def describe_state(spacat: SpaCat, node: int) -> str:
    """For example `has_coffee = 0, x in [0.25, 0.50), y < 0.33`."""
    # A cut is a condition even while nothing has been seen beyond it. An SVM region's box is no cut.
    region, box = spacat.region(node), np.array([spacat.tree.low[node], spacat.tree.high[node]])
    cuts = np.isfinite(box) & (not region.approximate)
    low, high = np.where(cuts & ~region.whole, box, [region.low, region.high])
    return describe_region(spacat, region._replace(low=low, high=high), cuts)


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
        low, high = (round(float(end), decimals) + 0.0 for end in (low, high))  # never minus zero
        if has_low and has_high:
            conditions.append(f"{name} in [{low:.{decimals}f}, {high:.{decimals}f})")
        else:
            conditions.append(f"{name} >= {low:.{decimals}f}" if has_low else f"{name} < {high:.{decimals}f}")
    return ("about " if region.approximate else "") + (", ".join(conditions) or "anywhere")


def describe_action(spacat: SpaCat, row: int) -> str:
    """For example `right(0.025..0.05)`, `fly(2)` or `coast`."""
    label = spacat.signature.labels[spacat.actions.label[row]]
    intervals = []
    for parameter, low, high in zip(label.parameters, spacat.actions.low[row], spacat.actions.high[row], strict=False):
        decimals = 0 if parameter.integer else _decimals(parameter.high - parameter.low, high - low)
        ends = [np.format_float_positional(round(float(end), decimals) + 0.0, trim="-") for end in (low, high)]
        intervals.append(ends[0] if low == high else "..".join(ends))
    return f"{label.name}({', '.join(intervals)})" if intervals else label.name


def _decimals(whole_width: float, width: float) -> int:
    """Enough to place an end within a hundredth of the whole range, and to tell the two ends apart."""
    steps = [step for step in (whole_width / 100, width / 2) if 0 < step < math.inf]
    return max(0, math.ceil(-math.log10(min(steps)) - 0.01)) if steps else 2
