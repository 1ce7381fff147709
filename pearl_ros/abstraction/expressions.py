"""The language of features, goals and a robot's tests, such as `distance(red, blue) < 0.05 and not holding`.

Python's parser reads the text, and its syntax tree is translated into a program. The text is never executed.
"""

from __future__ import annotations

import ast
import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pearl_ros.abstraction import programs
from pearl_ros.abstraction.programs import Program
from pearl_ros.errors import PearlError, did_you_mean

MAX_CHARACTERS = 2000
_ARITHMETIC = {
    ast.Add: programs.ADD,
    ast.Sub: programs.SUBTRACT,
    ast.Mult: programs.MULTIPLY,
    ast.Div: programs.DIVIDE,
    ast.Pow: programs.POWER,
}
_OF_ONE = {"abs": programs.ABS, "sqrt": programs.SQRT, "sin": programs.SIN, "cos": programs.COS}
_OF_SEVERAL = {"min": programs.MIN, "max": programs.MAX}
_FUNCTIONS = (*_OF_ONE, *_OF_SEVERAL, "atan2", "distance")
_CONSTANTS = {"pi": math.pi, "true": 1.0, "false": 0.0}
_AXES = ("x", "y", "z")


class Expression(NamedTuple):
    """A function of the state: `text` is what people read, and `program` what runs."""

    text: str
    program: Program

    def __call__(self, state: ArrayLike) -> float:
        """The value in one state. Truth is 1 and falsehood 0."""
        vector = np.array(state, np.float64, ndmin=2)
        if max(self.variables, default=-1) >= vector.shape[1]:
            raise PearlError(f"A state of {vector.shape[1]} values is too short for {self.text}.")
        return float(programs.values_of(programs.stacked([self.program]), vector)[0, 0])

    @property
    def variables(self) -> list[int]:
        """The indices of the variables that it reads."""
        pairs = zip(self.program[::2], self.program[1::2], strict=True)
        return sorted({int(operand) for code, operand in pairs if code == programs.VARIABLE})


def parse(text: str, names: Sequence[str]) -> Expression:
    """Read `text` as an expression over the variables `names`. Raises PearlError, in one line, if it is not one."""
    if not isinstance(text, str):
        raise PearlError(f"an expression is text, such as 'x > 0.5', not {repr(text)[:60]}.")
    if len(text) > MAX_CHARACTERS:
        raise PearlError(f"an expression has at most {MAX_CHARACTERS:,} characters, and this has {len(text):,}.")
    text = " ".join(text.split())
    try:
        program = _Translator(list(names)).translate(ast.parse(text, mode="eval").body)
    except PearlError:
        raise
    except (SyntaxError, ValueError, OverflowError) as error:
        raise PearlError(f"cannot read '{text}': {getattr(error, 'msg', error)}.") from None
    except (RecursionError, MemoryError):
        program = ()
    if not programs.is_sound(program, len(names)):
        raise PearlError(f"'{text[:60]}…' is nested too deeply.")
    return Expression(text, program)


def constant(value: float) -> Program:
    return (programs.CONSTANT, float(value))


def variable(index: int) -> Program:
    return (programs.VARIABLE, float(index))


def applied(code: int, first: Program, *others: Program) -> Program:
    """The operation `code` on one value, or on several from left to right."""
    if not others:
        return (*first, code, 0.0)
    return functools.reduce(lambda left, right: (*left, *right, code, 0.0), others, first)


def length(components: Sequence[Program]) -> Program:
    """The Euclidean length of a vector."""
    return applied(programs.HYPOT if len(components) > 1 else programs.ABS, *components)


def split_name(name: str) -> tuple[str, str]:
    """The thing and the coordinate that a variable names: `red.x` and `red_x` give `red` and `x`."""
    at = max(name.rfind("."), name.rfind("_"))
    return (name[:at], name[at + 1 :]) if at > 0 else ("", name)


class _Translator:
    def __init__(self, names: list[str]) -> None:
        self._names = names

    def translate(self, node: ast.expr) -> Program:
        match node:
            case ast.Constant(value=int() | float() as value):
                return constant(value)
            case ast.Name() | ast.Attribute():
                return self._named(ast.unparse(node))
            case ast.UnaryOp(op=ast.UAdd()):
                return self.translate(node.operand)
            case ast.UnaryOp(op=ast.USub() | ast.Not()):
                code = programs.NOT if isinstance(node.op, ast.Not) else programs.NEGATE
                return applied(code, self.translate(node.operand))
            case ast.BinOp() if type(node.op) in _ARITHMETIC:
                return applied(_ARITHMETIC[type(node.op)], self.translate(node.left), self.translate(node.right))
            case ast.BoolOp():
                code = programs.AND if isinstance(node.op, ast.And) else programs.OR
                return applied(code, *map(self.translate, node.values))
            case ast.Compare():
                sides = [self.translate(side) for side in (node.left, *node.comparators)]
                tests = list(map(_compared, node.ops, sides, sides[1:]))
                return applied(programs.AND, *tests) if len(tests) > 1 else tests[0]
            case ast.Call(func=ast.Name(id=function), keywords=[]):
                return self._called(function, node.args)
        raise PearlError(
            f"'{ast.unparse(node)}' is not allowed in an expression. Use variables, numbers, + - * / **, "
            f"comparisons, and, or, not, and {', '.join(_FUNCTIONS)}."
        )

    def _named(self, name: str) -> Program:
        if name in self._names:
            return variable(self._names.index(name))
        if name in _CONSTANTS:
            return constant(_CONSTANTS[name])
        raise PearlError(f"unknown variable '{name}'. {did_you_mean(name, self._names)}")

    def _called(self, function: str, arguments: list[ast.expr]) -> Program:
        if function not in _FUNCTIONS:
            raise PearlError(f"unknown function '{function}'. {did_you_mean(function, _FUNCTIONS)}")
        count = 1 if function in _OF_ONE else max(2, len(arguments)) if function in _OF_SEVERAL else 2
        if len(arguments) != count:
            raise PearlError(f"{function} takes {'one value' if count == 1 else 'two values'}, not {len(arguments)}.")
        if function == "distance":
            return self._distance(*arguments)
        return applied({**_OF_ONE, **_OF_SEVERAL, "atan2": programs.ATAN2}[function], *map(self.translate, arguments))

    def _distance(self, first: ast.expr, second: ast.expr) -> Program:
        """Between things, it is over the coordinates that both have. A tuple's go with the other's in order."""
        ours, theirs = self._coordinates(first), self._coordinates(second)
        if isinstance(first, ast.Tuple) or isinstance(second, ast.Tuple):
            pairs = list(zip(ours.values(), theirs.values(), strict=False))
        else:
            pairs = [(ours[axis], theirs[axis]) for axis in ours if axis in theirs]
        if not pairs:
            raise PearlError(f"{ast.unparse(first)} and {ast.unparse(second)} have no coordinate in common.")
        return length([applied(programs.SUBTRACT, *pair) for pair in pairs])

    def _coordinates(self, node: ast.expr) -> dict[str, Program]:
        """Of `(0.5, y)`, of a thing such as `red`, or of some of its axes such as `red.xy`. A yaw is no coordinate."""
        if isinstance(node, ast.Tuple):
            return {str(index): self.translate(part) for index, part in enumerate(node.elts)}
        name, things = ast.unparse(node), dict[str, dict[str, Program]]()
        for index, (thing, axis) in enumerate(map(split_name, self._names)):
            if thing and (axis in _AXES or axis.isdigit()):
                things.setdefault(thing, {})[axis] = variable(index)
        if name in things:
            return dict(sorted(things[name].items(), key=lambda item: item[0].zfill(3)))
        if name in self._names:
            return {"": self._named(name)}
        thing, axes = split_name(name)
        if thing in things and set(axes) <= things[thing].keys():
            return {axis: things[thing][axis] for axis in axes}
        raise PearlError(f"'{name}' has no position. {did_you_mean(name, things or self._names)}")


def _compared(operator: ast.cmpop, left: Program, right: Program) -> Program:
    match operator:
        case ast.Lt() | ast.LtE():
            return applied(programs.LESS if isinstance(operator, ast.Lt) else programs.AT_MOST, left, right)
        case ast.Gt() | ast.GtE():
            return applied(programs.LESS if isinstance(operator, ast.Gt) else programs.AT_MOST, right, left)
        case ast.Eq():
            return applied(programs.EQUAL, left, right)
        case ast.NotEq():
            return applied(programs.NOT, applied(programs.EQUAL, left, right))
    raise PearlError("compare with <, <=, >, >=, == or !=; 'in' and 'is' are not allowed in an expression.")
