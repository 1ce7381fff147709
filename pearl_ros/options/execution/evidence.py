"""When a chain has proved itself.

A chain can fail by ending an episode badly or by running out of time. Where no episode has ever ended badly, the time
that it has to spare says far more than a count of wins does, so a few runs are enough. Elsewhere only the count helps.

A chain must win `checks` greedy episodes in a row if an episode has ever ended badly, or its runs come near the time
limit. Otherwise it needs a third of that, less one for every three that earlier chains have won in a row, down to
`fewest_checks`, or to twice that where a context can be left in several ways. Each failure in the task raises the
count, and one that follows a win halves the earlier chains' record.
"""

from __future__ import annotations

import math
from statistics import fmean, stdev

from scipy.special import stdtrit

from pearl_ros.options.library import Library
from pearl_ros.options.settings import OptionSettings

# A chain that succeeds no more often than this must not pass, however many are tried.
POOR_RATE = 0.9
# There is time to spare if, going by the runs so far, only this share of runs would not fit with a margin on top.
LATE_RUNS, MARGIN = 1e-3, 0.25
# With time to spare this share of the checks is enough. A check that an earlier chain won counts as this much of one.
WITH_TIME_TO_SPARE, EARLIER_WIN = 1 / 3, 1 / 3


class Evidence:
    """The checks of one task: the lengths of the present chain's wins, and how earlier chains failed."""

    def __init__(self, settings: OptionSettings, library: Library) -> None:
        self._settings, self._library = settings, library
        self._lengths: list[int] = []
        self._losses = self._stalls = 0

    @property
    def has_won(self) -> bool:
        return bool(self._lengths)

    def note_win(self, steps: int) -> None:
        self._lengths.append(steps)
        self._library.streak += 1

    def note_failure(self, stalled: bool) -> None:
        """A run that was cut for stalling might yet have won, so it counts for less."""
        if self.has_won:  # a chain that fails at once misleads nobody, so it does not spoil the record
            self._library.streak //= 2
        self._lengths = []
        self._stalls += stalled
        self._losses += not stalled

    def suffices(self) -> bool:
        lengths, library, needed = self._lengths, self._library, float(self._settings.checks)
        if not lengths:
            return False
        if not library.is_risky and has_time_to_spare(lengths, library.horizon):
            eased = WITH_TIME_TO_SPARE * needed - EARLIER_WIN * (library.streak - len(lengths))
            # A slip may lead where no option is, which spare time does not make up for.
            needed = min(needed, max(eased, self._settings.fewest_checks * (2 if library.is_forked else 1)))
        return len(lengths) >= needed + self._stalls + math.log1p(self._losses) / -math.log(POOR_RATE)


def has_time_to_spare(lengths: list[int], horizon: int) -> bool:
    """Whether the upper end of Student's prediction interval for the next run fits, with the margin."""
    count = len(lengths)
    spread = stdtrit(count - 1, 1 - LATE_RUNS) * stdev(lengths) * math.sqrt(1 + 1 / count) if count > 1 else 0.0
    return bool((1 + MARGIN) * fmean(lengths) + spread <= horizon)
