"""Imagined episodes, compiled. Many run side by side, one in each column or *lane*, for the vector units."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Ints, kernel, tight_kernel
from pearl_ros.learning.model.columns import Recipe, work_out
from pearl_ros.learning.model.splines import MAX_TERMS, Singles, Terms

# A lane is over once it is less likely than this that its episode goes on.
MIN_ALIVE = 0.01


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


class Tree(NamedTuple):
    """A decision tree over the rows of the table. A leaf has no `left`, and holds a column of `values`."""

    left: Ints
    right: Ints
    row: Ints
    threshold: Singles
    values: Singles


class Motion(NamedTuple):
    """How the variables change. Each pair of limits is two rows, the low and the high.

    A variable moves by its output of `changes`, within `change_limits` and give or take `noise`, and stays within
    `limits`. An `angle` wraps round instead. `circles` are the first variables of pairs whose length never changes,
    such as a cosine and a sine. The pairs' lengths are the last columns.
    """

    changes: Terms
    change_limits: Singles
    noise: Singles
    limits: Singles
    integer: Bools
    angle: Bools
    circles: Ints


class Contact(NamedTuple):
    """Steps in which one of the `flags` is not at its `usual` value, as when a foot is on the ground.

    A step is one if its error is below the value of its leaf of `chance`. It then goes as a like real step went: its
    leaf of `likeness` holds the first and the count of some rows of `outcomes`. Each variable moves from where the
    motion left it towards one such row, by no more than that row of `pushes`, and only in its direction.
    """

    flags: Ints
    usual: Singles
    chance: Tree
    likeness: Tree
    outcomes: Singles
    pushes: Singles

    @classmethod
    def none(cls) -> Contact:
        ints, singles, table = np.zeros(0, np.int64), np.zeros(0, np.float32), np.zeros((0, 0), np.float32)
        tree = Tree(ints, ints, ints, singles, table)
        return cls(ints, singles, tree, tree, table, table)


class Model(NamedTuple):
    """What a step does, what it pays, and whether it is the last.

    A leaf of `endings` has the chance of that, the reward if so, and the share of those endings that are no win. Each
    step that such an episode had left pays `defeat_reward`, so that giving up saves nothing. One that leaves the
    `known` states ends too, and its steps pay `lost_reward`.
    """

    layout: Layout
    motion: Motion
    contact: Contact
    reward: Terms
    reward_limits: Singles
    endings: Tree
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
def _leaf(tree: Tree, table: Singles, lane: int) -> int:
    node = 0
    while tree.left[node] >= 0:
        node = tree.left[node] if table[tree.row[node], lane] <= tree.threshold[node] else tree.right[node]
    return int(node)


@kernel
def advance(layout: Layout, motion: Motion, states: Singles, errors: Singles, table: Singles) -> None:
    """Move `states` on by the steps in `table`, and fill in the rest of it. `errors` are standard normal."""
    count, lanes = states.shape
    changes = np.empty((count, lanes), np.float32)
    add_up(motion.changes, table, motion.change_limits, changes)
    for variable in range(count):
        state, change, error, noise = states[variable], changes[variable], errors[variable], motion.noise[variable]
        low, high = motion.limits[:, variable]
        if motion.angle[variable]:
            for lane in range(lanes):
                state[lane] = low + (state[lane] + change[lane] + noise * error[lane] - low) % (2 * np.pi)
            continue
        for lane in range(lanes):
            state[lane] = min(max(state[lane] + change[lane] + noise * error[lane], low), high)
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


@kernel
def _touch(contact: Contact, noise: Singles, states: Singles, errors: Singles, table: Singles) -> None:
    """Put right the `states` that the motion led to, where a step is in contact. That brings its own noise."""
    draws = errors[contact.flags[0]]
    for lane in range(states.shape[1]):
        if draws[lane] < contact.chance.values[0, _leaf(contact.chance, table, lane)]:
            leaf = _leaf(contact.likeness, table, lane)
            first, count = contact.likeness.values[0, leaf], contact.likeness.values[1, leaf]
            like = int(first) + int(abs(draws[lane]) * 1e6) % int(count)  # a draw's last digits are a second draw
            for variable in range(len(states)):
                smooth = states[variable, lane] - noise[variable] * errors[variable, lane]
                push, gap = contact.pushes[like, variable], contact.outcomes[like, variable] - smooth
                states[variable, lane] = smooth + min(max(gap, min(push, 0)), max(push, 0))
            for flag in contact.flags:
                states[flag, lane] = contact.outcomes[like, flag]
        else:
            for index in range(len(contact.flags)):
                states[contact.flags[index], lane] = contact.usual[index]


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
    rewards, leaves = np.zeros((1, lanes), np.float32), np.zeros(lanes, np.int64)
    for step in range(len(errors)):
        describe(layout, states, table, 1)
        _choose(layout, rules, weights, table, sums)
        advance(layout, model.motion, states, errors[step], table)
        for lane in range(lanes):
            leaves[lane] = _leaf(endings, table, lane) if alive[lane] >= MIN_ALIVE else 0
        if len(model.contact.flags):
            _touch(model.contact, model.motion.noise, states, errors[step], table)
            describe_outcome(layout, states, table)
        add_up(model.reward, table, model.reward_limits, rewards)
        for variable in range(len(states)):
            state, low, high = states[variable], model.known[0, variable], model.known[1, variable]
            for lane in range(lanes):
                lost[lane] += np.float32((state[lane] < low) | (state[lane] > high))
        going = 0
        for lane in range(lanes):
            if alive[lane] < MIN_ALIVE:
                continue
            going += 1
            if lost[lane] > 0:
                returns[lane] += alive[lane] * model.lost_reward * (len(errors) - step)
                alive[lane] = 0
                continue
            if step < len(trace):
                for index, row in enumerate(rules.inputs):
                    trace[step, lane, index] = table[row, lane]
            leaf, reward = leaves[lane], rewards[0, lane]
            chance = endings.values[0, leaf]
            last = endings.values[1, leaf] + endings.values[2, leaf] * model.defeat_reward * (len(errors) - step - 1)
            returns[lane] += alive[lane] * (chance * last + (1 - chance) * reward)
            alive[lane] *= 1 - chance
        if going == 0:
            break
    return returns
