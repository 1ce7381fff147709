"""Nav2's map format: a YAML file and the image that it names."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pearl_sim.core import keywords
from pearl_sim.core.map_files import FIRST_RULES, MapPath, active_rules, read_lines
from pearl_sim.core.rectangles import rectangles
from pearl_sim.core.yaml_text import parse_yaml
from pearl_sim.mobile.map_image import free_and_occupied

_KEYS = ("image", "resolution", "origin", "negate", "occupied_thresh", "free_thresh")
_MODES = ("trinary", "scale", "raw")
_NEGATE = dict.fromkeys(("0", "false", "no", "n", "off"), False) | dict.fromkeys(("1", "true", "yes", "y", "on"), True)


@dataclass(frozen=True, eq=False)
class Nav2Map:
    """`free[row, column]`, with row 0 at the bottom. `origin` is the pose of that cell's bottom-left corner.

    A cell that is neither `free` nor `occupied` is unknown.
    """

    path: str
    free: NDArray[np.bool_]
    resolution: float
    origin: tuple[float, float, float]
    occupied: NDArray[np.bool_]

    def to_metres(self, columns: ArrayLike, rows: ArrayLike) -> NDArray[np.float64]:
        """Points of the grid, counted in cells from the origin, as (x, y) along the last axis."""
        x, y, yaw = self.origin
        points = (np.asarray(columns) + 1j * np.asarray(rows)) * self.resolution * np.exp(1j * yaw)
        return np.stack([x + points.real, y + points.imag], axis=-1)

    def cropped(self) -> "Nav2Map":
        """The least rectangle that holds the free cells, with one cell that is not free all round it."""
        rows, columns = np.flatnonzero(self.free.any(axis=1)), np.flatnonzero(self.free.any(axis=0))
        free = np.pad(self.free[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1], 1)
        occupied = np.pad(self.occupied, 1)[rows[0] : rows[-1] + 3, columns[0] : columns[-1] + 3]
        x, y = self.to_metres(columns[0] - 1, rows[0] - 1).tolist()
        return Nav2Map(self.path, free, self.resolution, (x, y, self.origin[2]), occupied)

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
    negate = _NEGATE.get(str(data["negate"]).lower().removesuffix(".0"))
    if negate is None:
        raise ValueError(f"{path}: negate: expected 0, 1, false or true, not {data['negate']!r}")
    mode = str(data.get("mode") or "trinary").lower()
    if mode not in _MODES:
        raise ValueError(f"{path}: mode: expected one of {', '.join(_MODES)}, not {data['mode']!r}")

    by_first_rules = active_rules.get() == FIRST_RULES
    try:
        image = Path(path).parent / os.path.expanduser(str(data["image"]))
        free, walls = free_and_occupied(image, mode, negate, free_below, occupied, exact_grey=by_first_rules)
    except ValueError as error:
        raise ValueError(f"{path}: image: {error}") from None
    turn = math.remainder(yaw, math.tau)
    if not by_first_rules and abs(turn) * math.hypot(*free.shape) > 0.5:  # it would move a cell
        raise ValueError(
            f"{path}: origin: the yaw is {yaw:g}, which RViz applies and AMCL ignores, so they disagree on where the "
            "walls are; set it to 0, and give positions as AMCL reports them"
        )
    if not free.any():
        raise ValueError(f"{path}: the map has no free cell; check negate, free_thresh and mode against the image")
    return Nav2Map(str(path), free[::-1], resolution, (x, y, turn if by_first_rules else 0.0), walls[::-1]).cropped()


def _read_keys(path: MapPath) -> dict[str, Any]:
    if str(path).lower().endswith((".pgm", ".png", ".bmp", ".jpg", ".jpeg")):
        raise ValueError(f"{path}: this is the map's image; give the YAML file that names it")
    data = parse_yaml("\n".join(read_lines(path)), path)
    missing = [key for key in _KEYS if not isinstance(data, dict) or data.get(key) is None]
    if missing:
        raise ValueError(f"{path}: a Nav2 map needs {', '.join(missing)}; give the YAML file that the map saver wrote")
    return data
