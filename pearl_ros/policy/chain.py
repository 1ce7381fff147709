"""A chain of options as a policy. What users get, and the compiled runs that check it, act by the same code."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pearl_ros.abstraction.action_table import ActionTable, best_row
from pearl_ros.abstraction.arrays import Floats, Ints, Rng, below, tight_kernel
from pearl_ros.abstraction.ranges import Ranges, note_state
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.abstraction.state_tree import find_leaf
from pearl_ros.envs.adapter import Adapter
from pearl_ros.envs.handle import ABORTED, RUNNING, CompiledHandle, step
from pearl_ros.envs.target import ARRIVED, Target, in_boxes, judge
from pearl_ros.policy.decide import Greedy, policy_rng, write_parameters
from pearl_ros.policy.option import Option

STALLED = ARRIVED + 1
# After this many steps that change nothing, the leaf's next best action has its turn.
MAX_REPEATS = 3
# After this many in one spot, some other action runs for a few steps, which shakes a tree out of a cycle.
MAX_CIRCLING, LONGEST_ESCAPE = 40, 8
# Neither tries an action that loses this many times more than the leaf's median one.
RUINOUS = 6.0
REPEATS, CIRCLING, ESCAPING, ESCAPE_RANK = range(4)


class Chain:
    """Options that run in turn, as they were when the chain was made. If it is `complete`, the last never gives way."""

    def __init__(self, options: Sequence[Option], complete: bool) -> None:
        self.options = tuple(options)
        self.policies = [option.spacat for option in options]
        self._ends = [option.termination for option in options]
        if complete:
            self._ends[-1] = StateSet.nowhere(len(options[-1].entry))
        # A leg is also over once a later one's work is done, up to the next change of context.
        changes = [leg for leg, option in enumerate(options) if option.changes_context] + [len(options) - 1]
        self._ahead = [range(leg, min(last for last in changes if last >= leg) + 1) for leg in range(len(options))]
        self.stops = [StateSet.joined([self._ends[leg] for leg in legs]) for legs in self._ahead]
        # A slip into the context of another leg takes the chain up again there.
        self._contexts = [option.context for option in options]
        self.exits = [
            StateSet.joined([stops, *(other for other in self._contexts if not other.meets(own).any())])
            for stops, own in zip(self.stops, self._contexts, strict=True)
        ]

    def leg_at(self, leg: int, state: Floats) -> int:
        """Which option runs in `state`, after option `leg` has led there; past the last, their number."""
        if self.options and in_boxes(*self.exits[leg], state) and not in_boxes(*self.stops[leg], state):
            leg = next(other for other, context in enumerate(self._contexts) if context.holds(state))
        while leg < len(self.options) and in_boxes(*self.stops[leg], state):
            leg = 1 + max(later for later in self._ahead[leg] if in_boxes(*self._ends[later], state))
        return leg


class Cursor(NamedTuple):
    """What a policy remembers in an episode. It is CIRCLING for as long as it stays within `radius` of its `anchor`."""

    radius: Floats
    previous: Floats
    anchor: Floats
    counts: Ints
    draws: Rng

    @classmethod
    def fresh(cls, radius: Floats) -> Cursor:
        previous, anchor = np.full((2, len(radius)), np.inf)
        return cls(radius, previous, anchor, np.zeros(4, np.int64), policy_rng())


class ChainPolicy:
    """Maps an observation to a member of the action space. Take a fresh one for each episode."""

    def __init__(self, chain: Chain, adapter: Adapter, radius: Floats) -> None:
        self._chain, self._adapter, self._leg = chain, adapter, 0
        self._cursor, self._greedy = Cursor.fresh(radius), list(map(Greedy.of, chain.policies))
        self._parameters = np.zeros(max(adapter.signature.max_parameters, 1))

    @property
    def option(self) -> Option:
        """The option that chose the last action."""
        return self._chain.options[self._leg]

    def __call__(self, observation: Any) -> Any:
        state = self._adapter.state(observation)
        self._leg = self._chain.leg_at(self._leg, state)
        label = choose(self._greedy[self._leg], self._cursor, state, self._parameters)
        return self._adapter.action(label, self._parameters.tolist())


class Trace(NamedTuple):
    """Steps as they were taken: step i led from `states[i]` to `states[i + 1]`."""

    states: Floats
    labels: Ints
    parameters: Floats
    rewards: Floats


@tight_kernel
def choose(policy: Greedy, cursor: Cursor, state: Floats, parameters: Floats) -> int:
    """The label of the greedy action; writes its parameters."""
    moved, away, counts = False, False, cursor.counts
    for variable in range(len(cursor.previous)):
        moved |= state[variable] != cursor.previous[variable]
        away |= abs(state[variable] - cursor.anchor[variable]) > cursor.radius[variable]
        cursor.previous[variable] = state[variable]
    for variable in range(len(cursor.anchor) if away else 0):
        cursor.anchor[variable] = state[variable]
    counts[REPEATS] = 0 if moved else counts[REPEATS] + 1
    counts[CIRCLING] = 0 if away else counts[CIRCLING] + 1
    if counts[CIRCLING] >= MAX_CIRCLING and counts[CIRCLING] % (2 * LONGEST_ESCAPE) == MAX_CIRCLING % (
        2 * LONGEST_ESCAPE
    ):
        counts[ESCAPING], counts[ESCAPE_RANK] = 1 + below(cursor.draws, LONGEST_ESCAPE), below(cursor.draws, 2**20)
    rank = counts[ESCAPE_RANK] if counts[ESCAPING] else counts[REPEATS] // MAX_REPEATS
    counts[ESCAPING] = max(counts[ESCAPING] - 1, 0)
    row = _escape_row(policy.actions, find_leaf(policy.tree, state), rank)
    write_parameters(policy, row, state, cursor.draws, parameters)
    return int(policy.actions.label[row])


@tight_kernel
def _escape_row(actions: ActionTable, leaf: int, rank: int) -> int:
    """The leaf's abstract action with `rank` better ones, counting round and round those that are not ruinous."""
    first, end, best = actions.start[leaf], actions.start[leaf + 1], best_row(actions, leaf)
    if rank == 0:
        return best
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
            if q[other] > q[row] or (q[other] == q[row] and other < row):
                better += 1
        if better == rank:
            return row
    return best_row(actions, leaf)


@tight_kernel
def follow(
    handle: CompiledHandle,
    policy: Greedy,
    cursor: Cursor,
    target: Target,
    patience: int,
    ranges: Ranges,
    trace: Trace,
    steps: int,
) -> int:
    """Act greedily for at most `steps` steps, which fill `trace`. Returns the last one's status, or STALLED."""
    status = RUNNING
    for variable in range(len(cursor.anchor)):
        trace.states[0, variable] = handle.state[variable]
    for index in range(steps):
        label = choose(policy, cursor, handle.state, handle.parameters)
        status = step(handle, label)
        if status == ABORTED:
            break
        note_state(ranges, handle.state)
        trace.labels[index], trace.rewards[index] = label, handle.reward[0]
        for column in range(len(handle.parameters)):
            trace.parameters[index, column] = handle.parameters[column]
        for variable in range(len(cursor.anchor)):
            trace.states[index + 1, variable] = handle.state[variable]
        status = judge(target, handle, status)
        if status != RUNNING:
            break
        if cursor.counts[CIRCLING] >= patience:
            cursor.counts[CIRCLING] = 0
            return STALLED
    return status
