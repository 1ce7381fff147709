"""Planning over options (CHiRP, Sec. 3.3): A* on the CAT, overlaid with the options' transitions."""

from __future__ import annotations

import heapq
import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.abstraction.state_tree import LEAF
from pearl_ros.options.invention.context import ContextIndependentDistance, context_specific_cat
from pearl_ros.policy.option import Option, OptionSignature, Plan

Context = tuple[float, ...]


class Vertex(NamedTuple):
    """A node of the C-CAT of one context."""

    context: Context
    node: int


class Edge(NamedTuple):
    """A transition. Unless it is an option's own, a policy for it has yet to be learnt."""

    target: Vertex
    cost: float
    option: Option | None = None


GOAL = Vertex((), -1)


class _Layer(NamedTuple):
    """What a context has: its C-CAT, which of the nodes meet the goal, and the transitions that leave each node.

    The options that may start `anywhere` in it are taken only where it is entered, since a way to them is a detour.
    """

    nodes: Bools
    at_goal: Bools
    leaving: dict[int, list[Edge]]
    anywhere: list[Edge]


class PlannableCat:
    """The graph for one goal. Its edges are options, their lifted transitions, and the edges of each C-CAT.

    Costs are in steps, and what has to be learnt costs `bridge_cost` times as much, more so the higher its level. No
    edge costs less than the distance σ between its ends, so σ to the goal is a consistent heuristic.
    """

    def __init__(
        self,
        universal: SpaCat,
        context: Bools,
        stride: Floats,
        options: Sequence[Option],
        goal: StateSet,
        bridge_cost: float,
        excluded: Collection[Option] = (),
    ) -> None:
        self._tree, self._context, self._options, self._goal = universal.tree, context, options, goal
        self._bridge_cost, self._excluded = bridge_cost, excluded
        self._sigma = ContextIndependentDistance(self._tree)
        self._boxes = StateSet.of_nodes(self._tree, np.arange(self._tree.n_nodes))
        self._layers: dict[Context, _Layer] = {}

        low, high = universal.ranges.working_bounds(universal.signature)
        low, high = np.where(low <= high, low, 0.0), np.where(low <= high, high, 0.0)
        widths = np.clip(self._tree.high, low, high) - np.clip(self._tree.low, low, high)
        moving = ~context & (stride > 0)
        self._steps_across = (widths[:, moving] / stride[moving]).sum(axis=1)
        self._goal_leaf = universal.leaf((np.clip(goal.low[0], low, high) + np.clip(goal.high[0], low, high)) / 2)

    def vertex(self, state: Floats) -> Vertex:
        return Vertex(tuple(state[self._context].tolist()), int(self._tree.leaves_of(state[None])[0]))

    def heuristic(self, vertex: Vertex) -> float:
        return 0.0 if vertex == GOAL else self._sigma(vertex.node, self._goal_leaf)

    def edges(self, vertex: Vertex, is_entry: bool = True) -> Iterator[Edge]:
        for target, cost, option in self._raw_edges(vertex, is_entry):
            least = self.heuristic(vertex) if target == GOAL else self._sigma(vertex.node, target.node)
            yield Edge(target, max(cost, least), option)

    def search(self, start: Vertex) -> dict[Vertex, tuple[Vertex, Edge]]:
        """A*. For each vertex that was reached, where from and how; GOAL is among them if there is a way."""
        costs, came_by, closed, order = {start: 0.0}, {}, set(), itertools.count()
        entries: dict[Context, Vertex] = {}
        frontier = [(self.heuristic(start), next(order), start)]
        while frontier and (vertex := heapq.heappop(frontier)[2]) != GOAL:
            if vertex in closed:
                continue
            closed.add(vertex)
            is_entry = self._tree.kind[vertex.node] == LEAF and entries.setdefault(vertex.context, vertex) == vertex
            for edge in self.edges(vertex, is_entry):
                cost = costs[vertex] + edge.cost
                if edge.target not in closed and cost < costs.get(edge.target, math.inf):
                    costs[edge.target], came_by[edge.target] = cost, (vertex, edge)
                    heapq.heappush(frontier, (cost + self.heuristic(edge.target), next(order), edge.target))
        return came_by

    def plan(self, state: Floats) -> Plan:
        """computeOptionPlan (Algorithm 1, lines 6 to 8). Each run of edges that are not options becomes one signature.

        If no known transition leads to the goal's context, the options go as far as they safely can.
        """
        came_by = self.search(self.vertex(state))
        if GOAL in came_by:
            return self._refined(state, _path(came_by, GOAL))
        paths = [_path(came_by, vertex) for vertex, (_, edge) in came_by.items() if edge.option]
        changes = [[edge.option for edge in path if edge.option and edge.option.changes_context] for path in paths]
        safe = [
            (len(options), -sum(edge.cost for edge in path), index)
            for index, (path, options) in enumerate(zip(paths, changes, strict=True))
            if options and options[-1] is path[-1].option and not any(map(self._is_dead_end, options))
        ]
        return self._refined(state, [*(paths[max(safe)[2]] if safe else []), Edge(GOAL, math.inf)])

    def _refined(self, state: Floats, path: list[Edge]) -> Plan:
        plan: Plan = []
        here, in_gap = StateSet.of_nodes(self._tree, [self.vertex(state).node]).pinned(state, self._context), False
        for _, _, option in path:
            if option is not None:
                plan += [OptionSignature(here, option.initiation, False), option] if in_gap else [option]
                here = option.termination
            in_gap = option is None
        return [*plan, OptionSignature(here, self._goal, True)] if in_gap else plan

    def _is_dead_end(self, option: Option) -> bool:
        """Whether it takes a variable off its value in the goal, to one that no option is known to change again."""
        low, high = self._goal.low[0], self._goal.high[0]
        spoilt = (low <= option.entry) & (option.entry <= high) & ((option.outcome < low) | (high < option.outcome))
        mended = np.zeros_like(spoilt)
        for other in self._options:
            mended |= other.effect & (other.entry == option.outcome)
        return bool((option.effect & spoilt & ~mended).any())

    def _raw_edges(self, vertex: Vertex, is_entry: bool) -> Iterator[Edge]:
        tree, layer, node = self._tree, self._layer(vertex.context), vertex.node
        yield from layer.anywhere if is_entry else ()
        yield from layer.leaving.get(node, ())
        if tree.kind[node] == LEAF and layer.at_goal[node]:
            yield Edge(GOAL, self._bridge_cost)
        for other in (*tree.children(node), int(tree.parent[node])):
            if other >= 0 and layer.nodes[other]:
                steps = abs(self._steps_across[node] - self._steps_across[other]) / 2
                yield Edge(Vertex(vertex.context, other), self._bridge_cost * (1 + steps))

    def _layer(self, context: Context) -> _Layer:
        if context not in self._layers:
            state = np.zeros(len(self._context))
            state[self._context] = context
            boxes, here = self._boxes.pinned(state, self._context), StateSet.agreeing(state, self._context)
            nodes = context_specific_cat(self._tree, self._context, state)
            layer = self._layers[context] = _Layer(nodes, boxes.meets(self._goal), defaultdict(list), [])
            for option in (option for option in self._options if option.initiation.meets(here).any()):
                for node, edge in self._lifted(option):
                    layer.leaving[node].append(edge)
                reaches_goal = option.termination.inside(self._goal).all()
                if option in self._excluded or (option.final and not reaches_goal):
                    continue
                target = GOAL if reaches_goal else self.vertex(option.outcome)
                edge = Edge(target, option.steps * (1 + option.failures), option)
                if here.inside(option.initiation).all():
                    layer.anywhere.append(edge)
                    continue
                for leaf in np.flatnonzero(boxes.meets(option.initiation) & (self._tree.kind == LEAF)).tolist():
                    layer.leaving[leaf].append(edge)
        return self._layers[context]

    def _lifted(self, option: Option) -> Iterator[tuple[int, Edge]]:
        """The option's transition between its ends' parents, their grandparents, and so on until those are one.

        A change of context is far harder to find again than a way to where it is known, so it is lifted only once its
        option has failed.
        """
        if option.final or (option.changes_context and option not in self._excluded):
            return
        source, (context, target) = self.vertex(option.entry).node, self.vertex(option.outcome)
        for level in itertools.count(1):
            source, target = int(self._tree.parent[source]), int(self._tree.parent[target])
            if min(source, target) < 0:
                return
            yield source, Edge(Vertex(context, target), self._bridge_cost * (option.steps + level))
            if source == target:
                return


def _path(came_by: dict[Vertex, tuple[Vertex, Edge]], end: Vertex) -> list[Edge]:
    path = []
    while end in came_by:
        end, edge = came_by[end]
        path.append(edge)
    return path[::-1]
