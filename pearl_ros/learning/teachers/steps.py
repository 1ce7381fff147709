"""What the teachers that fit forests share: the steps to fit to, and the states and actions to rate afterwards."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, Ints, Rng, tight_kernel, uniform
from pearl_ros.data.dataset import Dataset
from pearl_ros.data.grouping import cell_keys, ranks_in_cells
from pearl_ros.learning.distil.choices import Choices
from pearl_ros.learning.settings import FitSettings
from pearl_ros.learning.teachers.forest import Shape
from pearl_ros.learning.teachers.protocol import Objective

# So many states are rated on the policy's way, and as many elsewhere, which together weigh this much against them.
EXAMPLES, WEIGHT_OF_ELSEWHERE = 2000, 0.5
# The policy's way is this share of its steps, the latest.
RECENT_SHARE = 0.3
# A state on the way to a win counts this many times.
WEIGHT_OF_WINS = 3.0


class Steps(NamedTuple):
    """Steps to learn from, in order. Each goes from its row of `columns` to the next; its discount is 0 if terminal.

    `columns` are states with their features, and `source` is each one's row in the buffer. A `winning` step is
    part of an episode that achieved the objective.
    """

    columns: Floats
    source: Ints
    rows: Ints
    label: Ints
    parameters: Floats
    move: Ints
    reward: Floats
    discount: Floats
    guided: Bools
    winning: Bools

    @classmethod
    def of(cls, data: Dataset, objective: Objective, gamma: float, max_steps: int) -> Steps:
        """The steps of `objective`, or the `max_steps` of them that say most."""
        buffer, objective = data.buffer, _without_repeated_stalls(data, objective)
        rows, reward, terminal, _ = objective.only(most_telling(data, objective, max_steps))
        source = np.union1d(rows, rows + 1)
        columns, discount = data.columns(buffer.states[source]), np.where(terminal, 0.0, gamma)
        actions = buffer.label[rows], buffer.parameters[rows], data.move_of(rows)
        episode = buffer.episode_numbers()
        origin = buffer.guided[rows], np.isin(episode[rows], episode[objective.rows[objective.achieved]])
        return cls(columns, source, np.searchsorted(source, rows), *actions, reward, discount, *origin)

    def targets(self, values: Floats) -> Floats:
        return self.reward + self.discount * values[self.rows + 1]

    def first_values(self, stored: Floats) -> Floats:
        """The values that were `stored` for the buffer's rows. A new row starts from the return that followed it."""
        values = stored[self.source]
        new = np.isnan(values)
        values[new] = np.median(self.reward) / (1 - self.discount.max()) if new.all() else np.median(values[~new])
        _fill_in_returns(values, new, self)
        return values

    def recent(self) -> Ints:
        """The steps, by their place, in which policies were lately followed; all, if none has been."""
        guided = np.flatnonzero(self.guided)
        return guided[-max(EXAMPLES, int(RECENT_SHARE * len(guided))) :] if len(guided) else np.arange(len(self.rows))

    def choices(self, data: Dataset, outcomes: Floats, intervals: int) -> Choices:
        recent = np.isin(np.arange(len(self.rows)), self.recent())
        return Choices.of(data.signature, self.label, self.parameters, outcomes, recent, self.guided, intervals)

    def rows_to_rate(self, rng: Rng, weight_of_wins: float = WEIGHT_OF_WINS) -> tuple[Ints, Floats]:
        """A sample of the rows, and their weights, which favour where the policy goes."""
        on_the_way, elsewhere = _spread(self.recent(), rng), _spread(np.arange(len(self.rows)), rng)
        counts = np.array([len(on_the_way), len(elsewhere)])
        chosen, weights = np.concatenate([on_the_way, elsewhere]), np.repeat([1, WEIGHT_OF_ELSEWHERE] / counts, counts)
        return self.rows[chosen], weights * np.where(self.winning[chosen], weight_of_wins, 1.0)

    def suited(self, shape: Shape, data: Dataset, settings: FitSettings) -> Shape:
        """`shape` for these steps. The more often states recur exactly, the less each needs its neighbours' steps."""
        states = self.columns[:, : len(data.kinds.noise)][:, data.kinds.watched]
        explored = self.rows[~self.guided][-EXAMPLES:]
        reached = states[explored + 1][(states[explored + 1] != states[explored]).any(axis=1)]
        novelty = ((len(np.unique(reached, axis=0)) + 1) / (len(reached) + 1)) ** 2
        return shape._replace(
            trees=shape.trees if settings.forests else 1,
            min_samples=max(1, round(novelty * shape.min_samples)),
            shrinkage=novelty * shape.shrinkage,
        )


def _without_repeated_stalls(data: Dataset, objective: Objective) -> Objective:
    """After two, more pushes against the same wall say nothing new, and would outweigh the steps around them."""
    rows, states, kinds = objective.rows, data.buffer.states, data.kinds
    stalled = ~kinds.moved(states[rows], states[rows + 1])[:, kinds.watched].any(axis=1) & ~objective.terminal
    again = stalled[1:] & stalled[:-1] & (np.diff(rows) == 1) & (np.diff(data.buffer.label[rows]) == 0)
    again &= np.diff(objective.reward) == 0
    return objective.only(np.concatenate([[True, True], ~(again[1:] & again[:-1])])[: len(rows)])


def most_telling(data: Dataset, objective: Objective, count: int) -> Ints:
    """The places of `count` steps: the latest of all, the latest wins, and then the latest of each move everywhere."""
    kinds, place = data.kinds, np.arange(len(objective.rows))
    if len(place) <= count:
        return place
    move = data.move_of(objective.rows)
    placed = kinds.watched & (kinds.stride > 0)
    cells = cell_keys(np.column_stack([move, data.buffer.states[objective.rows][:, placed] / kinds.stride[placed]]))
    rank = ranks_in_cells(cells, place)
    rank[-count // 4 :] = rank[np.flatnonzero(objective.achieved)[-count // 100 :]] = -1
    return np.sort(np.lexsort((-place, rank))[:count])


def _spread(rows: Ints, rng: Rng) -> Ints:
    """At most EXAMPLES of `rows`, evenly spaced."""
    if len(rows) <= EXAMPLES:
        return rows
    return rows[((np.arange(EXAMPLES) + uniform(rng)) * (len(rows) - 1) / EXAMPLES).astype(np.int64)]


@tight_kernel
def _fill_in_returns(values: Floats, new: Bools, steps: Steps) -> None:
    for index in range(len(steps.rows) - 1, -1, -1):
        row = steps.rows[index]
        if new[row]:
            values[row] = steps.reward[index] + steps.discount[index] * values[row + 1]
