"""`pearl query`: ask a SPA-CAT or an option library, live or stored, about a state or about itself."""

from __future__ import annotations

import os
import re
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pearl_ros.errors import PearlError

if TYPE_CHECKING:
    from pearl_ros.abstraction.spacat import SpaCat
    from pearl_ros.nodes.serving.option_answers import Shelf

# Lets a negative number through as a value.
QUERY_SETTINGS = {"ignore_unknown_options": True}

_NAMESPACE = "namespace:="


def query(
    words: Annotated[list[str] | None, typer.Argument(metavar="[RUN] [VALUE]...", show_default=False)] = None,
    state: Annotated[str | None, typer.Option(metavar="VALUES", help="A state, such as 0.1,0.1,0,0.")] = None,
    rules: Annotated[bool, typer.Option("--rules", help="Print the policy, one rule for each abstract state.")] = False,
    tree: Annotated[bool, typer.Option("--tree", help="Print the whole tree.")] = False,
    options: Annotated[bool, typer.Option("--options", help="List CHiRP's options.")] = False,
    goal: Annotated[
        str | None,
        typer.Option(metavar="GOAL", help="Plan from the state to a box such as row=29..30, or to an expression."),
    ] = None,
    namespace: Annotated[str, typer.Option(metavar="NAME", help="The live graph's namespace.")] = "",
    timeout: Annotated[float, typer.Option(min=0, help="Seconds to wait for the live graph.")] = 10.0,
    as_json: Annotated[bool, typer.Option("--json", help="Print the answer as JSON.")] = False,
) -> None:
    """Ask the running abstraction server, or the run folder RUN, what the agent makes of a state and would do there.

    With no state, give an overview. RUN needs no ROS.
    """
    values = []
    for word in words or []:
        if word.startswith(_NAMESPACE):
            namespace = word.removeprefix(_NAMESPACE)
        elif re.match(r"--?[a-z]", word) and not _is_numbers(word):
            raise PearlError(f"there is no option {word}; see pearl query --help")
        else:
            values.append(word)
    is_run = values and (os.path.isdir(values[0]) or not _is_numbers(values[0]))
    run = values.pop(0) if is_run else None
    numbers = _parse_state(" ".join([state or "", *values])) if state is not None or values else None
    if (numbers is not None) + rules + tree + options > 1:
        raise PearlError("ask one thing at a time: a state, --rules, --tree or --options")
    if goal is not None and numbers is None:
        raise PearlError("--goal needs the state to plan from; add --state VALUES")
    if run and namespace:
        raise PearlError("give a run folder or a namespace, not both")

    from pearl_ros.cli import option_views, query_views
    from pearl_ros.nodes.serving.option_answers import Shelf

    known: Any = _stored(run) if run else _live(namespace, timeout)
    has_options = isinstance(known, Shelf)
    if (options or goal is not None) and not has_options:
        raise PearlError("this is a PEARL agent, which has no options; train with a configuration that has a stream")
    views = option_views if has_options else query_views
    if numbers is not None:
        view = views.decision(known, numbers) if goal is None else option_views.plan(known, numbers, goal)
    else:
        view = views.tree(known) if tree else views.policy(known) if rules else views.overview(known)
    print(view.json() if as_json else "\n".join(view.lines))


def _stored(run: str) -> SpaCat | Shelf:
    from pearl_ros.nodes.serving.option_answers import knowledge_of
    from pearl_ros.runs.folder.run_folder import RunFolder

    return knowledge_of(RunFolder.open(run).load_agent())


def _live(namespace: str, timeout: float) -> SpaCat | Shelf:
    if not find_spec("rclpy"):
        raise PearlError("ROS is not installed here, so there is no live graph; give a run folder: pearl query RUN")
    from pearl_ros.nodes.serving.live_tree import fetch_knowledge

    return fetch_knowledge(namespace, timeout)


def _parse_state(text: str) -> list[float]:
    try:
        return [float(word) for word in re.findall(r"[^\s,\[\]()]+", text)]
    except ValueError:
        raise PearlError(f"{text.strip()[:80]!r} is not a state; give numbers, such as 0.1,0.1,0,0") from None


def _is_numbers(text: str) -> bool:
    try:
        _parse_state(text)
    except PearlError:
        return False
    return True
