"""A `send` as a recipe for messages: constants, and expressions such as `$x` of a skill's parameters."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import least_squares

from pearl_ros.abstraction.expressions import Expression, parse
from pearl_ros.errors import PearlError, did_you_mean
from pearl_ros.robot.skills.description import naming
from pearl_ros.robot.skills.fields import number_reader
from pearl_ros.robot.skills.interfaces import INTEGERS, YAW, Slot, Step, find_type, slots_along, split_path

NOW = "$now"

_TOLERANCE = 1e-4  # within which a number in a message is the one that would have been sent
_TIME, _DURATION = "builtin_interfaces/Time", "builtin_interfaces/Duration"


class _Entry(NamedTuple):
    steps: list[Step]
    slots: list[Slot]
    value: Any  # a constant, NOW or an Expression


class Template:
    """Builds the messages of one call.

    Args:
        message_type: The class of its goal, request or message.
        send: Values by field. A name may be a path, and a value a mapping or a list.
        ranges: The low and high end of each parameter.
        key: What errors call this `send`.
    """

    def __init__(
        self, message_type: Any, send: Mapping[str, Any], ranges: Mapping[str, tuple[float, float]], key: str
    ) -> None:
        self._type, self._names = message_type, list(ranges)
        self.ranges = dict(ranges)
        self.integers: set[str] = set()  # the parameters that go straight into an integer or a bool
        self._singles: set[str] = set()  # and those that go into a float32
        self._entries = []
        for path, value in _leaves("", send):
            with naming(f"{key}.{path}"):
                steps = split_path(path)
                slots = slots_along(message_type, steps)
                self._entries.append(_Entry(steps, slots, self._checked(value, slots[-1])))
        formulas = [entry.value for entry in self._entries if isinstance(entry.value, Expression)]
        used = {self._names[index] for formula in formulas for index in formula.variables}
        for name in self._names:
            if name not in used:
                raise PearlError(f"{key}: the parameter {name} is never sent; give some field the value ${name}")
        with naming(key):
            for ends in zip(*ranges.values(), strict=True) if ranges else [()]:
                self.build(ends, 0.0)

    def build(self, parameters: Sequence[float], now: float) -> Any:
        """The message for these values of the parameters, at this time of the robot's clock."""
        values = [self._representable(*pair) for pair in zip(self._names, parameters, strict=True)]
        message = self._type()
        for steps, slots, value in self._entries:
            if isinstance(value, Expression):
                value = value(values)
            elif value == NOW and slots[-1].type == _TIME:
                value = now
            try:
                _write(message, steps, slots, value)
            except (AssertionError, OverflowError, ValueError) as error:
                raise PearlError(f"{'.'.join(map(str, steps))} cannot be {value!r}: {error}") from None
        return message

    def parameters_of(self, message: Any) -> list[float] | None:
        """The inverse of `build`. None if no parameters would give its numbers and texts; stamps do not count."""
        formulas, sent = [], []
        for steps, slots, value in self._entries:
            try:
                if slots[-1].is_number:
                    found: Any = number_reader(self._type, ".".join(map(str, steps)))[0](message)
                else:
                    found = reduce(
                        lambda it, step: it[step] if isinstance(step, int) else getattr(it, step), steps, message
                    )
            except IndexError:
                return None
            if slots[-1] == Slot(_DURATION):
                found = found.sec + found.nanosec * 1e-9
            if isinstance(value, Expression) and isinstance(found, float):
                formulas.append(value)
                sent.append(found)
            elif isinstance(found, str) and found != value:
                return None
            elif isinstance(found, float):
                error = math.remainder(found - value, math.tau) if steps[-1] == YAW else found - value
                if not abs(error) <= _TOLERANCE * max(1, abs(value)):
                    return None
        return self._solve(formulas, sent) if np.isfinite(sent).all() else None

    def _solve(self, formulas: list[Expression], sent: list[float]) -> list[float] | None:
        def errors(values: Any) -> list[float]:
            return [formula(list(values)) - number for formula, number in zip(formulas, sent, strict=True)]

        plain = {formula.text: number for formula, number in zip(formulas, sent, strict=True)}
        values = [plain.get(name, (low + high) / 2) for name, (low, high) in self.ranges.items()]
        if any(errors(values)) and np.isfinite(errors(values)).all():
            values = least_squares(errors, values).x.tolist()
        values = [
            round(value) if name in self.integers else value for name, value in zip(self._names, values, strict=True)
        ]
        return values if np.all(np.abs(errors(values)) <= _TOLERANCE * np.maximum(1, np.abs(sent))) else None

    def _representable(self, name: str, value: float) -> float:
        """Rounding to a float32 must not carry a value out of its range."""
        low, high = self.ranges[name]
        if name in self._singles and not low <= float(single := np.float32(value)) <= high:
            return float(np.nextafter(single, np.float32((low + high) / 2)))
        return float(value)

    def _checked(self, value: Any, slot: Slot) -> Any:
        if isinstance(value, list) and slot.is_list:  # an empty one; others have been taken apart
            return []
        if "string" in slot.type and not slot.is_list and isinstance(value, str | int | float):
            if isinstance(value, bool):
                raise PearlError("YAML reads this as true or false; put the text in quotes")
            if re.search(r"\$[A-Za-z_]", str(value)) and str(value).lstrip("$") in self._names:
                raise PearlError(f"the field is {slot}, and {value} is a number")
            return str(value)
        if slot == Slot(_TIME) and value == NOW:
            return NOW
        if not slot.is_number and slot not in (Slot(_TIME), Slot(_DURATION)):
            raise PearlError(f"the field is {slot}, so it cannot be {value!r}; give its parts one by one")
        if isinstance(value, str) and "$" in value:
            return self._formula(value, slot)
        try:
            number = float({"true": 1, "false": 0}.get(str(value).lower(), value))
        except (TypeError, ValueError, OverflowError):
            cure = f". Did you mean '${value}'?" if value in self._names else ""
            raise PearlError(f"the field is {slot}, so it cannot be {value!r}{cure}") from None
        if slot.type in INTEGERS and not number.is_integer():
            raise PearlError(f"the field is {slot}, so it cannot be {value!r}")
        return value if isinstance(value, int) else number

    def _formula(self, text: str, slot: Slot) -> Expression:
        check_parameters(text, self._names)
        formula = parse(text.replace("$", ""), self._names)
        if formula.text in self._names and slot.type in INTEGERS:
            if not all(float(end).is_integer() for end in self.ranges[formula.text]):
                raise PearlError(f"the field is {slot}, so the range of {formula.text} needs integers at both ends")
            self.integers.add(formula.text)
        if formula.text in self._names and slot.type == "float":
            self._singles.add(formula.text)
        return formula


def check_parameters(text: str, names: Sequence[str]) -> None:
    """Refuse a `$x` that is not one of `names`."""
    for name in re.findall(r"\$(\w*)", text):
        if name not in names:
            cure = did_you_mean(name, names) if names else "List it under 'parameters'."
            raise PearlError(f"there is no parameter '{name}'. {cure}")


def _leaves(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping):
        for name, part in value.items():
            yield from _leaves(f"{path}.{name}" if path else str(name), part)
    elif isinstance(value, list | tuple) and value:
        for place, item in enumerate(value):
            yield from _leaves(f"{path}[{place}]", item)
    else:
        yield path, value


def _write(holder: Any, steps: list[Step], slots: list[Slot], value: Any) -> None:
    for place, (step, slot) in enumerate(zip(steps, slots, strict=True)):
        last = place == len(steps) - 1
        if isinstance(step, int):
            while len(holder) <= step:
                holder.append(_default(slot))
            if last:
                holder[step] = _converted(value, slot)
            holder = holder[step]
        elif not last:
            holder = getattr(holder, step)
        elif step == YAW and not hasattr(holder, YAW):
            holder.x, holder.y, holder.z, holder.w = 0.0, 0.0, math.sin(value / 2), math.cos(value / 2)
        else:
            setattr(holder, step, _converted(value, slot))


def _default(slot: Slot) -> Any:
    return find_type(slot.type, "topic")() if slot.is_message else _converted("" if "string" in slot.type else 0, slot)


def _converted(value: Any, slot: Slot) -> Any:
    """Generated classes check a value only on request, and a wrong one ends the process as it is sent."""
    if slot.is_list:
        if slot.length:
            raise ValueError(f"it has {slot.length} items")
        return []
    if "string" in slot.type:
        if (limit := re.search(r"<(\d+)>", slot.type)) and len(value) > int(limit[1]):
            raise ValueError(f"it holds at most {limit[1]} characters")
        return value
    if not math.isfinite(value):
        raise ValueError("it is not a finite number")
    if slot.is_message:
        seconds, nanoseconds = divmod(round(value * 1e9), 10**9)
        return find_type(slot.type, "topic")(sec=_converted(seconds, Slot("int32")), nanosec=nanoseconds)
    if slot.type not in INTEGERS:
        return float(value)
    (low, high), whole = INTEGERS[slot.type], round(value)
    if not low <= whole <= high:
        raise ValueError(f"{slot} runs from {low} to {high}")
    return bool(whole) if slot.type == "boolean" else bytes([whole]) if slot.type == "octet" else whole
