"""Finds a body with momentum among the variables: positions, their rates, and how each move changes those."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Floats, Ints
from pearl_ros.data.dataset import Dataset

DIMENSIONS = (2, 3)
MIN_STEPS, MAX_STEPS = 50, 2000
# A variable is another's rate if it correlates this much with the direction in which that one changes.
MIN_MATCH = 0.6


class Momentum(NamedTuple):
    """The variables that are `positions` and `rates`, in pairs.

    A place is in strides, and a velocity in strides a step: `scale` times a rate's difference from `rest`. `pushes`
    is what each move usually adds to the velocity.
    """

    positions: Ints
    rates: Ints
    stride: Floats
    scale: Floats
    rest: Floats
    pushes: Floats

    @classmethod
    def of(cls, data: Dataset, rows: Ints) -> Momentum | None:
        """None unless the steps from `rows` show every steerable variable to be a position or a rate."""
        kinds, rows = data.kinds, rows[:: len(rows) // MAX_STEPS + 1]
        steerable = np.flatnonzero(kinds.steerable & (kinds.stride > 0))
        if len(steerable) / 2 not in DIMENSIONS or len(rows) < MIN_STEPS:
            return None
        before, after = data.buffer.states[rows], data.buffer.states[rows + 1]
        change, during = after - before, (after + before) / 2
        match = _standardised(np.sign(change[:, steerable])).T @ _standardised(during[:, steerable]) / len(rows)
        is_position = np.abs(match).max(axis=1) > MIN_MATCH
        positions, rates = steerable[is_position], steerable[np.abs(match).argmax(axis=1)[is_position]]
        if not 2 * len(positions) == len({*positions, *rates}) == len(steerable):
            return None
        stride = kinds.stride[positions]
        lines = [_line(*pair) for pair in zip(during[:, rates].T, (change[:, positions] / stride).T, strict=True)]
        scale, offset = np.transpose(lines)
        move, pushes = data.move_of(rows), np.zeros((data.moves.n_moves, len(rates)))
        for each in np.unique(move):
            pushes[each] = scale * np.median(change[move == each][:, rates], axis=0)
        return cls(positions, rates, stride, scale, -offset / scale, pushes)

    def places(self, states: Floats) -> Floats:
        return states[:, self.positions] / self.stride

    def velocities(self, states: Floats) -> Floats:
        return (states[:, self.rates] - self.rest) * self.scale

    def states(self, otherwise: Floats, places: Floats, velocities: Floats) -> Floats:
        """States with these `places` and `velocities`, and the other variables as in the state `otherwise`."""
        states = np.tile(otherwise, (len(places), 1))
        states[:, self.positions], states[:, self.rates] = places * self.stride, velocities / self.scale + self.rest
        return states


def _standardised(columns: Floats) -> Floats:
    return np.asarray((columns - columns.mean(axis=0)) / np.maximum(columns.std(axis=0), 1e-300))


def _line(causes: Floats, effects: Floats) -> Floats:
    """The slope and the offset that fit most pairs. Collisions do not lie on the line."""
    errors = np.abs(np.polyval(np.polyfit(causes, effects, 1), causes) - effects)
    kept = errors <= np.quantile(errors, 0.75)
    return np.asarray(np.polyfit(causes[kept], effects[kept], 1))
