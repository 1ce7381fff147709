"""The teacher for goal environments. As in Hindsight Experience Replay, any stored step shows a way to any goal.

What has been achieved makes a graph, whose shortest paths give each state and goal a waypoint. An action is rated by
how near to that a linear model says that it would lead.
"""

from __future__ import annotations

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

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
        goals, rows, draws = (
            data.goals,
            objective.rows[-settings.steps_per_fit :],
            np.random.default_rng(below(rng, 2**31)),
        )
        assert goals is not None
        achieved = data.buffer.states[:, goals.achieved]
        if not (cell := float(np.ptp(achieved[rows], axis=0).max()) / CELLS):
            return None
        node_of = np.unique(cell_keys(achieved / cell), return_inverse=True)[1]
        # Rarely visited cells count as much as the others, since a policy that is lost will be there.
        odds = 1 / np.sqrt(np.bincount(node_of[rows])[node_of[rows]])
        states = data.buffer.states[draws.choice(rows, EXAMPLES, p=odds / odds.sum())]
        real, reached = (
            data.buffer.states[draws.choice(rows, MAX_GOALS)][:, part] for part in (goals.desired, goals.achieved)
        )
        wanted, which = (
            np.where(draws.random((MAX_GOALS, 1)) < REAL_GOALS, real, reached),
            draws.integers(MAX_GOALS, size=EXAMPLES),
        )
        states[:, goals.desired] = wanted[which]

        centres = np.array([np.bincount(node_of, column) for column in achieved.T]).T / np.bincount(node_of)[:, None]
        waypoints = _waypoints(goals, centres, node_of[rows], node_of[rows + 1], states, wanted, which)
        choices = Choices.of_moves(data.moves)
        misses = np.linalg.norm(
            _outcomes(data, goals, rows, states, choices.candidates, cell) - waypoints[:, None], axis=2
        )
        examples = Examples(states, np.ones(EXAMPLES), -misses, choices)
        return distil(
            data._replace(features=data.features + _gaps(data, goals)),
            examples,
            settings.refinement,
            [settings.max_leaves],
        )[0]


def _waypoints(
    goals: GoalSpace, centres: Floats, starts: Ints, ends: Ints, states: Floats, wanted: Floats, which: Ints
) -> Floats:
    """For each state, a point on the shortest known way to its goal, `wanted[which]`; or that goal, once it pays."""
    links = np.unique([starts, ends], axis=1)
    graph = coo_array(
        (np.linalg.norm(centres[links[0]] - centres[links[1]], axis=1), tuple(links)), (len(centres),) * 2
    )
    nearest = KDTree(centres)
    onward = dijkstra(graph, directed=False, indices=nearest.query(wanted)[1], return_predecessors=True)[1]
    node = nearest.query(states[:, goals.achieved])[1]
    for _ in range(CELLS_AHEAD):
        node = np.where(node < 0, node, onward[which, np.maximum(node, 0)])
    desired = states[:, goals.desired]
    pays = goals.rewards(centres[np.maximum(node, 0)], desired) >= goals.rewards(desired, desired)
    return np.where(((node < 0) | pays)[:, None], desired, centres[np.maximum(node, 0)])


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
