"""Sine, cosine and arc tangent to within 1e-7, as polynomials. The C library's would take most of soccer's time."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from pearl_sim.core.kernel import fused

_Coefficients = tuple[float, ...]


def _fit(function: Callable[[Any], Any], limit: float) -> _Coefficients:
    """Eight coefficients of a polynomial in x² that follows an even function up to `limit`."""
    series = Chebyshev.interpolate(lambda square: function(np.sqrt(square)), 7, domain=[0, limit**2])
    return tuple(map(float, np.real(series.convert(kind=Polynomial).coef)))


_COSINE = _fit(np.cos, math.pi)
_SINE = _fit(lambda x: np.sin(x) / x, math.pi)
_ARC_TANGENT = _fit(lambda x: np.arctan(x) / x, 1.0)


@fused
def _polynomial(c: _Coefficients, x: float) -> float:
    square = x * x
    lower = c[0] + c[1] * x + (c[2] + c[3] * x) * square
    upper = c[4] + c[5] * x + (c[6] + c[7] * x) * square
    return lower + upper * (square * square)


@fused
def wrap(angle: float) -> float:
    """The same direction, in [-π, π]."""
    return float(angle - math.tau * np.rint(angle * (1.0 / math.tau)))


@fused
def direction(angle: float) -> tuple[float, float]:
    """The cosine and the sine."""
    angle = wrap(angle)
    return _polynomial(_COSINE, angle * angle), angle * _polynomial(_SINE, angle * angle)


@fused
def angle_of(x: float, y: float) -> float:
    """atan2(y, x)."""
    ratio = min(abs(x), abs(y)) / max(abs(x), abs(y), 1e-300)
    angle = ratio * _polynomial(_ARC_TANGENT, ratio * ratio)
    angle = math.pi / 2 - angle if abs(y) > abs(x) else angle
    return math.copysign(math.pi - angle if x < 0.0 else angle, y)
