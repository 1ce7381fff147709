"""What is not smooth: contact, and the end of an episode. Trees give their chances and their outcomes."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, Ints
from pearl_ros.learning.model.rollouts import Contact, Motion, Tree
from pearl_ros.learning.model.splines import Singles
from pearl_ros.learning.model.transitions import Transitions, sample, standard

MAX_STEPS = 4000
# A leaf must add this much to the log-likelihood, and the logarithm of the events' count.
MIN_EVIDENCE, MAX_LEAVES = 3.0, 32
# A contact less likely than this never comes, as it would mostly come in the wrong place.
MIN_CONTACT_CHANCE = 0.01
MAX_LIKENESSES, MIN_ALIKE = 128, 5
# An imagined contact pushes up to this many times as hard as the real one that it follows. At 1 nothing would settle,
# and with no limit the gentle touches that were seen would stop any fall.
MAX_PUSH = 2.0
# A defeat is blamed on up to so many steps of contact before it.
DOOMED_STEPS = 10
# While wins are few, they get so many copies in all, which together count as so many steps. The copies of a single win
# are scattered by this share of each variable's spread. Without them it would be too small a mark for a search to hit.
WIN_COPIES, WIN_WEIGHT, WIN_SCATTER = 200, 20.0, 0.1


class Flags(NamedTuple):
    """The `variables` that flip between two values, and the `usual` value of each.

    A step is `touching` if it starts or ends with one at its other value. Each of those that run straight into a defeat
    is given that as its `last` step; any other step is its own.
    """

    variables: Ints
    usual: Singles
    touching: Bools
    last: Ints

    @classmethod
    def of(cls, seen: Transitions) -> Flags:
        objective, states = seen.objective, np.hstack([seen.before, seen.after])
        has_two = ((states == states.min(axis=1)[:, None]) | (states == states.max(axis=1)[:, None])).all(axis=1)
        variables = np.flatnonzero(has_two & (seen.before != seen.after)[:, ~objective.terminal].any(axis=1))
        usual = np.quantile(states, 0.5, axis=1, method="nearest")[variables]
        touching = (states[variables] != usual[:, None]).reshape(-1, len(objective.rows)).any(axis=0)
        last, leads_on = np.arange(len(touching)), np.flatnonzero(touching[:-1] & (np.diff(objective.rows) == 1))
        is_defeat = objective.terminal & ~objective.achieved
        for _ in range(DOOMED_STEPS):
            doomed = leads_on[is_defeat[last[leads_on + 1]]]
            last[doomed] = last[doomed + 1]
        return cls(variables, usual, touching, last)


def fit_contact(seen: Transitions, motion: Motion, flags: Flags, rng: np.random.Generator) -> Contact:
    """Real contacts are grouped by where they led, so that one at rest stays at rest. No defeat is among them."""
    from scipy.special import ndtri
    from sklearn.tree import DecisionTreeRegressor

    steps, weights = _with_all_events(flags.touching, rng)
    touching = flags.touching[steps]
    if not (survived := touching & ~seen.objective.terminal[flags.last[steps]]).any():
        return Contact.none()
    inputs, smooth = seen.imagined(motion, steps, np.zeros((len(seen.before), len(steps)), np.float32))
    chance = _fit_chance(inputs, touching, weights, np.zeros((0, len(steps))), rng)
    chance = chance._replace(values=ndtri(chance.values * (chance.values >= MIN_CONTACT_CHANCE)))

    inputs, smooth, real = inputs.T[survived], smooth.T[survived], seen.after.T[steps[survived]]
    tree = DecisionTreeRegressor(max_leaf_nodes=MAX_LIKENESSES, min_samples_leaf=MIN_ALIKE, random_state=_seed(rng))
    leaf = tree.fit(inputs, standard(real)).apply(inputs)
    counts, order = np.bincount(leaf, minlength=tree.tree_.node_count), np.argsort(leaf, kind="stable")
    likeness = _as_tree(tree.tree_, [np.cumsum(counts) - counts, counts])
    outcomes, pushes = (np.ascontiguousarray(each[order]) for each in (real, MAX_PUSH * (real - smooth)))
    return Contact(flags.variables, flags.usual, chance, likeness, outcomes, pushes)


def fit_endings(seen: Transitions, motion: Motion, flags: Flags, rng: np.random.Generator) -> Tree:
    """A leaf has the chance that a step is the last, its reward if so, and the share of those endings that are lost."""
    ends = seen.objective.only(flags.last)
    steps, weights = _with_all_events(ends.terminal, rng)
    wins = np.flatnonzero(ends.terminal & ends.achieved)
    copies, scatter = wins.repeat(WIN_COPIES // max(len(wins), 1)), WIN_SCATTER / np.sqrt(max(len(wins), 1))
    is_copy = np.arange(len(steps) + len(copies)) >= len(steps)
    steps, weights = np.append(steps, copies), np.append(weights, np.full(len(copies), WIN_WEIGHT / WIN_COPIES))
    errors, shifts = rng.standard_normal((2, len(seen.before), len(steps)), np.float32)
    shifts *= np.outer(scatter * seen.before.std(axis=1), is_copy)
    shifts[flags.variables] = shifts[motion.integer] = 0.0
    ends = ends.only(steps)
    defeat = ends.terminal & ~ends.achieved
    inputs, _ = seen.imagined(motion, steps, errors, shifts)
    # Changes, and lengths that mix a flag with its neighbour, tell few endings apart by luck alone.
    layout, pairs = seen.layout, np.intersect1d([flags.variables - 1, flags.variables], np.arange(len(seen.before) - 1))
    mixed = 2 * seen.columns.n_plain + pairs
    inputs[layout.change :] = inputs[1 + mixed] = inputs[layout.after + mixed] = 0.0
    return _fit_chance(inputs, 1 * ends.terminal + defeat, weights, np.array([ends.reward, defeat]), rng)


def _fit_chance(
    inputs: Singles, kind: Ints | Bools, weights: Floats, amounts: Floats, rng: np.random.Generator
) -> Tree:
    """From steps, one in each column of `inputs`, to the chance of an event. A `kind` of 0 is none.

    A leaf's values are that chance, and then the mean of each row of `amounts` over its events.
    """
    from sklearn.tree import DecisionTreeClassifier

    events, seed = weights * (kind > 0), _seed(rng)
    pruning = (MIN_EVIDENCE + np.log(max(int(np.count_nonzero(kind)), 1))) / np.log(2) / weights.sum()
    tree = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=MAX_LEAVES, ccp_alpha=pruning, random_state=seed)
    nodes, leaf = tree.fit(inputs.T, kind, weights).tree_, tree.apply(inputs.T)
    steps, count, *sums = (np.bincount(leaf, each, nodes.node_count) for each in (weights, events, *events * amounts))
    return _as_tree(nodes, [count / steps.clip(1e-9), *(each / count.clip(1e-9) for each in sums)])


def _as_tree(nodes: Any, values: list[Any]) -> Tree:
    """From the `tree_` of one of scikit-learn's trees."""
    left, right, row = np.array([nodes.children_left, nodes.children_right, nodes.feature], np.int64)
    return Tree(left, right, row, nodes.threshold.astype(np.float32), np.array(values, np.float32))


def _with_all_events(is_event: Bools, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """A sample of steps that leaves out few events, and how many steps each stands for."""
    kinds = np.flatnonzero(~is_event), np.flatnonzero(is_event)
    samples = [sample(kind, MAX_STEPS, rng) for kind in kinds]
    weights = [np.full(len(own), len(kind) / max(len(own), 1)) for kind, own in zip(kinds, samples, strict=True)]
    return np.concatenate(samples), np.concatenate(weights)


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))
