"""Randomized regression trees over stored steps. They exist only while a policy is being fitted."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Floats, Ints, Rng, kernel, tight_kernel, uniform

MAX_BINS = 16


class Shape(NamedTuple):
    """How a forest's trees are grown.

    About `features_tried` features are cut into `bins` at each node. `noise` is how far a cut's score is left to
    chance, and a child's mean counts against its parent's as the parent's samples do against `shrinkage`.
    """

    trees: int
    min_samples: int
    wall_weight: float
    noise: float
    bins: int
    features_tried: int
    shrinkage: float


class Sapling(NamedTuple):
    """A binary tree. Node n holds the samples order[start[n]:end[n]]; a leaf's `first_child` is 0."""

    feature: Ints
    threshold: Floats
    first_child: Ints
    start: Ints
    end: Ints
    order: Ints


@kernel
def grow(features: Floats, successors: Floats, walls: Floats, targets: Floats, shape: Shape, rng: Rng) -> Sapling:
    """Split until no leaf can give two. `features` has one row per feature.

    A cut scores by the variance of `targets` that it explains. It also scores, by its feature's weight in `walls`,
    for how few steps cross it from `features` to `successors`: that finds walls, and flags, before values show them.
    """
    n_features, n_samples = features.shape
    _, least, wall_weight, noise, most_bins, tried, _ = shape
    most = 2 * (n_samples // least) + 3
    feature, first_child = np.zeros(most, np.int64), np.zeros(most, np.int64)
    start, end = np.zeros(most, np.int64), np.zeros(most, np.int64)
    threshold, order = np.zeros(most), np.arange(n_samples)
    explained, apart = np.empty((n_features, MAX_BINS)), np.empty((n_features, MAX_BINS))
    cuts, scratch = np.empty((n_features, MAX_BINS)), np.empty((5, MAX_BINS + 1))
    end[0], n_nodes, node = n_samples, 1, -1
    while node + 1 < n_nodes:
        node += 1
        members = order[start[node] : end[node]]
        if len(members) < 2 * least:
            continue
        mean, spread = 0.0, 1e-300
        for sample in members:
            mean += targets[sample] / len(members)
        for sample in members:
            spread += (targets[sample] - mean) ** 2
        n_bins, most_apart = min(most_bins, 2 + len(members) // 3), 1e-300
        for index in range(n_features):
            if uniform(rng) * n_features > tried:
                for cut in range(n_bins):
                    explained[index, cut], apart[index, cut] = -1.0, 0.0
                continue
            _score_cuts(
                features[index],
                successors[index],
                walls[index] > 0,
                targets,
                mean,
                members,
                least,
                n_bins,
                uniform(rng),
                scratch,
                cuts[index],
                explained[index],
                apart[index],
            )
            for cut in range(n_bins - 1):
                most_apart = max(most_apart, apart[index, cut])
        best = 0.0
        for index in range(n_features):
            luck = 1 - noise * uniform(rng)
            for cut in range(n_bins - 1):
                if explained[index, cut] >= 0:
                    score = (
                        explained[index, cut] / spread
                        + wall_weight * walls[index] * apart[index, cut] / most_apart
                        + 1e-9
                    )
                    score *= luck * (1 - noise * uniform(rng))
                    if score > best:
                        best, feature[node], threshold[node] = score, index, cuts[index, cut]
        if best == 0:
            continue
        n_below, values = 0, features[feature[node]]
        for position in range(len(members)):
            if values[members[position]] < threshold[node]:
                members[position], members[n_below] = members[n_below], members[position]
                n_below += 1
        first_child[node] = n_nodes
        start[n_nodes], end[n_nodes + 1] = start[node], end[node]
        end[n_nodes] = start[n_nodes + 1] = start[node] + n_below
        n_nodes += 2
    return Sapling(feature[:n_nodes], threshold[:n_nodes], first_child[:n_nodes], start[:n_nodes], end[:n_nodes], order)


@tight_kernel
def _score_cuts(
    values: Floats,
    successors: Floats,
    walled: bool,
    targets: Floats,
    mean: float,
    members: Ints,
    least: int,
    n_bins: int,
    shift: float,
    scratch: Floats,
    cuts: Floats,
    explained: Floats,
    apart: Floats,
) -> None:
    """Score the cuts between `n_bins` bins of one feature. A cut that is not allowed explains -1."""
    low, high = np.inf, -np.inf
    for sample in members:
        low, high = min(low, values[sample]), max(high, values[sample])
    counts, sums, crossings, lowest, highest = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    for index in range(n_bins):
        explained[index], apart[index] = -1.0, 0.0
        counts[index], sums[index], crossings[index], lowest[index], highest[index] = 0.0, 0.0, 0.0, np.inf, -np.inf
    if not high - low > 1e-12 * max(abs(low), abs(high)):
        return
    scale = (n_bins - 1) / (high - low)
    for sample in members:
        value = values[sample]
        index = min(int((value - low) * scale + shift), n_bins - 1)
        counts[index] += 1
        sums[index] += targets[sample] - mean
        lowest[index], highest[index] = min(lowest[index], value), max(highest[index], value)
        if walled:
            reached = min(int((min(max(successors[sample], low), high) - low) * scale + shift), n_bins - 1)
            crossings[min(index, reached)] += 1
            crossings[max(index, reached)] -= 1
    for index in range(n_bins - 2, -1, -1):
        lowest[index] = min(lowest[index], lowest[index + 1])
    n_below, sum_below, crossing, total = 0.0, 0.0, 0.0, len(members)
    for index in range(n_bins - 1):
        n_below, sum_below, crossing = n_below + counts[index], sum_below + sums[index], crossing + crossings[index]
        if counts[index] and least <= n_below <= total - least:
            cuts[index] = (highest[index] + lowest[index + 1]) / 2
            if cuts[index] > highest[index]:
                explained[index] = sum_below**2 * total / (n_below * (total - n_below))
                apart[index] = n_below * (total - n_below) / (crossing + 1) if walled else 0.0


@tight_kernel
def number_leaves(tree: Sapling, features: Floats, first_number: int, leaf_of: Ints) -> None:
    """Write the leaf of each column of `features`, counting nodes from `first_number`."""
    for sample in range(features.shape[1]):
        node = 0
        while tree.first_child[node]:
            node = tree.first_child[node] + (features[tree.feature[node], sample] >= tree.threshold[node])
        leaf_of[sample] = first_number + node
