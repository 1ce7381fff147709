"""The replay learner's steps, compiled. Whoever chooses one, it is stored and counted in the scout's cells."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.action_table import ActionTable, best_row, ground
from pearl_ros.abstraction.arrays import Bools, Floats, Stream, below, kernel, new_stream, tight_kernel, uniform
from pearl_ros.abstraction.ranges import Ranges, note_state
from pearl_ros.abstraction.signature import Signature
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.state_tree import StateTree, find_leaf
from pearl_ros.learning.link import ABORTED, RUNNING, Wires, step
from pearl_ros.learning.replay.cells import NONE, Cells, add_row, add_step
from pearl_ros.learning.replay.experience import Experience, add_state
from pearl_ros.learning.replay.moves import Moves
from pearl_ros.learning.replay.scout import LOOKAHEAD, Prospects, choose_move, far_reaching_candidate, refresh
from pearl_ros.learning.replay.survey import Survey
from pearl_ros.learning.target import Target, judge

LONGEST_DETOUR = 4
# Like an abstract action, a scout's move runs until its cell is left, but no longer than this.
LONGEST_RUN = 6
NEVER = 2**62


class Workspace(NamedTuple):
    """All that a step adds to, and what the scout plans with."""

    experience: Experience
    ranges: Ranges
    moves: Moves
    survey: Survey
    cells: Cells
    prospects: Prospects
    stream: Stream


class Guide(NamedTuple):
    """A policy to follow, and how closely.

    Each step starts a short detour by the scout with probability `detour_rate`, and parameters stray by up to `jitter`
    of their range. After `patience` steps in a row that change nothing, the policy has stalled. Actions are grounded
    at their `midpoint`, or by `draws`.
    """

    tree: StateTree
    actions: ActionTable
    draws: Stream
    detour_rate: float = 0.0
    jitter: float = 0.0
    patience: int = NEVER
    midpoint: bool = False

    @classmethod
    def none(cls, signature: Signature) -> Guide:
        """Leaves every step to the scout."""
        unused = SpaCat.coarsest(signature)
        return cls(unused.tree, unused.actions, new_stream(0), detour_rate=1.0)


@kernel
def act(wires: Wires, space: Workspace, guide: Guide, max_steps: int, target: Target | None) -> int:
    """Take up to `max_steps` steps of the present episode, or until `target`. Returns the last one's status."""
    cells, experience, stream = space.cells, space.experience, space.stream
    guided, watched = guide.detour_rate < 1, space.survey.steerable | space.survey.context
    status, move, run, detour, still = RUNNING, NONE, 0, 0 if guided else NEVER, 0
    for _ in range(max_steps):
        row = experience.size[0] - 1
        if still >= guide.patience and guide.detour_rate == 0:
            break
        if detour == 0 and (still >= guide.patience or uniform(stream) < guide.detour_rate):
            detour, move, run, still = 1 + below(stream, LONGEST_DETOUR), NONE, 0, 0
        if detour:
            detour -= 1
            if not guided and row >= space.prospects.due[0]:
                refresh(space.prospects, cells, experience)
            if run == 0:  # on a detour the scout only tries what is rare where it stands
                lookahead = 1 if guided else LOOKAHEAD
                move = choose_move(space.prospects, cells, experience, cells.cell_of[row], move, lookahead, stream)
            table, draws, jitter, midpoint = space.moves.candidates, stream, 0.0, False
            action = far_reaching_candidate(space.moves.move_of, space.survey.reach, move, stream)
        else:
            table, draws, jitter, midpoint = guide.actions, guide.draws, guide.jitter, guide.midpoint
            action = best_row(table, find_leaf(guide.tree, wires.state))
        label = table.label[action]
        ground(table, action, midpoint, draws, wires.parameters)
        if jitter > 0:
            _stray(space.moves, label, jitter, stream, wires.parameters)

        status = step(wires, label)
        if status == ABORTED:
            break
        if target is not None:
            status = judge(target, wires, status)
        experience.label[row], experience.reward[row], experience.status[row] = label, wires.reward[0], status
        experience.guided[row] = guided
        for column in range(len(wires.parameters)):
            experience.parameters[row, column] = wires.parameters[column]
        add_step(cells, experience, space.moves, row)
        note_arrival(space, wires.state)
        if status != RUNNING:
            break
        if _changed(experience.states, row, watched):
            still, run = 0, (run + 1) % LONGEST_RUN if cells.cell_of[row + 1] == cells.cell_of[row] else 0
        else:
            still, run, move = still + 1, 0, NONE
    return status


@tight_kernel
def note_arrival(space: Workspace, state: Floats) -> None:
    """Store the state that an episode starts in or a step led to."""
    note_state(space.ranges, state)
    add_row(space.cells, space.experience.states, space.survey, add_state(space.experience, state))


@tight_kernel
def _changed(states: Floats, row: int, watched: Bools) -> bool:
    changed = False
    for variable in range(states.shape[1]):
        changed |= watched[variable] and states[row + 1, variable] != states[row, variable]
    return changed


@tight_kernel
def _stray(moves: Moves, label: int, share: float, stream: Stream, parameters: Floats) -> None:
    """Shift each parameter at random, mostly by far less than `share` of its range."""
    for column in range(len(parameters)):
        low, high = moves.whole.low[label, column], moves.whole.high[label, column]
        value = parameters[column] + share * (high - low) * (2 * uniform(stream) - 1) * uniform(stream)
        parameters[column] = min(max(np.rint(value) if moves.whole.integer[label, column] else value, low), high)
