"""The best call in each abstract state that a policy would meet, by search and value iteration over the operators."""

from __future__ import annotations

import heapq
from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, Ints
from pearl_ros.learning.relational.operators import ANY, Operators, matches

DISCOUNT, SWEEPS = 0.9, 60
# A search counts so many calls for each fact of a goal that does not hold yet.
CALLS_PER_FACT = 1.0
MAX_EXPANSIONS, EXPANSIONS_PER_SEARCH, ROUNDS = 1500, 300, 4
# States that the policy meets in fewer episodes than this are left to chance.
RARE = 0.03


class Plan(NamedTuple):
    """For each of the abstract `states`: each action's value, how often the policy is there, and the best action's
    equals, which lead to the same states."""

    states: Ints
    q: Floats
    visits: Floats
    equals: Bools


class _Edges(NamedTuple):
    """The outcomes of calls, one to a row. A call that has none of them leaves the facts as they are."""

    source: Ints
    action: Ints
    target: Ints
    chance: Floats
    win: Floats


class Planner:
    def __init__(self, operators: Operators) -> None:
        self._operators = operators
        self._states: list[Ints] = []
        self._numbers: dict[bytes, int] = {}
        self._edges: dict[int, _Edges] = {}

    def plan(self, starts: Ints, known: Ints) -> Plan:
        """From `starts`. The `known` states, those of past wins among them, are looked at in any case."""
        first = np.array([self._number(state) for state in starts])
        for state in known:
            self._expand(self._number(state))
        roots, searched = list(dict.fromkeys(first[::-1].tolist())), set()
        for _ in range(ROUNDS):
            for root in roots:
                self._search(root)
            searched.update(roots)
            plan = self._solve(first)
            roots = [
                node
                for node in np.flatnonzero(plan.visits > RARE).tolist()
                if node not in searched and not plan.q[node].any()
            ]
            if not roots:
                break
        return plan

    def _number(self, state: Ints) -> int:
        number = self._numbers.setdefault(state.tobytes(), len(self._states))
        if number == len(self._states):
            self._states.append(state)
        return number

    def _expand(self, node: int) -> _Edges:
        if node not in self._edges:
            operators, state = self._operators, self._states[node]
            rows = np.flatnonzero(matches(operators.needs, state[None])[0])
            action, n_actions = operators.action[rows], len(operators.actions)
            total = np.bincount(action, operators.chance[rows], n_actions)
            chance = operators.chance[rows] / np.maximum(total, 1)[action] * ~operators.loses[rows]
            reached = np.where(operators.sets[rows] == ANY, state, operators.sets[rows])
            win = (matches(operators.goals, reached) * operators.goal_chance[:, action].T).max(axis=1, initial=0)
            holds = matches(operators.goals, state[None])[0] & operators.by_call
            self._edges[node] = _Edges(
                np.full(len(rows) + n_actions, node),
                np.append(action, np.arange(n_actions)),
                np.array([*map(self._number, reached), *[node] * n_actions]),
                np.append(chance, 1 - np.minimum(total, 1)),
                np.append(win, operators.goal_chance[holds].max(axis=0, initial=0)),
            )
        return self._edges[node]

    def _search(self, root: int) -> None:
        """Expand the states that a best-first search from `root` passes on its way to a likely win."""
        goals = self._operators.goals
        frontier, closed, shortest = [(0.0, 0.0, root)], set[int](), np.inf
        while frontier and len(closed) < EXPANSIONS_PER_SEARCH and frontier[0][0] < shortest:
            _, cost, node = heapq.heappop(frontier)
            if node in closed or (node not in self._edges and len(self._edges) >= MAX_EXPANSIONS):
                continue
            closed.add(node)
            edges = self._expand(node)
            if (wins := edges.chance * edges.win).any():
                shortest = min(shortest, cost + 1 / wins.max() + 1)
            moves = (edges.target != node) & (edges.chance > 0)
            targets = edges.target[moves].tolist()
            reached = np.array([self._states[target] for target in targets]).reshape(len(targets), goals.shape[1])
            missing = ((goals != reached[:, None]) & (goals != ANY)).sum(axis=2).min(axis=1)
            for target, through, left in zip(targets, cost + 1 / edges.chance[moves], missing, strict=True):
                heapq.heappush(frontier, (through + CALLS_PER_FACT * left, through, target))

    def _solve(self, starts: Ints) -> Plan:
        edges = _Edges(*map(np.concatenate, zip(*self._edges.values(), strict=True)))
        shape = len(self._states), len(self._operators.actions)
        pair, values = edges.source * shape[1] + edges.action, np.zeros(shape[0])
        for _ in range(SWEEPS):
            worth = edges.chance * (edges.win + (1 - edges.win) * DISCOUNT * values[edges.target])
            q = np.bincount(pair, worth, shape[0] * shape[1]).reshape(shape).astype(np.float64)
            if np.abs(q.max(axis=1) - values).max() < 1e-4:
                break
            values = q.max(axis=1)

        followed = (edges.action == q.argmax(axis=1)[edges.source]) & (values[edges.source] > 0)
        source, target = edges.source[followed], edges.target[followed]
        onward = (edges.chance * (1 - edges.win))[followed]
        visits = arriving = np.asarray(np.bincount(starts, minlength=shape[0]) / len(starts), np.float64)
        for _ in range(SWEEPS):
            arriving = np.bincount(target, DISCOUNT**0.25 * arriving[source] * onward, shape[0]).astype(np.float64)
            visits = visits + arriving

        likeliest = np.zeros(shape[0] * shape[1], np.int64)
        order = np.argsort(edges.chance * ((edges.target != edges.source) | (edges.win > 0)), kind="stable")
        likeliest[pair[order]] = edges.target[order]
        likeliest = likeliest.reshape(shape)
        best = likeliest[np.arange(shape[0]), q.argmax(axis=1)]
        return Plan(
            np.array(self._states),
            q,
            np.minimum(visits, 1),
            (likeliest == best[:, None]) & (q >= 0.97 * values[:, None]),
        )
