"""What has been seen of each variable, since declared bounds may be infinite, absurd or silent about flags."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction.arrays import Bools, Floats, tight_kernel
from pearl_ros.abstraction.by_reference import by_reference
from pearl_ros.abstraction.signature import Signature

# Bounds beyond this stand for "no bound"; so do bounds this many times wider than all that was seen.
ABSURD_BOUND = 1e9
ABSURD_RATIO = 1e3


@by_reference
class Ranges(NamedTuple):
    """The least and greatest value seen of each variable, and whether all were whole numbers."""

    low: Floats
    high: Floats
    whole: Bools

    @classmethod
    def unseen(cls, n_variables: int) -> Ranges:
        return cls(np.full(n_variables, np.inf), np.full(n_variables, -np.inf), np.ones(n_variables, bool))

    def working_bounds(self, signature: Signature) -> tuple[Floats, Floats]:
        """The declared bounds, widened to what was seen; where they are no use, what was seen (maybe nothing)."""
        low = np.array([variable.low for variable in signature.variables])
        high = np.array([variable.high for variable in signature.variables])
        seen_width = self.high - self.low
        usable = (np.abs(low) < ABSURD_BOUND) & (np.abs(high) < ABSURD_BOUND)
        declared_width = np.subtract(high, low, out=np.zeros_like(low), where=usable)
        usable &= (seen_width <= 0) | (declared_width / ABSURD_RATIO < seen_width)
        return (
            np.where(usable, np.minimum(low, self.low), self.low),
            np.where(usable, np.maximum(high, self.high), self.high),
        )


@tight_kernel
def note_state(ranges: Ranges, state: Floats) -> None:
    """Widen `ranges` to hold `state`."""
    for variable in range(len(ranges.low)):
        value = state[variable]
        ranges.low[variable] = min(ranges.low[variable], value)
        ranges.high[variable] = max(ranges.high[variable], value)
        if value != np.floor(value):
            ranges.whole[variable] = False
