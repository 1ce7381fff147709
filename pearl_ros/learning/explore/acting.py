"""The replay learner's steps, compiled. Whoever chooses one, it is stored and counted in the scout's cells."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.action_table import ground
from pearl_ros.abstraction.arrays import Bools, Floats, Rng, below, kernel, new_rng, tight_kernel, uniform
from pearl_ros.abstraction.moves import Moves
from pearl_ros.abstraction.ranges import Ranges, note_state
from pearl_ros.abstraction.signature import Signature
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.data.buffer import ReplayBuffer, add_state
from pearl_ros.data.kinds import VariableKinds
from pearl_ros.envs.handle import ABORTED, RUNNING, CompiledHandle, step
from pearl_ros.envs.target import Target, judge
from pearl_ros.learning.explore.cells import NONE, Cells, add_row, add_step
from pearl_ros.learning.explore.explorer import LOOKAHEAD, Prospects, choose_move, far_reaching_candidate, refresh
from pearl_ros.policy.decide import Greedy, decide

LONGEST_DETOUR = 4
# Like an abstract action, a scout's move runs until its cell is left, but no longer than this.
LONGEST_RUN = 6
NEVER = 2**62


class Workspace(NamedTuple):
    """All that a step adds to, and what the scout plans with."""

    buffer: ReplayBuffer
    ranges: Ranges
    moves: Moves
    kinds: VariableKinds
    cells: Cells
    prospects: Prospects
    rng: Rng


class Guide(NamedTuple):
    """A policy to follow, and how closely.

    Each step starts a short detour by the scout with probability `detour_rate`, and parameters stray by up to `jitter`
    of their range. After `patience` steps in a row that change nothing, the policy has stalled. Parameters are
    drawn by `draws`.
    """

    policy: Greedy
    draws: Rng
    detour_rate: float = 0.0
    jitter: float = 0.0
    patience: int = NEVER

    @classmethod
    def none(cls, signature: Signature) -> Guide:
        """Leaves every step to the scout."""
        return cls(Greedy.of(SpaCat.coarsest(signature)), new_rng(0), detour_rate=1.0)


@kernel
def act(handle: CompiledHandle, space: Workspace, guide: Guide, max_steps: int, target: Target | None) -> int:
    """Take up to `max_steps` steps of the present episode, or until `target`. Returns the last one's status."""
    cells, buffer, rng = space.cells, space.buffer, space.rng
    guided, watched = guide.detour_rate < 1, space.kinds.steerable | space.kinds.context
    status, move, run, detour, still = RUNNING, NONE, 0, 0 if guided else NEVER, 0
    for _ in range(max_steps):
        row = buffer.size[0] - 1
        if still >= guide.patience and guide.detour_rate == 0:
            break
        if detour == 0 and (still >= guide.patience or uniform(rng) < guide.detour_rate):
            detour, move, run, still = 1 + below(rng, LONGEST_DETOUR), NONE, 0, 0
        if detour:
            detour -= 1
            if not guided and row >= space.prospects.due[0]:
                refresh(space.prospects, cells, buffer)
            if run == 0:  # on a detour the scout only tries what is rare where it stands
                lookahead = 1 if guided else LOOKAHEAD
                move = choose_move(space.prospects, cells, buffer, cells.cell_of[row], move, lookahead, rng)
            action = far_reaching_candidate(space.moves.move_of, space.kinds.reach, move, rng)
            label = space.moves.candidates.label[action]
            ground(space.moves.candidates, action, False, rng, handle.parameters)
        else:
            label = guide.policy.actions.label[decide(guide.policy, handle.state, guide.draws, handle.parameters)]
            if guide.jitter > 0:
                _stray(space.moves, label, guide.jitter, rng, handle.parameters)

        status = step(handle, label)
        if status == ABORTED:
            break
        if target is not None:
            status = judge(target, handle, status)
        buffer.label[row], buffer.reward[row], buffer.status[row] = label, handle.reward[0], status
        buffer.guided[row] = guided
        for column in range(len(handle.parameters)):
            buffer.parameters[row, column] = handle.parameters[column]
        add_step(cells, buffer, space.moves, row)
        note_arrival(space, handle.state)
        if status != RUNNING:
            break
        if _changed(buffer.states, row, watched):
            still, run = 0, (run + 1) % LONGEST_RUN if cells.cell_of[row + 1] == cells.cell_of[row] else 0
        else:
            still, run, move = still + 1, 0, NONE
    return status


@tight_kernel
def note_arrival(space: Workspace, state: Floats) -> None:
    """Store the state that an episode starts in or a step led to."""
    note_state(space.ranges, state)
    add_row(space.cells, space.buffer.states, space.kinds, add_state(space.buffer, state))


@tight_kernel
def _changed(states: Floats, row: int, watched: Bools) -> bool:
    changed = False
    for variable in range(states.shape[1]):
        changed |= watched[variable] and states[row + 1, variable] != states[row, variable]
    return changed


@tight_kernel
def _stray(moves: Moves, label: int, share: float, rng: Rng, parameters: Floats) -> None:
    """Shift each parameter at random, mostly by far less than `share` of its range."""
    for column in range(len(parameters)):
        low, high = moves.whole.low[label, column], moves.whole.high[label, column]
        value = parameters[column] + share * (high - low) * (2 * uniform(rng) - 1) * uniform(rng)
        parameters[column] = min(max(np.rint(value) if moves.whole.integer[label, column] else value, low), high)
