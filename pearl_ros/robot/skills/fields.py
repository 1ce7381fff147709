"""Taking one number out of a message, by a path such as `pose.position.x`, `position[elbow]` or `data == open`."""

import math
import re
from collections.abc import Callable
from typing import Any

from pearl_ros.errors import PearlError, did_you_mean
from pearl_ros.robot.skills.interfaces import YAW, Slot, Step, find_type, slots_along, split_path

_NAME_LISTS = ("name", "joint_names")


class OtherJoints(LookupError):
    """The message is about other joints, as when several drivers share `joint_states`."""


def number_reader(message_type: Any, text: str) -> tuple[Callable[[Any], float], Slot]:
    """What takes one number out of a message, and that number's type.

    It raises IndexError if a list is too short, OtherJoints, or PearlError if a place in a list changes its name.
    """
    path, equals, wanted = (part.strip() for part in text.partition("=="))
    by_name = re.fullmatch(r"(.+)\[(?!-?\d+\])([^\[\]]+)\]", path)
    steps = split_path(f"{by_name[1]}[0]" if by_name else path)
    slots = slots_along(message_type, steps)
    names = _names_beside(message_type, steps, slots)
    if by_name and not names:
        raise PearlError(f"the items of {by_name[1]} have no names; choose one by its place, as in {by_name[1]}[0]")
    item = _item(steps, names, by_name and by_name[2].strip("'\"")) if names else lambda it: _follow(it, steps)
    if equals:
        if slots[-1].is_list or "string" not in slots[-1].type:
            raise PearlError(f"{path} is {slots[-1]}, not text; observe it as it is, and compare it in an expression")
        return lambda message: float(item(message) == wanted.strip("'\"")), Slot("boolean")
    if not slots[-1].is_number:
        raise PearlError(f"{path} is {slots[-1]}, not a number or a bool. {_cure(path, slots[-1])}".strip())

    def read(message: Any) -> float:
        value = item(message)
        return float(value[0] if isinstance(value, bytes) else value)

    return read, slots[-1]


def name_list_of(message_type: Any) -> str:
    """The field that names the items of the lists beside it; empty if there is none."""
    fields = message_type.get_fields_and_field_types()
    return next((name for name in _NAME_LISTS if fields.get(name) == "sequence<string>"), "")


def _names_beside(message_type: Any, steps: list[Step], slots: list[Slot]) -> list[Step]:
    """The path to the names of the list that `steps` ends in; empty if it has none."""
    if not isinstance(steps[-1], int) or steps[-2] in _NAME_LISTS:
        return []
    name_list = name_list_of(find_type(slots[-3].type, "topic") if len(steps) > 2 else message_type)
    return [*steps[:-2], name_list] if name_list else []


def _item(steps: list[Step], names_path: list[Step], name: str | None) -> Callable[[Any], Any]:
    """Reads the item of that name or, without one, the item at the path's place, which has to keep its name."""
    place, first_name = int(steps[-1]), ""

    def by_name(message: Any) -> Any:
        names = list(_follow(message, names_path))
        if name not in names:
            raise OtherJoints(f"its latest message has no '{name}'. {did_you_mean(str(name), names)}")
        return _follow(message, [*steps[:-1], names.index(name)])

    def by_place(message: Any) -> Any:
        nonlocal first_name
        if place < len(names := _follow(message, names_path)):
            first_name = first_name or names[place]
            if names[place] != first_name:
                raise PearlError(
                    f"{steps[-2]}[{place}] is '{first_name}' in one message and '{names[place]}' in another; "
                    f"choose by name, as in {steps[-2]}[{first_name}]"
                )
        return _follow(message, steps)

    return by_name if name else by_place


def _follow(value: Any, steps: list[Step]) -> Any:
    for step in steps:
        if isinstance(step, int):
            value = value[step]
        else:
            value = _yaw(value) if step == YAW and not hasattr(value, YAW) else getattr(value, step)
    return value


def _yaw(turn: Any) -> float:
    return math.atan2(2 * (turn.w * turn.z + turn.x * turn.y), turn.w**2 + turn.x**2 - turn.y**2 - turn.z**2)


def _cure(path: str, slot: Slot) -> str:
    if slot.is_list:
        return f"Choose an item, as in {path}[0]."
    if slot.is_message:
        return f"Choose from: {', '.join(find_type(slot.type, 'topic').get_fields_and_field_types())}."
    return f"Compare it, as in '{path} == open'." if "string" in slot.type else ""
