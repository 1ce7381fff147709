"""Between an environment's own spaces and the agent's flat states and (label, parameters) actions."""

from __future__ import annotations

import math
import re
import reprlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.abstraction.ranges import ABSURD_BOUND
from pearl_ros.abstraction.signature import Label, Parameter, Signature, Variable
from pearl_ros.envs.action_spaces import ActionSlots, label_selector, parameter_spaces
from pearl_ros.envs.checks import check_environment, refuse_drifting_scale
from pearl_ros.envs.names import Names, checked_names, declared_names, names_in_order
from pearl_ros.envs.scalars import Scalar, count_scalars, find_image, flatten, scalars, unflatten
from pearl_ros.envs.space_json import space_from_json, space_to_json
from pearl_ros.errors import PearlError

MAX_VARIABLES = 64

STEP_FORM = (
    "Make it return (observation, reward, terminated, truncated, info), "
    "where reward is one number and info is a dict, as Gymnasium asks."
)
_MAKE_FINITE = "NaN and infinity cannot be learnt from: make it return finite numbers."
_OLD_RESET = re.compile(r"reset\(\) got an unexpected keyword argument '(seed|options)'")


class Step(NamedTuple):
    """What `env.step` returned, checked. `success` is None where the environment does not say."""

    state: Floats
    reward: float
    terminated: bool
    truncated: bool
    success: bool | None


class Adapter:
    """Reads an environment's signature, and translates its observations and actions.

    Args:
        env: The environment.
        action_slots: For `Tuple(Discrete, Box)`, the slots of the `Box` that belong to each label.
        learnt: The signature that an agent already has. Its names keep their order, and its wrappers are accepted.
    """

    def __init__(
        self, env: gym.Env[Any, Any], action_slots: ActionSlots | None = None, learnt: Signature | None = None
    ) -> None:
        check_environment(env)
        if learnt is None:
            refuse_drifting_scale(env)
        self.observation_space, self._action_space = env.observation_space, env.action_space
        variables = _read_variables(env, learnt.names if learnt else ())
        self._carriers, owned = parameter_spaces(env.action_space, action_slots)
        self._slots = None if action_slots is None else [list(map(int, slots)) for slots in owned]
        label_names = list(action_slots) if isinstance(action_slots, Mapping) else _label_names(env, len(owned))
        learnt_names = (
            {label.name: [each.name for each in label.parameters] for label in learnt.labels} if learnt else {}
        )

        labels = []
        self._defaults: list[list[float]] = []
        self._free_slots: list[list[int]] = []
        for name, carrier, slots, names in zip(
            label_names, self._carriers, owned, _parameter_names(env, len(owned)), strict=True
        ):
            numbers = list(scalars(carrier))
            free = [slot for slot in slots if numbers[slot].low < numbers[slot].high]
            given: dict[int, str] = {}
            if isinstance(names, Mapping) or len(names) in (len(free), len(slots)):
                named = free if len(names) == len(free) and not isinstance(names, Mapping) else slots
                if action_slots is None:  # slots that are listed are in the user's own order
                    own = [numbers[slot] for slot in named]
                    names = names_in_order("parameter_names", names, carrier, own, learnt_names.get(name, ()))
                given = dict(zip(named, names, strict=True))
            labels.append(_label(name, [numbers[slot] for slot in free], [given.get(slot) for slot in free]))
            self._defaults.append([min(max(0.0, number.low), number.high) for number in numbers])
            self._free_slots.append(free)
        self.signature = Signature(variables=variables, labels=tuple(labels))

    def stored_spaces(self) -> dict[str, Any]:
        """The forms of observations and actions, as JSON values."""
        observation, action = space_to_json(self.observation_space), space_to_json(self._action_space)
        return {"observation": observation, "action": action, "action_slots": self._slots}

    @classmethod
    def restored(cls, signature: Signature, stored_spaces: dict[str, Any] | None) -> Adapter:
        """The adapter that gave `stored_spaces`. With none, it has the spaces of a `FlatEnv`."""
        env = FlatEnv(signature)
        if stored_spaces is None:
            return cls(env)
        env.observation_space = space_from_json(stored_spaces["observation"])
        env.action_space = space_from_json(stored_spaces["action"])
        adapter = cls(env, stored_spaces["action_slots"], signature)
        if adapter.signature != signature:
            raise PearlError("its spaces do not match its signature.")
        return adapter

    def state(self, observation: Any) -> Floats:
        """An observation as a vector of the signature's variables."""
        variables = self.signature.variables
        try:
            state = flatten(self.observation_space, observation)
        except (LookupError, TypeError, ValueError):
            raise PearlError(
                f"The observation {reprlib.repr(observation)} does not have the form of {self.observation_space}. "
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

    def reset(self, env: gym.Env[Any, Any], seed: int | None) -> Floats:
        """Start an episode of `env`, and give its first state."""
        try:
            return self.after_reset(env.reset(seed=seed))
        except TypeError as error:
            if _OLD_RESET.search(str(error)):
                raise PearlError(
                    "The environment's reset does not take a seed and options. Define it as reset(self, *, seed=None, "
                    "options=None) and make it return (observation, info), as Gymnasium asks."
                ) from error
            raise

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
            outcome = bool(terminated), bool(truncated), reported_success(info)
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
        if (selector := label_selector(space)) is not None:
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


def reported_success(info: Mapping[str, Any]) -> bool | None:
    """Whether a step's `info` says that the episode is won; None if it does not say."""
    if (success := info.get("is_success")) is not None:
        return bool(success)
    # This key is also used for other things, such as a share of the task or a list of its parts.
    success = info.get("success")
    is_number = isinstance(success, int | float | np.generic | np.ndarray) and np.asarray(success).dtype.kind in "biuf"
    return bool(np.asarray(success) >= 1) if is_number and np.size(np.asarray(success)) == 1 else None


def _label_names(env: gym.Env[Any, Any], count: int) -> list[str]:
    names = declared_names(env, "action_names")
    return (
        [f"action_{label}" for label in range(count)] if names is None else checked_names("action_names", names, count)
    )


def _parameter_names(env: gym.Env[Any, Any], count: int) -> list[Names]:
    given = declared_names(env, "parameter_names") or [()] * count
    if len(given) != count or not all(isinstance(names, list | tuple | Mapping) for names in given):
        raise PearlError(f"The environment's parameter_names must have one tuple for each of {count} actions.")
    return given


def _read_variables(env: gym.Env[Any, Any], learnt: Sequence[str]) -> tuple[Variable, ...]:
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
    if (given := declared_names(env, "variable_names")) is None:
        names = [number.key or "_".join(("state", *number.path)) for number in numbers]
    else:
        names = checked_names("variable_names", names_in_order("variable_names", given, space, numbers, learnt), count)
    return tuple(Variable(name=name, low=item.low, high=item.high) for name, item in zip(names, numbers, strict=True))


def _label(name: str, numbers: list[Scalar], names: Sequence[str | None]) -> Label:
    parameters = []
    for index, (given, number) in enumerate(zip(names, numbers, strict=True)):
        parameter = given or number.key or ("parameter" if len(numbers) == 1 else f"parameter_{index}")
        if max(abs(number.low), abs(number.high)) >= ABSURD_BOUND:
            raise PearlError(
                f"{parameter} of {name} is unbounded, so its range cannot be halved. "
                f"Give the action space finite bounds, below {ABSURD_BOUND:g} in size."
            )
        parameters.append(Parameter(name=str(parameter), low=number.low, high=number.high, integer=number.integer))
    return Label(name=name, parameters=tuple(parameters))
