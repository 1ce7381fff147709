"""Solid things that an environment shows in RViz."""

from collections.abc import Sequence
from typing import NamedTuple


class Block(NamedTuple):
    """One of the boxes that `env.unwrapped.blocks()` lists. Lengths are metres."""

    name: str
    centre: Sequence[float]  # x, y, z
    size: Sequence[float]  # along x, y, z
    colour: str  # a name or #rrggbb, as in CSS
    orientation: Sequence[float] = (0.0, 0.0, 0.0, 1.0)  # a quaternion: x, y, z, w
