"""Every step that was taken, kept so that it can be learnt from again."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Arrays, Bools, Floats, Ints, tight_kernel
from pearl_ros.abstraction.by_reference import by_reference
from pearl_ros.abstraction.integrity import require
from pearl_ros.abstraction.signature import Signature
from pearl_ros.envs.handle import ENDED, RUNNING, TIMED_OUT_WINNING, WON, CompiledHandle

NO_STEP = -1


@by_reference
class ReplayBuffer(NamedTuple):
    """One row for each state visited, episode after episode, with the step taken from it; the next row is where it led.

    An episode's last row has the label NO_STEP. `guided` marks steps of episodes that followed a policy.
    Only the first `size[0]` rows are in use.
    """

    states: Floats
    label: Ints
    parameters: Floats
    reward: Floats
    status: Ints
    guided: Bools
    size: Ints

    @classmethod
    def empty(cls, signature: Signature, capacity: int) -> ReplayBuffer:
        return cls(
            np.zeros((capacity, len(signature.variables))),
            np.zeros(capacity, np.int64),
            np.zeros((capacity, max(signature.max_parameters, 1))),
            np.zeros(capacity),
            np.zeros(capacity, np.int64),
            np.zeros(capacity, bool),
            np.zeros(1, np.int64),
        )

    @property
    def n_rows(self) -> int:
        return int(self.size[0])

    def used(self) -> ReplayBuffer:
        """A view of the rows in use."""
        return ReplayBuffer(*(column[: self.n_rows] for column in self[:-1]), self.size)  # type: ignore[call-arg, arg-type]

    def steps(self) -> Ints:
        """The rows from which a step was taken."""
        return np.flatnonzero(self.label[: self.n_rows] != NO_STEP)

    def terminal(self) -> Bools:
        """For each row in use, whether its step ended the episode for good. A time-out does not."""
        return ends(self.status[: self.n_rows])

    def first_rows(self) -> Ints:
        """The row that each episode begins in."""
        return np.append(0, np.flatnonzero(self.label[: self.n_rows - 1] == NO_STEP) + 1)

    def episode_numbers(self) -> Ints:
        """For each row in use, its episode's place among those kept."""
        last = self.label[: self.n_rows] == NO_STEP
        return np.cumsum(last) - last

    def take(self, rows: Ints, room: int = 0) -> ReplayBuffer:
        """A copy of `rows`, with `room` for more."""
        columns = [np.zeros((len(rows) + room, *column.shape[1:]), column.dtype) for column in self[:-1]]
        for copy, column in zip(columns, self[:-1], strict=True):
            copy[: len(rows)] = column[rows]
        return ReplayBuffer(*columns, np.array([len(rows)]))  # type: ignore[call-arg, arg-type]

    def with_room(self, room: int) -> ReplayBuffer:
        """This buffer if it has `room` for more rows, or else a larger copy."""
        if self.n_rows + room <= len(self.label):
            return self
        return self.take(np.arange(self.n_rows), room + self.n_rows // 2)

    def extend(self, other: ReplayBuffer, first_row: int = 0) -> None:
        """Append the finished episodes of `other`, from `first_row` on. There must be room."""
        count = other.n_rows - first_row
        for ours, theirs in zip(self[:-1], other[:-1], strict=True):
            ours[self.n_rows : self.n_rows + count] = theirs[first_row : other.n_rows]
        self.size[0] += count

    def keep(self, rows: Bools) -> None:
        """Forget all but `rows`, which must be whole episodes."""
        for column in self[:-1]:
            kept = column[: self.n_rows][rows]
            column[: len(kept)] = kept
        self.size[0] = np.count_nonzero(rows)

    def to_arrays(self) -> Arrays:
        return self.used()._asdict()

    def restore(self, arrays: Arrays, signature: Signature) -> None:
        count = len(arrays["label"])
        for name in self._fields[:-1]:
            getattr(self, name)[:count] = arrays[name]
        self.size[0] = count
        label = self.label[:count]
        require((label >= NO_STEP) & (label < len(signature.labels)), "a step has an unknown label")
        require(count == 0 or label[-1] == NO_STEP, "its last episode has no end")
        require(np.isfinite(self.states[:count]), "a state is not a number")


def ends(status: Ints) -> Bools:
    return (status == ENDED) | (status == WON)


@tight_kernel
def add_state(buffer: ReplayBuffer, state: Floats) -> int:
    """Append the state that an episode starts in or a step led to, and return its row."""
    row = buffer.size[0]
    for variable in range(buffer.states.shape[1]):
        buffer.states[row, variable] = state[variable]
    for column in range(buffer.parameters.shape[1]):
        buffer.parameters[row, column] = 0.0
    buffer.label[row], buffer.reward[row], buffer.status[row] = NO_STEP, 0.0, 0
    buffer.guided[row] = False
    buffer.size[0] += 1
    return int(row)


@tight_kernel
def add_step(buffer: ReplayBuffer, handle: CompiledHandle, label: int, status: int, guided: bool) -> None:
    """Store the step that `handle` has just taken from the last row, and the state that it led to."""
    row = buffer.size[0] - 1
    buffer.label[row], buffer.reward[row], buffer.guided[row] = label, handle.reward[0], guided
    buffer.status[row] = status if status <= TIMED_OUT_WINNING else RUNNING  # an option's end is not the episode's
    for column in range(len(handle.parameters)):
        buffer.parameters[row, column] = handle.parameters[column]
    add_state(buffer, handle.state)
