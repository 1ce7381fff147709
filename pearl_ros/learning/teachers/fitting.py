"""From experience to a policy: what each abstract action is worth in a sample of states, then a small SPA-CAT.

Along long paths an action changes a state's value very little, and a regression of Q would be lost in the slope of the
values themselves. So values are planned first, and TD errors, which vary slowly, are regressed. Where episodes take
only a few steps an action decides nearly everything, and fitted Q-iteration does better.
"""

from __future__ import annotations

import copy
from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, Ints, Rng, tight_kernel, uniform
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.data.buffer import ReplayBuffer
from pearl_ros.data.kinds import VariableKinds
from pearl_ros.envs.handle import WON
from pearl_ros.learning.distil.choices import Choices
from pearl_ros.learning.distil.policy_tree import Examples, grow_policy
from pearl_ros.learning.explore.collector import Collector
from pearl_ros.learning.settings import ReplaySettings
from pearl_ros.learning.teachers.forest import Shape
from pearl_ros.learning.teachers.regression import regress
from pearl_ros.learning.teachers.values import Steps, solve_values

VALUE_FOREST = Shape(trees=8, least_samples=9, wall_weight=0.5, noise=0.7, bins=16, features_tried=6, shrinkage=1.5)
ERROR_FOREST = Shape(trees=8, least_samples=4, wall_weight=0.3, noise=0.7, bins=16, features_tried=6, shrinkage=20.0)
Q_FOREST = Shape(trees=14, least_samples=2, wall_weight=0.0, noise=0.0, bins=2, features_tried=10, shrinkage=2.0)

# Episodes are brief if this share of the steps were taken in ones that ended by themselves within this many.
BRIEF_SHARE, BRIEF_STEPS = 0.3, 5
# In a brief episode a step that changes little, for each variable's spread, is discounted by up to this much more.
# Otherwise putting off the deciding action would look free, and a tree would do so for ever.
DAWDLING_COST, DAWDLING_DISTANCE = 0.4, 1.2
# The largest TD errors come from places whose values are still wrong, and would drown out the rest.
ERRORS_TRUSTED = 0.93
# Against a steerable variable, a context counts as this many walls.
CONTEXT_WALL = 4.0
# For each parameter. Aim matters more where one action decides the episode.
INTERVALS, BRIEF_INTERVALS = 10, 16
# A success is worth at least this many times what the usual step would cost for ever.
LEAST_PRIZE = 4.0
EXAMPLES = 2000
RECENT_SHARE = 0.3
WEIGHT_OF_ELSEWHERE = 0.5


class Objective(NamedTuple):
    """What a policy is for: the rows of the steps to learn from, each one's reward, and whether it is terminal."""

    rows: Ints
    reward: Floats
    terminal: Bools

    @classmethod
    def of_task(cls, buffer: ReplayBuffer, gamma: float) -> Objective:
        rows = buffer.steps()
        reward, won = buffer.reward[rows], buffer.status[rows] == WON
        reward[won] = np.maximum(reward[won], least_prize(buffer, gamma))
        return cls(rows, reward, buffer.terminal()[rows])


def least_prize(buffer: ReplayBuffer, gamma: float) -> float:
    """What a reported success must pay, or idling on cheap steps would be better. Any pay will do if steps are free."""
    rows = buffer.steps()
    rewards = buffer.reward[rows[~buffer.terminal()[rows]]]
    cost = -float(np.median(rewards)) if len(rewards) else 0.0
    return LEAST_PRIZE * cost / (1 - gamma) if cost > 0 else -np.inf


def fit_policy(
    collector: Collector, objective: Objective, settings: ReplaySettings, known: Floats
) -> tuple[SpaCat, Floats]:
    """A policy for `objective`, and the value of each row of experience.

    `known` are the values from an earlier fit to the same objective, of the rows there were then; it may be empty.
    """
    buffer, moves, rng = collector.buffer.used(), collector.moves, collector.rng
    objective = _without_repeated_stalls(buffer, collector.kinds, objective)
    states, rows, brief = buffer.states, objective.rows, _is_brief(buffer, objective)
    discount = np.where(objective.terminal, 0.0, settings.gamma)
    if brief:
        discount *= 1 - DAWDLING_COST * _dawdling(states, rows)
    label, parameters = buffer.label[rows], buffer.parameters[rows]
    move = moves.move_of[moves.candidates_of(label, parameters)]
    steps = Steps(rows, label, parameters, move, objective.reward, discount)
    walls = (collector.kinds.steerable + CONTEXT_WALL * collector.kinds.context) * (settings.walls and not brief)

    values = np.full(len(states), np.median(known) if len(known) else np.median(steps.reward) / (1 - discount.max()))
    values[: len(known)] = known
    _fill_in_returns(values, len(known), steps)
    if brief:
        outcomes = steps.targets(values)
    else:
        solve_values(states, steps, walls, _suited(VALUE_FOREST, collector, settings), values, rng)
        outcomes = _td_errors(steps, values)

    guided = rows[buffer.guided[rows]]
    lately = guided[-max(EXAMPLES, int(RECENT_SHARE * len(guided))) :] if len(guided) else rows
    intervals = BRIEF_INTERVALS if brief else INTERVALS
    choices = Choices.of(
        collector.signature, label, parameters, outcomes, np.isin(rows, lately), buffer.guided[rows], intervals
    )
    candidates = choices.nodes.taken(choices.leaves, choices.nodes.start)
    shape = _suited(Q_FOREST if brief else ERROR_FOREST, collector, settings)
    if brief:  # one round of Q-iteration is enough, since the next fit goes on from it
        reached = rows[~objective.terminal] + 1
        values[reached] = regress(states, steps, walls, shape, outcomes, candidates, states[reached], rng).max(axis=1)
        outcomes = steps.targets(values)

    on_the_way, elsewhere = _spread(lately, rng), _spread(rows, rng)
    chosen = np.concatenate([on_the_way, elsewhere])
    weights = np.repeat([1 / len(on_the_way), WEIGHT_OF_ELSEWHERE / len(elsewhere)], [len(on_the_way), len(elsewhere)])
    q = regress(states, steps, walls, shape, outcomes, candidates, states[chosen], rng)
    if not brief:
        q += values[chosen, None]

    # Over a long path, drawn parameters shake a policy out of cycles. In a brief episode they only spoil its aim.
    spacat = SpaCat.coarsest(collector.signature, "midpoint" if brief else "uniform")
    spacat.ranges = copy.deepcopy(collector.ranges)
    grow_policy(spacat, choices, Examples(states[chosen], weights, q), settings.max_leaves, settings.refinement)
    spacat.visits = np.bincount(spacat.tree.leaves_of(states[lately]), minlength=spacat.tree.n_nodes)
    return spacat, values


def _without_repeated_stalls(buffer: ReplayBuffer, kinds: VariableKinds, objective: Objective) -> Objective:
    """After two, more pushes against the same wall say nothing new, and would outweigh the steps around them."""
    rows, watched = objective.rows, buffer.states[:, kinds.steerable | kinds.context]
    stalled = (watched[rows] == watched[rows + 1]).all(axis=1) & ~objective.terminal
    again = stalled[1:] & stalled[:-1] & (np.diff(rows) == 1) & (np.diff(buffer.label[rows]) == 0)
    again &= np.diff(objective.reward) == 0
    kept = np.concatenate([[True, True], ~(again[1:] & again[:-1])])[: len(rows)]
    return Objective(rows[kept], objective.reward[kept], objective.terminal[kept])


def _is_brief(buffer: ReplayBuffer, objective: Objective) -> bool:
    episode = buffer.episode_numbers()[objective.rows]
    brief = (np.bincount(episode) <= BRIEF_STEPS) & (np.bincount(episode, objective.terminal) > 0)
    return bool(brief[episode].mean() >= BRIEF_SHARE)


def _dawdling(states: Floats, rows: Ints) -> Floats:
    """For each step, from 1 if it changed very little to 0 if it changed much. Standing quite still is plain to see."""
    change, spread = states[rows + 1] - states[rows], states[rows].std(axis=0)
    moving = (spread > 0) & change.any(axis=0)
    distance = ((change[:, moving] / spread[moving]) ** 2).sum(axis=1) / max(np.count_nonzero(moving), 1)
    return np.where(distance > 0, np.exp(-distance / DAWDLING_DISTANCE**2), 0.0)


def _suited(shape: Shape, collector: Collector, settings: ReplaySettings) -> Shape:
    """Whole numbers may be mere categories, whose neighbours say nothing: then each state gets a leaf of its own."""
    if collector.ranges.whole[collector.kinds.steerable].all():
        shape = shape._replace(least_samples=1, shrinkage=0.0)
    return shape if settings.forests else shape._replace(trees=1)


def _td_errors(steps: Steps, values: Floats) -> Floats:
    errors, going_on = steps.targets(values) - values[steps.rows], steps.discount > 0
    if going_on.any():
        bound = np.quantile(np.abs(errors[going_on]), ERRORS_TRUSTED)
        errors[going_on] = errors[going_on].clip(-bound, bound)
    return errors


def _spread(rows: Ints, rng: Rng) -> Ints:
    """At most EXAMPLES of `rows`, evenly spaced."""
    if len(rows) <= EXAMPLES:
        return rows
    return rows[((np.arange(EXAMPLES) + uniform(rng)) * (len(rows) - 1) / EXAMPLES).astype(np.int64)]


@tight_kernel
def _fill_in_returns(values: Floats, n_known: int, steps: Steps) -> None:
    """Start each row that has no value yet from the return to the end of its episode."""
    for index in range(len(steps.rows) - 1, -1, -1):
        row = steps.rows[index]
        if row >= n_known:
            values[row] = steps.reward[index] + steps.discount[index] * values[row + 1]
