"""The escape rule: what a policy does in place of its best action while that gets it nowhere."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.action_table import ActionTable, best_row
from pearl_ros.abstraction.arrays import Floats, Ints, Rng, below, tight_kernel
from pearl_ros.abstraction.state_tree import find_leaf
from pearl_ros.policy.decide import Greedy, decide, policy_rng, write_parameters

# After this many steps that change nothing, the leaf's next best action has its turn.
MAX_REPEATS = 3
# After this many in one spot, some other action runs for a few steps, which shakes a tree out of a cycle.
MAX_CIRCLING, LONGEST_ESCAPE = 40, 8
# Neither tries an action that loses this many times more than the leaf's median one.
RUINOUS = 6.0
REPEATS, CIRCLING, ESCAPING, ESCAPE_RANK = range(4)


class Cursor(NamedTuple):
    """What a policy remembers in an episode.

    A step that stays within `noise` of the `previous` state changed nothing. The agent is in one spot, CIRCLING, for
    as long as it stays within `radius` of its `anchor`.
    """

    noise: Floats
    radius: Floats
    previous: Floats
    anchor: Floats
    counts: Ints
    draws: Rng

    @classmethod
    def fresh(cls, noise: Floats, radius: Floats) -> Cursor:
        previous, anchor = np.full((2, len(radius)), np.inf)
        return cls(noise.copy(), np.maximum(noise, radius), previous, anchor, np.zeros(4, np.int64), policy_rng())


@tight_kernel
def decide_or_escape(policy: Greedy, cursor: Cursor, state: Floats, parameters: Floats) -> int:
    """As `decide`, unless the agent has been standing still or circling."""
    moved, away, counts = False, False, cursor.counts
    for variable in range(len(cursor.previous)):
        moved |= abs(state[variable] - cursor.previous[variable]) > cursor.noise[variable]
        away |= abs(state[variable] - cursor.anchor[variable]) > cursor.radius[variable]
        cursor.previous[variable] = state[variable]
    for variable in range(len(cursor.anchor) if away else 0):
        cursor.anchor[variable] = state[variable]
    counts[REPEATS] = 0 if moved else counts[REPEATS] + 1
    counts[CIRCLING] = 0 if away else counts[CIRCLING] + 1
    overdue = counts[CIRCLING] - MAX_CIRCLING
    if overdue >= 0 and overdue % (2 * LONGEST_ESCAPE) == 0:
        counts[ESCAPING], counts[ESCAPE_RANK] = 1 + below(cursor.draws, LONGEST_ESCAPE), below(cursor.draws, 2**20)
    rank = counts[ESCAPE_RANK] if counts[ESCAPING] else counts[REPEATS] // MAX_REPEATS
    counts[ESCAPING] = max(counts[ESCAPING] - 1, 0)
    if rank == 0:
        return decide(policy, state, cursor.draws, parameters)
    row = escape_row(policy.actions, find_leaf(policy.tree, state), rank)
    write_parameters(policy, row, state, cursor.draws, parameters)
    return row


@tight_kernel
def escape_row(actions: ActionTable, leaf: int, rank: int) -> int:
    """The leaf's abstract action with `rank` better ones, counting round and round those that are not ruinous."""
    first, end, best = actions.start[leaf], actions.start[leaf + 1], best_row(actions, leaf)
    usual_loss = actions.q[best] - actions.q[_ranked_row(actions, leaf, (end - first) // 2)]
    count = 0
    for row in range(first, end):
        count += usual_loss == 0 or actions.q[best] - actions.q[row] <= RUINOUS * usual_loss
    return _ranked_row(actions, leaf, rank % count)


@tight_kernel
def _ranked_row(actions: ActionTable, leaf: int, rank: int) -> int:
    first, end, q = actions.start[leaf], actions.start[leaf + 1], actions.q
    for row in range(first, end):
        better = 0
        for other in range(first, end):
            better += q[other] > q[row] or (q[other] == q[row] and other < row)
        if better == rank:
            return row
    return first
