"""How an option's policy is learnt (CHiRP, Algorithm 1, lines 10 and 11): all that Algorithm 1 asks of a learner."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from pearl_ros.abstraction.arrays import Arrays, Floats
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.data.buffer import ReplayBuffer
from pearl_ros.options.execution.task import Task
from pearl_ros.options.library import Library
from pearl_ros.policy.chain import Chain
from pearl_ros.policy.option import Option


class Lesson(NamedTuple):
    """A run that succeeded: the policy of each step, its states, and whether it reached the task's goal."""

    policies: list[SpaCat]
    trajectory: Floats
    won: bool


class OptionLearner(Protocol):
    """An option starts where `prefix` ends. It ends in `termination` or, if that is None, at the task's goal."""

    library: Library
    # Whether a bridge is as easy to learn from farther away, so that options that only lead nearer are a detour.
    goes_direct: bool

    def begin_task(self, number: int) -> None: ...

    def remember(self, steps: ReplayBuffer) -> None:
        """Take note of greedy steps."""

    def learn(self, task: Task, prefix: Chain, termination: StateSet | None) -> Lesson | None:
        """A new policy, or None on giving up. The whole task, with no prefix and no termination, is never given up."""

    def tune(self, task: Task, prefix: Chain, option: Option, termination: StateSet | None) -> Lesson | None:
        """A better way for an option that has just failed, or None if it cannot be mended."""

    def to_arrays(self) -> Arrays: ...

    def restore(self, arrays: Arrays) -> None: ...
