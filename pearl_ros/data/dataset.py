"""All that teachers and explorers are told."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Floats, Ints
from pearl_ros.abstraction.expressions import Expression
from pearl_ros.abstraction.moves import Moves
from pearl_ros.abstraction.programs import stacked, values_of
from pearl_ros.abstraction.ranges import Ranges
from pearl_ros.abstraction.signature import Signature
from pearl_ros.data.buffer import ReplayBuffer
from pearl_ros.data.kinds import VariableKinds
from pearl_ros.data.noise import tame_rewards, tame_states
from pearl_ros.envs.goal_space import GoalSpace


class Dataset(NamedTuple):
    """The rows of a replay buffer that are in use, what they say of each variable, and the features to split on."""

    signature: Signature
    buffer: ReplayBuffer
    ranges: Ranges
    kinds: VariableKinds
    moves: Moves
    features: tuple[Expression, ...] = ()
    goals: GoalSpace | None = None

    def tamed(self) -> Dataset:
        """A copy in which no wild reading or reward stands out. The buffer keeps what the environment said."""
        buffer = self.buffer.used()
        states, reward = tame_states(buffer.states, self.signature), tame_rewards(buffer.reward, buffer.terminal())
        ranges = self.ranges._replace(
            low=states.min(axis=0, initial=np.inf),
            high=states.max(axis=0, initial=-np.inf),
            whole=self.ranges.whole.copy(),
        )
        return self._replace(buffer=buffer._replace(states=states, reward=reward), ranges=ranges)

    def move_of(self, rows: Ints) -> Ints:
        """The move that the step from each of `rows` took."""
        return self.moves.move_of[self.moves.candidates_of(self.buffer.label[rows], self.buffer.parameters[rows])]

    def columns(self, states: Floats) -> Floats:
        """Each of `states` with its features after it. An undefined feature counts as low, as it does in a tree."""
        if not self.features:
            return states
        values = values_of(stacked([feature.program for feature in self.features]), states)
        finite = np.where(np.isfinite(values), values, 0.0)
        return np.hstack([states, np.fmin(np.fmax(values, finite.min(axis=0)), finite.max(axis=0))])
