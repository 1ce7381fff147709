"""When a chain has proved itself."""

from __future__ import annotations

import math

# A chain that succeeds no more often than this must not pass, however often it is tried.
POOR_RATE = 0.9


def wins_needed(checks: int, failures: int) -> int:
    """How many episodes in a row a chain must win, in a task whose earlier chains have failed `failures` times."""
    return checks + math.ceil(math.log1p(failures) / -math.log(POOR_RATE))
