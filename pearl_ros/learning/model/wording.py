"""A linear policy as a SPA-CAT: its comparisons of scores are the splits, and its laws the anchors."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction import programs
from pearl_ros.abstraction.action_table import NO_ANCHOR, ActionTable
from pearl_ros.abstraction.arrays import Floats, Ints
from pearl_ros.abstraction.expressions import Expression, applied, constant
from pearl_ros.abstraction.signature import Signature
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.learning.model.rollouts import Layout
from pearl_ros.learning.model.search import LinearPolicy
from pearl_ros.learning.model.transitions import Transitions


class _Sums:
    """Hands out a column for each linear sum, and collects the `features` that they need."""

    def __init__(self, names: list[str], expressions: list[Expression], layout: Layout, inputs: Ints) -> None:
        self.features: list[Expression] = []
        self._names, columns = names, inputs[1:] - 1
        self._centre, self._gain = (each[columns].astype(np.float64) for each in (layout.centre, layout.gain))
        self._inputs = [expressions[column] for column in columns.tolist()]

    def of_comparison(self, weights: Floats) -> tuple[int, float, bool]:
        """A column and a threshold, and whether the sum is positive above it. The weightiest variable's factor is 1."""
        leading = int(np.argmax(np.abs(weights[1:])))
        scale = weights[1 + leading] * self._gain[leading]
        column, offset = self.of_sum(weights / scale)
        return column, -offset, bool(scale > 0)

    def of_sum(self, weights: Floats) -> tuple[int, float]:
        """A column, and what is to be added to it. Factors have three digits, so what people read is what runs."""
        factors = np.array([float(f"{factor:.3g}") for factor in weights[1:] * self._gain])
        offset = float(weights[0] - factors @ self._centre)
        used = [index for index in np.argsort(-np.abs(weights[1:]), kind="stable").tolist() if factors[index]]
        if not used:
            return NO_ANCHOR, offset
        terms = [applied(programs.MULTIPLY, constant(factors[index]), self._inputs[index].program) for index in used]
        texts = [("" if factors[index] == 1 else f"{factors[index]:g} * ") + self._inputs[index].text for index in used]
        program = applied(programs.ADD, *terms) if len(terms) > 1 else terms[0]
        if (feature := Expression(" + ".join(texts).replace("+ -", "- "), program)).text in self._names:
            return self._names.index(feature.text), offset
        if feature not in self.features:
            self.features.append(feature)
        return len(self._names) + self.features.index(feature), offset


def as_spacat(policy: LinearPolicy, signature: Signature, seen: Transitions, visited: Floats) -> SpaCat:
    """A knockout among the rules. A branch keeps only those that win in one of the `visited` states that reach it."""
    columns, scores = (
        _Sums(signature.names, seen.columns.expressions, seen.layout, policy.rules.inputs),
        policy.weights[:, 0],
    )
    values = visited @ scores.T
    winner, members = values.argmax(axis=1), [np.arange(len(visited))]
    cuts, acting = {}, {}
    for node, inside in enumerate(members):  # it grows as nodes are split
        wins = np.bincount(winner[inside], minlength=len(scores))
        first, *others = np.argsort(-wins, kind="stable")[: max(1, np.count_nonzero(wins))].tolist()
        if not others:
            acting[node] = first
            continue
        column, threshold, first_is_above = columns.of_comparison(scores[first] - scores[others[0]])
        cuts[node] = column, threshold
        first_leads = values[inside].argmax(axis=1) == first
        first_leads |= values[inside, first] > values[inside, others[0]]
        members += [inside[first_leads != first_is_above], inside[first_leads == first_is_above]]

    whole = ActionTable.coarsest(signature)
    tables = [_actions(whole, columns, policy.rules.label[rule], policy.weights[rule, 1:]) for rule in acting.values()]
    spacat = SpaCat.coarsest(signature, "midpoint", columns.features)
    for node, (column, threshold) in cuts.items():
        spacat.tree = spacat.tree.refined({node: spacat.tree.grid_split(node, [column], [threshold])})
    start = np.concatenate([[0], np.cumsum((spacat.tree.n_children == 0) * len(whole.q))])
    spacat.actions = ActionTable(start, *map(np.concatenate, list(zip(*tables, strict=True))[1:]))
    spacat.visits = np.array([len(inside) * (node in acting) for node, inside in enumerate(members)])
    return spacat


def _actions(whole: ActionTable, columns: _Sums, label: int, laws: Floats) -> ActionTable:
    """A leaf's rows: `label` by its laws, and the others over their whole ranges."""
    table = whole.taken(whole.label, whole.start)
    table.q[label] = 1.0
    for slot, (law, low, high) in enumerate(zip(laws, whole.low[label], whole.high[label], strict=True)):
        anchor, offset = columns.of_sum(law * (high - low) / 2)
        value = offset + (low + high) / 2
        if anchor == NO_ANCHOR:
            value = np.clip(np.rint(value) if whole.integer[label, slot] else value, low, high)
        table.anchor[label, slot], table.low[label, slot], table.high[label, slot] = anchor, value, value
    return table
