"""Goal environments: an observation with `achieved_goal` and `desired_goal`, and a `compute_reward` for any two."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from pearl_ros.abstraction.arrays import Floats, Ints
from pearl_ros.envs.scalars import scalars


class GoalSpace(NamedTuple):
    """Which variables are achieved and which desired, and the environment's `compute_reward`."""

    achieved: Ints
    desired: Ints
    compute_reward: Callable[[Any, Any, Any], Any]

    @classmethod
    def of(cls, env: gym.Env[Any, Any]) -> GoalSpace | None:
        """None unless `env` is a goal environment, with no wrapper that changes its observations."""
        space, inner = env.observation_space, env.unwrapped
        if not (isinstance(space, gym.spaces.Dict) and space == inner.observation_space):
            return None
        keys = np.array([number.path[0] for number in scalars(space)])
        achieved, desired = (np.flatnonzero(keys == key) for key in ("achieved_goal", "desired_goal"))
        compute_reward = getattr(inner, "compute_reward", None)
        return cls(achieved, desired, compute_reward) if compute_reward and len(achieved) == len(desired) > 0 else None

    def rewards(self, achieved: Floats, desired: Floats) -> Floats:
        """For each row. Goal environments take batches, as hindsight replay needs them to."""
        infos = np.array([{} for _ in achieved])
        return np.asarray(self.compute_reward(achieved, desired, infos), np.float64).reshape(len(achieved))
