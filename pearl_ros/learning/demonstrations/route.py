"""The teacher for a route that has been shown: from each context on the way to a win, the shortest way to the next."""

from __future__ import annotations

import numpy as np
from scipy.spatial import KDTree

from pearl_ros.abstraction.arrays import Bools, Floats, Ints, Rng
from pearl_ros.data.dataset import Dataset
from pearl_ros.learning.distil.policy_tree import Examples
from pearl_ros.learning.settings import FitSettings
from pearl_ros.learning.teachers.protocol import Objective
from pearl_ros.learning.teachers.roadmap import MAX_REGRET, Roadmap, RoadmapTeacher

MAX_LEGS, MAX_STEPS = 8, 5000
# States this many strides beside the known ground are rated too, with this share of the weight of those on it.
ASIDE, ASIDE_WEIGHT = (1.0, 2.0), 0.3
# From there, each stride back to one of the nearest few known places is taken to cost so many steps.
NEAREST, STRAYING_COST = 3, 3.0


class RouteTeacher:
    """Makes a roadmap for each leg. A few walks are too little for a forest, but they are enough for that."""

    cheap = True

    def applies(self, data: Dataset, objective: Objective) -> bool:
        anywhere = data._replace(kinds=data.kinds._replace(context=np.zeros_like(data.kinds.context)))
        is_small = len(objective.rows) <= MAX_STEPS
        return (
            is_small and RoadmapTeacher().applies(anywhere, objective) and 0 < len(_legs(data, objective)) <= MAX_LEGS
        )

    def teach(
        self, data: Dataset, objective: Objective, settings: FitSettings, values: Floats, rng: Rng
    ) -> Examples | None:
        """Every leg uses the steps of all contexts, since moving about is much the same whatever is carried."""
        lost, legs = objective.terminal & ~objective.achieved, []
        for start, exits in _legs(data, objective):
            leg = objective._replace(terminal=exits | lost, achieved=exits)
            if examples := Roadmap(data, leg).examples(start):
                legs += [examples, _ways_back(data, objective, examples)]
        if not legs:
            return None
        states, weights, q = (np.concatenate(column) for column in list(zip(*legs, strict=True))[:3])
        return legs[0]._replace(states=states, weights=weights, q=q)


def _ways_back(data: Dataset, objective: Objective, examples: Examples) -> Examples:
    """Ratings for states beside those of `examples`, where a slip may lead. They favour moves back to known ground."""
    kinds, buffer, rows = data.kinds, data.buffer, objective.rows
    steerable, stride = kinds.steerable, kinds.stride[kinds.steerable]
    change = (buffer.states[rows + 1] - buffer.states[rows])[:, steerable] / stride
    move = data.moves.move_of[data.moves.candidates_of(buffer.label[rows], buffer.parameters[rows])]
    usual = np.zeros((data.moves.n_moves, len(stride)))
    for each in np.unique(move[walked := change.any(axis=1)]):
        usual[each] = np.median(change[walked & (move == each)], axis=0)

    known, to_go = KDTree(examples.states[:, steerable] / stride), -examples.q.max(axis=1)
    shifts = np.concatenate([sign * far * np.eye(len(stride)) for far in ASIDE for sign in (-1, 1)])
    places, origin = (known.data[:, None] + shifts).reshape(-1, len(stride)), np.arange(known.n).repeat(len(shifts))
    is_new = known.query(places)[0] > ASIDE[0] / 2
    places, origin = places[is_new], origin[is_new]
    gaps, nearest = known.query(places[:, None] + usual, range(1, min(NEAREST, known.n) + 1), p=1)
    steps = (to_go[nearest] + STRAYING_COST * gaps).min(axis=2)
    states = examples.states[origin]
    states[:, steerable] = places * stride
    q = -np.minimum(steps, steps.min(axis=1, keepdims=True) + MAX_REGRET)
    return examples._replace(states=states, weights=ASIDE_WEIGHT * examples.weights[origin], q=q)


def _legs(data: Dataset, objective: Objective) -> list[tuple[int, Bools]]:
    """For each context that a win has led through: a row where it was entered, and the steps that leave it for good."""
    rows, episode = objective.rows, data.buffer.episode_numbers()
    context: Ints = np.unique(data.buffer.states[:, data.kinds.context], axis=0, return_inverse=True)[1].ravel()
    here, there = context[rows], context[rows + 1]
    winning = np.isin(episode[rows], episode[rows[objective.achieved]])
    legs: dict[int, Bools] = {}
    exits = objective.achieved
    while len(legs) <= MAX_LEGS and (entered := np.setdiff1d(here[exits & winning], list(legs)).tolist()):
        legs |= {each: exits & (here == each) for each in entered}
        exits = np.isin(there, entered)
    arrivals = winning & ((rows == 0) | (context[rows - 1] != here) | (episode[rows - 1] != episode[rows]))
    return [(int(rows[arrivals & (here == each)][-1]), exits) for each, exits in legs.items()]
