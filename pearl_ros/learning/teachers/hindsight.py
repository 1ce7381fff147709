"""The teacher for goal environments. As in Hindsight Experience Replay, any stored step shows a way to any goal.

What has been achieved makes a graph, whose shortest paths give each state and goal a waypoint. An action is rated by
how near to that a linear model says that it would lead.
"""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction import programs
from pearl_ros.abstraction.action_table import ActionTable
from pearl_ros.abstraction.arrays import Floats, Ints, Rng, below
from pearl_ros.abstraction.expressions import Expression, applied, variable
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.data.dataset import Dataset
from pearl_ros.data.grouping import cell_keys
from pearl_ros.envs.goal_space import GoalSpace
from pearl_ros.learning.distil.choices import Choices
from pearl_ros.learning.distil.policy_tree import Examples, distil
from pearl_ros.learning.settings import FitSettings
from pearl_ros.learning.teachers.protocol import Objective
from pearl_ros.learning.teachers.waypoints import Ground

MIN_STEPS, MAX_DIMENSIONS = 200, 3
# The graph has so many cells along its longest side, and a waypoint lies so many ahead.
CELLS, CELLS_AHEAD = 12, 2
# Of so many examples, this share gets a real episode's goal. The others get something that was achieved.
EXAMPLES, REAL_GOALS, MAX_GOALS = 6000, 0.8, 100
# An action is imagined to be held until it has made a difference of this many cells, but for at most so many steps.
REACH, MAX_HOLD = 0.2, 30


class HindsightTeacher:
    """Applies to a goal environment with few dimensions. Its trees may split on desired less achieved."""

    cheap = False

    def applies(self, data: Dataset, objective: Objective) -> bool:
        goals = data.goals
        return goals is not None and len(goals.achieved) <= MAX_DIMENSIONS and len(objective.rows) >= MIN_STEPS

    def teach(
        self, data: Dataset, objective: Objective, settings: FitSettings, values: Floats, rng: Rng
    ) -> SpaCat | None:
        goals, rows = data.goals, objective.rows[-settings.steps_per_fit :]
        assert goals is not None
        achieved = data.buffer.states[:, goals.achieved]
        if not (cell := float(np.ptp(achieved[rows], axis=0).max()) / CELLS):
            return None
        states = _relabelled(goals, data.buffer.states[rows], cell, np.random.default_rng(below(rng, 2**31)))
        waypoints, choices = _waypoints(goals, Ground(achieved, rows, cell, 0.0), states), Choices.of_moves(data.moves)
        outcomes = _outcomes(data, goals, rows, states, choices.candidates, cell)
        examples = Examples(states, np.ones(EXAMPLES), -np.linalg.norm(outcomes - waypoints[:, None], axis=2), choices)
        with_gaps = data._replace(features=data.features + _gaps(data, goals))
        return distil(with_gaps, examples, settings.refinement, [settings.max_leaves])[0]


def _relabelled(goals: GoalSpace, seen: Floats, cell: float, draws: np.random.Generator) -> Floats:
    """A sample of the states `seen`, with other goals. Rare cells are favoured, as a lost policy will be there."""
    _, cell_of, counts = np.unique(cell_keys(seen[:, goals.achieved] / cell), return_inverse=True, return_counts=True)
    odds = 1 / np.sqrt(counts[cell_of])
    states = draws.choice(seen, EXAMPLES, p=odds / odds.sum())
    real, reached = (draws.choice(seen, MAX_GOALS)[:, part] for part in (goals.desired, goals.achieved))
    wanted = np.where(draws.random((MAX_GOALS, 1)) < REAL_GOALS, real, reached)
    states[:, goals.desired] = draws.choice(wanted, EXAMPLES)
    return states


def _waypoints(goals: GoalSpace, ground: Ground, states: Floats) -> Floats:
    """For each state, a point on the shortest known way to its goal; or that goal, once it is near or pays."""
    desired, waypoints = states[:, goals.desired], states[:, goals.achieved]
    for goal in np.unique(desired, axis=0):
        own, onward = (desired == goal).all(axis=1), ground.onward(goal[None])
        before = ground.ahead(onward, waypoints[own], CELLS_AHEAD - 1)
        waypoints[own] = np.where((onward[before] == before)[:, None], goal, ground.centres[onward[before]])
    pays = goals.rewards(waypoints, desired) >= goals.rewards(desired, desired)
    return np.where(pays[:, None], desired, waypoints)


def _outcomes(data: Dataset, goals: GoalSpace, rows: Ints, states: Floats, actions: ActionTable, cell: float) -> Floats:
    """What each of `states` would have achieved after each of `actions` was held for a while."""
    buffer, own = data.buffer, np.setdiff1d(np.arange(states.shape[1]), goals.desired)
    n_labels = len(data.signature.labels)

    def inputs(label: Ints, parameters: Floats) -> Floats:
        each = np.column_stack([np.ones(len(label)), parameters])
        return (np.eye(n_labels)[label][:, :, None] * each[:, None]).reshape(len(label), -1)

    causes = np.hstack([buffer.states[rows][:, own], inputs(buffer.label[rows], buffer.parameters[rows])])
    changes, kept = (buffer.states[rows + 1] - buffer.states[rows])[:, own], np.ones(len(rows), bool)
    for _ in range(4):  # collisions are no part of a linear model
        model = np.linalg.lstsq(causes[kept], changes[kept], rcond=1e-6)[0]
        errors = np.linalg.norm((causes @ model - changes) / np.maximum(changes.std(axis=0), 1e-12), axis=1)
        kept = errors <= np.quantile(errors, 0.6)
    step, push = np.eye(len(own)) + model[: len(own)], inputs(actions.label, actions.midpoints()) @ model[len(own) :]
    coasting, pushed, at = states[:, own], np.zeros_like(push), np.searchsorted(own, goals.achieved)
    for _ in range(MAX_HOLD):
        coasting, pushed = coasting @ step, pushed @ step + push
        if np.ptp(pushed[:, at], axis=0).max() > 2 * REACH * cell:
            break
    return np.asarray(coasting[:, None, at] + pushed[:, at])


def _gaps(data: Dataset, goals: GoalSpace) -> tuple[Expression, ...]:
    names = data.signature.names
    return tuple(
        Expression(f"{names[goal]} - {names[at]}", applied(programs.SUBTRACT, variable(goal), variable(at)))
        for goal, at in zip(goals.desired.tolist(), goals.achieved.tolist(), strict=True)
    )
