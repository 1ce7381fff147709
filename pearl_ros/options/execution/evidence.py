"""When a chain has proved itself.

A chain can fail by ending an episode badly or by running out of time. Where no episode has ever ended badly, the time
that it has to spare says far more than a count of wins does, so a few runs are enough. Elsewhere only the count helps.
"""

from __future__ import annotations

import math
from statistics import fmean, pstdev

from pearl_ros.options.library import Library
from pearl_ros.options.settings import OptionSettings

# A chain that succeeds no more often than this must not pass, however many are tried.
POOR_RATE = 0.9
# There is time to spare if a run that is longer than the mean by these standard deviations and this share would fit.
DEVIATIONS, SHARE = 5.0, 0.25
NEW_GROUND = 3
# Half the checks do after this many times `fewest_checks` were won before, if the task took so few episodes to learn.
GOOD_RECORD, KNOWN_GROUND = 4, 3


class Evidence:
    """The checks of one task: the lengths of the present chain's wins, and how earlier chains failed."""

    def __init__(self, settings: OptionSettings) -> None:
        self._settings = settings
        self._lengths: list[int] = []
        self._losses = self._stalls = self._won_steps = 0

    @property
    def has_won(self) -> bool:
        return bool(self._lengths)

    def note_win(self, steps: int) -> None:
        self._lengths.append(steps)
        self._won_steps += steps

    def note_failure(self, stalled: bool) -> None:
        """A run that was cut for stalling might yet have won, so it counts for less."""
        self._lengths = []
        self._stalls += stalled
        self._losses += not stalled

    def suffices(self, steps: int, library: Library) -> bool:
        """After `steps` in the task."""
        lengths, most, fewest = self._lengths, self._settings.checks, self._settings.fewest_checks
        if not lengths:
            return False
        episodes_spent = math.ceil((steps - self._won_steps) / fmean(lengths))
        if library.is_risky or (1 + SHARE) * fmean(lengths) + DEVIATIONS * pstdev(lengths) > library.horizon:
            needed = most
        elif library.streak - len(lengths) >= GOOD_RECORD * fewest and episodes_spent <= KNOWN_GROUND:
            needed = math.ceil(fewest / 2)
        else:
            # Ground that had to be explored is still thinly known, so as many steps go into checks as went into that.
            needed = max(fewest, min(episodes_spent, NEW_GROUND * fewest))
        return len(lengths) >= min(needed, most) + self._stalls + math.log1p(self._losses) / -math.log(POOR_RATE)
