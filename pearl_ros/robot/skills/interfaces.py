"""Finding installed message, service and action types by name, and the fields within them."""

import importlib
import re
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from pearl_ros.errors import PearlError, did_you_mean
from pearl_ros.robot.skills.description import Kind

YAW = "yaw"  # stands for a whole quaternion, as if it were one of its fields
QUATERNION = "geometry_msgs/Quaternion"
FLOATS = ("float", "double", "long double")
INTEGERS = {
    **{f"int{bits}": (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (0, 2**bits - 1) for bits in (8, 16, 32, 64)},
    "octet": (0, 255),
    "boolean": (0, 1),
}

_FOLDERS = {"topic": "msg", "service": "srv", "action": "action"}
_MAX_INDEX = 9_999

Step = str | int  # a field's name, or a place in a list


class Slot(NamedTuple):
    """The type of a field. `length` is that of a fixed array, and `limit` the most items that any list may have."""

    type: str
    is_list: bool = False
    length: int | None = None
    limit: int = _MAX_INDEX + 1

    @classmethod
    def read(cls, text: str) -> "Slot":
        """From rosidl's words for it, such as `double[36]` or `sequence<geometry_msgs/Pose, 3>`."""
        if array := re.fullmatch(r"(.+)\[(\d+)\]", text):
            return cls(array[1], True, int(array[2]), int(array[2]))
        if sequence := re.fullmatch(r"sequence<(.+?)(?:, (\d+))?>", text):
            return cls(sequence[1], True, None, int(sequence[2] or _MAX_INDEX + 1))
        return cls(text)

    @property
    def is_message(self) -> bool:
        return "/" in self.type and not self.is_list

    @property
    def is_number(self) -> bool:
        return not self.is_list and (self.type in FLOATS or self.type in INTEGERS)

    def __str__(self) -> str:
        return f"a list of {self.type}" if self.is_list else f"a {self.type}"


def find_type(name: str, kind: Kind) -> Any:
    """The class of `geometry_msgs/msg/Pose`, or `geometry_msgs/Pose`. Only a package of ROS types is ever imported."""
    folder = _FOLDERS[kind]
    if not (parts := re.fullmatch(r"/?(\w+)/(?:(\w+)/)?(\w+)", name.strip(), re.ASCII)):
        raise PearlError(f"expected a type such as my_robot/{folder}/Name, not {name!r}")
    package, given_folder, short = parts.groups()
    if given_folder not in (None, folder):
        raise PearlError(
            f"'{kind}' needs a type under {folder}/, not {name}. Did you mean '{package}/{folder}/{short}'?"
        )
    if not _has_types(package, folder):
        installed = {path.parents[1].name for root in sys.path for path in _type_modules(Path(root), f"*/{folder}")}
        raise PearlError(
            f"no package {package} with {folder} types is installed; source its workspace. "
            f"{did_you_mean(package, installed)}"
        )
    module = importlib.import_module(f"{package}.{folder}")
    known = [each for each in vars(module) if each[0].isupper() and "_" not in each]
    if short not in known:
        choices = [f"{package}/{folder}/{each}" for each in known]
        raise PearlError(f"there is no type {name}. {did_you_mean(f'{package}/{folder}/{short}', choices)}")
    return getattr(module, short)


def type_name(interface: Any) -> str:
    """As the graph gives it: `geometry_msgs/msg/Pose`."""
    return "/".join([*interface.__module__.split(".")[:2], interface.__name__])


def split_path(path: str) -> list[Step]:
    """`poses[0].position.x`, which may also be written `poses.0.position.x`."""
    if not re.fullmatch(r"\w+(\.\w+|\[\d+\])*", path, re.ASCII):
        raise PearlError(f"expected a field such as pose.position.x or position[2], not {path!r}")
    return [int(word) if word.isdigit() else word for word in re.findall(r"\w+", path)]


def slots_along(message_type: Any, steps: list[Step]) -> list[Slot]:
    """The type of what each step arrives at."""
    slot, slots = Slot(type_name(message_type)), []
    fields = message_type.get_fields_and_field_types()
    for place, step in enumerate(steps):
        so_far = ".".join(map(str, steps[:place])) or slot.type
        if slot.is_list:
            if not isinstance(step, int) or step >= slot.limit:
                raise PearlError(f"{so_far} is {slot}; choose an item from [0] to [{slot.limit - 1}]")
            slot = Slot(slot.type)
        elif not slot.is_message:
            raise PearlError(f"{so_far} is {slot}, which has no '{step}'")
        else:
            if place:
                fields = find_type(slot.type, "topic").get_fields_and_field_types()
            fields = fields | ({YAW: "double"} if slot.type.replace("/msg/", "/") == QUATERNION else {})
            if step not in fields:
                cure = did_you_mean(step, fields) if fields else "It has none."
                raise PearlError(f"{so_far} has no field '{step}'. {cure}")
            slot = Slot.read(fields[step])
        slots.append(slot)
    return slots


def _has_types(package: str, folder: str) -> bool:
    """Looks without importing: a run folder may be a stranger's, and importing a module runs its code."""
    spec = None if package.startswith("_") else find_spec(package)
    return any(any(_type_modules(Path(root), folder)) for root in (spec and spec.submodule_search_locations) or ())


def _type_modules(root: Path, folder: str) -> Iterator[Path]:
    return root.glob(f"{folder}/_[a-z]*.py")
