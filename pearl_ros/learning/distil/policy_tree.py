"""The SPA-CAT that acts: grown where the best action differs, until it loses little against the best for each state."""

from __future__ import annotations

import copy
import heapq
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pearl_ros.abstraction.action_table import ActionTable
from pearl_ros.abstraction.arrays import Floats, Ints, kernel, tight_kernel
from pearl_ros.abstraction.flexible import svm_split
from pearl_ros.abstraction.spacat import Sampling, SpaCat
from pearl_ros.abstraction.state_tree import Split, StateTree
from pearl_ros.data.dataset import Dataset
from pearl_ros.learning.distil.choices import Choices
from pearl_ros.learning.distil.pruning import best_at_price, rebuilt, splits_to_keep

BINS = 32
# A tree is grown to this many more leaves than are wanted, since a split may pay only through those below it.
OVERGROWTH = 24
MAX_SVM_STATES, SVM_PENALTY = 100, 10.0
# A split must gain this share of what one leaf for everything loses.
MIN_GAIN = 2e-4
# How much a split counts for telling actions apart, beside changing the best one: that lets it lead to one that does.
FORESIGHT = 1.0


class Model(NamedTuple):
    """A teacher's model over its examples, whose Q-values are then minus the steps to go.

    `transitions` is a sparse matrix. It has a row for each example and candidate, with the odds of each example coming
    next; what they lack to 1 is the odds of arriving. `starts` counts how often each example was the first.
    """

    transitions: Any
    starts: Floats


class Examples(NamedTuple):
    """States, with each one's weight and its Q-value for each of `choices.candidates`, and how to ground an action.

    A teacher whose Q-values tell what a smaller tree would lose gives a `size_price`: the weighted loss that half the
    leaves are worth.
    """

    states: Floats
    weights: Floats
    q: Floats
    choices: Choices
    sampling: Sampling = "uniform"
    model: Model | None = None
    size_price: float | None = None


def distil(
    data: Dataset, examples: Examples, refinement: str, sizes: Sequence[int], price: float | None = None
) -> list[SpaCat]:
    """Trees that lose little against the best action of each example.

    One tree is grown, and then pruned to each size. No split stays whose sides would act alike.

    Args:
        data: Gives the signature, the ranges and the features.
        examples: A teacher's ratings.
        refinement: The kind of split, as in the settings.
        sizes: The most leaves of each tree wanted. Where two sizes give the same tree, it is returned once.
        price: Return only the one that is best at this `size_price`.
    """
    root = SpaCat.coarsest(data.signature, examples.sampling, data.features)
    root.ranges = copy.deepcopy(data.ranges)
    gains = examples.weights[:, None] * (examples.q - examples.q.max(axis=1, keepdims=True))
    grown, splits, members = _grow(root, data.columns(examples.states), gains, max(sizes) + OVERGROWTH, refinement)
    loss = np.array([-gains[members[node]].sum(axis=0).max() for node in range(grown.n_nodes)])
    prunings, trees = list(dict.fromkeys(splits_to_keep(grown, loss, size) for size in sizes)), []
    for kept in prunings if price is None else [best_at_price(grown, loss, prunings, price)]:
        tree, number = rebuilt(root.tree, grown, {node: splits[node] for node in kept})
        # A halving may leave one side unvisited; the other then speaks for it.
        speaker = {node: node if len(members[node]) else grown.parent[node] for node in number if node not in kept}
        inside = {number[node]: members[speaker[node]] for node in speaker}
        visits = np.bincount(tree.leaves_of(examples.states), minlength=tree.n_nodes)
        trees.append(replace(root, tree=tree, actions=_action_trees(tree, examples, inside), visits=visits))
    return trees


def _grow(
    root: SpaCat, columns: Floats, gains: Floats, max_leaves: int, refinement: str
) -> tuple[StateTree, dict[int, Split], dict[int, Ints]]:
    """Always make the split that gains most. Returns the tree, each inner node's split, and each node's examples."""
    spacat, states = replace(root), columns[:, : len(root.signature.variables)]
    min_gain = max(MIN_GAIN * -gains.sum(axis=0).max(), 1e-12 * np.abs(gains).sum())
    members = {0: np.arange(len(gains))}
    splits: dict[int, Split] = {}
    offers: list[tuple[float, int, int, float]] = []

    def consider(leaf: int) -> None:
        gain, column, threshold = _best_cut(columns, gains, members[leaf], FORESIGHT)
        if gain > min_gain:
            heapq.heappush(offers, (-gain, leaf, column, threshold))

    consider(0)
    while offers and len(splits) + 1 < max_leaves:
        _, leaf, column, threshold = heapq.heappop(offers)
        inside = members[leaf]
        splits[leaf] = _split(spacat, leaf, column, threshold, columns[inside], gains[inside], refinement)
        spacat.tree = spacat.tree.refined({leaf: splits[leaf]})
        leaves = spacat.tree.leaves_of(states[inside])
        for child in spacat.tree.children(leaf):
            members[child] = inside[leaves == child]
            if len(members[child]):
                consider(child)
    return spacat.tree, splits, members


def _split(
    spacat: SpaCat, leaf: int, column: int, threshold: float, columns: Floats, gains: Floats, refinement: str
) -> Split:
    """The best cut, or by `refinement` a halving of its variable, or an SVM's border where that gains more."""
    tree, states = spacat.tree, columns[:, : len(spacat.signature.variables)]
    if refinement == "uniform" and column < states.shape[1]:
        region = spacat.region(leaf)
        threshold = (region.low[column] + region.high[column]) / 2
    cut = tree.grid_split(leaf, [column], [threshold])
    if refinement != "flexible":
        return cut
    above = columns[:, column] >= threshold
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


def _action_trees(tree: StateTree, examples: Examples, members: dict[int, Ints]) -> ActionTable:
    """Each leaf's PA-CATs: whole labels, but halved along the way to the best candidate."""
    choices = examples.choices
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
