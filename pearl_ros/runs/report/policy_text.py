"""A SPA-CAT in words, for the templates to lay out as rules and as a tree that folds."""

from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction import words
from pearl_ros.abstraction.spacat import SpaCat

# Beyond this many rows of Q-values a browser labours, so each leaf then lists only its best.
MAX_ACTION_ROWS = 40_000


class Action(NamedTuple):
    label: int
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


class PolicyText(NamedTuple):
    """`rules` are the most used first, each with its greedy action. `nodes` are in depth-first order."""

    rules: list[tuple[words.Rule, Action]]
    nodes: list[Node]


def policy_text(spacat: SpaCat, max_rows: int = MAX_ACTION_ROWS) -> PolicyText:
    tree, depths, q = spacat.tree, spacat.tree.depths(), spacat.actions.q
    per_leaf = len(q) if len(q) <= max_rows else max(max_rows // spacat.n_abstract_states, 1)
    leaves = (tree.n_children == 0).astype(int)
    for node in range(tree.n_nodes - 1, 0, -1):
        leaves[tree.parent[node]] += leaves[node]

    def action(row: int) -> Action:
        return Action(int(spacat.actions.label[row]), words.describe_action(spacat, row), float(q[row]))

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
    return PolicyText([(rule, action(spacat.best_action(rule.leaf))) for rule in words.rules(spacat)], nodes)
