"""The teacher for errands: from each context on the way to a win, the shortest way to the next."""

from __future__ import annotations

import numpy as np
from scipy.sparse import block_diag
from scipy.spatial import KDTree

from pearl_ros.abstraction.arrays import Bools, Floats, Ints, Rng
from pearl_ros.data.dataset import Dataset
from pearl_ros.data.grouping import are_jumps
from pearl_ros.learning.distil.policy_tree import Examples, Model
from pearl_ros.learning.settings import FitSettings
from pearl_ros.learning.teachers.protocol import Objective
from pearl_ros.learning.teachers.roadmap import MAX_REGRET, Roadmap, RoadmapTeacher
from pearl_ros.learning.teachers.steps import most_telling

MAX_LEGS = 8
# So few steps are only some walks. Their model is too thin to rehearse in, and a tree needs ways back to them.
FEW_STEPS = 2000
# States this many strides beside the known ground are rated too, with this share of the weight of those on it.
ASIDE, ASIDE_WEIGHT = (1.0, 2.0), 0.3
# From there, each stride back to one of the nearest few known places is taken to cost so many steps.
NEAREST, STRAYING_COST = 3, 3.0


class RouteTeacher:
    """Makes a roadmap for each leg. It also serves a single leg while the steps are few, as after demonstrations."""

    cheap = False

    def applies(self, data: Dataset, objective: Objective) -> bool:
        anywhere = data._replace(kinds=data.kinds._replace(context=np.zeros_like(data.kinds.context)))
        fewest_legs = 1 if len(objective.rows) <= FEW_STEPS else 2
        return RoadmapTeacher().applies(anywhere, objective) and fewest_legs <= len(_legs(data, objective)) <= MAX_LEGS

    def teach(
        self, data: Dataset, objective: Objective, settings: FitSettings, values: Floats, rng: Rng
    ) -> Examples | None:
        """Every leg uses the steps of all contexts, since moving about is much the same whatever is carried."""
        legs, parts, are_few = _legs(data, objective), [], len(objective.rows) <= FEW_STEPS
        for starts, exits in legs:
            leg = _leg(data, objective, starts[-1], exits)
            leg = leg.only(most_telling(data, leg, settings.steps_per_fit // len(legs)))
            if examples := Roadmap(data, leg).examples(starts):
                parts += [examples, _ways_back(data, leg, examples)] if are_few else [examples]
        if not parts:
            return None
        states, weights, q = (np.concatenate(column) for column in list(zip(*parts, strict=True))[:3])
        if are_few:
            return Examples(states, weights, q, parts[0].choices)
        transitions, begun = zip(*(part.model for part in parts), strict=True)
        model = Model(block_diag(transitions, format="csr"), np.concatenate(begun))
        return Examples(states, weights, q, parts[0].choices, model=model)


def _leg(data: Dataset, objective: Objective, start: int, exits: Bools) -> Objective:
    """The steps that tell how to get from row `start` to `exits`. Any other way out of its context is a loss."""
    kinds, states, rows = data.kinds, data.buffer.states, objective.rows
    changed = (states[rows] != states[rows + 1]) & kinds.context
    differs = (states[rows] != states[start]) & kinds.context
    places = (states[rows + 1] - states[rows])[:, kinds.steerable] / kinds.stride[kinds.steerable]
    elsewhere = differs[:, changed[are_jumps(places)].any(axis=0)].any(axis=1)
    leaves = changed.any(axis=1) | objective.terminal
    leg = objective._replace(terminal=leaves, achieved=exits)
    return leg.only(~elsewhere & ~(differs.any(axis=1) & (changed.any(axis=1) | objective.achieved)))


def _ways_back(data: Dataset, objective: Objective, examples: Examples) -> Examples:
    """Ratings for states beside those of `examples`, where a slip may lead. They favour moves back to known ground."""
    kinds, buffer, rows = data.kinds, data.buffer, objective.rows
    steerable, stride = kinds.steerable, kinds.stride[kinds.steerable]
    change = (buffer.states[rows + 1] - buffer.states[rows])[:, steerable] / stride
    move = data.move_of(rows)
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
    return Examples(states, ASIDE_WEIGHT * examples.weights[origin], q, examples.choices)


def _legs(data: Dataset, objective: Objective) -> list[tuple[Ints, Bools]]:
    """For each context that a win has led through: the rows where it was entered, and the steps that lead on."""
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
    return [(rows[arrivals & (here == each)], exits) for each, exits in legs.items()]
