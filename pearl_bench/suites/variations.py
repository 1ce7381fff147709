"""Disguises that leave a task as it is, and show whether a learner leans on how it happens to be written."""

from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import TransformObservation, TransformReward

from pearl_bench.suites.disguises import in_inches, scaled_parameters, shuffled
from pearl_ros.abstraction.arrays import Floats
from pearl_ros.errors import PearlError

Env = gym.Env[Any, Any]
_SCALES, _OFFSETS = (1000.0, 0.001, 7.3), (-250.0, 0.0, 11.1)
_PROBING_STEPS, _WILD_STEP = 500, 333


def _bounds(env: Env) -> tuple[Floats, Floats]:
    space = env.observation_space
    if not isinstance(space, gym.spaces.Box) or len(space.shape) != 1:
        raise PearlError(f"this variation needs observations that are a flat Box, not {space}")
    return space.low.astype(np.float64), space.high.astype(np.float64)


def _observing(env: Env, change: Callable[[Floats], Floats]) -> Env:
    low, high = _bounds(env)
    return TransformObservation(env, change, gym.spaces.Box(change(low), change(high), dtype=np.float64))


def other_units(env: Env) -> Env:
    """Each variable, flags too, has a scale and an origin of its own."""
    count = len(_bounds(env)[0])
    scales, offsets = np.resize(_SCALES, count), np.resize(_OFFSETS, count)
    return _observing(env, lambda state: state * scales + offsets)


def reversed_order(env: Env) -> Env:
    return _observing(env, lambda state: state[::-1].astype(np.float64))


class NoisyVariable(gym.ObservationWrapper[Any, Any, Any]):
    """Adds a variable that is drawn afresh at each step, and means nothing."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        low, high = _bounds(env)
        self.observation_space = gym.spaces.Box(np.append(low, 0.0), np.append(high, 1.0), dtype=np.float64)
        self._noise = np.random.default_rng(0)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self._noise = np.random.default_rng([seed, 1])
        return super().reset(seed=seed, options=options)

    def observation(self, observation: Any) -> Floats:
        return np.append(observation, self._noise.random())


class NoisySensors(NoisyVariable):
    """Adds Gaussian noise of a tenth of its usual step to each variable that is not a flag or a counter."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.observation_space = env.observation_space
        env.action_space.seed(0)
        states = [env.reset(seed=0)[0]]
        while len(states) < _PROBING_STEPS:
            state, _, terminated, truncated, _ = env.step(env.action_space.sample())
            states += [state, env.reset()[0]] if terminated or truncated else [state]
        changes = np.abs(np.diff(states, axis=0)).T
        self._deviation = [np.median(each[each > 0]) / 10 if (each % 1).any() else 0.0 for each in changes]

    def observation(self, observation: Any) -> Floats:
        return np.asarray(observation + self._noise.normal(0.0, self._deviation))


def integer_units(env: Env) -> Env:
    """Each variable is a whole number of thousandths, as millimetres are."""
    return _observing(env, lambda state: np.rint(1000 * state))


class OneWildValue(gym.Wrapper[Any, Any, Any, Any]):
    """At one early step, the first variable reads 65535 or, with `in_reward`, the reward is minus a million."""

    def __init__(self, env: Env, in_reward: bool = False) -> None:
        super().__init__(env)
        _bounds(env)
        self._in_reward, self._steps = in_reward, 0

    def step(self, action: Any) -> Any:
        observation, reward, *rest = self.env.step(action)
        self._steps += 1
        if self._steps != _WILD_STEP:
            return observation, reward, *rest
        return (observation, -1e6, *rest) if self._in_reward else (np.append(65535, observation[1:]), reward, *rest)


class EmptyInfo(gym.Wrapper[Any, Any, Any, Any]):
    """Never says whether an episode succeeded."""

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        return self.env.reset(seed=seed, options=options)[0], {}

    def step(self, action: Any) -> Any:
        return *self.env.step(action)[:4], {}


class Variation(NamedTuple):
    """One that changes the `spaces` is worn in the greedy checks too. Those are judged by the true rewards and info."""

    wrap: Callable[[Env], Env]
    spaces: bool


VARIATIONS = {
    "units": Variation(other_units, True),
    "order": Variation(reversed_order, True),
    "noisy_variable": Variation(NoisyVariable, True),
    "noisy_sensors": Variation(NoisySensors, True),
    "integer_units": Variation(integer_units, True),
    "wild_reading": Variation(OneWildValue, False),
    "wild_reward": Variation(lambda env: OneWildValue(env, in_reward=True), False),
    "inches": Variation(in_inches, True),
    "shuffled": Variation(shuffled, True),
    "scaled_parameters": Variation(scaled_parameters, True),
    # Rewards divided by 1,000, and rewards capped at -1.
    "reward_scale": Variation(lambda env: TransformReward(env, lambda reward: float(reward) / 1000), False),
    "negative_rewards": Variation(lambda env: TransformReward(env, lambda reward: min(float(reward), -1.0)), False),
    "empty_info": Variation(EmptyInfo, False),
}
