"""The teacher for getting somewhere in two or three dimensions: shortest ways over the stored steps.

Forests judge each action by the few steps nearby, and so need practice at every new goal. Here a move is taken to do
what it does everywhere else, unless that ends where nothing has been, or steps on the spot differ.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from pearl_ros.abstraction.arrays import Bools, Floats, Ints, Rng
from pearl_ros.data.dataset import Dataset
from pearl_ros.data.grouping import are_jumps, cell_keys
from pearl_ros.learning.distil.choices import Choices
from pearl_ros.learning.distil.policy_tree import Examples, Model
from pearl_ros.learning.settings import FitSettings
from pearl_ros.learning.teachers.protocol import Objective
from pearl_ros.learning.teachers.walls import Walls

# It applies to so many steerable variables, if the move alone explains this share of how they change.
MAX_DIMENSIONS, MIN_EXPLAINED = 3, 0.2
# Distances are in strides. A node stands for a cell of this width, and for states up to REACH from it.
CELL, REACH = 0.5, 1.0
# This near to where a step was blocked there may be a thin wall, so cells are small and link only to the nearest few.
CLEARANCE, CELL_BY_A_WALL, NEIGHBOURS, TOUCHING = 0.99, 0.2, 6, 0.7
# The steps that a link is guessed to take: where a step went, and where one only might go.
TAKEN, POSSIBLE = 1.3, 1.6
# A move that would gain more steps than this at once must be going through a wall.
MAX_GAIN = 6.0
# A blocked step is taken to have been this much longer than its move's mean, since long ones are blocked more.
BLOCKED_LENGTH = 1.2
# A step that falls this far short of its like was blocked on the way.
SHORTFALL = 0.3
OUTCOMES, SWEEPS = 4, 40
# What a move usually does counts as this many steps on the spot.
USUAL_WEIGHT = 2.0
# A step costs 1, and up to the first of these if the environment punishes it.
DEAREST_STEP, LOSS_COST, MAX_REGRET = 3.0, 100.0, 4.0
# The tree is to be most right within this many steps of the best way, of its end, and where policies have lately been.
NEAR_THE_WAY, ON_THE_WAY_WEIGHT, RECENT_STEPS = 6.0, 10.0, 2000
# A tree is rehearsed from so many of the latest starts.
RECENT_STARTS = 20


class RoadmapTeacher:
    """Rates each move by the steps that it leaves to go, above all on the way from where the last episode began."""

    cheap = False

    def applies(self, data: Dataset, objective: Objective) -> bool:
        """There is a place to get to in one context, and each move does much the same everywhere."""
        kinds, rows = data.kinds, objective.rows[~objective.terminal][-RECENT_STEPS:]
        if not (objective.achieved.any() and 0 < np.count_nonzero(kinds.steerable) <= MAX_DIMENSIONS):
            return False
        if np.ptp(data.buffer.states[:, kinds.context], axis=0).any() or not kinds.stride[kinds.steerable].all():
            return False
        change = _change(data, rows)
        walked = change.any(axis=1) & ~are_jumps(change)
        move, change = data.moves.move_of[_candidates(data, rows[walked])], change[walked]
        explained = sum(np.bincount(move, column) ** 2 for column in change.T) / np.maximum(np.bincount(move), 1)
        return bool(explained.sum() >= MIN_EXPLAINED * (change**2).sum())

    def teach(
        self, data: Dataset, objective: Objective, settings: FitSettings, values: Floats, rng: Rng
    ) -> Examples | None:
        return Roadmap(data, objective).examples(data.buffer.first_rows())


def step_costs(rewards: Floats) -> Floats:
    usual = np.median(rewards)
    return np.asarray(np.clip(1 + (usual - rewards) / max(abs(usual), 1e-9), 1, DEAREST_STEP))


class Roadmap:
    """A graph whose nodes are the cells that the steps of `objective` have been in."""

    def __init__(self, data: Dataset, objective: Objective) -> None:
        kinds, rows = data.kinds, objective.rows
        self._data, self._rows, self._n_moves = data, rows, data.moves.n_moves
        self._achieved, self._lost = objective.achieved, objective.terminal & ~objective.achieved
        self._move, self._change = data.moves.move_of[candidate := _candidates(data, rows)], _change(data, rows)
        self._still = np.asarray(~self._change.any(axis=1))
        self._walked = ~self._still & ~are_jumps(self._change)
        self._walks = (
            np.bincount(self._move, self._walked, self._n_moves) > np.bincount(self._move, None, self._n_moves) / 4
        )

        self._all_places = places = data.buffer.states[:, kinds.steerable] / kinds.stride[kinds.steerable]
        bumped = (self._still | self._cut_short(candidate)) & ~objective.terminal & self._walks[self._move]
        self._walls = self._find_walls(places, bumped)
        visited = np.union1d(rows, rows + 1)[::-1]
        clear = KDTree(places[rows[bumped] + 1]).query(places[visited], distance_upper_bound=CLEARANCE)[0] == np.inf
        keys = 2 * cell_keys(places[visited] / np.where(clear, CELL, CELL_BY_A_WALL)[:, None]) + clear
        node = np.zeros(len(places), np.int64)
        _, latest, node[visited] = np.unique(keys, return_index=True, return_inverse=True)
        self._node_rows, self._places, self._count = visited[latest], places[visited[latest]], len(latest)
        self._start, self._end, self._nearest = node[rows], node[rows + 1], KDTree(self._places)
        self._links = self._link(clear[latest])
        self._to_go = 1 + dijkstra(self._links.T, indices=np.unique(self._start[self._achieved]), min_only=True)

    def examples(self, starts: Ints) -> Examples | None:
        """`starts` are the rows where the way has been begun. None if no way is known from the last of them."""
        gaps, origins = self._nearest.query(self._all_places[starts[-RECENT_STARTS:]])
        start, gap, here, known = starts[-1], gaps[-1], origins[-1], np.isfinite(self._to_go)
        if gap > 3 * REACH or not known[here]:
            return None
        # Where no way is known, the move that was tried least there is best.
        tried = np.bincount(
            self._start * self._n_moves + self._move, 1 + LOSS_COST * self._lost, known.size * self._n_moves
        )
        steps, transitions = self._steps_by_move()
        steps = np.where(known[:, None], steps, self._to_go[known].max() + tried.reshape(known.size, -1))
        best = steps.min(axis=1)
        detour = dijkstra(self._links, indices=here) + self._to_go - self._to_go[here]
        weights = known * (1 + ON_THE_WAY_WEIGHT * (np.exp(-detour / NEAR_THE_WAY) + np.exp(-best / NEAR_THE_WAY)))
        guided = self._data.buffer.guided[self._rows]
        for chosen in (guided, guided & self._still):
            weights += np.bincount(self._start[chosen][-RECENT_STEPS:], minlength=self._count)
        # How much worse a poor move is does not matter, unless it risks the objective.
        steps = np.where(steps > best[:, None] + LOSS_COST / 10, steps, np.minimum(steps, best[:, None] + MAX_REGRET))
        # One that never walks is the last way out of a stall: it may change the context where that was not yet seen.
        idle = ~self._walks & ~np.isin(np.arange(self._n_moves), self._move[self._achieved])
        steps += MAX_REGRET * (idle & known[:, None] & (steps > best[:, None]))
        # The ratings depend on the place alone, so the tree is given nothing else to split on.
        states, rated = self._data.buffer.states, weights > 0
        states = np.where(self._data.kinds.steerable, states[self._node_rows], states[start])
        begun = np.bincount(origins, known[origins], self._count)
        model = Model(transitions[np.flatnonzero(rated.repeat(self._n_moves))][:, np.flatnonzero(rated)], begun[rated])
        return Examples(states[rated], weights[rated], -steps[rated], Choices.of_moves(self._data.moves), model=model)

    def _cut_short(self, candidate: Ints) -> Bools:
        """The steps that went much less far than their like, as a robot's do that stops before a wall."""
        kinds, lengths, usual = self._data.kinds, np.linalg.norm(self._change, axis=1), np.zeros(len(candidate))
        for each in np.unique(candidate):
            usual[candidate == each] = np.quantile(lengths[candidate == each], 0.7, method="lower")
        return np.asarray(
            lengths < usual - SHORTFALL - max(kinds.noise[kinds.steerable] / kinds.stride[kinds.steerable])
        )

    def _find_walls(self, places: Floats, bumped: Bools) -> Walls:
        """A blocked step shows free ground as far as it got, and a wall somewhere on the rest of its way."""
        walked, rest = self._walked, np.zeros_like(self._change)
        for move in np.unique(self._move[bumped]):
            own = self._move == move
            usual = self._change[own & walked].mean(axis=0)
            rest[own] = np.where(self._still[own, None], BLOCKED_LENGTH, 1 / 2) * usual
        starts = np.concatenate([places[self._rows[walked]], places[self._rows[bumped] + 1]])
        changes = np.concatenate([self._change[walked], rest[bumped]])
        return Walls(starts, changes, np.arange(len(starts)) >= np.count_nonzero(walked))

    def _link(self, clear: Bools) -> Any:
        """Steps link their nodes, and more weakly backwards. So do neighbours, where nothing is in the way."""

        def matrix(starts: Ints, ends: Ints) -> Any:
            return coo_array((np.ones(len(starts), bool), (starts, ends)), (self._count,) * 2).tocsr()

        going, places = ~self._achieved & ~self._lost, self._places
        taken, walked = matrix(self._start[going], self._end[going]), going & self._walked
        open_pairs = np.flatnonzero(clear)[KDTree(places[clear]).query_pairs(1.01 * REACH, output_type="ndarray")]
        nearest = self._nearest.query(places[~clear], range(2, 2 + NEIGHBOURS), distance_upper_bound=TOUCHING)[1]
        pairs = np.column_stack([np.repeat(np.flatnonzero(~clear), NEIGHBOURS), nearest.ravel()])
        pairs = pairs[pairs[:, 1] < self._count]
        pairs = np.concatenate(
            [open_pairs, pairs[~self._walls.stop(places[pairs[:, 0]], np.diff(places[pairs], axis=1)[:, 0])]]
        )
        possible = matrix(self._end[walked], self._start[walked]) + matrix(pairs.ravel(), pairs[:, ::-1].ravel())
        return taken * TAKEN + (possible > taken) * POSSIBLE

    def _steps_by_move(self) -> tuple[Floats, Any]:
        """For each node and move, the steps to go, and the odds of each next node. One more node is the end."""
        known, n_moves, nodes = np.isfinite(self._to_go), self._n_moves, np.arange(self._count)
        values = np.append(np.where(known, self._to_go, self._to_go[known].max() + LOSS_COST), 0.0)
        pair, shape = self._start * n_moves + self._move, (self._count * n_moves, self._count + 1)
        ends = np.where(self._achieved, self._count, np.where(self._lost, self._start, self._end))
        costs = (
            step_costs(self._data.buffer.reward[self._rows]) + LOSS_COST * self._lost + (self._still & ~self._achieved)
        )
        usual = np.where(np.bincount(pair, self._achieved, shape[0]) > 0, USUAL_WEIGHT / 10, USUAL_WEIGHT)
        parts = [(pair, ends, np.ones(len(pair)), costs)]

        arrives = np.bincount(self._end[self._walked], np.where(self._achieved[self._walked], 1, -1), self._count) > 0
        effects: dict[int, tuple[Ints, Floats]] = {}  # several moves may slip the same way
        for move in range(n_moves):
            for change, share in self._outcomes(move):
                if (key := cell_keys(change[None] / (CELL / 8) + 0.5)[0]) not in effects:
                    gap, nearest = self._nearest.query(self._places + change, distance_upper_bound=REACH)
                    end, walled = np.where(gap < np.inf, nearest, nodes), self._walls.stop(self._places, change[None])
                    there = change.any() & arrives[end] & (gap < CELL) & ~walled
                    blocked = ~there & (walled | (end == nodes) | (np.abs(values[end] - values[nodes]) > MAX_GAIN))
                    end = np.where(there, self._count, np.where(blocked, nodes, end))
                    effects[key] = end, 1 + np.where(blocked, 1.0, np.minimum(gap, REACH))
                end, cost = effects[key]
                parts.append((nodes * n_moves + move, end, share * usual[nodes * n_moves + move], cost))

        pair, ends, weights, costs = map(np.concatenate, zip(*parts, strict=True))
        weights = weights / np.bincount(pair, weights)[pair]
        model, mean_cost = coo_array((weights, (pair, ends)), shape).tocsr(), np.bincount(pair, weights * costs)
        for _ in range(SWEEPS):
            steps = (mean_cost + model @ values).reshape(self._count, n_moves)
            values = np.append(np.minimum.reduce(list(steps.T)), 0.0)
        return steps, model

    def _outcomes(self, move: int) -> list[tuple[Floats, float]]:
        """The commonest changes that `move` makes where it is free to, with their shares."""
        if not self._walks[move]:
            return [(np.zeros(self._change.shape[1]), 1.0)]
        changes = self._change[(self._move == move) & self._walked]
        _, kind, counts = np.unique(cell_keys(changes / CELL + 0.5), return_inverse=True, return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[:OUTCOMES]
        return [(changes[kind == each].mean(axis=0), counts[each] / counts[commonest].sum()) for each in commonest]


def _candidates(data: Dataset, rows: Ints) -> Ints:
    return data.moves.candidates_of(data.buffer.label[rows], data.buffer.parameters[rows])


def _change(data: Dataset, rows: Ints) -> Floats:
    """How far each step took the steerable variables, in strides. Noise is no change."""
    before, after, kinds = data.buffer.states[rows], data.buffer.states[rows + 1], data.kinds
    return np.asarray(
        ((after - before) * kinds.moved(before, after))[:, kinds.steerable] / kinds.stride[kinds.steerable]
    )
