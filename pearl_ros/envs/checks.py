"""What is refused of an environment before any step is taken."""

from __future__ import annotations

import reprlib
from typing import Any

import gymnasium as gym

from pearl_ros.errors import PearlError

# What code that keeps a running mean and variance calls its three numbers.
_RUNNING_STATISTICS = ({"mean", "mu"}, {"var", "variance", "std", "sigma", "m2"}, {"count", "n"})


def check_environment(env: gym.Env[Any, Any]) -> None:
    if not isinstance(env, gym.Env):
        raise PearlError(
            f"Expected one Gymnasium environment, such as gymnasium.make returns, not {reprlib.repr(env)}."
        )
    for space in ("observation_space", "action_space"):
        if getattr(env, space, None) is None:
            raise PearlError(f"The environment has no {space}. Set self.{space} in its __init__.")


def refuse_drifting_scale(env: gym.Env[Any, Any]) -> None:
    while isinstance(env, gym.Wrapper):
        if _drifts(env):
            raise PearlError(
                f"The wrapper {type(env).__name__} rescales by running statistics, so what was learnt early means "
                "something else later. Remove it, since a tree needs no scaling, or set update_running_mean = False."
            )
        env = env.env


def _drifts(wrapper: gym.Wrapper[Any, Any, Any, Any]) -> bool:
    if hasattr(wrapper, "update_running_mean"):
        return bool(wrapper.update_running_mean)
    # A wrapper that only watches may keep statistics too.
    rescales = (
        isinstance(wrapper, gym.ObservationWrapper | gym.RewardWrapper) or "normal" in type(wrapper).__name__.lower()
    )
    holders = [wrapper, *(value for value in vars(wrapper).values() if value is not wrapper.env)]
    return rescales and any(map(_keeps_running_statistics, holders))


def _keeps_running_statistics(holder: Any) -> bool:
    words = {word for name in getattr(holder, "__dict__", ()) for word in name.lower().split("_")}
    return all(words & names for names in _RUNNING_STATISTICS)
