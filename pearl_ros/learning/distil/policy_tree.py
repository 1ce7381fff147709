"""The SPA-CAT that acts: grown where the best action differs, until it loses little against the best for each state."""

from __future__ import annotations

import heapq
from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.action_table import ActionTable
from pearl_ros.abstraction.arrays import Floats, Ints, kernel, tight_kernel
from pearl_ros.abstraction.flexible import svm_split
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.state_tree import Split, StateTree
from pearl_ros.learning.distil.choices import Choices

BINS = 32
MAX_SVM_STATES, SVM_PENALTY = 100, 10.0
# A split must gain this share of what one leaf for everything loses.
LEAST_GAIN = 2e-4
# How much a split counts for telling actions apart, beside changing the best one: that lets it lead to one that does.
FORESIGHT = 2.0


class Examples(NamedTuple):
    """States, with each one's weight, and its Q-value for each leaf of the choices."""

    states: Floats
    weights: Floats
    q: Floats


def grow_policy(spacat: SpaCat, choices: Choices, examples: Examples, max_leaves: int, refinement: str) -> None:
    """Grow `spacat`, which is one leaf, by always making the split that gains most."""
    gains = examples.weights[:, None] * (examples.q - examples.q.max(axis=1, keepdims=True))
    least_gain = max(LEAST_GAIN * -gains.sum(axis=0).max(), 1e-12 * np.abs(gains).sum())
    members = {0: np.arange(len(gains))}
    offers: list[tuple[float, int, int, float]] = []

    def consider(leaf: int) -> None:
        gain, variable, threshold = _best_cut(examples.states, gains, members[leaf], FORESIGHT)
        if gain > least_gain:
            heapq.heappush(offers, (-gain, leaf, variable, threshold))

    consider(0)
    while offers and len(members) < max_leaves:
        _, leaf, variable, threshold = heapq.heappop(offers)
        inside = members.pop(leaf)
        split = _split(spacat, leaf, variable, threshold, examples.states[inside], gains[inside], refinement)
        spacat.tree = spacat.tree.refined({leaf: split})
        leaves = spacat.tree.leaves_of(examples.states[inside])
        for child in spacat.tree.children(leaf):
            # A halving may leave one side unvisited; the other then speaks for it.
            members[child] = inside[leaves == child] if child in leaves else inside
            if child in leaves:
                consider(child)
    spacat.actions = _action_trees(spacat.tree, choices, examples, members)


def _split(
    spacat: SpaCat, leaf: int, variable: int, threshold: float, states: Floats, gains: Floats, refinement: str
) -> Split:
    """The best cut, or by `refinement` a halving of its variable, or an SVM's border where that gains more."""
    tree = spacat.tree
    if refinement == "uniform":
        region = spacat.region(leaf)
        threshold = (region.low[variable] + region.high[variable]) / 2
    cut = tree.grid_split(leaf, [variable], [threshold])
    if refinement != "flexible":
        return cut
    above = states[:, variable] >= threshold
    sides = np.array([gains[~above].sum(axis=0), gains[above].sum(axis=0)])
    first, second = sides.argmax(axis=1)
    preference = gains[:, second] - gains[:, first]
    stakes = np.cumsum(np.abs(preference))
    count = min(len(states), MAX_SVM_STATES)
    sample = np.searchsorted(stakes, (np.arange(count) + 0.5) / count * stakes[-1])
    border = svm_split(tree, leaf, states[sample], (preference[sample] > 0).astype(np.int64), "linear", SVM_PENALTY)
    if border is None:
        return cut
    chosen = StateTree.root(states.shape[1]).refined({0: border}).leaves_of(states) == 2
    return border if preference[chosen].sum() > preference[above].sum() else cut


@kernel
def _best_cut(states: Floats, gains: Floats, members: Ints, foresight: float) -> tuple[float, int, float]:
    """The gain, variable and threshold of the cut after which each side's best candidate gains most."""
    n_candidates = gains.shape[1]
    total, rest = np.zeros(n_candidates), np.zeros(n_candidates)
    for member in members:
        for candidate in range(n_candidates):
            total[candidate] += gains[member, candidate]
    unsplit, best, best_variable, best_threshold = _worth(total, foresight), 0.0, 0, 0.0
    sums, lowest, highest = np.empty((BINS, n_candidates)), np.empty(BINS), np.empty(BINS)
    for variable in range(states.shape[1]):
        low, high = np.inf, -np.inf
        for member in members:
            low, high = min(low, states[member, variable]), max(high, states[member, variable])
        if not high - low > 1e-9 * max(abs(low), abs(high)):
            continue
        sums[:], lowest[:], highest[:] = 0.0, np.inf, -np.inf
        for member in members:
            value = states[member, variable]
            index = min(int((value - low) / (high - low) * BINS), BINS - 1)
            lowest[index], highest[index] = min(lowest[index], value), max(highest[index], value)
            for candidate in range(n_candidates):
                sums[index, candidate] += gains[member, candidate]
        previous = 0
        for index in range(1, BINS):
            if highest[index] == -np.inf:
                continue
            for candidate in range(n_candidates):
                rest[candidate] = total[candidate] - sums[0, candidate]
            below, above = _worth(sums[0], foresight), _worth(rest, foresight)
            for candidate in range(n_candidates):
                sums[0, candidate] += sums[index, candidate]
            threshold = (highest[previous] + lowest[index]) / 2
            if below + above - unsplit > best and threshold > highest[previous]:
                best, best_variable, best_threshold = below + above - unsplit, variable, threshold
            previous = index
    return best, best_variable, best_threshold


@tight_kernel
def _worth(gains: Floats, foresight: float) -> float:
    best, total, squares = -np.inf, 0.0, 0.0
    for gain in gains:
        best, total, squares = max(best, gain), total + gain, squares + gain * gain
    return float(best + foresight * np.sqrt(max(squares / len(gains) - (total / len(gains)) ** 2, 0.0)))


def _action_trees(tree: StateTree, choices: Choices, examples: Examples, members: dict[int, Ints]) -> ActionTable:
    """Each leaf's PA-CATs: whole labels, but halved along the way to the best candidate."""
    rows, q, counts = [], [], np.zeros(tree.n_nodes, np.int64)
    for leaf in sorted(members):
        inside = members[leaf]
        weights = examples.weights[inside] / examples.weights[inside].sum()
        worth = weights @ examples.q[inside]
        means, best = choices.shares @ worth, worth.argmax()
        opened = (choices.shares[:, best] > 0) & (choices.shares[:, best] < 1)
        kept = np.flatnonzero(~opened & ((choices.above < 0) | opened[choices.above]))
        kept = kept[np.argsort(choices.nodes.label[kept], kind="stable")]
        rows.append(kept)
        q.append(means[kept])
        counts[leaf] = len(kept)
    return choices.nodes.taken(np.concatenate(rows), np.concatenate([[0], np.cumsum(counts)]))._replace(
        q=np.concatenate(q)
    )
