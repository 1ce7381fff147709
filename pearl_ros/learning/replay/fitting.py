"""From experience to a policy: values, then advantages, then a small SPA-CAT."""

from __future__ import annotations

import copy
from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, Ints, Stream, tight_kernel, uniform
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.learning.replay.advantages import estimate_advantages
from pearl_ros.learning.replay.memory import Memory
from pearl_ros.learning.replay.policy_tree import Examples, grow_policy
from pearl_ros.learning.replay.values import Steps, solve_values
from pearl_ros.learning.settings import ReplaySettings

# The largest TD errors come from places whose values are still wrong, and would drown out the rest.
ERRORS_TRUSTED = 0.97
# A tree repeats an action that changes nothing, so such a step costs it more than one step.
STALL_PENALTY = 3.0
EXAMPLES = 2000
RECENT_SHARE = 0.3
WEIGHT_OF_ELSEWHERE = 0.3


class Objective(NamedTuple):
    """What a policy is to achieve: the rows of the steps to learn from, each one's reward, and whether it is terminal."""

    rows: Ints
    reward: Floats
    terminal: Bools


def fit_policy(memory: Memory, objective: Objective, settings: ReplaySettings, known: Floats) -> tuple[SpaCat, Floats]:
    """A policy for `objective`, and the value of each row of experience.

    `known` are the values from an earlier fit to the same objective, of the rows that there were then; it may be empty.
    """
    experience, moves, stream = memory.experience.used(), memory.moves, memory.stream
    states, rows = experience.states, objective.rows
    label, parameters = experience.label[rows], experience.parameters[rows]
    move = moves.move_of[moves.candidates_of(label, parameters)]
    steps = Steps(rows, label, parameters, move, objective.reward, np.where(objective.terminal, 0.0, settings.gamma))
    walled = memory.survey.steerable | memory.survey.context

    values = np.full(len(states), np.median(known) if len(known) else np.median(steps.reward) / (1 - settings.gamma))
    values[: len(known)] = known
    _fill_in_returns(values, len(known), steps)
    solve_values(states, steps, walled, values, stream)

    errors, going_on = steps.targets(values) - values[rows], ~objective.terminal
    if going_on.any():
        bound = np.quantile(np.abs(errors[going_on]), ERRORS_TRUSTED)
        errors[going_on] = errors[going_on].clip(-bound, bound)
    stalled = (states[rows][:, walled] == states[rows + 1][:, walled]).all(axis=1)
    errors[stalled & going_on & (errors < 0)] *= STALL_PENALTY

    guided = rows[experience.guided[rows]]
    lately = guided[-max(EXAMPLES, int(RECENT_SHARE * len(guided))) :] if len(guided) else rows
    on_the_way, elsewhere = _spread(lately, stream), _spread(rows, stream)
    chosen = np.concatenate([on_the_way, elsewhere])
    weights = np.repeat([1 / len(on_the_way), WEIGHT_OF_ELSEWHERE / len(elsewhere)], [len(on_the_way), len(elsewhere)])
    advantages = estimate_advantages(states, steps, walled, errors, moves, states[chosen], stream)

    spacat = SpaCat.coarsest(memory.signature)
    spacat.ranges = copy.deepcopy(memory.ranges)
    examples = Examples(states[chosen], weights, values[chosen], advantages)
    grow_policy(spacat, moves, examples, settings.max_leaves, settings.refinement)
    spacat.visits = np.bincount(spacat.tree.leaves_of(states[lately]), minlength=spacat.tree.n_nodes)
    return spacat, values


def _spread(rows: Ints, stream: Stream) -> Ints:
    """At most EXAMPLES of `rows`, evenly spaced."""
    if len(rows) <= EXAMPLES:
        return rows
    return rows[((np.arange(EXAMPLES) + uniform(stream)) * (len(rows) - 1) / EXAMPLES).astype(np.int64)]


@tight_kernel
def _fill_in_returns(values: Floats, n_known: int, steps: Steps) -> None:
    """Start each row that has no value yet from the return to the end of its episode."""
    for index in range(len(steps.rows) - 1, -1, -1):
        row = steps.rows[index]
        if row >= n_known:
            values[row] = steps.reward[index] + steps.discount[index] * values[row + 1]
