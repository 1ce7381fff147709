"""When a tree has proved itself for a stated goal, counting what its options have shown for earlier goals."""

from __future__ import annotations

from scipy.special import betainc

from pearl_ros.options.execution.evidence import POOR_RATE, has_time_to_spare

# A tree passes once its rate is this unlikely to be poor, which takes 43 wins in a row. It is set aside at the second.
DOUBT, HOPELESS = 0.01, 0.9
# Earlier wins stand in for at most so many: those of its options, and those with the same things in the same roles.
CREDIT_OF_OPTIONS, CREDIT_OF_THINGS = 23, 10
# Each tree of this task that won and was set aside all the same had its chance to pass by luck, and takes this many.
LUCK = 7


class Record:
    """The checks of one tree: the lengths of its wins, and the number of its losses."""

    def __init__(self) -> None:
        self.lengths: list[int] = []
        self.losses = 0

    @property
    def is_hopeless(self) -> bool:
        return self.losses > 0 and self._doubt(0) > HOPELESS

    def suffices(self, credit: int, horizon: int, n_lucky: int) -> bool:
        """`credit` is void after a loss, and where an episode may run out of time."""
        is_sound = self.lengths and not self.losses and has_time_to_spare(self.lengths, horizon)
        return self._doubt((credit if is_sound else 0) - LUCK * min(n_lucky, 3)) <= DOUBT

    def _doubt(self, extra_wins: int) -> float:
        """The chance that its success rate is poor, from a uniform prior."""
        return float(betainc(1 + max(len(self.lengths) + extra_wins, 0), 1 + self.losses, POOR_RATE))
