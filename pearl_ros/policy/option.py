"""Abstract options and their signatures (CHiRP, Sec. 2)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.state_sets import StateSet


class OptionSignature(NamedTuple):
    """An option that is yet to be learnt: a bridge to the next one's initiation set or, if `to_goal`, to the goal."""

    initiation: StateSet
    termination: StateSet
    to_goal: bool


@dataclass(eq=False)
class Option:
    """⟨Δ, I, β, π⟩: `spacat` is the option's tree with its policy. It is replaced when tuned, and never changed.

    `entry` and `outcome` are the ends of a run of `steps` steps, and `effect` marks the context variables that the run
    changed. `final` says that this change ended the episode. `tasks` are the solved tasks whose chains had it,
    and `failures` counts the tasks since then in which it could not be made to work.

    Options that are bound to things share one tree, and each acts in its own `leaves` of that.
    """

    initiation: StateSet
    termination: StateSet
    spacat: SpaCat
    entry: Floats
    outcome: Floats
    effect: Bools
    steps: int
    final: bool = False
    number: int = -1
    tasks: tuple[int, ...] = ()
    failures: int = 0
    description: str = ""
    leaves: tuple[int, ...] = ()

    @classmethod
    def anywhere(cls, spacat: SpaCat, steps: int = 0, **fields: Any) -> Option:
        """One whose tree alone says where it applies and when it is done."""
        state = np.zeros(len(spacat.signature.variables))
        everywhere = StateSet.agreeing(state, state != 0)
        return cls(everywhere, everywhere, spacat, state, state, state != 0, steps, **fields)

    @property
    def changes_context(self) -> bool:
        return bool(self.effect.any())

    @property
    def pinned(self) -> Bools:
        """The variables that have one value wherever it starts."""
        return np.asarray(((self.initiation.low == self.entry) & (self.initiation.high == self.entry)).all(axis=0))

    @property
    def context(self) -> StateSet:
        return StateSet.agreeing(self.entry, self.pinned)

    def applies(self, state: Floats) -> bool:
        return bool(self.initiation.holds(np.asarray(state, np.float64)))

    def __str__(self) -> str:
        return self.description

    def __repr__(self) -> str:
        return f"<Option {self.number}: {self.description}>"


Plan = list[Option | OptionSignature]
