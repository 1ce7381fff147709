"""An environment in the agent's own terms, and a place to listen in on it."""

from __future__ import annotations

from typing import Any, Protocol

import gymnasium as gym

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.envs.adapter import STEP_FORM, Adapter, Step
from pearl_ros.errors import PearlError


class PythonHandle(Protocol):
    """Takes seeds, labels and parameters, and gives flat states."""

    def reset(self, seed: int) -> Floats: ...

    def step(self, label: int, parameters: list[float]) -> Step: ...


class Recorder(gym.Wrapper[Any, Any, Any, Any]):
    """As the outermost wrapper, stands between an agent and the handle of its environment."""

    def around(self, handle: PythonHandle) -> PythonHandle:
        raise NotImplementedError


def open_python_handle(env: gym.Env[Any, Any], adapter: Adapter) -> PythonHandle:
    return env.around(_DirectHandle(env.env, adapter)) if isinstance(env, Recorder) else _DirectHandle(env, adapter)


class _DirectHandle:
    def __init__(self, env: gym.Env[Any, Any], adapter: Adapter) -> None:
        self._env, self._adapter = env, adapter

    def reset(self, seed: int) -> Floats:
        return self._adapter.reset(self._env, seed)

    def step(self, label: int, parameters: list[float]) -> Step:
        action = self._adapter.action(label, parameters)
        try:
            result = self._env.step(action)
        except ValueError as error:
            if "(expected 5, got 4)" in str(error):  # one of Gymnasium's wrappers met the old API before we could
                raise PearlError(f"The environment's step returned four values. {STEP_FORM}") from error
            raise
        return self._adapter.after_step(result)
