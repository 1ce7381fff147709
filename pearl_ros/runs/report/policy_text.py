"""A SPA-CAT in words: as rules, and as a tree that folds."""

from xml.etree.ElementTree import Element

import numpy as np

from pearl_ros.abstraction import words
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.runs.report.charts import colour
from pearl_ros.runs.report.markup import folded, swatch, table, tag

_RULES_IN_SIGHT, _LEVELS_IN_SIGHT = 15, 3
# Beyond this many rows of Q-values a browser labours, so each leaf then lists only its best.
MAX_ACTION_ROWS = 40_000


def rules_table(spacat: SpaCat, anchor: str = "leaf") -> Element:
    """The greedy policy, most used first. Each rule links to its leaf in `folding_tree`."""
    rules = words.rules(spacat)
    rows = [
        (
            tag("span", _bar(rule.share / (rules[0].share or 1)), f"{rule.share:.1%}"),
            tag("a", rule.condition, href=f"#{anchor}-{rule.leaf}"),
            _action(spacat, spacat.best_action(rule.leaf)),
        )
        for rule in rules
    ]
    headings, rest = ("Share of steps", "Where", "Action"), rows[_RULES_IN_SIGHT:]
    more = [folded(f"{len(rest):,} more", table("table.rules", headings, rest))] if rest else []
    return tag("div", table("table.rules", headings, rows[:_RULES_IN_SIGHT]), *more)


def folding_tree(spacat: SpaCat, anchor: str = "leaf", most_rows: int = MAX_ACTION_ROWS) -> Element:
    tree, depths = spacat.tree, spacat.tree.depths()
    per_leaf = len(spacat.actions.q) if len(spacat.actions.q) <= most_rows else most_rows // spacat.n_abstract_states
    leaves_below = (tree.n_children == 0).astype(int)
    for node in range(tree.n_nodes - 1, 0, -1):
        leaves_below[tree.parent[node]] += leaves_below[node]
    elements: list[Element] = []
    for node in range(tree.n_nodes):
        condition = words.describe_state(spacat, node)
        if tree.n_children[node]:
            summary = tag("summary", condition, tag("small", f"{leaves_below[node]:,} leaves"))
            elements.append(tag("details", summary, **({"open": ""} if depths[node] < _LEVELS_IN_SIGHT else {})))
        else:
            visits = tag("small", f"{spacat.visits[node]:,} steps")
            summary = tag("summary", condition, _action(spacat, spacat.best_action(node)), visits)
            elements.append(tag("details.leaf", summary, _q_values(spacat, node, max(per_leaf, 1), anchor)))
        if node:
            elements[tree.parent[node]].append(elements[node])
    return tag("div.tree", elements[0])


def _q_values(spacat: SpaCat, leaf: int, most: int, anchor: str) -> Element:
    q, rows = spacat.actions.q, np.array(spacat.actions.rows(leaf))
    ranked = rows[np.argsort(-q[rows], kind="stable")]
    listed = [(_action(spacat, row), f"{q[row]:.5g}") for row in ranked[:most]]
    listed += [(tag("small", f"and {len(rows) - most:,} worse"), "")] * (len(rows) > most)
    element = table("table", ("Abstract action", "Q-value"), listed)
    element.set("id", f"{anchor}-{leaf}")
    return element


def _action(spacat: SpaCat, row: int) -> Element:
    return tag("span", swatch(colour(spacat.actions.label[row])), words.describe_action(spacat, row))


def _bar(share: float) -> Element:
    return tag("span.share", tag("i", style=f"width:{share:.0%}"))
