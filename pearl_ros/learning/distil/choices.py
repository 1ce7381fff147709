"""The abstract actions that a fitted policy may choose from: PA-CATs that are finest where it has been acting."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.action_table import ActionTable
from pearl_ros.abstraction.arrays import Bools, Floats, Ints
from pearl_ros.abstraction.moves import Moves
from pearl_ros.abstraction.signature import Signature

# A label's leaves must fit the bits of one machine word.
MAX_LEAVES = 64
NARROWEST_SHARE = 1 / 128
# An interval that nothing has used yet is still halved in its turn: as if this share of the steps were spread evenly.
EVEN_SHARE = 0.2
MIN_STEPS = 8
BINS = 8


class Choices(NamedTuple):
    """Every node of the labels' PA-CATs, parents first. `above` is each one's parent, or -1.

    `leaves` are the rows that have no children, and `shares` says how much of each node's range each of them takes up.
    """

    nodes: ActionTable
    above: Ints
    leaves: Ints
    shares: Floats

    @property
    def candidates(self) -> ActionTable:
        """The leaves, which are what a teacher rates."""
        return self.nodes.taken(self.leaves, self.nodes.start)

    @classmethod
    def of(
        cls,
        signature: Signature,
        label: Ints,
        parameters: Floats,
        outcomes: Floats,
        recent: Bools,
        guided: Bools,
        per_parameter: int,
    ) -> Choices:
        """Halve the most used interval, on the parameter that `outcomes` depend on most, again and again.

        A label gets up to `per_parameter` leaves for each parameter. Use is judged by the `recent` steps, and
        dependence by those that were not `guided`: a policy ties its parameters to the state, which would make an idle
        one look important.
        """
        whole = ActionTable.coarsest(signature)
        boxes = [(row, -1, 0, whole.low[row], whole.high[row]) for row in range(len(whole.q))]
        for row, declared in enumerate(signature.labels):
            own, ranges = label == row, whole.high[row] - whole.low[row]
            values, weights = parameters[own], recent[own] / max(recent[own].sum(), 1)
            influence = _influence(parameters[own & ~guided], outcomes[own & ~guided], whole.low[row], ranges)
            influence *= (ranges > 0) & (values != values[:1]).any(axis=0)
            members = {row: np.arange(len(values))}
            claims = {row: 1.0} if declared.parameters else {}
            while claims and len(members) < min(MAX_LEAVES, per_parameter * len(declared.parameters)):
                node = max(claims, key=claims.__getitem__)
                del claims[node]
                _, _, depth, low, high = boxes[node]
                share = (high - low) / np.maximum(ranges, 1e-300)
                worth = influence * share * np.where(whole.integer[row], high > low, share > NARROWEST_SHARE * 1.01)
                if not worth.any() or len(members[node]) < MIN_STEPS:
                    continue
                column, inside = int(worth.argmax()), members.pop(node)
                lower_high, upper_low = high.copy(), low.copy()
                lower_high[column] = upper_low[column] = (low[column] + high[column]) / 2
                if whole.integer[row, column]:
                    lower_high[column] = np.floor(lower_high[column])
                    upper_low[column] = lower_high[column] + 1
                upper = values[inside, column] >= upper_low[column]
                for child_low, child_high, part in (
                    (low, lower_high, inside[~upper]),
                    (upper_low, high, inside[upper]),
                ):
                    members[len(boxes)] = part
                    claims[len(boxes)] = (weights[part].sum() + EVEN_SHARE * 0.5 ** (depth + 1)) * np.sqrt(worth.max())
                    boxes.append((row, node, depth + 1, child_low, child_high))

        labels, above, depths, lows, highs = map(np.array, zip(*boxes, strict=True))
        nodes = whole.taken(labels, whole.start)._replace(low=lows, high=highs, depth=depths)
        leaves = np.setdiff1d(np.arange(len(boxes)), above)
        shares = np.zeros((len(boxes), len(leaves)))
        shares[leaves, np.arange(len(leaves))] = 1
        for node in range(len(boxes) - 1, len(whole.q) - 1, -1):
            shares[above[node]] += shares[node] / 2
        return cls(nodes, above, leaves, shares)

    @classmethod
    def of_moves(cls, moves: Moves) -> Choices:
        """PA-CATs whose leaves are the moves, in order: each label, and below it its moves if it has several."""
        whole, candidates = moves.whole, moves.candidates
        members = [np.flatnonzero(moves.move_of == move) for move in range(moves.n_moves)]
        label = candidates.label[[rows[0] for rows in members]]
        parts = np.flatnonzero(np.bincount(label)[label] > 1)
        low = np.array([*whole.low, *(candidates.low[members[move]].min(axis=0) for move in parts)])
        high = np.array([*whole.high, *(candidates.high[members[move]].max(axis=0) for move in parts)])
        labels, above = (
            np.concatenate([whole.label, label[parts]]),
            np.concatenate([np.full(len(whole.q), -1), label[parts]]),
        )
        leaves = label.copy()
        leaves[parts] = len(whole.q) + np.arange(len(parts))
        holds = np.concatenate([whole.label[:, None] == label, np.eye(moves.n_moves, dtype=bool)[parts]])
        depth, count = (above >= 0).astype(np.int64), len(labels)
        nodes = whole.taken(labels, np.array([0, count]))._replace(low=low, high=high, depth=depth)
        return cls(nodes, above, leaves, holds / holds.sum(axis=1, keepdims=True))

    @classmethod
    def of_actions(cls, moves: Moves, label: Ints, parameters: Floats) -> Choices:
        """These very actions, and after them each whole label."""
        whole, count = moves.whole, len(label) + len(moves.whole.label)
        nodes = whole.taken(np.append(label, whole.label), np.array([0, count]))
        nodes = nodes._replace(low=np.vstack([parameters, whole.low]), high=np.vstack([parameters, whole.high]))
        return cls(nodes, np.full(count, -1), np.arange(count), np.eye(count))


def _influence(values: Floats, outcomes: Floats, low: Floats, ranges: Floats) -> Floats:
    """For each parameter, how much the mean outcome differs across its range, as a share of the greatest."""
    spreads = []
    for column in range(len(low)):
        bins = ((values[:, column] - low[column]) / max(ranges[column], 1e-300) * BINS).astype(np.int64)
        sums = np.bincount(bins, outcomes - outcomes.sum() / max(len(outcomes), 1))
        by_chance = BINS * outcomes.var() if len(outcomes) else 0.0
        spreads.append(np.sqrt(max((sums**2 / np.maximum(np.bincount(bins), 1)).sum() - by_chance, 0.0)))
    return np.maximum(np.array(spreads) / max(*spreads, 1e-300), 0.02)
