"""A picture of a map, placed in the state space so that an abstraction can be drawn over it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Backdrop(NamedTuple):
    """A picture of a map without the agent, which reports draw the policy on.

    An environment returns one from `backdrop(observation=None)`. Where there are several maps, the observation says
    which is meant. By default it is the one that episodes start on.
    """

    image: NDArray[np.uint8]  # rows of RGB pixels, top row first
    across: int  # index of the variable that runs along the width
    down: int  # index of the variable that runs along the height
    extent: tuple[float, float, float, float]  # their values at the left, right, bottom and top edge, as imshow takes


def unit_square(image: NDArray[np.uint8]) -> Backdrop:
    """The backdrop of a polygon world, whose first two variables are x and y from the top left."""
    return Backdrop(image, 0, 1, (0.0, 1.0, 1.0, 0.0))
