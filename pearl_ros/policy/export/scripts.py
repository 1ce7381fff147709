"""Features and conditions in BehaviorTree.CPP's scripting language, which has arithmetic and no functions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from pearl_ros.policy.export.description import Box, Feature

_MAX_EXPONENT, _MAX_LENGTH = 8, 20_000
_COMPARISONS = {
    "less": "({} < {})",
    "at_most": "({} <= {})",
    "min": "({0} < {1} ? {0} : {1})",
    "max": "({0} > {1} ? {0} : {1})",
}
_FORMS = _COMPARISONS | {
    "negate": "(0.0 - {})",
    "not": "({0} >= 0.0 && {0} <= 0.0)",
    "abs": "({0} < 0.0 ? 0.0 - {0} : {0})",
    "add": "({} + {})",
    "subtract": "({} - {})",
    "multiply": "({} * {})",
    "divide": "({} / {})",
    "equal": "({0} >= {1} && {0} <= {1})",  # the library's == has a tolerance
    "and": "(({0} < 0.0 || {0} > 0.0) && ({1} < 0.0 || {1} > 0.0))",
    "or": "({0} < 0.0 || {0} > 0.0 || {1} < 0.0 || {1} > 0.0)",
}


class Term(NamedTuple):
    """`text` is the value or, if `is_squared`, the square of a length. `constant` is its value, if it has just one."""

    text: str
    is_squared: bool = False
    constant: float | None = None

    @property
    def square(self) -> str:
        return self.text if self.is_squared else f"{self.text} * {self.text}"


def number(value: float) -> str:
    """Always a real, since a blackboard's entry keeps its first type."""
    mantissa, _, exponent = repr(abs(float(value))).partition("e")
    text = f"{mantissa}{'' if '.' in mantissa else '.0'}{exponent and f'e{exponent}'}"
    return f"(-{text})" if value < 0 else text


def term_of(feature: Feature, names: Sequence[str]) -> Term | None:
    """None if the language cannot say it. A length can be compared and not used further, since that needs no root."""
    stack: list[Term] = []
    for step in feature.program:
        operands = [stack.pop() for _ in range(step.takes)][::-1]
        if step.operand is None:
            term = _applied(step.operation, operands)
        elif step.operation == "variable":
            term = Term(names[int(step.operand)])
        else:
            term = Term(number(step.operand), constant=step.operand) if math.isfinite(step.operand) else None
        if term is None or len(term.text) > _MAX_LENGTH:
            return None
        stack.append(term)
    return stack[0]


def _applied(operation: str, operands: list[Term]) -> Term | None:
    if operation == "hypot":
        return Term(f"({' + '.join(each.square for each in operands)})", is_squared=True)
    if any(each.is_squared for each in operands):
        if operation in _COMPARISONS and all(each.is_squared or (each.constant or 0) > 0 for each in operands):
            squares = [f"({each.square})" for each in operands]
            return Term(_FORMS[operation].format(*squares), is_squared=operation in ("min", "max"))
        return None
    if operation == "power" and operands[1].constant in range(1, _MAX_EXPONENT + 1):
        return Term(f"({' * '.join([operands[0].text] * int(operands[1].constant or 0))})")
    return Term(_FORMS[operation].format(*(each.text for each in operands))) if operation in _FORMS else None


def is_number(key: str) -> str:
    """The library's comparisons with NaN all give the same answer, which is not always false."""
    return f"(({key} >= 0.0) != ({key} < 0.0))"


def rounded(text: str) -> str:
    """To the nearest integer: a sum this large has no bits left for a fraction."""
    return f"((({text}) + 6755399441055744.0) - 6755399441055744.0)"


def in_boxes(boxes: Sequence[Box], names: Sequence[str]) -> str:
    def in_box(box: Box) -> str:
        ends = [(names[at], sign, end) for at, low, high in box for sign, end in ((">=", low), ("<=", high))]
        return " && ".join(f"({name} {sign} {number(end)})" for name, sign, end in ends if end is not None) or "1.0"

    return " || ".join(f"({in_box(box)})" for box in boxes) or "0.0"
