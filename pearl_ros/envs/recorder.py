"""An environment in the agent's own terms, and a place to listen in on it."""

from __future__ import annotations

from typing import Any, Protocol
from weakref import WeakKeyDictionary

import gymnasium as gym

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.envs.adapter import STEP_FORM, Adapter, Step
from pearl_ros.errors import EpisodeInterrupted, PearlError

MAX_INTERRUPTIONS = 100


class PythonHandle(Protocol):
    """Takes seeds, labels and parameters, and gives flat states."""

    def reset(self, seed: int) -> Floats: ...

    def step(self, label: int, parameters: list[float]) -> Step: ...


class Recorder(gym.Wrapper[Any, Any, Any, Any]):
    """Outside all other kinds of wrapper, stands between an agent and the handle of its environment."""

    def around(self, handle: PythonHandle) -> PythonHandle:
        raise NotImplementedError


def open_python_handle(env: gym.Env[Any, Any], adapter: Adapter) -> PythonHandle:
    return (
        env.around(open_python_handle(env.env, adapter)) if isinstance(env, Recorder) else _DirectHandle(env, adapter)
    )


class _Interruptions:
    """Counts the episodes in a row that the environment has lost."""

    def __init__(self) -> None:
        self._count, self._in_episode = 0, False

    def begin_episode(self) -> None:
        if self._in_episode:  # the last one was not lost
            self._count = 0
        self._in_episode = True

    def note(self, error: EpisodeInterrupted) -> None:
        self._count, self._in_episode = self._count + 1, False
        if self._count >= MAX_INTERRUPTIONS:
            self._count, cause = 0, str(error) or "it gave no cause"
            raise PearlError(
                f"The environment interrupted {MAX_INTERRUPTIONS} episodes in a row: {cause}. "
                "Mend that, or make its reset wait until it is ready."
            ) from error


# By adapter, since an agent keeps that while its handles come and go.
_INTERRUPTIONS: WeakKeyDictionary[Adapter, _Interruptions] = WeakKeyDictionary()


class _DirectHandle:
    def __init__(self, env: gym.Env[Any, Any], adapter: Adapter) -> None:
        self._env, self._adapter = env, adapter
        self._interruptions = _INTERRUPTIONS.setdefault(adapter, _Interruptions())

    def reset(self, seed: int) -> Floats:
        self._interruptions.begin_episode()
        try:
            return self._adapter.reset(self._env, seed)
        except EpisodeInterrupted as error:
            self._interruptions.note(error)
            raise

    def step(self, label: int, parameters: list[float]) -> Step:
        action = self._adapter.action(label, parameters)
        try:
            result = self._env.step(action)
        except EpisodeInterrupted as error:
            self._interruptions.note(error)
            raise
        except ValueError as error:
            if "(expected 5, got 4)" in str(error):  # one of Gymnasium's wrappers met the old API before we could
                raise PearlError(f"The environment's step returned four values. {STEP_FORM}") from error
            raise
        return self._adapter.after_step(result)
