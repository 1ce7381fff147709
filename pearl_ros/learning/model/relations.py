"""Features that the rewards point to: the gap between two places, and its direction, seen along a heading if need be.

A place is two or three neighbouring variables. A point of the plane is a complex number, so a rotation is a product.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pearl_ros.abstraction import programs
from pearl_ros.abstraction.arrays import Floats
from pearl_ros.abstraction.expressions import Expression, applied, length, variable
from pearl_ros.learning.model.columns import equal_variable

Points = NDArray[np.complex128]
# A gap must leave no more than this share of the rewards' variance, and a heading of what is unexplained without it.
MAX_LEFT_BY_GAP, MAX_LEFT_BY_HEADING = 0.1, 0.3
# A pair is a cosine and a sine if its length varies by less than this share. A variable may be an angle if it has
# turned by so many radians.
ROUND, MIN_TURN = 0.02, 2.0
_SIGNS = {programs.ADD: "+", programs.SUBTRACT: "-", programs.MULTIPLY: "*", programs.DIVIDE: "/"}


class Relations(NamedTuple):
    """`covered` are the places and the heading, where the other `features` say all about how they lie to each other."""

    features: list[Expression]
    covered: list[Expression]


class _Gap(NamedTuple):
    """From the place whose variables are `start` to that whose are `end`. With no `start`, it is from the origin."""

    start: range
    end: range

    def of(self, states: Floats) -> Floats:
        return states[:, self.end] - (states[:, self.start] if self.start else 0.0)


class _Heading(NamedTuple):
    cos: Expression
    sin: Expression
    points: Points


def find_relations(names: list[str], before: Floats, after: Floats, actions: Floats, reward: Floats) -> Relations:
    """From steps, one in each row. There are none unless the distance between two places explains the rewards."""
    if (gap := _paid_gap(before, after, reward)) is None:
        return Relations([], [])
    variables = [Expression(name, variable(index)) for index, name in enumerate(names)]
    parts = [variables[end] for end in gap.end]
    for axis, start in enumerate(gap.start):
        parts[axis] = _joined(parts[axis], programs.SUBTRACT, variables[start])
    end, origin = (", ".join([names[index] for index in place] or "0" * len(parts)) for place in (gap.end, gap.start))
    distance = Expression(f"distance(({end}), ({origin}))", length([part.program for part in parts]))
    divisor = distance if (echo := equal_variable(distance, before)) is None else variables[echo]

    moves = (gap.of(after) - gap.of(before))[:, :2] @ np.array([1, 1j])
    causes, features, covered = np.column_stack([np.ones(len(before)), before, actions]), [distance], []
    if heading := _heading_of(moves, causes, _headings(variables, before, after)):
        parts[:2] = _rotated(parts[0], parts[1], heading)
        features += [heading.cos, heading.sin]
        covered = [variables[index] for index in (*gap.start, *gap.end, *heading.cos.variables)] + features[1:]
    return Relations(features + [_joined(part, programs.DIVIDE, divisor) for part in parts], covered)


def _paid_gap(before: Floats, after: Floats, reward: Floats) -> _Gap | None:
    """The one whose length, with its square and its change, best explains `reward`."""
    ones = np.ones((len(reward), 1))
    least, best = MAX_LEFT_BY_GAP * _unexplained(ones, reward) * bool(np.ptp(reward)), None
    for width in (2, 3):
        places = [range(first, first + width) for first in range(before.shape[1] - width + 1)]
        for start, end in itertools.combinations([range(0), *places], 2):
            if start.stop > end.start:
                continue
            gap = _Gap(start, end)
            old, new = (np.linalg.norm(gap.of(states), axis=1) for states in (before, after))
            if (left := _unexplained(np.column_stack([ones, old, new, new**2]), reward)) < least:
                least, best = left, gap
    return best


def _headings(variables: list[Expression], before: Floats, after: Floats) -> Iterator[_Heading]:
    """Every pair that lies on a circle, either way round, and every variable that could be an angle.

    Each comes twice, as a step may follow the heading that it starts with or the one that it ends with.
    """
    for states, (index, own) in itertools.product((before, after), enumerate(variables)):
        if index + 1 < len(variables):
            points = states[:, index] + 1j * states[:, index + 1]
            if np.abs(points).std() < ROUND * points.std():
                yield _Heading(own, variables[index + 1], points)
                yield _Heading(variables[index + 1], own, 1j * points.conj())
        if np.ptp(states[:, index]) > MIN_TURN:
            cos, sin = (
                Expression(f"{name}({own.text})", applied(code, own.program))
                for name, code in (("cos", programs.COS), ("sin", programs.SIN))
            )
            yield _Heading(cos, sin, np.exp(1j * states[:, index]))


def _heading_of(moves: Points, causes: Floats, headings: Iterable[_Heading]) -> _Heading | None:
    """The one in whose frame the `moves` are far nearer to a linear law of their `causes`."""
    least, best = MAX_LEFT_BY_HEADING * _unexplained(causes, moves), None
    for heading in headings:
        if (left := _unexplained(causes * heading.points[:, None], moves)) < least:
            least, best = left, heading
    return best


def _rotated(x: Expression, y: Expression, heading: _Heading) -> list[Expression]:
    """How far a point lies ahead, and how far to the left."""
    x_cos, x_sin, y_cos, y_sin = (
        _joined(part, programs.MULTIPLY, factor) for part in (x, y) for factor in (heading.cos, heading.sin)
    )
    return [_joined(x_cos, programs.ADD, y_sin), _joined(y_cos, programs.SUBTRACT, x_sin)]


def _unexplained(inputs: Floats | Points, target: Floats | Points) -> float:
    errors = target - inputs @ np.linalg.lstsq(inputs, target, rcond=None)[0]
    return float(np.vdot(errors, errors).real)


def _joined(left: Expression, code: int, right: Expression) -> Expression:
    """Sums and differences are bracketed, so that the text reads the same inside any other."""
    text = f"{left.text} {_SIGNS[code]} {right.text}"
    is_sum = code in (programs.ADD, programs.SUBTRACT)
    return Expression(f"({text})" if is_sum else text, applied(code, left.program, right.program))
