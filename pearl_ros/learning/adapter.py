"""Between an environment's own spaces and the agent's flat states and (label, parameters) actions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.abstraction.ranges import ABSURD_BOUND
from pearl_ros.abstraction.signature import Label, Parameter, Signature, Variable
from pearl_ros.errors import PearlError
from pearl_ros.learning.scalars import Scalar, count_scalars, flatten, scalars, unflatten

MAX_VARIABLES = 64
MAX_LABELS = 256
MAX_PARAMETERS = 16

ActionSlots = Mapping[str, Sequence[int]] | Sequence[Sequence[int]]


class Adapter:
    """Reads an environment's signature, and translates its observations and actions."""

    def __init__(self, env: gym.Env[Any, Any], action_slots: ActionSlots | None = None) -> None:
        self._observation_space, self._action_space = env.observation_space, env.action_space
        variables = _read_variables(env)
        self._carriers, owned = _parameter_spaces(env.action_space, action_slots)
        slot_names = list(action_slots) if isinstance(action_slots, Mapping) else None
        label_names = slot_names or _names(env, "action_names", [f"action_{label}" for label in range(len(owned))])
        given_names = _attribute(env, "parameter_names") or [()] * len(owned)

        labels = []
        self._defaults: list[list[float]] = []
        self._free_slots: list[list[int]] = []
        for name, carrier, slots, names in zip(label_names, self._carriers, owned, given_names, strict=False):
            numbers = list(scalars(carrier))
            free = [slot for slot in slots if numbers[slot].low < numbers[slot].high]
            labels.append(_label(name, [numbers[slot] for slot in free], names))
            self._defaults.append([min(max(0.0, number.low), number.high) for number in numbers])
            self._free_slots.append(free)
        if len(labels) != len(owned):
            raise PearlError(f"The environment's parameter_names must have one tuple for each of {len(owned)} actions.")
        self.signature = Signature(variables=variables, labels=tuple(labels))

    def state(self, observation: Any) -> Floats:
        """An observation as a vector of the signature's variables."""
        state, variables = flatten(self._observation_space, observation), self.signature.variables
        if len(state) != len(variables):
            raise PearlError(
                f"An observation has {len(state)} numbers, but the observation space declares {len(variables)}. "
                "Make the environment's observation_space match what it returns."
            )
        if not np.isfinite(state).all():
            position = int(np.argmin(np.isfinite(state)))
            raise PearlError(
                f"The environment gave {state[position]} for {variables[position].name}. "
                "NaN and infinity cannot be learnt from: make it return finite numbers."
            )
        return state

    def action(self, label: int, parameters: Sequence[float] | Floats) -> Any:
        """A label and its parameters as a member of the environment's action space."""
        space = self._action_space
        if isinstance(space, spaces.Discrete):
            return int(space.start) + label
        values = self._defaults[label].copy()
        for slot, value in zip(self._free_slots[label], parameters, strict=False):
            values[slot] = value
        member = unflatten(self._carriers[label], iter(values))
        if isinstance(space, spaces.OneOf):
            return label, member
        if (selector := _selector(space)) is not None:
            return int(selector.start) + label, *member
        return member


class FlatEnv(gym.Env[Any, Any]):
    """A base for an environment that is known by its signature alone, such as one behind ROS services."""

    def __init__(self, signature: Signature) -> None:
        self.signature = signature
        self.variable_names = tuple(signature.names)
        self.action_names = tuple(label.name for label in signature.labels)
        self.parameter_names = tuple(tuple(item.name for item in label.parameters) for label in signature.labels)
        self.observation_space = _box(signature.variables, np.float64)
        if signature.max_parameters == 0:
            self.action_space = spaces.Discrete(len(signature.labels))
        else:
            self.action_space = spaces.OneOf([_parameter_space(label.parameters) for label in signature.labels])

    def split(self, action: Any) -> tuple[int, Floats]:
        """The label and parameters of a member of the action space."""
        if not isinstance(self.action_space, spaces.OneOf):
            return int(action), np.zeros(0)
        label = int(action[0])
        parameters = flatten(self.action_space.spaces[label], action[1])
        return label, parameters[: len(self.signature.labels[label].parameters)]


def _box(items: Sequence[Variable | Parameter], dtype: Any) -> spaces.Box:
    low, high = np.array([item.low for item in items], dtype), np.array([item.high for item in items], dtype)
    return spaces.Box(low, high, dtype=dtype)


def _parameter_space(parameters: Sequence[Parameter]) -> spaces.Space[Any]:
    if not parameters:
        return spaces.Discrete(1)
    if len({parameter.integer for parameter in parameters}) > 1:
        return spaces.Tuple([_parameter_space([parameter]) for parameter in parameters])
    return _box(parameters, np.int64 if parameters[0].integer else np.float64)


def _attribute(env: gym.Env[Any, Any], name: str) -> Any:
    """A list of names from the outermost layer that has one, unless a wrapper outside it has changed the space."""
    space = "observation_space" if name == "variable_names" else "action_space"
    while not hasattr(env, name) and isinstance(env, gym.Wrapper) and getattr(env.env, space) == getattr(env, space):
        env = env.env
    return getattr(env, name, None)


def _names(env: gym.Env[Any, Any], attribute: str, fallback: list[str]) -> list[str]:
    names = _attribute(env, attribute)
    if names is None:
        return fallback
    if len(names) != len(fallback):
        raise PearlError(f"The environment's {attribute} has {len(names)} names; its space needs {len(fallback)}.")
    return [str(name) for name in names]


def _read_variables(env: gym.Env[Any, Any]) -> tuple[Variable, ...]:
    space = env.observation_space
    count = count_scalars(space)
    if not 0 < count <= MAX_VARIABLES:
        what = f"an image of shape {space.shape}" if len(space.shape or ()) > 1 else f"{count} variables"
        raise PearlError(
            f"The observation is {what}; a tree can be learnt over 1 to {MAX_VARIABLES} variables, and not over images. "
            "Wrap the environment so that it gives a few features, such as positions and flags."
        )
    numbers = list(scalars(space))
    names = _names(env, "variable_names", [number.name("state") for number in numbers])
    return tuple(Variable(name=name, low=item.low, high=item.high) for name, item in zip(names, numbers, strict=True))


def _selector(space: spaces.Space[Any]) -> spaces.Discrete | None:
    """The `Discrete` that heads a `Tuple` and chooses the label."""
    if isinstance(space, spaces.Tuple) and len(space) > 1 and isinstance(space[0], spaces.Discrete):
        return None if all(isinstance(part, spaces.Discrete) for part in space.spaces) else space.spaces[0]  # type: ignore[return-value]
    return None


def _parameter_spaces(
    space: spaces.Space[Any], action_slots: ActionSlots | None
) -> tuple[list[spaces.Space[Any]], list[Sequence[int]]]:
    """For each label, the space that carries its parameters, and which of that space's numbers are its own."""
    selector = _selector(space)
    choice = selector or space
    count = (
        int(choice.n) if isinstance(choice, spaces.Discrete) else len(space) if isinstance(space, spaces.OneOf) else 1
    )
    if count > MAX_LABELS:
        raise PearlError(f"There are {count} actions; the limit is {MAX_LABELS}. Give them as a label and parameters.")
    if isinstance(space, spaces.Tuple) and selector is not None:
        shared = spaces.Tuple(space.spaces[1:])
        return [shared] * count, _shared_slots(shared, count, action_slots)
    if action_slots is not None:
        raise PearlError("action_slots is only for an action space of the form Tuple(Discrete, Box). Remove it.")
    carriers: list[spaces.Space[Any]] = [space]
    if isinstance(space, spaces.Discrete | spaces.OneOf):
        carriers = list(space.spaces) if isinstance(space, spaces.OneOf) else [spaces.Tuple(())] * count
    return carriers, [_checked_slots(range(count_scalars(carrier))) for carrier in carriers]


def _shared_slots(shared: spaces.Tuple, n_labels: int, action_slots: ActionSlots | None) -> list[Sequence[int]]:
    total = count_scalars(shared)
    if action_slots is not None:
        slots = list(action_slots.values() if isinstance(action_slots, Mapping) else action_slots)
        if len(slots) != n_labels or not all(0 <= slot < total for own in slots for slot in own):
            raise PearlError(
                f"action_slots needs a list for each of {n_labels} actions, of slots from 0 to {total - 1}."
            )
        return [_checked_slots(own) for own in slots]
    parts = shared.spaces[0] if len(shared) == 1 and isinstance(shared.spaces[0], spaces.Tuple) else shared
    if len(parts) != n_labels:
        raise PearlError(
            f"{n_labels} actions share {total} parameters, and the space does not say whose each is. Set action_slots "
            "(under 'agent' in a configuration) to each action's slots, such as {kick: [0, 1], turn: [2], wait: []}."
        )
    ends = np.cumsum([count_scalars(part) for part in parts.spaces]).tolist()
    return [_checked_slots(range(start, end)) for start, end in zip([0, *ends], ends, strict=False)]


def _checked_slots(slots: Sequence[int]) -> Sequence[int]:
    if len(slots) > MAX_PARAMETERS:
        raise PearlError(
            f"An action has {len(slots)} parameters; the limit is {MAX_PARAMETERS}. Control fewer at once."
        )
    return slots


def _label(name: str, numbers: list[Scalar], names: Sequence[str]) -> Label:
    if len(names) != len(numbers):
        names = [number.name("parameter") for number in numbers]
    parameters = []
    for parameter, number in zip(names, numbers, strict=True):
        if max(abs(number.low), abs(number.high)) >= ABSURD_BOUND:
            raise PearlError(
                f"{parameter} of {name} is unbounded, so its range cannot be halved. Give the action space finite bounds."
            )
        parameters.append(Parameter(name=parameter, low=number.low, high=number.high, integer=number.integer))
    return Label(name=name, parameters=tuple(parameters))
