"""Drawing in a world's own units, with the origin top left and y downwards."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw

FLOOR, WALL, AGENT, GOAL = "#f7f5f0", "#3b4252", "#1f6fd0", "#8fd19e"

_OVERSAMPLING = 2  # Pillow draws no smooth edges of its own


class Canvas:
    """A picture of the rectangle from (0, 0) to (width, height), whose longer side has `pixels` pixels."""

    def __init__(self, width: float = 1.0, height: float = 1.0, pixels: int = 480) -> None:
        self._scale = _OVERSAMPLING * pixels / max(width, height)
        self._image = Image.new("RGB", (round(width * self._scale), round(height * self._scale)), FLOOR)
        self._draw = ImageDraw.Draw(self._image)

    def polygons(self, polygons: Iterable[ArrayLike], colour: str = WALL) -> None:
        for corners in polygons:
            self._draw.polygon((np.ravel(corners) * self._scale).tolist(), fill=colour)

    def square(self, centre: Sequence[float], half_side: float, colour: str) -> None:
        self._draw.rectangle(self._around(centre, half_side), fill=colour)

    def disc(self, centre: Sequence[float], radius: float, colour: str) -> None:
        self._draw.ellipse(self._around(centre, radius), fill=colour)

    def text(self, centre: Sequence[float], words: str, height: float) -> None:
        x, y = centre
        self._draw.text((x * self._scale, y * self._scale), words, WALL, anchor="mm", font_size=height * self._scale)

    def pixels(self) -> NDArray[np.uint8]:
        return np.array(self._image.reduce(_OVERSAMPLING))

    def _around(self, centre: Sequence[float], radius: float) -> list[float]:
        x, y = centre
        return [side * self._scale for side in (x - radius, y - radius, x + radius, y + radius)]
