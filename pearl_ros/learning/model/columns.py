"""What the model reads of a state: expressions, worked out for many states side by side."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pearl_ros.abstraction import programs
from pearl_ros.abstraction.arrays import Floats, Ints, kernel
from pearl_ros.abstraction.expressions import Expression, length, variable
from pearl_ros.abstraction.programs import Program, apply_to_one, apply_to_two
from pearl_ros.learning.model.splines import Singles

# The model is in single precision, which must hold the squares of its numbers.
LARGEST = 1e15
# Two columns are the same if they never differ by more than this share of their spread.
SAME = 1e-4


class Recipe(NamedTuple):
    """Programs with their shared parts worked out once, over rows that begin with the variables.

    Each row of `steps` is an operation and the rows of its two operands, and makes the next row. A constant is in
    `constants`, at its step's place. `results` are the rows of the programs' values.
    """

    steps: Ints
    constants: Singles
    results: Ints

    @classmethod
    def of(cls, wanted: Sequence[Program], n_variables: int) -> Recipe:
        rows: dict[tuple[float, int, int, float], int] = {}
        results = []
        for program in wanted:
            stack: list[int] = []
            for code, operand in zip(program[::2], program[1::2], strict=True):
                if code == programs.VARIABLE:
                    stack.append(int(operand))
                    continue
                right = stack.pop() if code >= programs.ADD else 0
                left = stack.pop() if code >= programs.NEGATE else 0
                stack.append(rows.setdefault((code, left, right, operand), n_variables + len(rows)))
            results.append(stack[0])
        table = np.array(list(rows)).reshape(-1, 4)
        return cls(table[:, :3].astype(np.int64), table[:, 3].astype(np.float32), np.array(results, np.int64))


class Columns(NamedTuple):
    """The variables, the features, the sizes of both, and the lengths of neighbouring pairs of variables.

    The variables and the features are the first `n_plain`. An `echo` is a variable that always equals a feature. The
    `recipe` works it out from that, so that the two never drift apart.
    """

    expressions: list[Expression]
    n_plain: int
    echoes: list[int]
    recipe: Recipe

    @classmethod
    def of(cls, names: list[str], features: Sequence[Expression], states: Floats) -> Columns:
        """`states`, one in each row, show which variables are echoes."""
        plain = [Expression(name, variable(index)) for index, name in enumerate(names)]
        lengths = [
            Expression(f"distance(({first.text}, {second.text}), (0, 0))", length([first.program, second.program]))
            for first, second in itertools.pairwise(plain)
        ]
        echoes: dict[Program, Program] = {}
        for feature in features:
            if (echo := equal_variable(feature, states)) is None:
                plain.append(feature)
            elif echo not in feature.variables:
                echoes[variable(echo)] = feature.program
        sizes = [Expression(f"abs({each.text})", length([each.program])) for each in plain]
        expressions = plain + sizes + lengths
        recipe = Recipe.of([_replaced(each.program, echoes) for each in expressions], len(names))
        return cls(expressions, len(plain), [int(index) for _, index in echoes], recipe)


def equal_variable(feature: Expression, states: Floats) -> int | None:
    """The first variable that equals `feature` in all of `states`."""
    errors = np.abs(states - programs.values_of(programs.stacked([feature.program]), states)).max(axis=0)
    return next(iter(np.flatnonzero(errors < SAME * states.std(axis=0)).tolist()), None)


def _replaced(program: Program, replacements: dict[Program, Program]) -> Program:
    instructions = zip(program[::2], program[1::2], strict=True)
    return tuple(number for each in instructions for number in replacements.get(each, each))


@kernel
def work_out(recipe: Recipe, states: Singles, centre: Singles, gain: Singles, columns: Singles) -> None:
    """Write each result, less `centre` and times `gain`. A state is a column. An undefined result counts as 0."""
    count, lanes = states.shape
    made = np.empty((len(recipe.steps), lanes), np.float32)
    for step in range(len(made)):
        out, (code, first, second) = made[step], recipe.steps[step]
        left = states[first] if first < count else made[first - count]
        right = states[second] if second < count else made[second - count]
        # The usual operations have loops of their own, which the vector units can run.
        if code == programs.CONSTANT:
            for lane in range(lanes):
                out[lane] = recipe.constants[step]
        elif code == programs.ABS:
            for lane in range(lanes):
                out[lane] = abs(left[lane])
        elif code == programs.HYPOT:
            for lane in range(lanes):
                out[lane] = np.sqrt(left[lane] * left[lane] + right[lane] * right[lane])
        elif code in (programs.ADD, programs.SUBTRACT):
            sign = np.float32(1 if code == programs.ADD else -1)
            for lane in range(lanes):
                out[lane] = left[lane] + sign * right[lane]
        elif code == programs.MULTIPLY:
            for lane in range(lanes):
                out[lane] = left[lane] * right[lane]
        elif code == programs.DIVIDE:
            for lane in range(lanes):
                out[lane] = left[lane] / right[lane]
        elif code < programs.ADD:
            for lane in range(lanes):
                out[lane] = apply_to_one(code, np.float64(left[lane]))
        else:
            for lane in range(lanes):
                out[lane] = apply_to_two(code, np.float64(left[lane]), np.float64(right[lane]))
    for column, row in enumerate(recipe.results):
        out, own = columns[column], states[row] if row < count else made[row - count]
        shift, scale = centre[column], gain[column]
        for lane in range(lanes):
            value = own[lane] if abs(own[lane]) <= np.float32(LARGEST) else np.float32(0)
            out[lane] = (value - shift) * scale
