"""Imagined episodes, compiled. Many run side by side, one in each column or *lane*, for the vector units."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Ints, kernel, tight_kernel
from pearl_ros.learning.model.columns import Recipe, work_out
from pearl_ros.learning.model.splines import MAX_TERMS, Singles, Terms


class Layout(NamedTuple):
    """The table of inputs: row 0 is all ones, and from row 1 a state's columns follow.

    Those are the results of `recipe`, each less `centre` and times `gain`. The other fields are the first rows of: the
    parameters, the label's code, the next state's columns, their changes (times `change_gain`), and the terms. A column
    that never varies has no gain.
    """

    recipe: Recipe
    centre: Singles
    gain: Singles
    change_gain: Singles
    parameters: int
    code: int
    after: int
    change: int
    terms: int


class Trees(NamedTuple):
    """Decision trees over the rows of the table. A leaf has no `left`, and holds a column of `values`."""

    root: Ints
    left: Ints
    right: Ints
    row: Ints
    threshold: Singles
    values: Singles


class Motion(NamedTuple):
    """How the variables change. Each pair of limits is two rows, the low and the high.

    A variable moves by its output of `changes`, within `change_limits` and give or take `noise`, and stays within
    `limits`. If there are twice as many outputs as variables, the others hold while a flag is not at its usual value,
    as when a foot is on the ground. `circles` are the first variables of pairs whose length never changes, such as a
    cosine and a sine. The pairs' lengths are the last columns.

    Each of the `flags` has two values, the usual and the other, in `flag_values`. It flips when its error is below the
    value of its tree in `flips`.
    """

    changes: Terms
    change_limits: Singles
    noise: Singles
    limits: Singles
    integer: Bools
    circles: Ints
    flags: Ints
    flag_values: Singles
    flips: Trees


class Model(NamedTuple):
    """What a step does, what it pays, and whether it is the last.

    A leaf of `endings` has the chance of that, the reward if so, and the share of those endings that are no win. Each
    step that such an episode had left pays `defeat_reward`, so that giving up saves nothing. One that leaves the
    `known` states ends too, and its steps pay `lost_reward`.
    """

    layout: Layout
    motion: Motion
    reward: Terms
    reward_limits: Singles
    endings: Trees
    known: Singles
    defeat_reward: float
    lost_reward: float


class Rules(NamedTuple):
    """The part of a policy that a search leaves alone: each rule's label, its code, and its parameters' ranges.

    Parameters run from -1 to 1. `levels` is a parameter's count of equal steps over that range: 0 if it is
    continuous, and -1 if the label lacks it. All rules read the same rows of the table, `inputs`: a score
    all of them, and a law the first `n_in_laws`.
    """

    label: Ints
    code: Singles
    levels: Singles
    inputs: Ints
    n_in_laws: int


@kernel
def describe(layout: Layout, states: Singles, table: Singles, first: int) -> None:
    """Write the columns of `states` from row `first` on."""
    work_out(layout.recipe, states, layout.centre, layout.gain, table[first:])


@kernel
def describe_outcome(layout: Layout, states: Singles, table: Singles) -> None:
    """Write the columns of the `states` that steps led to, and their changes."""
    describe(layout, states, table, layout.after)
    for column in range(len(layout.centre)):
        out, before, after = table[layout.change + column], table[1 + column], table[layout.after + column]
        gain = layout.change_gain[column]
        for lane in range(len(out)):
            out[lane] = (after[lane] - before[lane]) * gain


@kernel
def add_up(terms: Terms, table: Singles, limits: Singles, outputs: Singles) -> None:
    """Write the sums of `terms` to `outputs`, within `limits`."""
    outputs[:] = 0
    for term in range(len(terms.row)):
        out, parent, factor = table[terms.row[term]], table[terms.parent[term]], table[terms.factor[term]]
        knot, low, high, weight = terms.knot[term], terms.low[term], terms.high[term], terms.weight[term]
        total = outputs[terms.output[term]]
        for lane in range(len(out)):
            value = parent[lane] * min(max(factor[lane] - knot, low), high)
            out[lane] = value
            total[lane] += weight * value
    for output in range(len(outputs)):
        total, low, high = outputs[output], limits[0, output], limits[1, output]
        for lane in range(len(total)):
            total[lane] = min(max(total[lane], low), high)


@tight_kernel
def _leaf(trees: Trees, tree: int, table: Singles, lane: int) -> int:
    node = trees.root[tree]
    while trees.left[node] >= 0:
        node = trees.left[node] if table[trees.row[node], lane] <= trees.threshold[node] else trees.right[node]
    return int(node)


@kernel
def advance(layout: Layout, motion: Motion, states: Singles, errors: Singles, table: Singles) -> None:
    """Move `states` on by the steps in `table`, and fill in the rest of it. `errors` are standard normal."""
    count, lanes = states.shape
    changes, unusual = np.empty((len(motion.noise), lanes), np.float32), np.zeros(lanes, np.bool_)
    add_up(motion.changes, table, motion.change_limits, changes)
    for index, flag in enumerate(motion.flags):
        for lane in range(lanes):
            unusual[lane] |= states[flag, lane] != motion.flag_values[0, index]
    for variable in range(count):
        state, error, other = states[variable], errors[variable], len(changes) - count + variable
        (first, second), (low, high) = (changes[variable], changes[other]), motion.limits[:, variable]
        first_noise, second_noise = motion.noise[variable], motion.noise[other]
        for lane in range(lanes):
            usual, rare = first[lane] + first_noise * error[lane], second[lane] + second_noise * error[lane]
            state[lane] = min(max(state[lane] + (rare if unusual[lane] else usual), low), high)
        if motion.integer[variable]:
            for lane in range(lanes):
                state[lane] = np.rint(state[lane])
    for variable in motion.circles:
        first, second, radius = states[variable], states[variable + 1], layout.centre[variable + 1 - count]
        for lane in range(lanes):
            factor = radius / np.sqrt(first[lane] * first[lane] + second[lane] * second[lane])
            first[lane] *= factor
            second[lane] *= factor
    describe_outcome(layout, states, table)
    if len(motion.flips.root):
        for index, flag in enumerate(motion.flags):
            for lane in range(lanes):
                if errors[flag, lane] < motion.flips.values[0, _leaf(motion.flips, index, table, lane)]:
                    states[flag, lane] = motion.flag_values[
                        int(states[flag, lane] == motion.flag_values[0, index]), index
                    ]
        describe_outcome(layout, states, table)


@kernel
def _choose(layout: Layout, rules: Rules, weights: Singles, table: Singles, sums: Singles) -> None:
    """Write the action of the rule with the highest score. `weights` is by rule, output, input and lane."""
    best = sums[-1]
    best[:] = -np.inf
    for rule in range(len(weights)):
        for output in range(weights.shape[1]):
            total = sums[output]
            total[:] = 0
            if output == 0 or rules.levels[rule, output - 1] >= 0:
                for row in range(rules.n_in_laws if output else weights.shape[2]):
                    weight, value = weights[rule, output, row], table[rules.inputs[row]]
                    for lane in range(len(total)):
                        total[lane] += weight[lane] * value[lane]
        score, one = sums[0], np.float32(1)
        for parameter in range(weights.shape[1] - 1):
            out, value, half = table[layout.parameters + parameter], sums[1 + parameter], rules.levels[rule, parameter]
            half *= np.float32(0.5)
            if half > 0:
                for lane in range(len(out)):
                    value[lane] = np.rint((value[lane] + one) * half) / half - one
            for lane in range(len(out)):
                new, old = min(max(value[lane], -one), one), out[lane]
                out[lane] = new if score[lane] > best[lane] else old
        for digit in range(rules.code.shape[1]):
            out, new = table[layout.code + digit], rules.code[rule, digit]
            for lane in range(len(out)):
                old = out[lane]
                out[lane] = new if score[lane] > best[lane] else old
        for lane in range(len(best)):
            best[lane] = max(best[lane], score[lane])


@kernel
def imagine(model: Model, rules: Rules, weights: Singles, states: Singles, errors: Singles, trace: Singles) -> Singles:
    """Each lane's return from `states`, over as many steps as `errors` has. Fills as much of `trace` as there is."""
    layout, endings, lanes = model.layout, model.endings, states.shape[1]
    table = np.ones((layout.terms + MAX_TERMS, lanes), np.float32)
    sums = np.zeros((weights.shape[1] + 1, lanes), np.float32)
    returns, alive, lost = np.zeros(lanes, np.float32), np.ones(lanes, np.float32), np.zeros(lanes, np.float32)
    rewards = np.zeros((1, lanes), np.float32)
    for step in range(len(errors)):
        describe(layout, states, table, 1)
        _choose(layout, rules, weights, table, sums)
        advance(layout, model.motion, states, errors[step], table)
        add_up(model.reward, table, model.reward_limits, rewards)
        for variable in range(len(states)):
            state, low, high = states[variable], model.known[0, variable], model.known[1, variable]
            for lane in range(lanes):
                lost[lane] += np.float32((state[lane] < low) | (state[lane] > high))
        going = 0
        for lane in range(lanes):
            if alive[lane] < 0.01:
                continue
            going += 1
            if lost[lane] > 0:
                returns[lane] += alive[lane] * model.lost_reward * (len(errors) - step)
                alive[lane] = 0
                continue
            if step < len(trace):
                for index, row in enumerate(rules.inputs):
                    trace[step, lane, index] = table[row, lane]
            leaf, reward = _leaf(endings, 0, table, lane), rewards[0, lane]
            chance = endings.values[0, leaf]
            last = endings.values[1, leaf] + endings.values[2, leaf] * model.defeat_reward * (len(errors) - step - 1)
            returns[lane] += alive[lane] * (chance * last + (1 - chance) * reward)
            alive[lane] *= 1 - chance
        if going == 0:
            break
    return returns
