"""The stored steps as the model sees them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.action_table import ActionTable
from pearl_ros.abstraction.arrays import Floats, Ints
from pearl_ros.data.dataset import Dataset
from pearl_ros.learning.model.columns import Columns, Recipe
from pearl_ros.learning.model.labels import Codes
from pearl_ros.learning.model.relations import Relations, find_relations
from pearl_ros.learning.model.rollouts import Layout, Motion, advance, describe, describe_outcome
from pearl_ros.learning.model.splines import MAX_TERMS, Library, Singles
from pearl_ros.learning.teachers.protocol import Objective

RELATED_STEPS = 500
# Values that differ by less than this share are the same, in single precision.
ROUNDING = 1e-6
# An angle that wraps round has jumped by over half a turn, and its range is a whole turn to within this share.
TURN_TOLERANCE = 0.1


class Transitions(NamedTuple):
    """Steps, one in each column, with their inputs in `table`. Relations can stand in for `covered` columns."""

    objective: Objective
    codes: Codes
    columns: Columns
    covered: Ints
    layout: Layout
    table: Singles
    before: Singles
    after: Singles

    @classmethod
    def of(cls, data: Dataset, objective: Objective, relate: bool = False) -> Transitions | None:
        """Of the steps whose labels are known. None if there are none. `relate` looks for further features."""
        buffer, whole, rows = data.buffer, ActionTable.coarsest(data.signature), objective.rows
        label, states, names = buffer.label[rows], buffer.states, data.signature.names
        half = (whole.high - whole.low)[label] / 2
        parameters = np.where(half > 0, (buffer.parameters[rows] - whole.low[label]) / np.maximum(half, 1e-300) - 1, 0)
        outcomes = standard(states[rows + 1] - states[rows])
        codes = Codes.of(len(whole.q), label, parameters, standard(states[rows]), outcomes)
        if not (known := codes.known[label]).any():
            return None
        objective, actions = objective.only(known), np.hstack([parameters, codes.code[label]])[known]
        old, new, found = states[objective.rows], states[objective.rows + 1], Relations([], [])
        if relate:
            steps = np.flatnonzero(~objective.terminal)
            steps = steps[:: len(steps) // RELATED_STEPS + 1]
            found = find_relations(names, old[steps], new[steps], actions[steps], objective.reward[steps])
        columns = Columns.of(names, [*data.features, *found.features], old)
        covered = np.flatnonzero([each in found.covered for each in columns.expressions])
        before, after = (np.array(each.T, np.float32, order="C") for each in (old, new))
        layout = _layout(columns.recipe, before, after, parameters.shape[1], codes.code.shape[1])
        table = np.ones((layout.terms + MAX_TERMS, before.shape[1]), np.float32)
        describe(layout, before, table, 1)
        table[layout.parameters : layout.after] = actions.T
        describe_outcome(layout, after, table)
        return cls(objective, codes, columns, covered, layout, table, before, after)

    @property
    def angles(self) -> Ints:
        """The variables that wrap round."""
        is_turn = np.abs(np.ptp(self.before, axis=1) / (2 * np.pi) - 1) < TURN_TOLERANCE
        return np.flatnonzero(is_turn & (np.abs(self.after - self.before) > 1.5 * np.pi).any(axis=1))

    @property
    def changes(self) -> Floats:
        """Of each variable in each step. An angle goes the short way round."""
        changes, angles = (self.after - self.before).astype(np.float64), self.angles
        changes[angles] = (changes[angles] + np.pi) % (2 * np.pi) - np.pi
        return changes

    def library(self, steps: Ints, rows: int) -> Library:
        """Over the first so many `rows` of inputs."""
        layout, count, plain = self.layout, self.columns.n_plain, np.zeros(self.layout.terms, bool)
        plain[: 1 + count] = plain[layout.parameters : layout.after + count] = True
        return Library(self.table[:rows, steps], plain[:rows], layout.terms)

    def imagined(
        self, motion: Motion, steps: Ints, errors: Singles, shifts: Singles | float = 0.0
    ) -> tuple[Singles, Singles]:
        """The inputs of `steps` and the states that they lead to by `motion`, as an imagined episode knows no others.

        Each starts from its real state plus its column of `shifts`. `errors` are standard normal.
        """
        table, states = np.ascontiguousarray(self.table[:, steps]), np.ascontiguousarray(self.before[:, steps] + shifts)
        describe(self.layout, states, table, 1)
        advance(self.layout, motion, states, errors, table)
        return table[: self.layout.terms], states


def standard(values: Floats | Singles) -> Floats:
    """Each column with a mean of 0 and a spread of 1."""
    return (values - values.mean(axis=0, dtype=np.float64)) * _gain(values.T)


def sample(steps: Ints, count: int, rng: np.random.Generator) -> Ints:
    return steps if len(steps) <= count else np.sort(rng.choice(steps, count, replace=False))


def _layout(recipe: Recipe, before: Singles, after: Singles, n_parameters: int, n_digits: int) -> Layout:
    count = len(recipe.results)
    first_rows = np.cumsum([1 + count, n_parameters, n_digits, count, count]).tolist()
    ones, columns = np.ones(count, np.float32), np.zeros((2, count, before.shape[1]), np.float32)
    raw = Layout(recipe, 0 * ones, ones, ones, *first_rows)
    for states, out in zip((before, after), columns, strict=True):
        describe(raw, states, out, 0)
    gain = _gain(columns[0])
    change_gain = _gain((columns[1] - columns[0]) * gain[:, None])
    return raw._replace(centre=np.median(columns[0], axis=1), gain=gain, change_gain=change_gain)


def _gain(rows: Singles | Floats) -> Singles:
    """What gives each row a spread of 1; 0 for one that never varies."""
    varies = np.ptp(rows, axis=1) > ROUNDING * np.abs(rows).max(axis=1)
    return (varies / np.where(varies, rows.std(axis=1, dtype=np.float64), 1)).astype(np.float32)
