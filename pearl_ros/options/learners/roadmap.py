"""Steps to go, where an option is a matter of getting somewhere in two or three dimensions.

The replay learner's forests judge each action by the few steps nearby, and so need practice at every new goal. Here a
move is taken to do what it does everywhere else, unless that ends where nothing has been, or steps on the spot differ.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from pearl_ros.abstraction.arrays import Bools, Floats, Ints
from pearl_ros.abstraction.moves import Moves
from pearl_ros.learning.distil.choices import Choices
from pearl_ros.learning.distil.policy_tree import Examples
from pearl_ros.options.learners.recollection import JUMP_STRIDES, cell_keys
from pearl_ros.options.learners.walls import Walls

MAX_DIMENSIONS = 3
# Distances are in strides. A node stands for a cell of this width, and for states up to REACH from it.
CELL, REACH, TOUCHING = 0.5, 1.0, 0.7
# This near to where a step was blocked there may be a thin wall, so cells are small and only steps link them.
CLEARANCE, CELL_BY_A_WALL = 0.99, 0.2
# The steps that a link is guessed to take: where a step went, and where one only might go.
TAKEN, POSSIBLE = 1.3, 1.6
# A move that would gain more steps than this at once must be going through a wall.
MAX_GAIN = 6.0
# A blocked step is taken to have been this much longer than its move's mean, since long ones are blocked more.
BLOCKED_LENGTH = 1.2
# A step that falls this far short of its like was blocked on the way.
SHORTFALL = 0.3
OUTCOMES, SWEEPS = 4, 40
# What a move usually does counts as this many steps on the spot, and costs this for each stride off a node.
USUAL_WEIGHT, MISS_COST = 2.0, 1.0
STANDSTILL_COST, IDLE_COST, LOSS_COST, MAX_REGRET = 1.0, 2.0, 100.0, 4.0
# The tree is to be most right within this many steps of the best way, and of its end.
NEAR_THE_WAY, ON_THE_WAY_WEIGHT = 6.0, 10.0
VISIT_WEIGHT = 1.0


class Roadmap:
    """Step i leads from row `rows[i]` of `places` to the next, at a `cost`. It may achieve or lose the aim.

    Its action was one of a `move`, and more exactly of one of that move's `candidate`s.
    """

    def __init__(
        self, places: Floats, rows: Ints, move: Ints, candidate: Ints, cost: Floats, achieved: Bools, lost: Bools
    ) -> None:
        self._move, self._cost, self._achieved, self._lost = move, cost, achieved, lost
        self._change = places[rows + 1] - places[rows]
        self._still = np.asarray(~self._change.any(axis=1))
        self._jump = np.abs(self._change).sum(axis=1) > JUMP_STRIDES
        self._walks = np.bincount(move, ~self._still & ~self._jump) > np.bincount(move) / 4

        bumped = (self._still | self._cut_short(candidate)) & ~achieved & ~lost & self._walks[move]
        self._walls = self._find_walls(places, rows, bumped)
        bumps = KDTree(places[rows[bumped] + 1])
        clear = bumps.query(places, distance_upper_bound=CLEARANCE)[0] == np.inf
        keys = 2 * cell_keys(places / np.where(clear, CELL, CELL_BY_A_WALL)[:, None]) + clear
        _, latest, node = np.unique(keys[::-1], return_index=True, return_inverse=True)
        self._rows, node = len(places) - 1 - latest, node[::-1]
        self._places, self._clear, self._count = places[self._rows], np.flatnonzero(clear[self._rows]), len(latest)
        self._start, self._end, self._nearest = node[rows], node[rows + 1], KDTree(self._places)
        self._links = self._link()
        self._to_go = 1 + dijkstra(self._links.T, indices=np.unique(self._start[achieved]), min_only=True)

    def examples(self, states: Floats, place: Floats, haunts: Floats, moves: Moves) -> Examples | None:
        """What a tree is to be grown from, for a run from `place` above all. None if no way is known from there."""
        (gap, here), n_moves = self._nearest.query(place), moves.n_moves
        known = np.isfinite(self._to_go)
        if gap > 3 * REACH or not known[here]:
            return None
        steps = np.where(known[:, None], self._steps_by_move(n_moves), self._wariness(n_moves))
        best = steps.min(axis=1)
        detour = dijkstra(self._links, indices=here) + self._to_go - self._to_go[here]
        weights = known * (1 + ON_THE_WAY_WEIGHT * (np.exp(-detour / NEAR_THE_WAY) + np.exp(-best / NEAR_THE_WAY)))
        weights += VISIT_WEIGHT * np.bincount(self._nearest.query(haunts)[1], minlength=self._count)
        # How much worse a poor move is does not matter, unless it risks the aim.
        steps = np.where(steps > best[:, None] + LOSS_COST / 10, steps, np.minimum(steps, best[:, None] + MAX_REGRET))
        # One that never walks is the last way out of a stall: it may change the context where that was not yet seen.
        idle = ~np.isin(np.arange(n_moves), [*np.flatnonzero(self._walks), *self._move[self._achieved]])
        steps += IDLE_COST * (idle & known[:, None] & (steps > best[:, None]))
        return Examples(states[self._rows[weights > 0]], weights[weights > 0], -steps[weights > 0], choices_of(moves))

    def _wariness(self, n_moves: int) -> Floats:
        """Stands in for the steps to go where no way is known: the move that was tried least there is best."""
        pair = self._start * n_moves + self._move
        tried = np.bincount(pair, 1 + LOSS_COST * self._lost, self._count * n_moves).reshape(self._count, n_moves)
        return np.asarray(self._to_go[np.isfinite(self._to_go)].max() + tried)

    def _cut_short(self, candidate: Ints) -> Bools:
        """The steps that went much less far than their like, as a robot's do that stops before a wall."""
        lengths, usual = np.linalg.norm(self._change, axis=1), np.zeros(len(candidate))
        for each in np.unique(candidate):
            usual[candidate == each] = np.quantile(lengths[candidate == each], 0.7, method="lower")
        return np.asarray(lengths < usual - SHORTFALL)

    def _find_walls(self, places: Floats, rows: Ints, bumped: Bools) -> Walls:
        """A blocked step shows free ground as far as it got, and a wall somewhere on the rest of its way."""
        walked, rest = ~self._still & ~self._jump, np.zeros_like(self._change)
        for move in np.unique(self._move[bumped]):
            own = self._move == move
            usual = self._change[own & walked].mean(axis=0)
            rest[own] = np.where(self._still[own, None], BLOCKED_LENGTH, 1 / 2) * usual
        starts = np.concatenate([places[rows[walked]], places[rows[bumped] + 1]])
        changes = np.concatenate([self._change[walked], rest[bumped]])
        return Walls(starts, changes, np.arange(len(starts)) >= np.count_nonzero(walked))

    def _link(self) -> Any:
        """Steps link their nodes, and more weakly backwards. So do neighbours, where nothing was ever in the way."""

        def matrix(starts: Ints, ends: Ints) -> Any:
            return coo_array((np.ones(len(starts), bool), (starts, ends)), (self._count,) * 2).tocsr()

        going = ~self._achieved & ~self._lost
        taken = matrix(self._start[going], self._end[going])
        pairs = self._clear[KDTree(self._places[self._clear]).query_pairs(1.01 * REACH, output_type="ndarray")]
        walked = going & ~self._jump
        # Moves of fixed length keep each task on a lattice of its own, so no step links one task's nodes to another's.
        if len(np.unique(cell_keys(self._change[walked] / CELL_BY_A_WALL + 0.5))) <= 3 ** self._places.shape[1]:
            pairs = np.concatenate([pairs, self._nearest.query_pairs(TOUCHING, output_type="ndarray")])
        possible = matrix(self._end[walked], self._start[walked]) + matrix(pairs.ravel(), pairs[:, ::-1].ravel())
        return taken * TAKEN + (possible > taken) * POSSIBLE

    def _steps_by_move(self, n_moves: int) -> Floats:
        """For each node and move, the steps to go: value iteration from the shortest ways."""
        known = np.isfinite(self._to_go)
        first = np.append(
            np.where(known, self._to_go, self._to_go[known].max() + LOSS_COST), 0.0
        )  # the last is the aim
        pair, shape = self._start * n_moves + self._move, (self._count * n_moves, self._count + 1)
        ends = np.where(self._achieved, self._count, np.where(self._lost, self._start, self._end))
        costs = self._cost + LOSS_COST * self._lost + STANDSTILL_COST * (self._still & ~self._achieved)
        usual = np.where(np.bincount(pair, self._achieved, shape[0]) > 0, USUAL_WEIGHT / 10, USUAL_WEIGHT)
        parts = [(pair, ends, np.ones(len(pair)), costs)]

        walked_in = ~self._still & ~self._jump
        arrives = np.bincount(self._end[walked_in], np.where(self._achieved[walked_in], 1, -1), self._count) > 0
        nodes = np.arange(self._count)
        for move in range(n_moves):
            for change, share in self._outcomes(move):
                gap, end = self._nearest.query(self._places + change, distance_upper_bound=REACH)
                end = np.where(gap < np.inf, end, nodes)
                walled = self._walls.stop(self._places, change)
                there = change.any() & arrives[end] & (gap < CELL) & ~walled
                blocked = ~there & (walled | (end == nodes) | (np.abs(first[end] - first[nodes]) > MAX_GAIN))
                cost = 1 + np.where(blocked, STANDSTILL_COST, MISS_COST * np.minimum(gap, REACH))
                end = np.where(there, self._count, np.where(blocked, nodes, end))
                parts.append((nodes * n_moves + move, end, share * usual[nodes * n_moves + move], cost))

        pair, ends, weights, costs = map(np.concatenate, zip(*parts, strict=True))
        weights = weights / np.bincount(pair, weights)[pair]
        model, cost = coo_array((weights, (pair, ends)), shape).tocsr(), np.bincount(pair, weights * costs)
        values = first
        for _ in range(SWEEPS):
            steps = (cost + model @ values).reshape(self._count, n_moves)
            values = np.append(np.minimum.reduce(list(steps.T)), 0.0)
        return np.asarray(steps)

    def _outcomes(self, move: int) -> list[tuple[Floats, float]]:
        """The commonest changes that `move` makes where it is free to, with their shares."""
        changes = self._change[(self._move == move) & ~self._still & ~self._jump]
        if move >= len(self._walks) or not self._walks[move]:
            return [(np.zeros(self._change.shape[1]), 1.0)]
        _, kind, counts = np.unique(cell_keys(changes / CELL + 0.5), return_inverse=True, return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[:OUTCOMES]
        return [(changes[kind == each].mean(axis=0), counts[each] / counts[commonest].sum()) for each in commonest]


def choices_of(moves: Moves) -> Choices:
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
    return Choices(nodes, above, leaves, holds / holds.sum(axis=1, keepdims=True))
