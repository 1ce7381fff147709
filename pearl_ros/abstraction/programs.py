"""Expressions over a state in the form that kernels run: a list of instructions for a stack machine.

A program is a row of (code, operand) pairs in postfix order. Programs of several lengths share an array, padded with
END. Features, anchors, goals and a robot's test of success are all programs, so one function gives all their values.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pearl_ros.abstraction.arrays import Floats, tight_kernel

# These numbers are stored with agents. They take no value from the stack, one value, and two values.
END, CONSTANT, VARIABLE = range(3)
NEGATE, NOT, ABS, SQRT, SIN, COS = range(3, 9)
ADD, SUBTRACT, MULTIPLY, DIVIDE, POWER, MIN, MAX, HYPOT, ATAN2, LESS, AT_MOST, EQUAL, AND, OR = range(9, 23)
STACK_SIZE = 64

Program = tuple[float, ...]


def stacked(programs: Sequence[Program]) -> Floats:
    """The programs as the rows of one array."""
    rows = np.zeros((len(programs), max(map(len, programs), default=0)))
    for row, program in zip(rows, programs, strict=True):
        row[: len(program)] = program
    return rows


def is_sound(program: Floats | Program, n_variables: int) -> bool:
    """Whether running `program` stays within the state and the stack, and leaves one value."""
    depth = 0
    for code, operand in zip(program[::2], program[1::2], strict=False):
        if code == END:
            break
        taken = (code >= NEGATE) + int(code >= ADD)
        if code not in range(OR + 1) or depth < taken or (code == VARIABLE and operand not in range(n_variables)):
            return False
        depth += 1 - taken
        if depth > STACK_SIZE:
            return False
    return depth == 1 and len(program) % 2 == 0


def values_of(programs: Floats, states: Floats) -> Floats:
    """For each of `states`, the value of each of `programs`."""
    values = np.empty((len(states), len(programs)))
    _run_all(programs, np.ascontiguousarray(states, np.float64), values)
    return values


@intrinsic
def scratch(_typing_context: Any = None) -> Any:
    """Room for STACK_SIZE numbers on the call stack. Lookups run at every step, and must not allocate."""

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_value_type(types.float64), size=STACK_SIZE)

    return types.CPointer(types.float64)(), generate


@tight_kernel
def run(programs: Floats, row: int, state: Floats) -> float:
    """The value of one program. Truth is 1 and falsehood 0."""
    stack: Any = scratch()
    top = -1
    for at in range(0, programs.shape[1], 2):
        code, operand = int(programs[row, at]), programs[row, at + 1]
        if code == END:
            break
        if code < NEGATE:
            top += 1
            stack[top] = operand if code == CONSTANT else state[int(operand)]
        elif code < ADD:
            stack[top] = apply_to_one(code, stack[top])
        else:
            top -= 1
            stack[top] = apply_to_two(code, stack[top], stack[top + 1])
    return float(stack[0])


@tight_kernel
def apply_to_one(code: int, value: float) -> float:
    if code == NEGATE:
        return -value
    if code == NOT:
        return 1.0 if value == 0 else 0.0
    if code == ABS:
        return abs(value)
    if code == SQRT:
        return float(np.sqrt(value))
    return float(np.sin(value) if code == SIN else np.cos(value))


@tight_kernel
def apply_to_two(code: int, left: float, right: float) -> float:
    if code == ADD:
        return left + right
    if code == SUBTRACT:
        return left - right
    if code == MULTIPLY:
        return left * right
    if code == DIVIDE:
        return left / right
    if code == POWER:
        return float(left**right)
    if code == MIN:
        return min(left, right)
    if code == MAX:
        return max(left, right)
    if code == HYPOT:
        return float(np.sqrt(left * left + right * right))
    if code == ATAN2:
        return float(np.arctan2(left, right))
    if code == LESS:
        holds = left < right
    elif code == AT_MOST:
        holds = left <= right
    elif code == EQUAL:
        holds = left == right
    else:
        holds = (left != 0 and right != 0) if code == AND else (left != 0 or right != 0)
    return 1.0 if holds else 0.0


@tight_kernel
def _run_all(programs: Floats, states: Floats, values: Floats) -> None:
    for index in range(len(states)):
        for row in range(len(programs)):
            values[index, row] = run(programs, row, states[index])
