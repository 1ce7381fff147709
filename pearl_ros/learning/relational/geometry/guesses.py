"""Frames that are guessed from the ranges of the variables and the parameters, before anything has been moved."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.learning.relational.geometry.axes import ABSENT, Axes, overlap
from pearl_ros.learning.relational.geometry.frame import Frame
from pearl_ros.learning.relational.geometry.history import History

# Sensors and skills mostly share a unit, or differ by a power of ten.
DECIMAL_SCALES = (1.0, 1e-3, 1e-2, 1e3, 1e2, 1e-1, 1e1)
# Readings may lie beyond a parameter's range by this share of it.
MARGIN = 0.25
MIN_OVERLAP = 0.4
SHARE_COVERED, MIN_EPISODES = 0.88, 8


def guessed_frames(history: History, axes: Axes) -> list[Frame]:
    """The likelier first."""
    return list(
        filter(None, [_in_decimal_units(history, axes), _by_bounds(history, axes), _by_readings(history, axes)])
    )


def _framed(history: History, axes: Axes, scale: Floats, shift: Floats, weight: Floats) -> Frame | None:
    """The plane is that of the first two axes which have variables, if one label has both.

    Places have a third axis if every skill that is aimed has one, and things are scattered along it too.
    """
    weight = exclusive(weight) * history.as_coordinate
    order = np.argsort(weight.max(axis=1) == 0, kind="stable")
    axes, weight = axes.taken(order), weight[order]
    if not weight.any():
        return None
    has_second = len(order) > 1 and weight[1].any() and (axes.slot[:, :2] != ABSENT).all(axis=1).any()
    follows, origin = np.zeros((len(axes.slot), *weight.shape), bool), np.full(len(order), ABSENT)
    planar, landing = 1 + int(has_second), np.zeros(len(order))
    if has_second and len(order) > 2 and ((axes.slot[:, 0] != ABSENT) == (axes.slot[:, 2] != ABSENT)).all():
        scattered = history.scattered & history.resting
        planar += int(3 * np.count_nonzero(scattered & (weight[2] > 0)) >= np.count_nonzero(scattered) >= 3)
    return Frame(axes, planar, scale[order], shift[order], weight, axes.low, axes.high, origin, follows, landing)


def exclusive(weight: Floats) -> Floats:
    """A variable lies along one axis, so one that fits better takes from the others."""
    return np.asarray(weight**3 / np.maximum(weight.max(axis=0), 1e-9) ** 2)


def fit_of_ranges(history: History, low: Floats, high: Floats, scale: Floats, shift: Floats) -> Floats:
    """For each axis and variable, how well the variable's range would fit the axis; zero if it would not."""
    low, high = low[:, None], high[:, None]
    seen = np.quantile(history.seen, [0.01, 0.99], axis=0)[:, None] * scale + shift
    inside = (low - MARGIN * (high - low) <= seen.min(axis=0)) & (seen.max(axis=0) <= high + MARGIN * (high - low))
    least, most = np.sort(history.bounds[:, None] * scale + shift, axis=0)
    shared = overlap(least, most, low, high)
    is_wider = most - least > high - low
    fit = np.where(shared >= MIN_OVERLAP, shared**2, MIN_OVERLAP**2 * is_wider)
    # Bounds that were pooled over variables tell of the unit, but not which axis each is on.
    pooled = np.where(fit.max(axis=0) > 0, np.maximum(fit.max(axis=0), MIN_OVERLAP), 0.0)
    return np.asarray(inside * history.resting * np.where(history.declared, fit, pooled))


def _in_decimal_units(history: History, axes: Axes) -> Frame | None:
    ones = np.ones((len(axes.low), len(history.width)))
    for scale in DECIMAL_SCALES:
        weight = fit_of_ranges(history, axes.low, axes.high, scale * ones, 0 * ones)
        best = (weight * history.as_coordinate).max(axis=1)
        if best[:2].min() > (MIN_OVERLAP**2 / 2 if scale == 1 else 0.5) or (scale == 1 and best.max() > 0.8):
            return _framed(history, axes, scale * ones, 0 * ones, weight)
    return None


def _by_bounds(history: History, axes: Axes) -> Frame | None:
    """Any variable may span any axis."""
    has_range = history.bounds[1] > history.bounds[0]
    scale = axes.width[:, None] / np.where(has_range, history.width, 1.0)
    weight = np.ones_like(scale) * (history.resting & has_range)
    return _framed(history, axes, scale, axes.low[:, None] - scale * history.bounds[0], weight)


def _by_readings(history: History, axes: Axes) -> Frame | None:
    """Things are scattered over most of the workspace, so in time each variable's readings span its axis."""
    count = len(history.starts)
    if count < MIN_EPISODES:
        return None
    least, most = history.starts.min(axis=0), history.starts.max(axis=0)
    scattered = history.scattered & (most > least)
    scale = axes.width[:, None] * SHARE_COVERED / np.where(scattered, (most - least) * (count + 1) / (count - 1), 1.0)
    scale[:, ~scattered] = 1.0
    shift = (axes.low + axes.high)[:, None] / 2 - scale * (least + most) / 2
    return _framed(history, axes, scale, shift, np.ones_like(scale) * (history.resting & scattered))
