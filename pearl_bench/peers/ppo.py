"""The baseline: Stable-Baselines3's PPO, with its own defaults. Needs the `ppo` extra."""

from collections.abc import Callable
from statistics import fmean
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO

from pearl_ros.abstraction.ranges import ABSURD_BOUND
from pearl_ros.envs.adapter import Adapter
from pearl_ros.envs.episodes import Episode
from pearl_ros.learning.evaluation import Evaluation

_UPDATES_PER_CHECK = 2
_LONGEST_EPISODE = 10_000
_EVALUATION_SEEDS = 2**31


class Relaxed(gym.Env[Any, Any]):
    """An environment as a network needs it: bounded variables scaled to ±1, and one flat action.

    A parameterized action is a score for each label, then all labels' parameters, as in PA-DDPG. The best score wins.
    """

    def __init__(self, env: gym.Env[Any, Any], action_slots: Any = None) -> None:
        self._env, self._adapter = gym.wrappers.TimeLimit(env, _LONGEST_EPISODE), Adapter(env, action_slots)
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
        self.steps = self.episodes = self._length = 0
        self._reward = 0.0
        self.finished: list[Episode] = []

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._length, self._reward = 0, 0.0
        return self._scaled(self._adapter.reset(self._env, seed)), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        step = self._adapter.after_step(self._env.step(self._adapter.action(*self._split(action))))
        self.steps, self._length, self._reward = self.steps + 1, self._length + 1, self._reward + step.reward
        if step.terminated or step.truncated:
            self.end_episode(step.success)
        return self._scaled(step.state), step.reward, step.terminated, step.truncated, {}

    def end_episode(self, success: bool | None = None) -> None:
        if self._length:
            self.finished.append(Episode(self.episodes, self.steps, self._length, self._reward, success, 0))
            self.episodes, self._length = self.episodes + 1, 0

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


class PpoEntrant:
    """`settings` are keywords of `stable_baselines3.PPO`."""

    leaves = None

    def __init__(self, env: gym.Env[Any, Any], seed: int, settings: dict[str, Any], action_slots: Any = None) -> None:
        torch.set_num_threads(1)
        self._env, self._seed, self._action_slots = Relaxed(env, action_slots), seed, action_slots
        self._model = PPO("MlpPolicy", self._env, seed=seed, device="cpu", **settings)

    @property
    def version(self) -> int:
        return int((self._env.steps - 1) // (self._model.n_steps * _UPDATES_PER_CHECK))

    def learn(self, steps: int, episodes: int | None, on_episodes: Callable[[list[Episode]], bool]) -> None:
        env = self._env

        def goes_on(*_: Any) -> bool:
            if env.steps >= steps:
                env.end_episode()
            finished, env.finished = env.finished, []
            stop = bool(finished) and on_episodes(finished)
            return not (stop or env.steps >= steps or env.episodes == episodes)

        self._model.learn(steps, callback=goes_on)

    def evaluate(self, env: gym.Env[Any, Any], episodes: int) -> Evaluation:
        judge = Relaxed(env, self._action_slots)
        for index in range(episodes):
            observation, _ = judge.reset(seed=_EVALUATION_SEEDS + 1000 * self._seed + index)
            while judge.episodes == index:
                observation, *_ = judge.step(self._model.predict(observation, deterministic=True)[0])
        played = judge.finished
        judged = any(each.success is not None for each in played)
        success = fmean(bool(each.success) for each in played) if judged else None
        return Evaluation(success, fmean(each.reward for each in played), fmean(each.steps for each in played))
