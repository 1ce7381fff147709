"""Fitting the model to the stored steps: how each variable changes, what a step pays, and when it is the last."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.action_table import ActionTable
from pearl_ros.abstraction.arrays import Bools, Floats, Ints
from pearl_ros.data.dataset import Dataset
from pearl_ros.learning.model.columns import Columns, Recipe
from pearl_ros.learning.model.events import fit_tree, joined
from pearl_ros.learning.model.labels import Codes
from pearl_ros.learning.model.relations import find_relations
from pearl_ros.learning.model.rollouts import Layout, Model, Motion, advance, describe, describe_outcome
from pearl_ros.learning.model.splines import MAX_TERMS, Library, Singles, Terms
from pearl_ros.learning.teachers.protocol import Objective

MAX_STEPS, MAX_EVENT_STEPS, MIN_REGIME_STEPS, RELATED_STEPS = 2000, 4000, 60, 500
# The model is trusted this share of each range beyond what was seen.
MARGIN = 0.25
# The steps after a defeat, and those beyond that margin, pay these quantiles of the rewards seen.
DEFEAT_QUANTILE, LOST_QUANTILE = 0.35, 0.05
# A flip less likely than this never comes, as it would mostly come in the wrong place.
MIN_FLIP_CHANCE = 0.01
# Values that differ by less than this share are the same, in single precision.
ROUNDING = 1e-6


class Transitions(NamedTuple):
    """Steps as a model sees them, one in each column. `table` holds the inputs, as `layout` says."""

    objective: Objective
    codes: Codes
    columns: Columns
    layout: Layout
    table: Singles
    before: Singles
    after: Singles

    @classmethod
    def of(cls, data: Dataset, objective: Objective, relate: bool = False) -> Transitions | None:
        """Of the steps whose labels are known. None if there are none. `relate` looks for further features."""
        buffer, whole, rows = data.buffer, ActionTable.coarsest(data.signature), objective.rows
        label, states = buffer.label[rows], buffer.states
        half = (whole.high - whole.low)[label] / 2
        parameters = np.where(half > 0, (buffer.parameters[rows] - whole.low[label]) / np.maximum(half, 1e-300) - 1, 0)
        outcomes = _standard(states[rows + 1] - states[rows])
        codes = Codes.of(len(whole.q), label, parameters, _standard(states[rows]), outcomes)
        if not (known := codes.known[label]).any():
            return None
        objective = objective.only(known)
        before, after = (np.array(states[objective.rows + step].T, np.float32, order="C") for step in (0, 1))
        actions, features = np.hstack([parameters[known], codes.code[label[known]]]), list(data.features)
        if relate:
            steps = np.flatnonzero(~objective.terminal)
            steps = steps[:: len(steps) // RELATED_STEPS + 1]
            rows = objective.rows[steps]
            features += find_relations(
                data.signature.names, states[rows], states[rows + 1], actions[steps], objective.reward[steps]
            )
        columns = Columns.of(data.signature.names, features, states[objective.rows])
        layout = _layout(columns.recipe, before, after, parameters.shape[1], codes.code.shape[1])
        table = np.ones((layout.terms + MAX_TERMS, before.shape[1]), np.float32)
        describe(layout, before, table, 1)
        table[layout.parameters : layout.after] = actions.T
        describe_outcome(layout, after, table)
        return cls(objective, codes, columns, layout, table, before, after)

    def library(self, steps: Ints, rows: int) -> Library:
        """Over the first so many `rows` of inputs."""
        layout, count, plain = self.layout, self.columns.n_plain, np.zeros(self.layout.terms, bool)
        plain[: 1 + count] = plain[layout.parameters : layout.after + count] = True
        return Library(self.table[:rows, steps], plain[:rows], layout.terms)


def fit_model(data: Dataset, seen: Transitions, rng: np.random.Generator) -> Model:
    """An episode's last step is left to the tree of endings, as a crash or a prize follows other laws."""
    from scipy.special import ndtri

    objective, layout, seed = seen.objective, seen.layout, int(rng.integers(2**31))
    going_on, motion = np.flatnonzero(~objective.terminal), _fit_motion(data, seen, rng)
    steps = _sample(going_on, MAX_STEPS, rng)
    reward, _ = seen.library(steps, layout.terms).fit(objective.reward[steps], np.ones(len(steps)))

    flipped = (seen.before != seen.after)[motion.flags]
    steps, weights = _with_all_events(objective.terminal | flipped.any(axis=0), rng)
    inputs, nothing = _imagined(seen, motion, steps, rng), np.zeros((0, len(steps)))
    flips = joined([fit_tree(inputs, own[steps], weights, nothing, seed) for own in flipped])
    motion = motion._replace(flips=flips._replace(values=ndtri(flips.values * (flips.values >= MIN_FLIP_CHANCE))))
    defeat = (objective.terminal & ~objective.achieved)[steps]
    kind, amounts = 1 * objective.terminal[steps] + defeat, np.array([objective.reward[steps], defeat])
    endings = fit_tree(_imagined(seen, motion, steps, rng), kind, weights, amounts, seed)

    ends = np.array([data.ranges.low, data.ranges.high])
    known = _extent(ends.T) + (np.array([[-ROUNDING], [ROUNDING]]) * np.abs(ends)).astype(np.float32)
    costs = np.quantile(objective.reward[going_on], [DEFEAT_QUANTILE, LOST_QUANTILE]).clip(max=0.0).tolist()
    return Model(layout, motion, reward, _extent(objective.reward[None, going_on]), endings, known, *costs)


def _fit_motion(data: Dataset, seen: Transitions, rng: np.random.Generator) -> Motion:
    """All but the flags, which keep their values."""
    layout, going_on, count = seen.layout, ~seen.objective.terminal, len(seen.before)
    states = np.hstack([seen.before, seen.after])
    low, high, usual = states.min(axis=1), states.max(axis=1), np.quantile(states, 0.5, axis=1, method="nearest")
    is_flag = (low < high) & ((states == low[:, None]) | (states == high[:, None])).all(axis=1)
    change = ((seen.after - seen.before) * ~is_flag[:, None]).astype(np.float64)
    change[seen.columns.echoes] = 0.0
    unusual = (seen.before != usual[:, None])[is_flag].any(axis=0)
    regimes = [np.flatnonzero(going_on & (unusual == each)) for each in (False, True)]
    if min(map(len, regimes)) < MIN_REGIME_STEPS:
        regimes = [np.flatnonzero(going_on)]
    fits = []
    for regime in regimes:
        library = seen.library(steps := _sample(regime, MAX_STEPS, rng), layout.after)
        fits += [library.fit(own[steps], np.ones(len(steps))) for own in change]
    declared = np.array([(variable.low, variable.high) for variable in data.signature.variables]).T.clip(-1e30, 1e30)
    return Motion(
        Terms.joined([terms for terms, _ in fits]),
        np.hstack([_extent(change[:, regime]) for regime in regimes]),
        np.array([1.5 * np.median(np.abs(errors)) for _, errors in fits], np.float32),
        np.array([np.minimum(declared[0], low), np.maximum(declared[1], high)], np.float32),
        data.ranges.whole,
        np.flatnonzero((layout.gain[2 * seen.columns.n_plain :] == 0) & (layout.gain[: count - 1] > 0)),
        np.flatnonzero(is_flag),
        np.array([usual[is_flag], np.where(usual == low, high, low)[is_flag]]),
        joined([]),
    )


def _imagined(seen: Transitions, motion: Motion, steps: Ints, rng: np.random.Generator) -> Singles:
    """The inputs of `steps`, with the outcomes that `motion` gives them, as an imagined episode knows no others."""
    table, states = np.ascontiguousarray(seen.table[:, steps]), np.ascontiguousarray(seen.before[:, steps])
    advance(seen.layout, motion, states, rng.standard_normal(states.shape, np.float32), table)
    return table[: seen.layout.terms]


def _with_all_events(is_event: Bools, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """A sample of steps that leaves out few events, and how many steps each stands for."""
    kinds = np.flatnonzero(~is_event), np.flatnonzero(is_event)
    samples = [_sample(kind, MAX_EVENT_STEPS, rng) for kind in kinds]
    weights = [np.full(len(own), len(kind) / max(len(own), 1)) for kind, own in zip(kinds, samples, strict=True)]
    return np.concatenate(samples), np.concatenate(weights)


def _layout(recipe: Recipe, before: Singles, after: Singles, n_parameters: int, n_digits: int) -> Layout:
    count = len(recipe.results)
    first_rows = np.cumsum([1 + count, n_parameters, n_digits, count, count]).tolist()
    ones = np.ones(count, np.float32)
    raw, columns = Layout(recipe, 0 * ones, ones, ones, *first_rows), np.zeros((2, count, before.shape[1]), np.float32)
    for states, out in zip((before, after), columns, strict=True):
        describe(raw, states, out, 0)
    gain = _gain(columns[0])
    change_gain = _gain((columns[1] - columns[0]) * gain[:, None])
    return raw._replace(centre=np.median(columns[0], axis=1), gain=gain, change_gain=change_gain)


def _gain(rows: Singles | Floats) -> Singles:
    """What gives each row a spread of 1; 0 for one that never varies."""
    varies = np.ptp(rows, axis=1) > ROUNDING * np.abs(rows).max(axis=1)
    return (varies / np.where(varies, rows.std(axis=1, dtype=np.float64), 1)).astype(np.float32)


def _standard(values: Floats) -> Floats:
    return (values - values.mean(axis=0)) * _gain(values.T)


def _extent(rows: Floats) -> Singles:
    low, high = rows.min(axis=1), rows.max(axis=1)
    return np.array([low - MARGIN * (high - low), high + MARGIN * (high - low)], np.float32)


def _sample(steps: Ints, count: int, rng: np.random.Generator) -> Ints:
    return steps if len(steps) <= count else np.sort(rng.choice(steps, count, replace=False))
