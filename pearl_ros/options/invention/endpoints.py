"""CHiRP, Algorithm 2: cutting a learnt policy into options where its abstraction changes."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.abstraction.state_tree import StateTree
from pearl_ros.options.invention.context import (
    ContextIndependentDistance,
    context_specific_cat,
    context_specific_distance,
)
from pearl_ros.policy.option import Option

# The context-independent distance cuts off nothing shorter: such an option would not be worth planning with.
MIN_STEPS = 10


def identify_option_endpoints(
    tree: StateTree, context: Bools, trajectory: Floats, delta_threshold: float, sigma_threshold: float
) -> list[int]:
    """Line 4: the places in `trajectory` where one option ends and the next begins, with its first and last."""
    endpoints = {0, len(trajectory) - 1}
    for step in np.flatnonzero(np.diff(trajectory[:, context], axis=0).any(axis=1)).tolist():
        before, after = (context_specific_cat(tree, context, state) for state in trajectory[step : step + 2])
        if context_specific_distance(tree, before, after) > delta_threshold:
            endpoints |= {step, step + 1}

    sigma, leaves = ContextIndependentDistance(tree), tree.leaves_of(trajectory).tolist()
    for first, last in pairwise(sorted(endpoints)):
        distances = {step: sigma(leaves[step - 1], leaves[step]) for step in range(first + 1, last + 1)}
        threshold, previous = sigma_threshold * max(distances.values()), first
        for step, distance in distances.items():
            if distance > threshold and min(step - previous, last - step) >= MIN_STEPS:
                endpoints.add(previous := step)
    return sorted(endpoints)


def invent_abstract_options(
    tree: StateTree, context: Bools, trajectory: Floats, endpoints: list[int], policies: list[SpaCat]
) -> list[Option]:
    """Line 5: an option for each segment, with the one of `policies` that took its first step.

    An option that changes the context ends wherever the change has happened, since that may land it in any leaf.
    """
    options, leaves = [], tree.leaves_of(trajectory)
    for first, last in pairwise(endpoints):
        entry, outcome = trajectory[first], trajectory[last]
        visited = np.unique(leaves[first:last])
        siblings = visited[tree.parent[visited] == tree.parent[leaves[first]]]
        effect = context & (entry != outcome)
        if effect.any():
            ends = StateSet.agreeing(outcome, effect)
        else:
            ends = StateSet.of_nodes(tree, [leaves[last]]).pinned(outcome, context)
        initiation = StateSet.of_nodes(tree, siblings).pinned(entry, context)
        options.append(Option(initiation, ends, policies[first], entry.copy(), outcome.copy(), effect, last - first))
    return options
