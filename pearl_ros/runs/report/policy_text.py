"""A SPA-CAT in words, for the templates to lay out as rules and as a tree that folds."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction import words
from pearl_ros.abstraction.arrays import Ints
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.runs.report.charts import colour
from pearl_ros.runs.report.rollouts import NO_OPTION, Rollout

# Beyond this many rows of Q-values a browser labours, so each leaf then lists only its best.
MAX_ACTION_ROWS = 40_000


# From a parameter's least values to its greatest.
_LEVELS = ("#1f5f99", "#7db4dd", "#aab3bc", "#f0a868", "#c8502e")


class Palette(NamedTuple):
    """What tells actions apart in pictures. `shade` is, for each row of the action table, an index into the others."""

    shade: Ints
    names: list[str]
    colours: list[str]

    @classmethod
    def of(cls, spacat: SpaCat) -> "Palette":
        """By label and by what the greedy actions are anchored at. A lone label goes by its first parameter."""
        table, labels = spacat.actions, spacat.signature.labels
        shade, names = table.label.copy(), [label.name for label in labels]
        anchored = [row for row in map(spacat.best_action, spacat.tree.leaves) if (table.anchor[row] >= 0).any()]
        if len(labels) == 1 and labels[0].parameters and not anchored:
            first = labels[0].parameters[0]
            edges = np.linspace(first.low, first.high, len(_LEVELS) + 1).round(12)
            names = [f"{first.name} {low:.3g} to {high:.3g}" for low, high in pairwise(edges)]
            return cls(np.digitize(table.midpoints()[:, 0], edges[1:-1]), names, list(_LEVELS))
        for row in anchored:
            name = f"{names[table.label[row]]}({', '.join(each or '…' for each in words.anchor_names(spacat, row))})"
            names += [name] * (name not in names)
            shade[row] = names.index(name)
        return cls(shade, names, [colour(index) for index in range(len(names))])


class Action(NamedTuple):
    colour: str
    text: str
    q: float


class Node(NamedTuple):
    """A leaf has a `greedy` action, and `actions` from the best down, after which come `unlisted` more."""

    number: int
    depth: int
    condition: str
    leaves: int
    visits: int
    greedy: Action | None
    actions: list[Action]
    unlisted: int


class RuleText(NamedTuple):
    """A rule, how many steps it `fired` in, and the `outcomes` and mean return of the episodes that those were in.

    `share` is of the steps in the episodes played or, if there were none, in training.
    """

    number: int
    leaf: int
    condition: str
    action: Action
    share: float
    fired: int
    outcomes: Counter[str]
    mean_return: float | None


class PolicyText(NamedTuple):
    """`rules` are the most used first. `nodes` are in depth-first order."""

    spacat: SpaCat
    option: int
    rules: list[RuleText]
    nodes: list[Node]


def policy_text(
    spacat: SpaCat, rollouts: Sequence[Rollout] = (), option: int = NO_OPTION, max_rows: int = MAX_ACTION_ROWS
) -> PolicyText:
    tree, depths, q = spacat.tree, spacat.tree.depths(), spacat.actions.q
    per_leaf = len(q) if len(q) <= max_rows else max(max_rows // spacat.n_abstract_states, 1)
    leaves = (tree.n_children == 0).astype(int)
    for node in range(tree.n_nodes - 1, 0, -1):
        leaves[tree.parent[node]] += leaves[node]

    palette = Palette.of(spacat)

    def action(row: int) -> Action:
        return Action(palette.colours[palette.shade[row]], words.describe_action(spacat, row), float(q[row]))

    nodes, waiting = [], [0]
    while waiting:
        node = waiting.pop()
        first, count = tree.first_child[node], tree.n_children[node]
        waiting += reversed(range(first, first + count))
        rows = np.array([] if count else spacat.actions.rows(node), int)
        best = [action(row) for row in rows[np.argsort(-q[rows], kind="stable")][:per_leaf]]
        greedy, condition = None if count else action(spacat.best_action(node)), words.describe_state(spacat, node)
        nodes.append(
            Node(node, depths[node], condition, leaves[node], spacat.visits[node], greedy, best, len(rows) - len(best))
        )

    firings = [Counter(each.leaves[each.options == option].tolist()) for each in rollouts]
    fired, rules = sum(firings, Counter[int]()), []
    for number, rule in enumerate(sorted(words.rules(spacat), key=lambda rule: -fired[rule.leaf]), start=1):
        episodes = [each for each, own in zip(rollouts, firings, strict=True) if rule.leaf in own]
        rules.append(
            RuleText(
                *(number, rule.leaf, rule.condition, action(spacat.best_action(rule.leaf))),
                share=fired[rule.leaf] / max(fired.total(), 1) if rollouts else rule.share,
                fired=fired[rule.leaf],
                outcomes=Counter(each.outcome for each in episodes),
                mean_return=fmean(each.reward for each in episodes) if episodes else None,
            )
        )
    return PolicyText(spacat, option, rules, nodes)
