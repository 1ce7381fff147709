"""The Gymnasium class over a pair of compiled kernels."""

import ctypes
import math
import operator
import secrets
from typing import Any, ClassVar, NamedTuple, Protocol

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from pearl_sim.core import keywords
from pearl_sim.core.kernel import RUNNING, SUCCEEDED

Vector = NDArray[np.float64]

_ADDRESS = ctypes.c_void_p
_Reset = ctypes.PYFUNCTYPE(None, _ADDRESS, _ADDRESS, _ADDRESS)
_Step = ctypes.PYFUNCTYPE(ctypes.c_int64, _ADDRESS, _ADDRESS, _ADDRESS, ctypes.c_int64, _ADDRESS, _ADDRESS)


class Compiled(NamedTuple):
    """All that a compiled loop needs to run whole episodes without Python."""

    reset_address: int
    step_address: int
    world: Vector
    state: Vector
    horizon: int


class Physics(Protocol):
    """What changes an environment's arrays, as the two kernels do."""

    def reset(self) -> None: ...

    def step(self, label: int) -> int: ...


def box(low: ArrayLike, high: ArrayLike) -> spaces.Box:
    """A flat Box of float64."""
    return spaces.Box(np.array(low, np.float64, ndmin=1), np.array(high, np.float64, ndmin=1), dtype=np.float64)


class KernelEnv(gym.Env[Any, Any]):
    """An environment whose rules are the two kernels described in `pearl_sim.core.kernel`.

    A domain sets the class attributes below, hands its spaces and its `world` to `__init__`, and implements `draw`.
    Its actions are a `OneOf` of Boxes, or a `Discrete` if none has a parameter.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}

    kernels: ClassVar[tuple[Any, Any]]  # reset, step
    variable_names: tuple[str, ...]
    action_names: tuple[str, ...]
    parameter_names: tuple[tuple[str, ...], ...]

    def __init__(
        self,
        observation_space: spaces.Box,
        action_space: spaces.Space[Any],
        world: ArrayLike,
        horizon: int,
        render_mode: str | None,
        hidden_variables: int = 0,
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise ValueError(f"render_mode: {render_mode!r} is not offered; use 'rgb_array' or leave it out")
        self.observation_space = observation_space
        self.action_space = action_space
        self.horizon = keywords.integer("horizon", horizon, 1, keywords.MAX_HORIZON)
        self.render_mode = render_mode
        self._n_variables = observation_space.shape[0]
        self._world = np.array(world, np.float64)
        self._state = np.zeros(self._n_variables + hidden_variables)
        self._rng = np.array([secrets.randbits(64)], np.uint64)
        self._parameters = np.zeros(max(1, *map(len, self.parameter_names)))
        self._reward = np.zeros(1)
        self._steps = 0
        self._calls = self._physics()
        self._calls.reset()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Vector, dict[str, Any]]:
        if seed is not None:
            seed = operator.index(seed)
            super().reset(seed=seed)
            self._rng[0] = seed % 2**64
        self._steps = 0
        self._calls.reset()
        return self._observation(), {"is_success": False}

    def step(self, action: Any) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        status = self._calls.step(self._take(action))
        self._steps += 1
        terminated = status != RUNNING
        truncated = not terminated and self._steps >= self.horizon
        return self._observation(), self._reward.item(), terminated, truncated, {"is_success": status == SUCCEEDED}

    def render(self) -> Any:
        return None if self.render_mode is None else self.draw(self._state)

    def draw(self, state: Vector) -> NDArray[np.uint8]:
        """A picture of `state`, as rows of RGB pixels."""
        raise NotImplementedError

    def compiled(self) -> Compiled | None:
        """The kernels, or None if they no longer tell the whole story because `step` or `reset` was replaced."""
        for name in ("step", "reset"):
            if getattr(getattr(self, name), "__func__", None) is not _OWN_METHODS[name]:
                return None
        reset, step = self.kernels
        return Compiled(reset.address, step.address, self._world, self._state.copy(), self.horizon)

    def _observation(self) -> Vector:
        return self._state[: self._n_variables].copy()

    def _take(self, action: Any) -> int:
        """Check an action, since the kernel will not; store its parameters and return its label."""
        try:
            label, given = (action, ()) if isinstance(self.action_space, spaces.Discrete) else action
            label = operator.index(label)
            values = np.asarray(given, np.float64).ravel().tolist()
        except (TypeError, ValueError):
            raise ValueError(f"{action!r} is not an action of {self.action_space}") from None
        if not 0 <= label < len(self.action_names):
            raise ValueError(f"there is no action {label}; the labels are {dict(enumerate(self.action_names))}")
        names = self.parameter_names[label]
        if names:
            if len(values) != len(names) or any(map(math.isnan, values)):
                raise ValueError(f"{self.action_names[label]} takes a number for {' and '.join(names)}, not {values}")
            self._parameters[: len(names)] = values
        return label

    def _physics(self) -> Physics:
        return _Calls(self.kernels, self._world, self._state, self._rng, self._parameters, self._reward)

    # A copy has arrays of its own, at other addresses.
    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_calls"}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        self._calls = self._physics()


_OWN_METHODS = {"step": KernelEnv.step, "reset": KernelEnv.reset}


class _Calls:
    """The kernels bound to one environment's arrays, whose addresses cost more to look up than a step does."""

    def __init__(self, kernels: tuple[Any, Any], *arrays: NDArray[Any]) -> None:
        self._reset, self._step = _Reset(kernels[0].address), _Step(kernels[1].address)
        self._arrays = arrays  # keeps the addresses valid
        self._world, self._state, self._rng, self._parameters, self._reward = (array.ctypes.data for array in arrays)

    def reset(self) -> None:
        self._reset(self._world, self._state, self._rng)

    def step(self, label: int) -> int:
        status: int = self._step(self._world, self._state, self._rng, label, self._parameters, self._reward)
        return status
