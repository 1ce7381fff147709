"""A policy as one Python file that needs NumPy alone. Users' names are in it only as literals and comments."""

from __future__ import annotations

import ast
import builtins
import inspect
import keyword
import math
from collections.abc import Iterator, Sequence
from pprint import pformat
from typing import Any

import numpy as np

from pearl_ros.envs.adapter import Adapter
from pearl_ros.policy.decide import policy_rng
from pearl_ros.policy.export import runtime
from pearl_ros.policy.export.description import Action, Description, Feature, Rule, Value
from pearl_ros.policy.export.names import Identifiers, one_line

_HEAD = '''"""A policy that was learnt by pearl_ros. It needs NumPy alone.

    policy = make_policy()  # a fresh one for each episode
    action = policy(observation)

The rules come first, the most used at the top. Each has its short form above it, and the share of steps taken by it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np'''

_SINGLE = '''def make_policy():
    """A function from an observation to an action. Take a fresh one for each episode."""
    draws = Draws(SEED)
    return lambda observation: act(SKILLS, rules(state_of(observation)), draws)'''

_CHAIN = '''def make_policy():
    """A function from an observation to an action. Take a fresh one for each episode."""
    draws, escape, leg = Draws(SEED), Escape(**ESCAPE), 0

    def policy(observation):
        nonlocal leg
        state = state_of(observation)
        leg = leg_at(LEGS, leg, state, PRECISION)
        return act(SKILLS, escape.choose(LEGS[leg].rules(state), state, draws), draws)

    return policy'''

_RESERVED = {*keyword.kwlist, *vars(builtins), *vars(runtime), "state", "sides", "CLASSIFIERS"}
_SUM, _PRODUCT, _ATOM = range(3)  # how tightly an expression binds
_INFIX = {"add": ("+", _SUM), "subtract": ("-", _SUM), "multiply": ("*", _PRODUCT)}
_FORMS = {
    "not": "float({} == 0)",
    "atan2": "math.atan2({}, {})",
    "less": "float({} < {})",
    "at_most": "float({} <= {})",
    "equal": "float({} == {})",
    "and": "float({} != 0 and {} != 0)",
    "or": "float({} != 0 or {} != 0)",
}


def python_file(policy: Description, adapter: Adapter) -> str:
    """The source. `adapter` gives the forms of the actions."""
    legs = policy.legs or []
    functions = [f"leg_{index}" for index in range(len(legs))] or ["rules"]
    rules = ["\n".join(_rules(policy, index, function)) for index, function in enumerate(functions)]
    parts = ", ".join(_parts(policy.spaces["observation"], "observation"))
    entry = [f"def state_of(observation):\n    return numbers([{parts}], VARIABLES)", _CHAIN if legs else _SINGLE]

    tables = [f"VARIABLES = {[variable.name for variable in policy.variables]!r}", f"SEED = {int(policy_rng()[0])}"]
    tables += ["SKILLS = {", *(f"    {_skill(policy, label, adapter)}," for label in policy.labels_used), "}"]
    if any(tree.classifiers for tree in policy.trees):
        classifiers = [[each.model_dump(exclude_none=True) for each in tree.classifiers] for tree in policy.trees]
        tables.append(f"CLASSIFIERS = {pformat(classifiers, width=106, compact=True)}")
    if policy.escape:
        tables += [f"PRECISION = {policy.precision}", f"ESCAPE = {dict(policy.escape)!r}", "LEGS = ["]
        for function, leg in zip(functions, legs, strict=True):
            tables.append(
                f"    Leg({function}, context={leg.context}, ends={leg.ends}, ahead={leg.ahead}, apart={leg.apart}),"
            )
        tables.append("]")
    own = [*rules, *entry, "\n".join(tables)]
    return "\n\n\n".join([_HEAD, *own[:-1], *_runtime_for("\n".join(own)), own[-1]]) + "\n"


def _rules(policy: Description, index: int, function: str) -> Iterator[str]:
    tree, identifiers = policy.trees[index], Identifiers(_RESERVED)
    names = [identifiers.new(variable.name, "variable") for variable in policy.variables]
    yield f"def {function}(state):"
    if policy.legs:
        yield f"    # Option {policy.legs[index].option}: {one_line(policy.legs[index].text)}"
        yield "    # A rule's first action is the best. The others are for when that gets nowhere."
    yield f"    {', '.join(names)}{',' * (len(names) == 1)} = state"
    used = tree.columns_used()
    for column, feature in enumerate(tree.features, start=len(names)):
        names.append(identifiers.new(feature.name, "feature"))
        if column in used:
            yield f"    {names[-1]} = feature({_expression(feature, names)})"
    if tree.classifiers:
        yield f"    sides = [side(state, classifier) for classifier in CLASSIFIERS[{index}]]"
    for rule in tree.rules:
        choices = [_choice(policy, action, names) for action in rule.actions]
        answer = f"[{', '.join(choices)}]" if policy.legs else choices[0]
        yield f"\n    # {one_line(rule.text)}  ({rule.share:.1%})"
        if rule is tree.rules[-1]:
            yield f"    return {answer}"
        else:
            yield f"    if {_condition(rule, names)}:\n        return {answer}"


def _condition(rule: Rule, names: Sequence[str]) -> str:
    tests = [f"sides[{each.classifier}] == {each.side}" for each in rule.sides]
    for bound in rule.bounds:
        name = names[bound.column]
        if bound.high is not None:
            tests.append(
                f"{name} < {bound.high!r}" if bound.low is None else f"{bound.low!r} <= {name} < {bound.high!r}"
            )
        elif bound.low is not None:
            tests.append(f"{name} >= {bound.low!r}")
    return " and ".join(tests) or "True"


def _choice(policy: Description, action: Action, names: Sequence[str]) -> str:
    def value(each: Value) -> str:
        number = repr(each.low) if each.low == each.high else f"Between({each.low!r}, {each.high!r})"
        return number if each.anchor is None else f"At({names[each.anchor]}, {number})"

    return _tuple([repr(policy.labels[action.label].name), *map(value, action.parameters)])


def _tuple(items: list[str]) -> str:
    return f"({', '.join(items)}{',' * (len(items) == 1)})"


def _expression(feature: Feature, names: Sequence[str]) -> str:
    stack: list[tuple[str, int]] = []

    def bound(operand: tuple[str, int], tightness: int) -> str:
        return operand[0] if operand[1] >= tightness else f"({operand[0]})"

    for step in feature.program:
        operands = [stack.pop() for _ in range(step.takes)][::-1]
        if step.operand is not None:
            number = repr(step.operand) if math.isfinite(step.operand) else f"float('{step.operand}')"
            stack.append((names[int(step.operand)] if step.operation == "variable" else number, _ATOM))
        elif step.operation == "negate":
            stack.append((f"-{bound(operands[0], _ATOM)}", _ATOM))
        elif step.operation in _INFIX:
            sign, tightness = _INFIX[step.operation]
            stack.append((f"{bound(operands[0], tightness)} {sign} {bound(operands[1], tightness + 1)}", tightness))
        else:
            form = _FORMS.get(step.operation) or f"{step.operation}({', '.join(['{}'] * step.takes)})"
            stack.append((form.format(*(text for text, _ in operands)), _ATOM))
    return stack[0][0]


def _parts(space: dict[str, Any], source: str) -> Iterator[str]:
    """Expressions for the arrays and numbers of a nested observation, in the order of the variables."""
    if "spaces" not in space:
        yield source
    for index, part in enumerate(space.get("spaces", ())):
        yield from _parts(part, f"{source}[{space['keys'][index] if 'keys' in space else index!r}]")


def _skill(policy: Description, label: int, adapter: Adapter) -> str:
    """Each parameter's place in the action is where a change of that parameter shows."""
    parameters, identifiers = policy.labels[label].parameters, Identifiers(_RESERVED)
    names, lows = [identifiers.new(each.name, "parameter") for each in parameters], [each.low for each in parameters]
    changed = [[*lows[:at], each.high, *lows[at + 1 :]] for at, each in enumerate(parameters)]
    form = _form([adapter.action(label, values) for values in (lows, *changed)], names)
    limits = [(each.low, each.high, each.integer) for each in parameters]
    return f"{policy.labels[label].name!r}: Skill({limits}, {' '.join(['lambda', ', '.join(names)]).strip()}: {form})"


def _form(actions: Sequence[Any], names: Sequence[str]) -> str:
    """The source of `actions[0]`, with `names[i]` wherever `actions[i + 1]` differs."""
    first = actions[0]
    if isinstance(first, tuple):
        return _tuple([_form(parts, names) for parts in zip(*actions, strict=True)])
    if isinstance(first, dict):
        return "{" + ", ".join(f"{key!r}: {_form([each[key] for each in actions], names)}" for key in first) + "}"
    rows = [np.ravel(action).tolist() for action in actions]
    items = [
        next((name for name, other in zip(names, others, strict=True) if other != value), repr(value))
        for value, *others in zip(*rows, strict=True)
    ]
    if not isinstance(first, np.ndarray):
        return f"int({items[0]})" if items[0] in names else items[0]
    shape = "" if first.ndim == 1 else f".reshape({first.shape})"
    return f"np.array([{', '.join(items)}], {str(first.dtype)!r}){shape}"


def _runtime_for(source: str) -> list[str]:
    """The definitions of `runtime` that `source` needs, and those that they need."""
    lines = inspect.getsource(runtime).splitlines()
    definitions = {
        ast.unparse(node.targets[0]) if isinstance(node, ast.Assign) else node.name: node
        for node in ast.parse("\n".join(lines)).body
        if isinstance(node, ast.Assign | ast.FunctionDef | ast.ClassDef)
    }
    needed: set[str] = set()
    waiting: list[ast.AST] = [ast.parse(source)]
    for tree in waiting:
        new = ({node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} & definitions.keys()) - needed
        needed |= new
        waiting += [definitions[name] for name in new]
    return ["\n".join(lines[node.lineno - 1 : node.end_lineno]) for name, node in definitions.items() if name in needed]
