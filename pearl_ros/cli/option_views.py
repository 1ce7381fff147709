"""The answers of `pearl query` about CHiRP's options."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from pearl_ros.abstraction.signature import Signature
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.cli import query_views
from pearl_ros.cli.query_views import View
from pearl_ros.errors import PearlError, did_you_mean
from pearl_ros.nodes.serving.option_answers import ChainAnswers, Shelf
from pearl_ros.options.words import describe_option
from pearl_ros.plurals import counted
from pearl_ros.policy.option import Option, OptionSignature


def overview(shelf: Shelf) -> View:
    universal, listed = shelf.library.universal, _listing(shelf, shelf.library.all_options)
    chain = [option.number for option in shelf.chain]
    lines = [
        f"{counted(len(listed.lines), 'option')}, over {counted(universal.n_abstract_states, 'abstract state')}",
        f"State: {', '.join(map(str, universal.signature.variables))}",
        f"Actions: {', '.join(map(str, universal.signature.labels))}",
        *listed.lines,
        f"The last task's chain: {', '.join(map(str, shelf.chain if shelf.library.bound else chain)) or 'none'}",
    ]
    data = {"n_abstract_states": universal.n_abstract_states, "signature": universal.signature}
    return View(lines, data | {"options": listed.data, "chain": chain})


def decision(shelf: Shelf, state: Sequence[float]) -> View:
    listed, answers = _listing(shelf, shelf.applicable(state)), ChainAnswers()
    lines = ["Options that can start here:", *listed.lines] if listed.lines else ["No option can start here."]
    if not shelf.chain:
        return View(lines, {"applicable": listed.data})
    answers.serve(shelf)
    option, answer = answers.decide(state)
    lines += [f"The last task's chain follows option {option.number} here.", *query_views.answer_view(answer).lines]
    return View(lines, {"applicable": listed.data, "option": option.number, **dict(answer)})


def plan(shelf: Shelf, state: Sequence[float], goal: str) -> View:
    steps = shelf.plan(state, parse_goal(goal, shelf.library.universal.signature))
    listed, complete = _listing(shelf, steps), all(isinstance(step, Option) for step in steps)
    heading = "Plan:" if complete else "Plan, with bridges that have yet to be learnt:"
    heading = heading if steps else "The goal holds already."
    return View([heading, *listed.lines], {"plan": listed.data, "complete": complete})


def policy(shelf: Shelf) -> View:
    """The rules of each option in the last task's chain, and of its ways back."""
    if shelf.chain and shelf.library.bound:  # they share one tree
        rules = query_views.policy(shelf.chain[0].spacat)
        data = [{"option": shelf.chain[0].number, "rules": rules.data}]
        return View([f"{', '.join(map(str, shelf.chain))}:", *rules.lines], data)
    lines, data = [], []
    for option in (*shelf.chain, *shelf.ways_back):
        rules = query_views.policy(option.spacat)
        lines += [f"Option {option.number}{'' if option in shelf.chain else ', a way back'}: {option}", *rules.lines]
        data.append({"option": option.number, "rules": rules.data})
    return View(lines or ["There is no chain yet."], data)


def tree(shelf: Shelf) -> View:
    """The universal CAT, which has no policy of its own."""
    return query_views.tree(shelf.library.universal, with_actions=False)


def parse_goal(text: str, signature: Signature) -> StateSet | str:
    """A box from `row=29..30, in_taxi=0`, in which other variables may have any value. Or else an expression."""
    if re.search(r"[<>(]|[=!]=|\b(and|or|not)\b", text) or text.strip() in signature.names:
        return text
    names = signature.names
    low, high = np.full(len(names), -np.inf), np.full(len(names), np.inf)
    for part in text.split(","):
        name, _, values = (word.strip() for word in part.partition("="))
        try:
            ends = [float(end) for end in re.split(r"\.\.", values, maxsplit=1)]
        except ValueError:
            raise PearlError(f"{text[:80]!r} is not a goal; write it as {names[0]}=0..1,{names[-1]}=1") from None
        if name not in names:
            raise PearlError(f"the goal names an unknown variable {name!r}. {did_you_mean(name, names)}")
        low[names.index(name)], high[names.index(name)] = ends[0], ends[-1]
    return StateSet.box(low, high)


def _listing(shelf: Shelf, options: Sequence[Option | OptionSignature]) -> View:
    lines, data = [], []
    for option in options:
        fields: dict[str, Any] = {"number": None, "description": describe_option(shelf.library.universal, option)}
        if isinstance(option, Option):
            fields = {name: getattr(option, name) for name in ("number", "description", "steps", "tasks", "failures")}
            lines.append(f"{option.number:6}: {option}  (tasks: {len(option.tasks)})")
        else:
            lines.append(f"bridge: {fields['description']}")
        for name in ("initiation", "termination"):
            boxes = zip(*getattr(option, name), strict=True)
            fields[name] = [{"low": low.tolist(), "high": high.tolist()} for low, high in boxes]
        data.append(fields)
    return View(lines, data)
