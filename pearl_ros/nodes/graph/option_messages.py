"""Between CHiRP's objects and the messages of pearl_interfaces."""

from typing import Any

import numpy as np

from pearl_interfaces import msg
from pearl_ros.abstraction.spacat import SpaCat
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.errors import PearlError
from pearl_ros.nodes.graph.messages import spacat_from_message, spacat_to_message
from pearl_ros.nodes.protocol import check_request_size
from pearl_ros.nodes.serving.option_answers import Shelf
from pearl_ros.options.library import Library, check_option
from pearl_ros.options.roles.library import RoleLibrary
from pearl_ros.options.words import describe_option
from pearl_ros.policy.option import Option, OptionSignature
from pearl_ros.runs.config.stream_tasks import TaskChoice, TaskGoal

BRIDGE = -1
_SAME_FIELDS = ("number", "description", "steps", "final", "failures")


def boxes_to_messages(states: StateSet) -> list[msg.Box]:
    return [msg.Box(low=low.tolist(), high=high.tolist()) for low, high in zip(*states, strict=True)]


def box_from_message(message: msg.Box) -> StateSet | None:
    """None if it was left empty."""
    check_request_size([*message.low, *message.high])
    return StateSet.box(message.low, message.high) if len(message.low) or len(message.high) else None


def goal_from_message(message: Any) -> TaskGoal:
    """Of anything with a `goal` and a `goal_expression`. None if both were left empty."""
    box, text = box_from_message(message.goal), message.goal_expression.strip()
    if box is not None and text:
        raise PearlError("give a goal or a goal_expression, not both")
    return text or box


def option_to_message(universal: SpaCat, option: Option | OptionSignature) -> msg.Option:
    ends = {"initiation": boxes_to_messages(option.initiation), "termination": boxes_to_messages(option.termination)}
    if isinstance(option, OptionSignature):
        return msg.Option(number=BRIDGE, description=describe_option(universal, option), **ends)
    lists = {name: getattr(option, name).tolist() for name in ("entry", "outcome", "effect")}
    return msg.Option(
        tasks=option.tasks,
        leaves=option.leaves,
        **ends,
        **lists,
        **{name: getattr(option, name) for name in _SAME_FIELDS},
    )


def shelf_to_message(shelf: Shelf) -> msg.OptionLibrary:
    library = shelf.library
    policies = {id(option.spacat): option.spacat for option in (*library.options, *library.bound)}
    return msg.OptionLibrary(
        universal=spacat_to_message(library.universal),
        options=[option_to_message(library.universal, option) for option in library.options],
        policies=[spacat_to_message(spacat) for spacat in policies.values()],
        policy_of=[list(policies).index(id(option.spacat)) for option in (*library.options, *library.bound)],
        bound=[option_to_message(library.universal, option) for option in library.bound],
        roles=library.roles.model_dump_json(),
        goal_expression=library.goal_expression,
        chain=[option.number for option in shelf.chain],
        ways_back=[option.number for option in shelf.ways_back],
        bridge_cost=library.bridge_cost,
        **{f"change_{name}": array.ravel().tolist() for name, array in vars(library.changes).items()},
    )


def shelf_from_message(message: msg.OptionLibrary) -> Shelf:
    """Raises PearlError unless the message holds a sound library."""
    library = Library(spacat_from_message(message.universal), message.bridge_cost)
    policies = [spacat_from_message(policy) for policy in message.policies]
    try:
        for name, array in vars(library.changes).items():
            array[:] = np.reshape(getattr(message, f"change_{name}"), array.shape)
        parts = zip([*message.options, *message.bound], message.policy_of, strict=True)
        options, signature = (
            [_option_from_message(each, policies[policy]) for each, policy in parts],
            library.universal.signature,
        )
        for option in options:
            check_option(signature, option)
        library.options, library.bound = options[: len(message.options)], options[len(message.options) :]
        library.roles, library.goal_expression = RoleLibrary.read(message.roles, signature), message.goal_expression
        return Shelf(library, *library.legs(message.chain, message.ways_back))
    except (ValueError, LookupError) as error:
        raise PearlError("the library's parts do not fit together.") from error


def _option_from_message(message: msg.Option, policy: SpaCat) -> Option:
    initiation, termination = (
        StateSet(np.array([box.low for box in boxes]), np.array([box.high for box in boxes]))
        for boxes in (message.initiation, message.termination)
    )
    run = np.array(message.entry), np.array(message.outcome), np.array(message.effect, bool)
    same = {name: getattr(message, name) for name in _SAME_FIELDS}
    return Option(
        initiation, termination, policy, *run, tasks=tuple(message.tasks), leaves=tuple(message.leaves), **same
    )


def task_to_message(choice: TaskChoice) -> msg.Task:
    keywords = [
        msg.TaskKeyword(name=name, text=value)
        if isinstance(value, str)
        else msg.TaskKeyword(name=name, numbers=np.ravel(value).astype(float).tolist())
        for name, value in choice.keywords.items()
    ]
    return msg.Task(number=choice.number, keywords=keywords)


def task_from_message(message: msg.Task) -> TaskChoice:
    def value(keyword: msg.TaskKeyword) -> Any:
        check_request_size(keyword.numbers)
        if bool(keyword.text) == bool(len(keyword.numbers)):
            raise PearlError(f"the keyword {keyword.name!r} needs either numbers or text")
        numbers = [int(number) if number.is_integer() else number for number in keyword.numbers]
        return keyword.text or (numbers[0] if len(numbers) == 1 else numbers)

    check_request_size(message.keywords)
    return TaskChoice(message.number, {keyword.name: value(keyword) for keyword in message.keywords})
