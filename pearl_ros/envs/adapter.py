"""Between an environment's own spaces and the agent's flat states and (label, parameters) actions."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.abstraction.ranges import ABSURD_BOUND
from pearl_ros.abstraction.signature import Label, Parameter, Signature, Variable
from pearl_ros.envs.scalars import Scalar, count_scalars, find_image, flatten, scalars, unflatten
from pearl_ros.errors import PearlError

MAX_VARIABLES = 64
MAX_LABELS = 256
MAX_PARAMETERS = 16

STEP_FORM = (
    "Make it return (observation, reward, terminated, truncated, info), "
    "where reward is one number and info is a dict, as Gymnasium asks."
)
_MAKE_FINITE = "NaN and infinity cannot be learnt from: make it return finite numbers."

ActionSlots = Mapping[str, Sequence[int]] | Sequence[Sequence[int]]


class Step(NamedTuple):
    """What `env.step` returned, checked. `success` is None where the environment does not say."""

    state: Floats
    reward: float
    terminated: bool
    truncated: bool
    success: bool | None


class Adapter:
    """Reads an environment's signature, and translates its observations and actions."""

    def __init__(self, env: gym.Env[Any, Any], action_slots: ActionSlots | None = None) -> None:
        if not isinstance(env, gym.Env):
            raise PearlError(
                f"Expected one Gymnasium environment, such as gymnasium.make returns, not {reprlib.repr(env)}."
            )
        for space in ("observation_space", "action_space"):
            if getattr(env, space, None) is None:
                raise PearlError(f"The environment has no {space}. Set self.{space} in its __init__.")
        self._observation_space, self._action_space = env.observation_space, env.action_space
        variables = _read_variables(env)
        self._carriers, owned = _parameter_spaces(env.action_space, action_slots)
        slot_names = list(action_slots) if isinstance(action_slots, Mapping) else None
        label_names = slot_names or _names(env, "action_names", [f"action_{label}" for label in range(len(owned))])
        given_names = _attribute(env, "parameter_names") or [()] * len(owned)
        if len(given_names) != len(owned) or not all(isinstance(names, list | tuple) for names in given_names):
            raise PearlError(f"The environment's parameter_names must have one tuple for each of {len(owned)} actions.")

        labels = []
        self._defaults: list[list[float]] = []
        self._free_slots: list[list[int]] = []
        for name, carrier, slots, names in zip(label_names, self._carriers, owned, given_names, strict=True):
            numbers = list(scalars(carrier))
            free = [slot for slot in slots if numbers[slot].low < numbers[slot].high]
            if len(names) == len(slots):  # the fixed ones were named too
                names = [parameter for parameter, slot in zip(names, slots, strict=True) if slot in free]
            labels.append(_label(name, [numbers[slot] for slot in free], names))
            self._defaults.append([min(max(0.0, number.low), number.high) for number in numbers])
            self._free_slots.append(free)
        self.signature = Signature(variables=variables, labels=tuple(labels))

    def state(self, observation: Any) -> Floats:
        """An observation as a vector of the signature's variables."""
        variables = self.signature.variables
        try:
            state = flatten(self._observation_space, observation)
        except (LookupError, TypeError, ValueError):
            raise PearlError(
                f"The observation {reprlib.repr(observation)} does not have the form of {self._observation_space}. "
                "Make the environment's observation_space match what it returns."
            ) from None
        if len(state) != len(variables):
            raise PearlError(
                f"An observation has {len(state)} numbers, but the observation space declares {len(variables)}. "
                "Make the environment's observation_space match what it returns."
            )
        if not np.isfinite(state).all():
            position = int(np.argmin(np.isfinite(state)))
            raise PearlError(f"The environment gave {state[position]} for {variables[position].name}. {_MAKE_FINITE}")
        return state

    def after_reset(self, result: Any) -> Floats:
        """The state in what `env.reset` returned."""
        if not (isinstance(result, tuple | list) and len(result) == 2 and isinstance(result[1], Mapping)):
            raise PearlError(
                f"The environment's reset returned {reprlib.repr(result)}. Make it return (observation, info), "
                "where info is a dict, as Gymnasium asks."
            )
        return self.state(result[0])

    def after_step(self, result: Any) -> Step:
        """What `env.step` returned."""
        try:
            observation, reward, terminated, truncated, info = result
            reward = float(reward.item() if isinstance(reward, np.ndarray) else reward)
            success = info.get("is_success")
            outcome = bool(terminated), bool(truncated), None if success is None else bool(success)
        except (AttributeError, TypeError, ValueError):
            raise PearlError(f"The environment's step returned {reprlib.repr(result)}. {STEP_FORM}") from None
        if not math.isfinite(reward):
            raise PearlError(f"The environment gave the reward {reward}. {_MAKE_FINITE}")
        return Step(self.state(observation), reward, *outcome)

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
    names = getattr(env, name, None)
    # Anything but a list, such as a method, is the environment's own business under the same name.
    return list(names) if isinstance(names, list | tuple | np.ndarray) else None


def _names(env: gym.Env[Any, Any], attribute: str, fallback: list[str]) -> list[str]:
    names = _attribute(env, attribute)
    if names is None:
        return fallback
    if len(names) != len(fallback):
        raise PearlError(f"The environment's {attribute} has {len(names)} names; its space needs {len(fallback)}.")
    if len(set(names)) < len(names):
        raise PearlError(f"The environment's {attribute} has a name twice. Give each its own: {names}.")
    return [str(name) for name in names]


def _read_variables(env: gym.Env[Any, Any]) -> tuple[Variable, ...]:
    space = env.observation_space
    count = count_scalars(space)
    image = find_image(space)
    if image or not 0 < count <= MAX_VARIABLES:
        what = f"an image of shape {image.shape}" if image else f"{count:,} variables"
        raise PearlError(
            f"The observation has {what}; a tree is learnt over 1 to {MAX_VARIABLES} variables, and not over images. "
            "Wrap the environment so that it gives a few features, such as positions and flags."
        )
    numbers = list(scalars(space))
    names = _names(env, "variable_names", [number.key or "_".join(("state", *number.path)) for number in numbers])
    return tuple(Variable(name=name, low=item.low, high=item.high) for name, item in zip(names, numbers, strict=True))


def _selector(space: spaces.Space[Any]) -> spaces.Discrete | None:
    """The `Discrete` that heads a `Tuple` and chooses the label."""
    if not isinstance(space, spaces.Tuple) or all(isinstance(part, spaces.Discrete) for part in space.spaces):
        return None
    head = space.spaces[0]
    return head if isinstance(head, spaces.Discrete) else None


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
        sound = all(len(set(own)) == len(own) and all(0 <= slot < total for slot in own) for own in slots)
        if len(slots) != n_labels or not sound:
            raise PearlError(
                f"action_slots needs a list for each of {n_labels} actions, of different slots from 0 to {total - 1}."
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
        stems = ["parameter"] if len(numbers) == 1 else [f"parameter_{index}" for index in range(len(numbers))]
        names = [number.key or stem for number, stem in zip(numbers, stems, strict=True)]
    parameters = []
    for parameter, number in zip(names, numbers, strict=True):
        if max(abs(number.low), abs(number.high)) >= ABSURD_BOUND:
            raise PearlError(
                f"{parameter} of {name} is unbounded, so its range cannot be halved. "
                f"Give the action space finite bounds, below {ABSURD_BOUND:g} in size."
            )
        parameters.append(Parameter(name=str(parameter), low=number.low, high=number.high, integer=number.integer))
    return Label(name=name, parameters=tuple(parameters))
