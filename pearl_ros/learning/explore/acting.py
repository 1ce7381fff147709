"""The replay learner's steps, compiled. Whoever chooses one, it is stored and counted in the explorer's cells."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.action_table import ground
from pearl_ros.abstraction.arrays import Floats, Ints, Rng, below, new_rng, tight_kernel, uniform
from pearl_ros.abstraction.by_reference import by_reference
from pearl_ros.abstraction.moves import Moves
from pearl_ros.abstraction.ranges import Ranges, note_state
from pearl_ros.abstraction.signature import Signature
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.data.buffer import ReplayBuffer, add_state, add_step
from pearl_ros.data.kinds import VariableKinds
from pearl_ros.envs.handle import ABORTED, RUNNING, CompiledHandle, step
from pearl_ros.envs.target import Target, judge
from pearl_ros.learning.explore.cells import NONE, Cells, add_row, count_try
from pearl_ros.learning.explore.routes import LOOKAHEAD, Prospects, choose_move, far_reaching_candidate, refresh
from pearl_ros.policy.decide import Greedy, decide

LONGEST_DETOUR = 4
# Like an abstract action, the explorer's move runs until its cell is left, but no longer than this.
LONGEST_RUN = 6
NEVER = 2**62
# A state is new to an episode if it is more than a stride away from each of the latest so many landmarks.
LANDMARKS = 64
# The cursor's counts: the explorer's move and its steps so far, the steps of a detour left, those since the last
# new state, and the landmarks.
MOVE, RUN, DETOUR, CIRCLING, N_LANDMARKS = range(5)


class Cursor(NamedTuple):
    """Where an episode stands between two calls of `act`."""

    counts: Ints
    landmarks: Floats

    @classmethod
    def of(cls, signature: Signature) -> Cursor:
        return cls(np.zeros(5, np.int64), np.zeros((LANDMARKS, len(signature.variables))))


@by_reference
class Workspace(NamedTuple):
    """All that a step adds to, and what the explorer plans with."""

    buffer: ReplayBuffer
    ranges: Ranges
    moves: Moves
    kinds: VariableKinds
    cells: Cells
    prospects: Prospects
    cursor: Cursor
    rng: Rng


@by_reference
class Guide(NamedTuple):
    """A policy to follow, and how closely.

    Each step starts a short detour by the explorer with probability `detour_rate`, and parameters stray by up to
    `jitter` of their range. After `patience` steps in a row that lead nowhere new, the policy has stalled. Parameters
    are drawn by `draws`.
    """

    policy: Greedy
    draws: Rng
    detour_rate: float = 0.0
    jitter: float = 0.0
    patience: int = NEVER

    @classmethod
    def none(cls, signature: Signature) -> Guide:
        """Leaves every step to the explorer."""
        return cls(Greedy.of(SpaCat.coarsest(signature)), new_rng(0), detour_rate=1.0)


@tight_kernel
def act(handle: CompiledHandle, space: Workspace, guide: Guide, max_steps: int, target: Target | None) -> int:
    """Take up to `max_steps` steps of the present episode, or until `target`. Returns the last one's status."""
    counts, rng, guided, status = space.cursor.counts, space.rng, guide.detour_rate < 1, RUNNING
    for _ in range(max_steps):
        stalled = counts[CIRCLING] >= guide.patience
        if status != RUNNING or (stalled and guide.detour_rate == 0):
            break
        if guided and counts[DETOUR] == 0 and (stalled or uniform(rng) < guide.detour_rate):
            counts[DETOUR], counts[MOVE], counts[RUN], counts[CIRCLING] = 1 + below(rng, LONGEST_DETOUR), NONE, 0, 0
        if counts[DETOUR] or not guided:
            counts[DETOUR] -= guided
            label = _explore(space, not guided, handle.parameters)
        else:
            label = guide.policy.actions.label[decide(guide.policy, handle.state, guide.draws, handle.parameters)]
            if guide.jitter > 0:
                _stray(space.moves, label, guide.jitter, rng, handle.parameters)
        status = take_step(handle, space, label, guided, target)
    return status


@tight_kernel
def begin(space: Workspace, state: Floats) -> None:
    """Store the state that an episode starts in."""
    space.cursor.counts[:] = 0
    space.cursor.counts[MOVE] = NONE
    _arrive(space, add_state(space.buffer, state))


@tight_kernel
def take_step(handle: CompiledHandle, space: Workspace, label: int, guided: bool, target: Target | None) -> int:
    """Take `label` with `handle.parameters`, and store the step. Returns its status."""
    status = step(handle, label)
    if status == ABORTED:
        return status
    if target is not None:
        status = judge(target, handle, status)
    buffer, cells, counts, row = space.buffer, space.cells, space.cursor.counts, space.buffer.size[0] - 1
    add_step(buffer, handle, label, status, guided)
    count_try(cells, buffer, space.moves, row)
    _arrive(space, row + 1)
    if not _apart(space.kinds, buffer.states[row], buffer.states[row + 1], 0.0):
        counts[RUN], counts[MOVE] = 0, NONE
    else:
        counts[RUN] = (counts[RUN] + 1) % LONGEST_RUN if cells.cell_of[row + 1] == cells.cell_of[row] else 0
    return status


@tight_kernel
def _explore(space: Workspace, plans: bool, parameters: Floats) -> int:
    """The label of the explorer's next action. Unless it `plans`, it only tries what is rare where it stands."""
    counts, row = space.cursor.counts, space.buffer.size[0] - 1
    if plans and row >= space.prospects.due[0]:
        refresh(space.prospects, space.cells, space.buffer)
    if counts[RUN] == 0 or counts[MOVE] == NONE:
        cell, lookahead = space.cells.cell_of[row], LOOKAHEAD if plans else 1
        counts[MOVE] = choose_move(space.prospects, space.cells, space.buffer, cell, counts[MOVE], lookahead, space.rng)
    candidate = far_reaching_candidate(space.moves.move_of, space.kinds.reach, counts[MOVE], space.rng)
    ground(space.moves.candidates, candidate, False, space.rng, parameters)
    return int(space.moves.candidates.label[candidate])


@tight_kernel
def _arrive(space: Workspace, row: int) -> None:
    state, (counts, landmarks) = space.buffer.states[row], space.cursor
    note_state(space.ranges, state)
    add_row(space.cells, space.buffer.states, space.kinds, row)
    counts[CIRCLING] += 1
    for landmark in range(min(counts[N_LANDMARKS], LANDMARKS)):
        if not _apart(space.kinds, landmarks[landmark], state, 1.0):
            return
    for variable in range(len(state)):
        landmarks[counts[N_LANDMARKS] % LANDMARKS, variable] = state[variable]
    counts[CIRCLING] = 0
    counts[N_LANDMARKS] += 1


@tight_kernel
def _apart(kinds: VariableKinds, state: Floats, other: Floats, strides: float) -> bool:
    """Whether a watched variable differs by more than its noise, and by more than `strides`."""
    for variable in range(len(state)):
        limit = max(kinds.noise[variable], strides * kinds.stride[variable])
        if (kinds.steerable[variable] or kinds.context[variable]) and abs(state[variable] - other[variable]) > limit:
            return True
    return False


@tight_kernel
def _stray(moves: Moves, label: int, share: float, rng: Rng, parameters: Floats) -> None:
    """Shift each parameter at random, mostly by far less than `share` of its range."""
    for column in range(len(parameters)):
        low, high = moves.whole.low[label, column], moves.whole.high[label, column]
        value = parameters[column] + share * (high - low) * (2 * uniform(rng) - 1) * uniform(rng)
        parameters[column] = min(max(np.rint(value) if moves.whole.integer[label, column] else value, low), high)
