"""A goal, as users give it."""

from __future__ import annotations

from typing import Any

import numpy as np

from pearl_ros.abstraction.signature import Signature
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.errors import PearlError


def read_goal(goal: Any, signature: Signature) -> StateSet:
    """A `gymnasium.spaces.Box`, or anything else with `low` and `high`, over the signature's variables."""
    names = signature.names
    if not (hasattr(goal, "low") and hasattr(goal, "high")):
        raise PearlError(f"goal must be a gymnasium.spaces.Box over {', '.join(names)}, not {repr(goal)[:60]}.")
    low, high = np.array(goal.low, np.float64).ravel(), np.array(goal.high, np.float64).ravel()
    if not len(low) == len(high) == len(names):
        given = len(low) if len(low) != len(names) else len(high)
        raise PearlError(f"A goal has {len(names)} values at each end ({', '.join(names)}), not {given}.")
    for variable, least, most in zip(signature.variables, low, high, strict=True):
        if not least <= most:
            raise PearlError(
                f"The goal's {variable.name} runs from {least:g} to {most:g}; give numbers, the lower first."
            )
        if most < variable.low or least > variable.high:
            raise PearlError(
                f"The goal's {variable.name}, {least:g} to {most:g}, is outside the observation space ({variable})."
            )
    return StateSet.box(low, high)
