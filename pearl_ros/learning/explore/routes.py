"""Exploring on purpose: head for the cell and move that were tried least for their size.

Trying a move costs `CURIOSITY` * log(tries per unit of volume), and getting to its cell costs the steps on the way.
The explorer takes the cheapest sum. Large cells come first, so it works from coarse to fine. A move that leads towards
ground that is well known counts as tried already, so the tries go to the edge of what is known.
"""

from __future__ import annotations

import heapq
from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Floats, Ints, Rng, kernel, tight_kernel, uniform
from pearl_ros.abstraction.by_reference import by_reference
from pearl_ros.abstraction.moves import Moves
from pearl_ros.data.buffer import ReplayBuffer
from pearl_ros.data.kinds import VariableKinds
from pearl_ros.envs.handle import is_terminal
from pearl_ros.learning.explore.cells import LATEST_STEPS, NONE, Cells

CURIOSITY = 6.0
PRIOR_TRIES = 0.3
# Each stored state in the cell that a move leads towards counts as this much of a try.
TRIES_PER_STATE_AHEAD = 0.15
PRIOR_EDGE_STEPS = 0.5
# An edge that is only presumed counts as this many times its steps.
PRESUMED = 1.5
# Short moves, and contexts in which many steps were spent, count as tried more, by these powers.
REACH_POWER, CONTEXT_POWER = 4.0, 4.0
MIN_REACH = 0.05
# Going straight on covers ground: it is worth this many steps.
MOMENTUM = 12.0
LOOKAHEAD = 20
MIN_STEPS_PER_REFRESH = 100


@by_reference
class Lure(NamedTuple):
    """A box to search around. Tries thin out by `power` of the distance from it, which is counted in `per_unit`."""

    low: Floats
    high: Floats
    per_unit: Floats
    power: float
    step_cost: float  # below 1, the explorer goes farther for the same promise

    @classmethod
    def none(cls) -> Lure:
        return cls(np.zeros(0), np.zeros(0), np.zeros(0), 0.0, 1.0)


@by_reference
class Prospects(NamedTuple):
    """The least cost known from each cell, and room to work in. A cell's `distance` holds if `seen` in this search."""

    cost: Floats
    handicap: Floats
    distance: Floats
    seen: Ints
    first_move: Ints
    open_cells: Ints
    closed_cells: Ints
    tries: Floats
    edge_move: Ints
    edge_cell: Ints
    edge_steps: Floats
    search: Ints
    due: Ints  # the row of the buffer at which to refresh
    shift: Floats
    lure: Lure

    @classmethod
    def over(cls, cells: Cells, moves: Moves, kinds: VariableKinds) -> Prospects:
        count = len(cells.depth)
        reach = np.full(moves.n_moves, MIN_REACH)
        np.maximum.at(reach, moves.move_of, kinds.reach)
        seen, first_move, open_cells, closed_cells = np.zeros((4, count), np.int64)
        most = LATEST_STEPS + moves.n_moves
        edges = np.zeros(most, np.int64), np.zeros(most, np.int64), np.zeros(most)
        return cls(
            np.full(count, np.inf),
            -REACH_POWER * np.log(reach),
            np.zeros(count),
            seen,
            first_move,
            open_cells,
            closed_cells,
            np.zeros(moves.n_moves),
            *edges,
            np.zeros(1, np.int64),
            np.zeros(1, np.int64),
            kinds.shift,
            Lure.none(),
        )


@kernel
def refresh(prospects: Prospects, cells: Cells, buffer: ReplayBuffer) -> None:
    """Work out every cell's cost afresh, by Dijkstra's algorithm backwards from all cells at once."""
    n_cells = cells.counts[1]
    first_in, frontier = np.empty(n_cells, np.int64), [(np.inf, 0)]
    edges = [(0, 0.0, NONE)]  # each one's source, its steps, and the next edge into the same cell
    prospects.due[0] = buffer.size[0] + max(MIN_STEPS_PER_REFRESH, n_cells // 10)
    for cell in range(n_cells):
        first_in[cell], prospects.cost[cell] = NONE, np.inf
    for cell in range(n_cells):
        if cells.first_child[cell] or not cells.n_rows[cell]:
            continue
        for edge in range(_read_cell(prospects, cells, buffer, cell)):
            neighbour = prospects.edge_cell[edge]
            edges.append((cell, prospects.edge_steps[edge], first_in[neighbour]))
            first_in[neighbour] = len(edges) - 1
        for move in range(len(prospects.tries)):
            prospects.cost[cell] = min(prospects.cost[cell], _cost_of_trying(prospects, cells, cell, move))
        heapq.heappush(frontier, (prospects.cost[cell], cell))
    while len(frontier) > 1:
        cost, cell = heapq.heappop(frontier)
        edge = first_in[cell] if cost == prospects.cost[cell] else NONE
        while edge != NONE:
            source, steps, edge = edges[edge]
            if cost + steps < prospects.cost[source]:
                prospects.cost[source] = cost + steps
                heapq.heappush(frontier, (cost + steps, source))


@tight_kernel
def choose_move(
    prospects: Prospects,
    cells: Cells,
    buffer: ReplayBuffer,
    start: int,
    last_move: int,
    lookahead: int,
    rng: Rng,
) -> int:
    """The first move of the cheapest way on, by a short A* search that corrects the costs it meets (real-time A*)."""
    prospects.search[0] += 1
    distance, open_cells = prospects.distance, prospects.open_cells
    distance[start], prospects.seen[start], open_cells[0] = 0.0, prospects.search[0], start
    best, best_move, n_open, n_closed = np.inf, 0, 1, 0
    while n_open:
        nearest, estimate = 0, np.inf
        for index in range(n_open):
            known = prospects.cost[open_cells[index]]
            through = distance[open_cells[index]] + known if known < np.inf else -np.inf
            if through < estimate:
                nearest, estimate = index, through
        cell = open_cells[nearest]
        if estimate >= best:
            break
        if n_closed >= lookahead:
            if estimate > -np.inf and lookahead > 1:
                best, best_move = estimate, prospects.first_move[cell]
            break
        n_open -= 1
        open_cells[nearest], prospects.closed_cells[n_closed] = open_cells[n_open], cell
        n_closed += 1

        n_edges = _read_cell(prospects, cells, buffer, cell)
        for move in range(len(prospects.tries)):
            cost = distance[cell] + _cost_of_trying(prospects, cells, cell, move) + 0.5 * uniform(rng)
            if cell == start and move == last_move:
                cost -= MOMENTUM
            if cost < best:
                best, best_move = cost, move if cell == start else prospects.first_move[cell]
        for edge in range(n_edges):
            neighbour, through = prospects.edge_cell[edge], distance[cell] + prospects.edge_steps[edge]
            if prospects.seen[neighbour] != prospects.search[0]:
                prospects.seen[neighbour], distance[neighbour], open_cells[n_open] = (
                    prospects.search[0],
                    np.inf,
                    neighbour,
                )
                n_open += 1
            if through < distance[neighbour]:
                distance[neighbour] = through
                prospects.first_move[neighbour] = (
                    prospects.edge_move[edge] if cell == start else prospects.first_move[cell]
                )
    for index in range(n_closed):
        cell = prospects.closed_cells[index]
        prospects.cost[cell] = best - distance[cell]
    return int(best_move)


@tight_kernel
def _read_cell(prospects: Prospects, cells: Cells, buffer: ReplayBuffer, cell: int) -> int:
    """Count the cell's tries of each move, and list its edges. Returns how many edges there are.

    An edge takes the steps that its move spent in the cell for each time that it led to that neighbour. A move that
    has hardly been tried is presumed to lead where it usually does, or routes would have to rely on slips.
    """
    for move in range(len(prospects.tries)):
        prospects.tries[move] = 0.0
    n_edges, row = 0, cells.latest[cell]
    for _ in range(min(cells.n_rows[cell], LATEST_STEPS)):
        move = cells.move_of[row]
        if move != NONE:
            prospects.tries[move] += 1
            neighbour = cells.cell_of[row + 1]
            if neighbour != cell and not is_terminal(buffer.status[row]):
                edge = 0
                while edge < n_edges and (prospects.edge_move[edge] != move or prospects.edge_cell[edge] != neighbour):
                    edge += 1
                if edge == n_edges:
                    prospects.edge_move[edge], prospects.edge_cell[edge], prospects.edge_steps[edge] = (
                        move,
                        neighbour,
                        0.0,
                    )
                    n_edges += 1
                prospects.edge_steps[edge] += 1
        row = cells.earlier[row]
    for edge in range(n_edges):
        prospects.edge_steps[edge] = (
            prospects.lure.step_cost
            * (prospects.tries[prospects.edge_move[edge]] + PRIOR_EDGE_STEPS)
            / prospects.edge_steps[edge]
        )
    for move in range(len(prospects.tries)):
        steps = _steps_across(prospects.shift, cells, cell, move)
        if cells.tries[cell, move] < steps < np.inf:
            ahead = _cell_ahead(prospects.shift, cells, cell, move, steps, len(cells.depth))
            if ahead != cell and cells.n_rows[ahead]:
                prospects.edge_move[n_edges], prospects.edge_cell[n_edges] = move, ahead
                prospects.edge_steps[n_edges] = prospects.lure.step_cost * PRESUMED * steps
                n_edges += 1
    return n_edges


@tight_kernel
def _cost_of_trying(prospects: Prospects, cells: Cells, cell: int, move: int) -> float:
    """A move that is untried in a cell is as promising as the largest cell around it in which it is untried."""
    tries, lure, strides = cells.tries[cell, move] + PRIOR_TRIES, prospects.lure, 0.0
    for variable in range(len(lure.low)):
        gap = max(lure.low[variable] - cells.high[cell, variable], cells.low[cell, variable] - lure.high[variable], 0.0)
        strides += gap * lure.per_unit[variable]
    known, steps = 0.0, _steps_across(prospects.shift, cells, cell, move)
    if steps < np.inf:
        ahead = _cell_ahead(prospects.shift, cells, cell, move, steps, cells.depth[cell])
        known = TRIES_PER_STATE_AHEAD * cells.n_rows[ahead] * np.exp2(cells.depth[ahead])
    while cells.depth[cell] and cells.tries[cells.parent[cell], move] == 0:
        cell = cells.parent[cell]
    density = np.log(tries * np.exp2(cells.depth[cell]) + known)
    staleness = CONTEXT_POWER * np.log(cells.context_rows[cells.root[cell]] + 100)
    return float(CURIOSITY * (density + prospects.handicap[move] + staleness + lure.power * np.log1p(strides)))


@tight_kernel
def _steps_across(shift: Floats, cells: Cells, cell: int, move: int) -> float:
    """How many steps of `move` lead from the middle of `cell` out of it; infinite if it has no usual shift."""
    steps = np.inf
    for variable in range(shift.shape[1]):
        if shift[move, variable] != 0:
            width = cells.high[cell, variable] - cells.low[cell, variable]
            steps = min(steps, 1 + width / (2 * abs(shift[move, variable])))
    return steps


@tight_kernel
def _cell_ahead(shift: Floats, cells: Cells, cell: int, move: int, steps_across: float, depth: int) -> int:
    """The cell, no deeper than `depth`, that `move` usually leads into from the middle of `cell`."""
    ahead, steps = cells.root[cell], steps_across - 1 / 2
    while cells.first_child[ahead] and cells.depth[ahead] < depth:
        variable = cells.variable[ahead]
        value = (cells.low[cell, variable] + cells.high[cell, variable]) / 2 + max(steps, 1.0) * shift[move, variable]
        ahead = cells.first_child[ahead] + (value >= cells.threshold[ahead])
    return int(ahead)


@tight_kernel
def far_reaching_candidate(move_of: Ints, reach: Floats, move: int, rng: Rng) -> int:
    """One of the move's candidates, most often one that covers ground."""
    chosen, total = 0, 0.0
    for candidate in range(len(move_of)):
        if move_of[candidate] == move:
            weight = max(reach[candidate], MIN_REACH) ** REACH_POWER
            total += weight
            if uniform(rng) * total <= weight:
                chosen = candidate
    return chosen
