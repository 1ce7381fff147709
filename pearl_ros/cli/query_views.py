"""The answers of `pearl query`, as lines for people and as JSON for programs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic_core import to_json

from pearl_ros.abstraction.signature import Parameter
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.words import Rule, rules
from pearl_ros.nodes.serving import answers
from pearl_ros.plurals import counted

_OVERVIEW_RULES = 10


class View(NamedTuple):
    lines: list[str]
    data: Any

    def json(self) -> str:
        return to_json(self.data, inf_nan_mode="null").decode()


def decision(spacat: SpaCat, state: Sequence[float]) -> View:
    return answer_view(answers.decide(spacat, state))


def answer_view(answer: answers.Decision) -> View:
    where, action = answer.abstract_state, answer.action
    grounded = f"({', '.join(f'{value:.4g}' for value in answer.parameters)})" if answer.parameters else ""
    lines = [
        *([f"Unfamiliar: {answer.message}"] if answer.unfamiliar else []),
        f"Abstract state {where.id}: {where.description}",
        *(["  (approximate: the bounding box of an SVM region)"] if where.approximate else []),
        *(f"  {_interval(interval)}" for interval in (*where.intervals, *where.features)),
        f"Action: {action.description}, grounded as {action.name}{grounded}",
        "Q-values:",
        *(f"  {each.q:10.4g}  {each.description}" for each in answer.alternatives),
    ]
    return View(lines, answer)


def overview(spacat: SpaCat) -> View:
    signature, busiest = spacat.signature, rules(spacat)[:_OVERVIEW_RULES]
    lines = [
        f"{counted(spacat.n_abstract_states, 'abstract state')}, {counted(len(spacat.actions.q), 'abstract action')}",
        f"State: {', '.join(map(str, signature.variables))}",
        f"Actions: {', '.join(map(str, signature.labels))}",
        "Rules, by share of steps (--rules for all):",
        *map(_rule, busiest),
    ]
    data = {"n_abstract_states": spacat.n_abstract_states, "signature": signature}
    return View(lines, data | {"rules": [rule._asdict() for rule in busiest]})


def policy(spacat: SpaCat) -> View:
    every_rule = rules(spacat)
    return View([_rule(rule) for rule in every_rule], [rule._asdict() for rule in every_rule])


def tree(spacat: SpaCat, with_actions: bool = True) -> View:
    """Depth first, each node under its parent."""
    lines, nodes = [], []
    pending = [(0, 0)]
    while pending:
        node, depth = pending.pop()
        state, actions = answers.abstract_state(spacat, node), answers.abstract_actions(spacat, node)
        actions = actions if with_actions else []
        choice = f" → {actions[0].description}  (Q {actions[0].q:.4g})" if actions else ""
        lines.append(f"{'  ' * depth}{node}: {state.description}{choice}")
        nodes.append(dict(state) | {"parent": int(spacat.tree.parent[node]), "actions": actions})
        pending += [(child, depth + 1) for child in reversed(spacat.tree.children(node))]
    return View(lines, nodes)


def _rule(rule: Rule) -> str:
    return f"{rule.share:6.1%}  {rule}"


def _interval(interval: Parameter) -> str:
    if interval.low == interval.high:
        return f"{interval.name} = {interval.low:g}"
    return f"{interval.name} from {interval.low:g} to {interval.high:g}"
