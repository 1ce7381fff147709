"""Any task as a network can take it."""

from typing import Any

import gymnasium as gym
import numpy as np

from pearl_ros.abstraction.ranges import ABSURD_BOUND
from pearl_ros.envs.adapter import Adapter


class Relaxed(gym.Env[Any, Any]):
    """An environment as a network needs it: bounded variables scaled to ±1, and one flat action.

    A parameterized action is a score for each label, then all labels' parameters, as in PA-DDPG. The best score wins.
    """

    def __init__(self, env: gym.Env[Any, Any], action_slots: Any = None) -> None:
        self._env, self._adapter = env, Adapter(env, action_slots)
        variables, self._labels = self._adapter.signature.variables, self._adapter.signature.labels
        low, high = np.array([(each.low, each.high) for each in variables]).T
        bounded = (np.maximum(-low, high) < ABSURD_BOUND) & (low < high)
        low, high = np.where(bounded, low, -1.0), np.where(bounded, high, 1.0)
        self._middle, self._radius = (low + high) / 2, (high - low) / 2
        self._starts = np.cumsum([len(self._labels), *(len(label.parameters) for label in self._labels)])
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (len(variables),))
        discrete = self._starts[-1] == len(self._labels)
        self.action_space = (
            gym.spaces.Discrete(len(self._labels)) if discrete else gym.spaces.Box(-1, 1, (self._starts[-1],))
        )

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        return self._scaled(self._adapter.reset(self._env, seed)), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        step = self._adapter.after_step(self._env.step(self._adapter.action(*self._split(action))))
        info = {} if step.success is None else {"is_success": step.success}
        return self._scaled(step.state), step.reward, step.terminated, step.truncated, info

    def _scaled(self, state: Any) -> Any:
        return ((state - self._middle) / self._radius).astype(np.float32)

    def _split(self, action: Any) -> tuple[int, list[float]]:
        if isinstance(self.action_space, gym.spaces.Discrete):
            return int(action), []
        label, values = int(np.argmax(action[: len(self._labels)])), []
        for each, output in zip(self._labels[label].parameters, action[self._starts[label] :], strict=False):
            value = each.low + (float(output) + 1) / 2 * (each.high + each.integer - each.low)
            values.append(min(float(np.floor(value)) if each.integer else value, each.high))
        return label, values
