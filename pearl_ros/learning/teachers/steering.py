"""The teacher for a body with momentum, such as a ball or a boat: it steers along the shortest way over known ground.

Forests need steps at every speed in every place. Here the way depends on the position alone, and an action is rated
by how near it brings the velocity to one that points along the way. Distances are in strides.
"""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Floats, Rng, below
from pearl_ros.data.dataset import Dataset
from pearl_ros.data.momentum import Momentum
from pearl_ros.learning.distil.choices import Choices
from pearl_ros.learning.distil.policy_tree import Examples
from pearl_ros.learning.settings import FitSettings
from pearl_ros.learning.teachers.protocol import Objective
from pearl_ros.learning.teachers.waypoints import Ground

# The body aims so many cells ahead, at a speed that so many of its strongest pushes give.
CELL, CELLS_AHEAD, PUSHES = 1.0, 3, 5.0
# Cells this near are taken to have no wall between them.
TOUCHING = 1.1
# So many states are imagined, and so many are those of the latest steps under a policy.
IMAGINED, RECENT = 6000, 2000
# Imagined states lie mostly within so many cells of the way, and this share as densely elsewhere.
NEAR_THE_WAY, ELSEWHERE = 3.0, 0.2
# Their velocities differ from the wanted one by this share of its speed.
SPREAD = 0.7


class SteeringTeacher:
    """Applies where there is a place to get to, and actions push a body about in two or three dimensions."""

    cheap = False

    def applies(self, data: Dataset, objective: Objective) -> bool:
        return bool(objective.achieved.any()) and data.goals is None and Momentum.of(data, objective.rows) is not None

    def teach(
        self, data: Dataset, objective: Objective, settings: FitSettings, values: Floats, rng: Rng
    ) -> Examples | None:
        buffer, draws, body = data.buffer, np.random.default_rng(below(rng, 2**31)), Momentum.of(data, objective.rows)
        assert body is not None
        places, start = body.places(buffer.states), buffer.first_rows()[-1]
        ground = Ground(places, objective.rows[-settings.steps_per_fit :], CELL, TOUCHING)
        onward = ground.onward(places[objective.rows[objective.achieved] + 1])
        odds = ELSEWHERE + np.exp(-((ground.distances_from_way(onward, places[start]) / NEAR_THE_WAY) ** 2))
        imagined = draws.choice(ground.centres, IMAGINED, p=odds / odds.sum())
        imagined += draws.normal(0, CELL / 2, imagined.shape)
        recent = buffer.states[objective.rows[buffer.guided[objective.rows]][-RECENT:]]

        where, speed = np.vstack([imagined, body.places(recent)]), PUSHES * np.linalg.norm(body.pushes, axis=1).max()
        heading = ground.centres[ground.ahead(onward, where, CELLS_AHEAD)] - where
        wanted = speed * heading / np.maximum(np.linalg.norm(heading, axis=1, keepdims=True), 1e-9)
        velocities = np.vstack([draws.normal(wanted[:IMAGINED], SPREAD * speed), body.velocities(recent)])
        misses = np.linalg.norm(velocities[:, None] + body.pushes - wanted[:, None], axis=2)
        states = body.states(buffer.states[start], where, velocities)
        return Examples(states, np.ones(len(states)), -misses, Choices.of_moves(data.moves))
