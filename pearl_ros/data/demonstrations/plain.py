"""Episodes in an environment's own spaces: lists of what it takes and returns, or arrays as Minari has them."""

from __future__ import annotations

import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.data.demonstrations.log import Demonstration, at, finite, within_ranges
from pearl_ros.envs.action_spaces import label_selector, parameter_spaces
from pearl_ros.envs.adapter import Adapter, Step
from pearl_ros.envs.scalars import count_scalars, scalars
from pearl_ros.envs.space_json import space_from_json
from pearl_ros.errors import PearlError

FIELDS = ("observations", "actions", "rewards", "terminations", "truncations")


def field(episode: Any, name: str) -> Any:
    """An item of a dict, or an attribute of an object; None if it has no such field."""
    return episode.get(name) if isinstance(episode, Mapping) else getattr(episode, name, None)


def as_episode(demonstration: Demonstration, adapter: Adapter) -> dict[str, list[Any]]:
    """What `PlainReader` reads back, for an environment whose observations are flat."""
    steps = [step for _, _, step in demonstration.steps]
    return {
        "observations": [demonstration.start, *(step.state for step in steps)],
        "actions": [adapter.action(label, parameters) for label, parameters, _ in demonstration.steps],
        "rewards": [step.reward for step in steps],
        "terminations": [step.terminated for step in steps],
        "truncations": [step.truncated for step in steps],
        "infos": [{} if step.success is None else {"is_success": step.success} for step in steps],
    }


class PlainReader:
    """Reads episodes in the spaces of `adapter`. Its errors count episodes and steps from 0, as Python does."""

    def __init__(self, adapter: Adapter) -> None:
        stored, self._adapter = adapter.stored_spaces(), adapter
        self._observations, self._actions = space_from_json(stored["observation"]), space_from_json(stored["action"])
        self._scalars = list(scalars(self._observations))
        self._carriers, owned = parameter_spaces(self._actions, stored["action_slots"])
        self._free_slots = [
            [slot for slot in slots if numbers[slot].low < numbers[slot].high]
            for slots, numbers in zip(owned, (list(scalars(each)) for each in self._carriers), strict=True)
        ]

    def read(self, episode: Any, name: str) -> Demonstration:
        """`name` is what errors call it."""
        with at(name):
            observations, *columns = self._columns(episode)
        with at(f"{name}, step 0"):
            demonstration = Demonstration(self._state(observations[0]), [])
        for index, (action, reward, terminated, truncated, info) in enumerate(zip(*columns, strict=True)):
            with at(f"{name}, step {index}"):
                label, parameters = self._split(action)
                ended = _flag("terminations", terminated), _flag("truncations", truncated)
                if any(ended) and index < len(observations) - 2:
                    raise PearlError("it ends here, but more steps follow. Give each episode by itself.")
                if not isinstance(info, Mapping):
                    raise PearlError(f"its info is {reprlib.repr(info)}, which is not a dict.")
                reward = finite("the reward", reward)
                with at(f"observations[{index + 1}]"):
                    step = Step(self._state(observations[index + 1]), reward, *ended, None)
                if index == len(observations) - 2:
                    step = self._adapter.after_step((observations[-1], step.reward, *ended, info))
            demonstration.steps.append((label, parameters, step))
        return demonstration

    def _columns(self, episode: Any) -> list[list[Any]]:
        """The `FIELDS` and the infos, each as a list with an item for each step."""
        columns = []
        for name, space in zip(FIELDS, (self._observations, self._actions, None, None, None), strict=True):
            if (column := field(episode, name)) is None:
                raise PearlError(f"it has no '{name}'. An episode needs {', '.join(FIELDS)}.")
            columns.append(_by_step(name, column, space))
        count = len(columns[1])
        for name, column in zip(FIELDS, columns, strict=True):
            if len(column) != (wanted := count + (name == "observations")):
                raise PearlError(
                    f"it has {count} actions and so needs {wanted} {name}, but it has {len(column)}; "
                    f"they part at step {min(count, max(len(column) - (name == 'observations'), 0))}."
                )
        infos = field(episode, "infos")
        if isinstance(infos, Mapping):  # Minari's, whose other keys may hold anything
            infos = {key: infos[key] for key in ("is_success", "success") if not isinstance(infos.get(key, {}), dict)}
        infos = [] if infos is None else _by_step("infos", infos, None)
        if len(infos) not in (0, count, count + 1):  # the first may be the reset's
            raise PearlError(f"it has {count} actions and so needs {count} infos, or none, but it has {len(infos)}.")
        return [*columns, [{} if info is None else info for info in infos[len(infos) - count :] or [None] * count]]

    def _state(self, observation: Any) -> Floats:
        state = _numbers("the observation", observation, self._observations)
        for variable, scalar, value in zip(self._adapter.signature.variables, self._scalars, state, strict=True):
            finite(variable.name, value)
            if scalar.integer and (value % 1 or not scalar.low <= value <= scalar.high):
                raise PearlError(f"the observation has the integer {variable}, which cannot be {value:g}.")
        return np.array(state)

    def _split(self, action: Any) -> tuple[int, list[float]]:
        """The inverse of `Adapter.action`."""
        space, selector, labels = self._actions, label_selector(self._actions), self._adapter.signature.labels
        member: Any
        try:
            if isinstance(space, spaces.Discrete):
                choice, first, member = action, int(space.start), ()
            elif isinstance(space, spaces.OneOf):
                (choice, member), first = action, 0
            elif selector is not None:
                (choice, *member), first = action, int(selector.start)
            else:
                choice, first, member = 0, 0, action
            label = float(np.asarray(choice).item()) - first
        except (TypeError, ValueError):
            raise _misfit("the action", action, space) from None
        if label not in range(len(labels)):
            raise PearlError(f"there is no action {choice}; they run from {first} to {first + len(labels) - 1}.")
        slots, declared = self._free_slots[int(label)], labels[int(label)]
        values = _numbers(f"what {declared.name} was given", member, self._carriers[int(label)]) if slots else []
        return int(label), within_ranges(declared, [values[slot] for slot in slots])


def _by_step(name: str, column: Any, space: spaces.Space[Any] | None) -> list[Any]:
    """A list of members as it is. A dict or a tuple of columns, as Minari has them, becomes a list of members."""
    parts: Any = getattr(space, "spaces", {})
    try:
        if isinstance(column, Mapping):
            columns = [_by_step(name, part, parts.get(key)) for key, part in column.items()]
            return [dict(zip(column, member, strict=True)) for member in zip(*columns, strict=True)]
        if isinstance(space, spaces.Tuple | spaces.OneOf) and _is_tuple_of_columns(column, space):
            parts = parts if isinstance(space, spaces.Tuple) else (None, None)
            return list(zip(*(_by_step(name, *pair) for pair in zip(column, parts, strict=True)), strict=True))
        return list(column)
    except (AttributeError, TypeError, ValueError):
        raise PearlError(f"its {name} are {reprlib.repr(column)}, which do not have one item for each step.") from None


def _is_tuple_of_columns(column: Any, space: spaces.Space[Any]) -> bool:
    """The members of a Tuple are tuples of numbers, whereas its columns end in arrays with an axis for the steps."""
    if isinstance(space, spaces.Tuple | spaces.OneOf):
        parts = space.spaces if isinstance(space, spaces.Tuple) else [spaces.Discrete(1)] * 2
        return isinstance(column, tuple) and len(column) == len(parts) and all(map(_is_tuple_of_columns, column, parts))
    return isinstance(column, Mapping) or np.ndim(column if isinstance(column, np.ndarray) else 0) > 0


def _numbers(what: str, member: Any, space: spaces.Space[Any]) -> list[float]:
    """As `flatten`, but each part must have the right size."""
    try:
        if isinstance(space, spaces.Dict):
            return [value for key, part in space.spaces.items() for value in _numbers(what, member[key], part)]
        if isinstance(space, spaces.Tuple):
            return [value for pair in zip(member, space.spaces, strict=True) for value in _numbers(what, *pair)]
        return list(np.asarray(member, np.float64).reshape(count_scalars(space)).tolist())
    except (LookupError, TypeError, ValueError):
        raise _misfit(what, member, space) from None


def _misfit(what: str, member: Any, space: spaces.Space[Any]) -> PearlError:
    shown, form = (" ".join(text.split()) for text in (reprlib.repr(member), str(space)))
    size = f", which has {count_scalars(space)} numbers" if isinstance(space, spaces.Box) else ""
    return PearlError(f"{what}, {shown}, does not have the form of {form[:120]}{'...' * (len(form) > 120)}{size}.")


def _flag(name: str, value: Any) -> bool:
    if (number := finite(f"its item of {name}", value)) not in (0, 1):
        raise PearlError(f"its item of {name} is {number:g}, which is neither true nor false.")
    return bool(number)
