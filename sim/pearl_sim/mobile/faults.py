"""Ways in which a real base's sensors fail, or merely fall short, for rehearsing on the virtual one."""

import math
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

PlanarPose = tuple[float, float, float]
Ranges = NDArray[np.float32]

Fault = Literal[
    "zero_scan",
    "infinite_scan",
    "too_near_scan",
    "nan_scan",
    "blind_ahead",
    "frozen_scan",
    "silent_scan",
    "frozen_odometry",
    "silent_odometry",
    "position_jump",
    "heading_jump",
]
FAULTS: tuple[Fault, ...] = get_args(Fault)

_POSITION_JUMP, _HEADING_JUMP = 1.0, 1.0  # metres and radians


class Sensors:
    """Turns what perfect sensors would report into what these do. Set `fault` to begin one, and to None to end it.

    Args:
        bearings: Of the lidar's beams, anticlockwise from straight ahead.
        range_min: Nearer things give no return, as +inf.
        dropped: The share of beams that are lost at random, as NaN.
        mast: The bearing and the width of a sector that is always hidden.
    """

    def __init__(
        self, bearings: NDArray[np.float64], range_min: float, dropped: float = 0.0, mast: tuple[float, float] = (0, 0)
    ) -> None:
        self.fault: Fault | None = None
        self._range_min, self._dropped = range_min, dropped
        self._off_ahead = np.abs(np.angle(np.exp(1j * bearings)))
        self._hidden = np.abs(np.angle(np.exp(1j * (bearings - mast[0])))) < mast[1] / 2
        self._rng = np.random.default_rng(0)
        self._last_ranges: Ranges | None = None
        self._last_true: PlanarPose = (0.0, 0.0, 0.0)
        self._reported: PlanarPose = (0.0, 0.0, 0.0)

    def scan(self, ranges: Ranges) -> Ranges | None:
        ranges = ranges.copy()
        ranges[ranges < self._range_min] = math.inf
        ranges[self._rng.random(len(ranges)) < self._dropped] = math.nan
        ranges[self._hidden] = 0.0
        match self.fault:
            case "silent_scan":
                return None
            case "frozen_scan" if self._last_ranges is not None:
                return self._last_ranges
            case "zero_scan":
                ranges[:] = 0.0
            case "infinite_scan":
                ranges[:] = math.inf
            case "too_near_scan":
                ranges[:] = self._range_min / 2
            case "nan_scan":  # but for a few beams behind
                ranges[self._off_ahead < math.radians(170)] = math.nan
            case "blind_ahead":
                ranges[self._off_ahead < math.radians(60)] = math.inf
        self._last_ranges = ranges
        return ranges

    def odometry(self, pose: PlanarPose) -> PlanarPose | None:
        """A jump happens once, and ends its fault. What a frozen odometry misses is lost for good."""
        (last_x, last_y, last_yaw), (x, y, yaw) = self._last_true, self._reported
        self._last_true = pose
        if self.fault != "frozen_odometry":
            step = complex(pose[0] - last_x, pose[1] - last_y) * np.exp(1j * (yaw - last_yaw))
            x, y, yaw = x + float(step.real), y + float(step.imag), yaw + pose[2] - last_yaw
        if self.fault == "position_jump":
            x, self.fault = x + _POSITION_JUMP, None
        elif self.fault == "heading_jump":
            yaw, self.fault = yaw + _HEADING_JUMP, None
        self._reported = x, y, yaw
        return None if self.fault == "silent_odometry" else self._reported
