"""Nav2's map format: a YAML file and the image that it names."""

import math
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from pearl_sim.core import keywords
from pearl_sim.core.map_files import MapPath, read_lines
from pearl_sim.core.rectangles import rectangles

MAX_PIXELS = 25_000_000
_UNKNOWN_GREY = 205  # what map savers write for a cell that was never seen, whatever `free_thresh` they write
_KEYS = ("image", "resolution", "origin", "negate", "occupied_thresh", "free_thresh")
_MODES = ("trinary", "scale", "raw")


@dataclass(frozen=True, eq=False)
class Nav2Map:
    """`free[row, column]`, with row 0 at the bottom. `origin` is the pose of that cell's bottom-left corner."""

    path: str
    free: NDArray[np.bool_]
    resolution: float
    origin: tuple[float, float, float]

    def to_metres(self, columns: ArrayLike, rows: ArrayLike) -> NDArray[np.float64]:
        """Points of the grid, counted in cells from the origin, as (x, y) along the last axis."""
        x, y, yaw = self.origin
        points = (np.asarray(columns) + 1j * np.asarray(rows)) * self.resolution * np.exp(1j * yaw)
        return np.stack([x + points.real, y + points.imag], axis=-1)

    def cropped(self) -> "Nav2Map":
        """The least rectangle that holds the free cells, with one cell that is not free all round it."""
        rows, columns = np.flatnonzero(self.free.any(axis=1)), np.flatnonzero(self.free.any(axis=0))
        free = np.pad(self.free[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1], 1)
        x, y = self.to_metres(columns[0] - 1, rows[0] - 1).tolist()
        return Nav2Map(self.path, free, self.resolution, (x, y, self.origin[2]))

    def outlines(self) -> NDArray[np.float64]:
        """All that is not free, as rectangles of four (x, y) corners."""
        blocks = [block for free, *block in rectangles(self.free) if not free]
        columns, rows, widths, heights = np.array(blocks).T[..., None]
        return self.to_metres(columns + widths * [0, 1, 1, 0], rows + heights * [0, 0, 1, 1])


def read_nav2_map(path: MapPath) -> Nav2Map:
    """Read a `map.yaml`. Unknown cells are not free. ValueError names the file and the key of a mistake."""
    data = _read_keys(path)
    resolution = keywords.number(f"{path}: resolution", data["resolution"])
    if not 0.001 <= resolution <= 10:
        raise ValueError(f"{path}: resolution: expected the metres per pixel, from 0.001 to 10, not {resolution:g}")
    if not isinstance(data["origin"], list) or len(data["origin"]) != 3:
        raise ValueError(f"{path}: origin: expected [x, y, yaw], not {data['origin']!r}")
    x, y, yaw = (keywords.number(f"{path}: origin", value) for value in data["origin"])
    free_below, occupied = (keywords.number(f"{path}: {key}", data[key]) for key in ("free_thresh", "occupied_thresh"))
    if not 0 <= free_below <= occupied <= 1:
        raise ValueError(f"{path}: expected 0 <= free_thresh <= occupied_thresh <= 1, not {free_below} and {occupied}")
    negate = {"0": False, "false": False, "1": True, "true": True}.get(str(data["negate"]).lower().removesuffix(".0"))
    if negate is None:
        raise ValueError(f"{path}: negate: expected 0, 1, false or true, not {data['negate']!r}")
    mode = str(data.get("mode") or "trinary").lower()
    if mode not in _MODES:
        raise ValueError(f"{path}: mode: expected one of {', '.join(_MODES)}, not {data['mode']!r}")

    shade, opaque = _read_image(path, Path(path).parent / Path(str(data["image"])).expanduser())
    if mode == "raw":
        free = (shade == 0) | (shade < 100 * free_below)
    else:
        lightness = 255 - shade if negate else shade
        free = 255 - lightness < 255 * free_below
        if mode == "trinary":
            free &= (np.rint(shade) != _UNKNOWN_GREY) & (np.rint(lightness) != _UNKNOWN_GREY)
    free &= opaque
    if not free.any():
        raise ValueError(f"{path}: the map has no free cell; check negate, free_thresh and mode against the image")
    return Nav2Map(str(path), free[::-1], resolution, (x, y, math.remainder(yaw, math.tau))).cropped()


def _read_keys(path: MapPath) -> dict[str, Any]:
    if str(path).lower().endswith((".pgm", ".png", ".bmp")):
        raise ValueError(f"{path}: this is the map's image; give the YAML file that names it")
    try:
        data = yaml.safe_load("\n".join(read_lines(path)))
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        raise ValueError(f"{place}: this is not valid YAML: {getattr(error, 'problem', error)}") from None
    missing = [key for key in _KEYS if not isinstance(data, dict) or data.get(key) is None]
    if missing:
        raise ValueError(f"{path}: a Nav2 map needs {', '.join(missing)}; give the YAML file that the map saver wrote")
    return data


def _read_image(path: MapPath, file: Path) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Each pixel's shade from 0 to 255, and whether it is opaque."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # our own limit is lower
            image = Image.open(file)
        with image:
            if image.width * image.height > MAX_PIXELS:
                raise ValueError(f"it may have at most {MAX_PIXELS:,} pixels; crop it, or save it coarser")
            if image.mode.startswith("I"):  # 16 bits
                shade = (np.asarray(image) / 257).astype(np.float32)
                return shade, np.ones(shade.shape, bool)
            pixels = np.asarray(image.convert("RGBA"))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise ValueError(f"{path}: image: cannot use {file}: {getattr(error, 'strerror', None) or error}") from None
    return pixels[..., :3].mean(axis=2, dtype=np.float32), pixels[..., 3] == 255
