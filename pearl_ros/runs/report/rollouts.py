"""Greedy episodes, kept step by step so that they can be drawn."""

from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from pearl_ros.abstraction.arrays import Floats, Ints
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.runs.folder.run_folder import Agent

MAX_STEPS = 2000


class Rollout(NamedTuple):
    """Step i led from `states[i]` to `states[i + 1]`, under the option numbered `options[i]` if the agent has any."""

    seed: int
    states: Floats
    options: Ints


def play(
    agent: Agent,
    env: gym.Env[Any, Any],
    seed: int,
    goal: StateSet | None = None,
    on_state: Callable[[int], None] = lambda _: None,
) -> Rollout:
    """One episode, which also ends in `goal`. `on_state` gets each state's index while `env` is in it."""
    adapter, policy = agent.adapter_for(env), agent.policy()
    observation, _ = env.reset(seed=seed)
    states, options, over = [adapter.state(observation)], list[int](), False
    on_state(0)
    while not over:
        observation, _, terminated, truncated, _ = env.step(policy(observation))
        states.append(adapter.state(observation))
        options.append(policy.option.number if hasattr(policy, "option") else -1)
        on_state(len(options))
        arrived = goal is not None and bool(goal.holds(states[-1]))
        over = terminated or truncated or arrived or len(options) >= min(MAX_STEPS, agent.settings.horizon)
    return Rollout(seed, np.array(states), np.array(options))
