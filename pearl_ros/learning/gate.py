"""A new tree replaces the one in use only by doing as well in real episodes, so more training does not undo success."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Arrays, prefixed, section
from pearl_ros.abstraction.signature import Signature
from pearl_ros.abstraction.spacat import SpaCat

RECORD_LENGTH = 200
# With this many trials a record is trusted as far as it ever will be.
ENOUGH_TRIALS = 30
# A run of failures less likely than this means that the world has changed, and the record before it is void.
UNLIKELY = 1e-3
RELIABLE = 0.7


class Contender:
    """A policy, with the returns of its latest trials."""

    def __init__(self, spacat: SpaCat, returns: list[float] | None = None) -> None:
        self.spacat = spacat
        self.set_record(returns or [])

    def note(self, episode_return: float, failure: float) -> None:
        """Add a trial. `failure` is what an episode returns when it goes badly."""
        returns = np.array([*self.returns[1 - RECORD_LENGTH :], episode_return])
        failed = returns < (self._mean + failure) / 2
        streak = int(np.argmin(failed[::-1]))
        rate = (np.count_nonzero(failed) - streak + 1) / (len(returns) - streak + 2)
        self.set_record((returns[-streak:] if streak > 1 and rate**streak < UNLIKELY else returns).tolist())

    def lower_bound(self, failure: float) -> float:
        """A return that the record vouches for. A short record counts as if it held one failure more."""
        if not self.returns:
            return -np.inf
        return self._discounted(self._mean - self._error, failure, min(len(self.returns), ENOUGH_TRIALS))

    def upper_bound(self, failure: float) -> float:
        """What `proven` might come to with more trials."""
        return self._discounted(self._mean + self._error, failure, ENOUGH_TRIALS) if self.returns else np.inf

    def is_rising(self, failure: float) -> bool:
        """Whether it has hardly failed yet, and more trials would still add to what its record vouches for."""
        return len(self.returns) < ENOUGH_TRIALS and not self.is_failing(failure)

    def is_failing(self, failure: float) -> bool:
        """Whether its mean return is well short of its best, or no better than failure."""
        return self._mean - failure <= max(0.0, RELIABLE * (max(self.returns, default=failure) - failure))

    def set_record(self, returns: list[float]) -> None:
        self.returns, values = returns, np.array(returns or [0.0])
        self._mean = float(values.sum()) / len(values)
        self._error = float(np.linalg.norm(values - self._mean)) / len(values)

    def to_arrays(self) -> Arrays:
        return {**prefixed("spacat", self.spacat.to_arrays()), "returns": np.array(self.returns, np.float64)}

    @classmethod
    def from_arrays(cls, signature: Signature, arrays: Arrays) -> Contender:
        return cls(
            SpaCat.from_arrays(signature, section("spacat", arrays)), [float(value) for value in arrays["returns"]]
        )

    @staticmethod
    def _discounted(mean: float, failure: float, trials: int) -> float:
        return mean - max(mean - failure, 0) / (trials + 1)
