"""The explorer's map: a tree of cells that halves wherever steps pile up, so it is fine where the agent has been."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pearl_ros.abstraction.arrays import Floats, Ints, tight_kernel
from pearl_ros.abstraction.by_reference import by_reference
from pearl_ros.abstraction.moves import Moves, find_candidate
from pearl_ros.data.buffer import NO_STEP, ReplayBuffer
from pearl_ros.data.kinds import VariableKinds

MAX_CONTEXTS = 256
# Only a cell's latest steps are consulted: that bounds the work, and lets a changed world overrule the old one.
LATEST_STEPS = 48
NARROWEST_SHARE = 1 / 512
ROWS_TO_SPLIT = 16
# There is room for a cell for every two rows, and this many more.
SPARE_CELLS = 1000
NONE = -1


@by_reference
class Cells(NamedTuple):
    """A root cell for each context seen (cells 0 to MAX_CONTEXTS - 1), and binary splits below.

    Each leaf keeps a list of the buffer's rows that lie in it, newest first: `latest`, then `earlier` of each row.
    """

    contexts: Floats
    variable: Ints
    threshold: Floats
    first_child: Ints
    root: Ints
    context_rows: Ints
    parent: Ints
    depth: Ints
    tries: NDArray[np.int32]
    low: Floats
    high: Floats
    n_rows: Ints
    latest: Ints
    earlier: Ints
    cell_of: Ints
    move_of: Ints
    counts: Ints  # of contexts and of cells

    @classmethod
    def of(cls, buffer: ReplayBuffer, kinds: VariableKinds, moves: Moves) -> Cells:
        """The cells that adding each row of `buffer` in turn gives."""
        rows, n_variables = buffer.states.shape
        most = MAX_CONTEXTS + SPARE_CELLS + rows // 2

        per_cell = ("variable", "first_child", "root", "parent", "depth", "n_rows", "latest")
        arrays: dict[str, Any] = {name: np.zeros(most, np.int64) for name in per_cell}
        arrays |= {name: np.zeros(rows, np.int64) for name in ("earlier", "cell_of", "move_of")}
        cells = cls(
            contexts=np.zeros((MAX_CONTEXTS, n_variables)),
            context_rows=np.zeros(MAX_CONTEXTS, np.int64),
            threshold=np.zeros(most),
            tries=np.zeros((most, moves.n_moves), np.int32),
            low=np.zeros((most, n_variables)),
            high=np.zeros((most, n_variables)),
            counts=np.array([0, MAX_CONTEXTS]),
            **arrays,
        )
        _add_all(cells, buffer, kinds, moves)
        return cells


@tight_kernel
def add_row(cells: Cells, states: Floats, kinds: VariableKinds, row: int) -> None:
    """Put the state of `row` in its cell, and split that if it is full."""
    state = states[row]
    cell = _root(cells, kinds, state)
    cells.context_rows[cell] += 1
    while cells.first_child[cell]:
        cell = cells.first_child[cell] + (state[cells.variable[cell]] >= cells.threshold[cell])
    cells.move_of[row] = NONE
    _push(cells, cell, row)
    if cells.n_rows[cell] >= ROWS_TO_SPLIT and cells.counts[1] + 2 <= MAX_CONTEXTS + SPARE_CELLS + row // 2:
        _split(cells, states, kinds, cell)


@tight_kernel
def count_try(cells: Cells, buffer: ReplayBuffer, moves: Moves, row: int) -> None:
    """Count the step from `row` as a try of its move, in its cell and all above it."""
    move = cells.move_of[row] = moves.move_of[find_candidate(moves, buffer.label[row], buffer.parameters[row])]
    cell = cells.cell_of[row]
    cells.tries[cell, move] += 1
    while cells.depth[cell]:
        cell = cells.parent[cell]
        cells.tries[cell, move] += 1


@tight_kernel
def _add_all(cells: Cells, buffer: ReplayBuffer, kinds: VariableKinds, moves: Moves) -> None:
    for row in range(buffer.size[0]):
        add_row(cells, buffer.states, kinds, row)
        if buffer.label[row] != NO_STEP:
            count_try(cells, buffer, moves, row)


@tight_kernel
def _root(cells: Cells, kinds: VariableKinds, state: Floats) -> int:
    for root in range(cells.counts[0]):
        same = True
        for variable in range(len(state)):
            same &= (
                not kinds.context[variable]
                or abs(cells.contexts[root, variable] - state[variable]) <= 2 * kinds.noise[variable]
            )
        if same:
            return root
    root = cells.counts[0]
    if root == MAX_CONTEXTS:
        return int(root - 1)
    cells.counts[0] += 1
    cells.root[root], cells.latest[root] = root, NONE
    for variable in range(len(state)):
        cells.contexts[root, variable] = state[variable]
        cells.low[root, variable], cells.high[root, variable] = kinds.low[variable], kinds.high[variable]
    return int(root)


@tight_kernel
def _push(cells: Cells, cell: int, row: int) -> None:
    cells.earlier[row], cells.latest[cell], cells.cell_of[row] = cells.latest[cell], row, cell
    cells.n_rows[cell] += 1
    if cells.move_of[row] != NONE:
        cells.tries[cell, cells.move_of[row]] += 1


@tight_kernel
def _split(cells: Cells, states: Floats, kinds: VariableKinds, cell: int) -> None:
    """Halve the relatively widest steerable variable in which the cell's latest states differ."""
    chosen, widest, threshold = NONE, NARROWEST_SHARE, 0.0
    for variable in range(len(kinds.low)):
        if not kinds.steerable[variable]:
            continue
        least, most, row = np.inf, -np.inf, cells.latest[cell]
        for _ in range(min(cells.n_rows[cell], LATEST_STEPS)):
            least, most = min(least, states[row, variable]), max(most, states[row, variable])
            row = cells.earlier[row]
        width = kinds.high[variable] - kinds.low[variable]
        if width > 0:  # a wild reading must not stretch the cell
            least, most = max(least, kinds.low[variable] - width), min(most, kinds.high[variable] + width)
        low, high = min(cells.low[cell, variable], least), max(cells.high[cell, variable], most)
        share = (high - low) / max(width, high - low, 1e-300)
        if most - least > kinds.noise[variable] and share > widest * 1.001:
            chosen, widest, threshold = variable, share, (low + high) / 2
    if chosen == NONE:
        return
    first = cells.counts[1]
    cells.counts[1] += 2
    cells.variable[cell], cells.threshold[cell], cells.first_child[cell] = chosen, threshold, first
    for child in (first, first + 1):
        cells.root[child] = cells.root[cell]
        cells.parent[child], cells.depth[child], cells.latest[child] = cell, cells.depth[cell] + 1, NONE
        for variable in range(len(kinds.low)):
            cells.low[child, variable], cells.high[child, variable] = (
                cells.low[cell, variable],
                cells.high[cell, variable],
            )
    cells.high[first, chosen] = cells.low[first + 1, chosen] = threshold

    oldest, row = NONE, cells.latest[cell]
    while row != NONE:  # turn the list round, so that the children's are again newest first
        following = cells.earlier[row]
        cells.earlier[row], oldest, row = oldest, row, following
    while oldest != NONE:
        following = cells.earlier[oldest]
        _push(cells, first + (states[oldest, chosen] >= threshold), oldest)
        oldest = following
