"""Features that the rewards point to: the gap between two places, and its direction as seen along a heading.

A place is two neighbouring variables. A point of the plane is held as a complex number, so a rotation is a product.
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
MAX_LEFT = 0.3
# A pair is a cosine and a sine if its length varies by less than this share. A variable may be an angle if it has
# turned by so many radians.
ROUND, MIN_TURN = 0.02, 2.0
_SIGNS = {programs.ADD: "+", programs.SUBTRACT: "-", programs.MULTIPLY: "*", programs.DIVIDE: "/"}


class _Heading(NamedTuple):
    cos: Expression
    sin: Expression
    points: Points


def find_relations(
    names: list[str], before: Floats, after: Floats, actions: Floats, reward: Floats
) -> list[Expression]:
    """From steps, one in each row. There are none unless the distance between two places explains the rewards."""
    variables = [Expression(name, variable(index)) for index, name in enumerate(names)]
    places = [states[:, :-1] + 1j * states[:, 1:] for states in (before, after)]
    if (ends := _paid_gap(*places, reward)) is None:
        return []
    start, end = ends
    gap = [
        variables[end + axis]
        if start is None
        else _joined(variables[end + axis], programs.SUBTRACT, variables[start + axis])
        for axis in (0, 1)
    ]
    texts = ["0, 0" if place is None else ", ".join(names[place : place + 2]) for place in (end, start)]
    distance = Expression("distance(({}), ({}))".format(*texts), length([each.program for each in gap]))
    moves = places[1][:, end] - places[0][:, end] - (0 if start is None else places[1][:, start] - places[0][:, start])
    causes = np.column_stack([np.ones(len(before)), before, actions])
    if (heading := _heading_of(moves, causes, _headings(variables, before, after))) is None:
        return [] if start is None else [*gap, distance]
    (x, y), (cos, sin, _) = gap, heading
    ahead = _joined(_joined(x, programs.MULTIPLY, cos), programs.ADD, _joined(y, programs.MULTIPLY, sin))
    aside = _joined(_joined(y, programs.MULTIPLY, cos), programs.SUBTRACT, _joined(x, programs.MULTIPLY, sin))
    divisor = distance if (echo := equal_variable(distance, before)) is None else variables[echo]
    return [distance, *(_joined(each, programs.DIVIDE, divisor) for each in (ahead, aside)), cos, sin]


def _paid_gap(before: Points, after: Points, reward: Floats) -> tuple[int | None, int] | None:
    """The two places whose distance, with its square and its change, best explains `reward`. None is the origin."""
    count, least, best = before.shape[1], MAX_LEFT * _unexplained(np.ones((len(reward), 1)), reward), None
    apart = [(start, end) for start, end in itertools.combinations(range(count), 2) if end > start + 1]
    for start, end in [*((None, end) for end in range(count)), *apart]:
        old, new = (np.abs(each[:, end] - (0 if start is None else each[:, start])) for each in (before, after))
        left = _unexplained(np.column_stack([np.ones(len(old)), old, new, new**2]), reward)
        if left < least:
            least, best = left, (start, end)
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
    least, best = MAX_LEFT * _unexplained(causes, moves), None
    for heading in headings:
        if (left := _unexplained(causes * heading.points[:, None], moves)) < least:
            least, best = left, heading
    return best


def _unexplained(inputs: Floats | Points, target: Floats | Points) -> float:
    errors = target - inputs @ np.linalg.lstsq(inputs, target, rcond=None)[0]
    return float(np.vdot(errors, errors).real)


def _joined(left: Expression, code: int, right: Expression) -> Expression:
    """Sums and differences are bracketed, so that the text reads the same inside any other."""
    text = f"{left.text} {_SIGNS[code]} {right.text}"
    is_sum = code in (programs.ADD, programs.SUBTRACT)
    return Expression(f"({text})" if is_sum else text, applied(code, left.program, right.program))
