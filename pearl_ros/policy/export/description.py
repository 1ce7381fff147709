"""A policy as plain rules. This is the JSON export, and what the other exports are written from.

The file is a JSON object with these keys:

- `format_version`: 1.
- `variables` and `labels`: the state's variables, and the actions with their parameters' limits. An infinite bound is
  the text `Infinity` or `-Infinity`.
- `spaces`: the environment's observation and action spaces.
- `trees`: one for a policy, or one for each leg of a chain. A tree has `features`, `classifiers` and `rules`, which the
  classes below describe. A feature that is not a number counts as low. A parameter's sum is kept within its limits.
- `legs`, `precision` and `escape`: for a chain, when each leg gives way, and when a rule's later actions are tried.

runtime.py shows how to act by all of these.
"""

from __future__ import annotations

import math
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict
from pydantic_core import to_json

from pearl_ros.abstraction import programs, words
from pearl_ros.abstraction.action_table import NO_ANCHOR
from pearl_ros.abstraction.signature import Label, Variable
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.abstraction.state_tree import GRID, LEAF, RBF_SVM
from pearl_ros.envs.adapter import Adapter
from pearl_ros.policy import escape
from pearl_ros.policy.chain import Position

_OPERATIONS = {
    getattr(programs, name.upper()): name
    for names in (
        ("constant", "variable", "negate", "not", "abs", "sqrt", "sin", "cos", "add", "subtract", "multiply"),
        ("divide", "power", "min", "max", "hypot", "atan2", "less", "at_most", "equal", "and", "or"),
    )
    for name in names
}


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True)


class Instruction(_Part):
    """Pushes a `constant`, or the `variable` with that index, or works on the top `takes` values of the stack."""

    operation: str
    takes: int = 0
    operand: float | None = None


class Feature(_Part):
    name: str
    program: list[Instruction]


class Bound(_Part):
    """`low` <= the column < `high`. A tree's columns are the variables and then its features."""

    column: int
    low: float | None = None
    high: float | None = None


class Side(_Part):
    """The classifier with that index chooses `side`."""

    classifier: int
    side: int


class Duel(_Part):
    """A vote for the first of two sides if the decision is positive, and otherwise for the second."""

    sides: tuple[int, int]
    intercept: float
    weights: list[float]
    vectors: list[list[float]] | None = None


class Classifier(_Part):
    """An SVM's split. It is linear, or with `scales` it has an RBF kernel, and a weight for each of its vectors."""

    n_sides: int
    duels: list[Duel]
    scales: list[float] | None = None


class Value(_Part):
    """A parameter: a draw from `low` to `high` if they differ, plus the column `anchor` if there is one."""

    low: float
    high: float
    anchor: int | None = None


class Action(_Part):
    label: int
    parameters: list[Value]


class Rule(_Part):
    """Exactly one of a tree's rules holds in any state. Its first action is the greedy one, and a chain has more."""

    leaf: int
    text: str
    share: float
    bounds: list[Bound]
    sides: list[Side]
    actions: list[Action]


class Tree(_Part):
    features: list[Feature]
    classifiers: list[Classifier]
    rules: list[Rule]

    def columns_used(self) -> set[int]:
        """Those that its rules test or are anchored at."""
        anchors = {value.anchor for rule in self.rules for action in rule.actions for value in action.parameters}
        return {bound.column for rule in self.rules for bound in rule.bounds} | {a for a in anchors if a is not None}


Box = list[tuple[int, float | None, float | None]]  # variables, each with its least and greatest value


class Leg(_Part):
    """An option in a chain. It is over once the state is in one of the `ends` of a leg that is `ahead`.

    If the state leaves its `context` for that of a leg that is `apart`, the first leg for that context takes over.
    """

    option: int
    text: str
    context: Box
    ends: list[Box]
    ahead: list[int]
    apart: list[int]


class Escape(_Part):
    """When a chain tries another action than the greedy one. See `pearl_ros.policy.escape`."""

    noise: list[float]
    radius: list[float]
    max_repeats: int
    max_circling: int
    longest_escape: int


class Description(_Part):
    """A single policy has one tree. A chain has one for each of its `legs`.

    For a leg's boxes, each variable whose `precision` is not zero is rounded to a multiple of one over that.
    """

    format_version: Literal[1] = 1
    variables: tuple[Variable, ...]
    labels: tuple[Label, ...]
    spaces: dict[str, Any]
    trees: list[Tree]
    legs: list[Leg] | None = None
    precision: list[float] = []
    escape: Escape | None = None

    @property
    def labels_used(self) -> list[int]:
        return sorted({action.label for tree in self.trees for rule in tree.rules for action in rule.actions})

    def json_text(self) -> str:
        return to_json(self.model_dump(exclude_none=True), indent=1, inf_nan_mode="strings").decode() + "\n"


def describe_policy(spacat: SpaCat, adapter: Adapter) -> Description:
    return Description(**dict(spacat.signature), spaces=adapter.stored_spaces(), trees=[_tree(spacat, False)])


def describe_chain(start: Position, adapter: Adapter) -> Description:
    chain, count = start.chain, len(start.chain.legs)
    if chain.legs[0].leaves:  # options that are bound to things share one tree
        return describe_policy(chain.spacats[0], adapter)
    contexts = [option.context for option in chain.legs]
    legs = [
        Leg(
            option=option.number,
            text=option.description,
            context=_boxes(context)[0],
            ends=_boxes(chain.ends[leg]),
            ahead=[later % count for later in chain.ahead[leg]],
            apart=[other for other in range(count) if not contexts[other].meets(context).any()],
        )
        for leg, (option, context) in enumerate(zip(chain.legs, contexts, strict=True))
    ]
    return Description(
        **dict(adapter.signature),
        spaces=adapter.stored_spaces(),
        trees=[_tree(spacat, True) for spacat in chain.spacats],
        legs=legs,
        precision=start.precision.tolist(),
        escape=Escape(
            noise=start.cursor.noise.tolist(),
            radius=start.cursor.radius.tolist(),
            max_repeats=escape.MAX_REPEATS,
            max_circling=escape.MAX_CIRCLING,
            longest_escape=escape.LONGEST_ESCAPE,
        ),
    )


def _boxes(states: StateSet) -> list[Box]:
    boxes = np.stack([states.low, states.high], axis=-1).tolist()
    return [
        [(index, _finite(low), _finite(high)) for index, (low, high) in enumerate(box) if np.isfinite(box[index]).any()]
        for box in boxes
    ]


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


class _Path(NamedTuple):
    bounds: dict[int, tuple[float, float]]
    sides: list[Side]


def _tree(spacat: SpaCat, with_escapes: bool) -> Tree:
    tree = spacat.tree
    paths, classifiers = {0: _Path({}, [])}, list[Classifier]()
    for node in np.flatnonzero(tree.kind != LEAF)[np.argsort(tree.depths()[tree.kind != LEAF], kind="stable")].tolist():
        numbers, path = tree.coefficients[tree.split_start[node] :], paths.pop(node)
        for side, child in enumerate(tree.children(node)):
            if tree.kind[node] != GRID:
                paths[child] = path._replace(sides=[*path.sides, Side(classifier=len(classifiers), side=side)])
                continue
            bounds = dict(path.bounds)
            for bit in range(len(tree.children(node)).bit_length() - 1):
                column, threshold = int(numbers[2 * bit]), float(numbers[2 * bit + 1])
                low, high = bounds.get(column, (-math.inf, math.inf))
                bounds[column] = (max(low, threshold), high) if side >> bit & 1 else (low, min(high, threshold))
            paths[child] = path._replace(bounds=bounds)
        if tree.kind[node] != GRID:
            classifiers.append(_classifier(spacat, node))
    rules = [
        Rule(
            leaf=rule.leaf,
            text=str(rule),
            share=rule.share,
            bounds=[
                Bound(column=column, low=_finite(low), high=_finite(high))
                for column, (low, high) in paths[rule.leaf].bounds.items()
            ],
            sides=paths[rule.leaf].sides,
            actions=[_action(spacat, row) for row in _rows(spacat, rule.leaf, with_escapes)],
        )
        for rule in words.rules(spacat)
        if all(low < high for low, high in paths[rule.leaf].bounds.values())
    ]
    features = [_feature(*each) for each in zip(spacat.feature_names, tree.features.tolist(), strict=True)]
    return Tree(features=features, classifiers=classifiers, rules=rules)


def _feature(name: str, program: list[float]) -> Feature:
    instructions = [
        Instruction(
            operation=_OPERATIONS[code],
            takes=(code >= programs.NEGATE) + (code >= programs.ADD),
            operand=operand if code < programs.NEGATE else None,
        )
        for code, operand in zip(program[::2], program[1::2], strict=True)
        if code != programs.END
    ]
    return Feature(name=name, program=instructions)


def _classifier(spacat: SpaCat, node: int) -> Classifier:
    """From the coefficients as `Split` lays them out."""
    tree, width = spacat.tree, len(spacat.signature.variables)
    numbers, n_sides = iter(tree.coefficients[tree.split_start[node] :]), int(tree.n_children[node])

    def take(count: int) -> list[float]:
        return np.fromiter(numbers, np.float64, count).tolist()

    scales, duels = take(width) if tree.kind[node] == RBF_SVM else None, []
    for sides in ((first, second) for first in range(n_sides) for second in range(first + 1, n_sides)):
        if scales is None:
            duels.append(Duel(sides=sides, weights=take(width), intercept=take(1)[0]))
        else:
            n_vectors, intercept = take(2)
            rows = [take(width + 1) for _ in range(int(n_vectors))]
            weights, vectors = [row[-1] for row in rows], [row[:-1] for row in rows]
            duels.append(Duel(sides=sides, intercept=intercept, weights=weights, vectors=vectors))
    return Classifier(n_sides=n_sides, duels=duels, scales=scales)


def _rows(spacat: SpaCat, leaf: int, with_escapes: bool) -> list[int]:
    """The greedy action's row, then those that the escape rule gives, until it comes round to the first again."""
    rows = [spacat.best_action(leaf)]
    while with_escapes and (row := escape.escape_row(spacat.actions, leaf, len(rows))) != rows[0]:
        rows.append(row)
    return rows


def _action(spacat: SpaCat, row: int) -> Action:
    table, label, values = spacat.actions, int(spacat.actions.label[row]), []
    for column, parameter in enumerate(spacat.signature.labels[label].parameters):
        low, high, anchor = float(table.low[row, column]), float(table.high[row, column]), table.anchor[row, column]
        if spacat.sampling == "midpoint":
            low = high = low + (math.floor((high - low + 1) / 2) if parameter.integer else 0.5 * (high - low))
        values.append(Value(low=low, high=high, anchor=None if anchor == NO_ANCHOR else int(anchor)))
    return Action(label=label, parameters=values)
