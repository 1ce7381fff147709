"""Drawing in a world's own units, with the origin top left and y downwards."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw

FLOOR, WALL, AGENT, GOAL = "#f7f5f0", "#3b4252", "#1f6fd0", "#8fd19e"

_OVERSAMPLING = 2  # Pillow draws no smooth edges of its own


class Canvas:
    """A picture of the rectangle whose top left corner is `origin` and whose longer side has `pixels` pixels."""

    def __init__(
        self, width: float = 1.0, height: float = 1.0, pixels: int = 480, origin: Sequence[float] = (0.0, 0.0)
    ) -> None:
        self._origin = origin
        self._scale = _OVERSAMPLING * pixels / max(width, height)
        self._image = Image.new("RGB", (round(width * self._scale), round(height * self._scale)), FLOOR)
        self._draw = ImageDraw.Draw(self._image)

    def polygons(self, polygons: Iterable[ArrayLike], colour: str = WALL) -> None:
        for corners in polygons:
            self._draw.polygon(self._place(corners), fill=colour)

    def rectangle(self, left: float, top: float, right: float, bottom: float, colour: str) -> None:
        self._draw.rectangle(self._place([left, top, right, bottom]), fill=colour)

    def line(self, points: ArrayLike, width: float, colour: str) -> None:
        self._draw.line(self._place(points), colour, round(width * self._scale))

    def square(self, centre: Sequence[float], half_side: float, colour: str) -> None:
        self._draw.rectangle(self._around(centre, half_side), fill=colour)

    def disc(self, centre: Sequence[float], radius: float, colour: str) -> None:
        self._draw.ellipse(self._around(centre, radius), fill=colour)

    def text(self, centre: Sequence[float], words: str, height: float) -> None:
        x, y = self._place(centre)
        self._draw.text((x, y), words, WALL, anchor="mm", font_size=height * self._scale)

    def pixels(self) -> NDArray[np.uint8]:
        return np.array(self._image.reduce(_OVERSAMPLING))

    def _around(self, centre: Sequence[float], radius: float) -> list[float]:
        x, y = centre
        return self._place([x - radius, y - radius, x + radius, y + radius])

    def _place(self, points: ArrayLike) -> list[float]:
        return list(map(float, ((np.reshape(points, (-1, 2)) - self._origin) * self._scale).flat))
