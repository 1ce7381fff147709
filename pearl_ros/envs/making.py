"""An id in place of an environment."""

from typing import Any

import gymnasium as gym

import pearl_sim  # noqa: F401  (registers the pearl/ ids)
from pearl_ros.errors import PearlError, did_you_mean

EnvOrId = gym.Env[Any, Any] | str


def as_env(env: EnvOrId) -> gym.Env[Any, Any]:
    """`env` itself, or the environment of an id such as `CartPole-v1` or `my_package:MyEnv-v0`."""
    if not isinstance(env, str):
        return env
    try:
        return gym.make(env, disable_env_checker=True)
    except gym.error.UnregisteredEnv:
        raise PearlError(f"unknown id {env!r}. {did_you_mean(env, gym.registry)}") from None
    except (gym.error.Error, ModuleNotFoundError) as error:
        raise PearlError(f"cannot make {env}: {error}") from error
