"""Disguises for tasks among objects, where a learner has to work out how observations and parameters relate."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import TransformAction, TransformObservation

from pearl_ros.abstraction.arrays import Floats

Env = gym.Env[Any, Any]


def _nameless(env: Env, scale: float, order: Any) -> Env:
    space = env.observation_space
    assert isinstance(space, gym.spaces.Box)

    def observe(state: Floats) -> Floats:
        return np.asarray(scale * np.asarray(state, np.float64)[order])

    disguised = TransformObservation(
        env, observe, gym.spaces.Box(observe(space.low), observe(space.high), dtype=np.float64)
    )
    disguised.variable_names = None  # type: ignore[attr-defined]
    return disguised


def in_inches(env: Env) -> Env:
    """Observations are in inches and have no names, while parameters stay in metres."""
    return _nameless(env, 1 / 0.0254, slice(None))


def shuffled(env: Env) -> Env:
    """The variables have no names, and come in an order that parts each thing's coordinates."""
    return _nameless(env, 1.0, np.random.default_rng(0).permutation(gym.spaces.flatdim(env.observation_space)))


def scaled_parameters(env: Env) -> Env:
    """Every parameter of a `OneOf` runs from -1 to 1."""
    assert isinstance(env.action_space, gym.spaces.OneOf)
    skills = env.action_space.spaces

    def unscaled(action: Any) -> Any:
        label, values = action
        skill = skills[label]
        if not isinstance(skill, gym.spaces.Box):
            return action
        return label, skill.low + (np.asarray(values) + 1) / 2 * (skill.high - skill.low)

    scaled = [
        gym.spaces.Box(-1, 1, each.shape, np.float64) if isinstance(each, gym.spaces.Box) else each for each in skills
    ]
    return TransformAction(env, unscaled, gym.spaces.OneOf(scaled))
