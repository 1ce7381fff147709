"""A log of episodes in the agent's own terms, and the checks that every source shares."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.abstraction.signature import Label, Signature
from pearl_ros.data.buffer import NO_STEP, ReplayBuffer
from pearl_ros.envs.adapter import Step
from pearl_ros.envs.handle import ENDED, RUNNING, TIMED_OUT, TIMED_OUT_WINNING, WON
from pearl_ros.errors import PearlError

# A parameter may be outside its range by this share of it, as one that was copied from a noisy reading is.
LEEWAY = 0.01


class Demonstration(NamedTuple):
    """One episode: where it began, and each step's label, parameters and outcome."""

    start: Floats
    steps: list[tuple[int, Sequence[float], Step]]

    @property
    def won(self) -> bool:
        return bool(self.steps and self.steps[-1][2].success)


class Log(NamedTuple):
    """Whole episodes as rows of a replay buffer. `unjudged` are the rows of endings that may or may not be wins."""

    buffer: ReplayBuffer
    unjudged: list[int]

    @classmethod
    def of(cls, demonstration: Demonstration, signature: Signature) -> Log:
        start, steps = demonstration
        buffer = ReplayBuffer.empty(signature, len(steps) + 1)
        if not steps:
            return cls(buffer, [])
        buffer.size[0], buffer.states[0], buffer.label[-1], buffer.status[:-1] = len(steps) + 1, start, NO_STEP, RUNNING
        for row, (label, parameters, step) in enumerate(steps):
            buffer.label[row], buffer.parameters[row, : len(parameters)] = label, parameters
            buffer.reward[row], buffer.states[row + 1] = step.reward, step.state
        last = steps[-1][2]
        if last.success:
            buffer.status[-2] = WON if last.terminated else TIMED_OUT_WINNING
        elif last.terminated or last.truncated:
            buffer.status[-2] = ENDED if last.terminated else TIMED_OUT
        return cls(buffer, [len(steps) - 1] * (last.terminated and last.success is None))

    @classmethod
    def joined(cls, logs: Sequence[Log], signature: Signature) -> Log:
        whole = cls(ReplayBuffer.empty(signature, sum(log.buffer.n_rows for log in logs)), [])
        for buffer, unjudged in logs:
            whole.unjudged.extend(whole.buffer.n_rows + row for row in unjudged)
            whole.buffer.extend(buffer)
        return whole

    def episodes(self) -> Iterator[slice]:
        """The rows of each episode's steps. One more row holds its last state."""
        last_rows = np.flatnonzero(self.buffer.used().label == NO_STEP).tolist()
        for before, last in zip([-1, *last_rows], last_rows, strict=False):
            if last > before + 1:
                yield slice(before + 1, last)


@contextmanager
def at(place: str) -> Iterator[None]:
    """Put `place` in front of any PearlError."""
    try:
        yield
    except PearlError as error:
        raise PearlError(f"{place}: {error}") from None


def finite(name: str, value: Any) -> float:
    try:
        number = float(value.item() if isinstance(value, np.ndarray) else value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise PearlError(f"{name} is {reprlib.repr(value)}, which is not a finite number.")
    return number


def within_ranges(label: Label, values: Sequence[float]) -> list[float]:
    """`values` as the parameters of `label`."""
    checked = []
    for parameter, value in zip(label.parameters, values, strict=True):
        value = finite(f"{parameter.name} of {label.name}", value)
        leeway = 0.0 if parameter.integer else LEEWAY * (parameter.high - parameter.low)
        if not parameter.low - leeway <= value <= parameter.high + leeway or (parameter.integer and value % 1):
            raise PearlError(f"{label.name} takes {parameter}, not {value:g}.")
        checked.append(min(max(value, parameter.low), parameter.high))
    return checked
