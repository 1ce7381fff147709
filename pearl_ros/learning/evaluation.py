"""Greedy episodes, which teach the agent nothing and leave it unchanged."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from pearl_ros.abstraction.arrays import Floats, Rng, new_rng, tight_kernel
from pearl_ros.envs.episodes import LOG_WIDTH, REWARD, STEPS, SUCCESS, log_episode
from pearl_ros.envs.handle import RUNNING, CompiledHandle, EnvHandle, reset, step
from pearl_ros.errors import EpisodeInterrupted
from pearl_ros.learning.pearl import Pearl
from pearl_ros.policy.decide import Greedy, decide, policy_rng

# Keeps evaluation's episodes apart from those that an agent with the same seed trained on.
_EVALUATION = 1


class Evaluation(NamedTuple):
    """Means over greedy episodes. `success_rate` is None where the environment has no `is_success`."""

    success_rate: float | None
    mean_reward: float
    mean_steps: float


def evaluate(agent: Pearl, env: gym.Env[Any, Any], episodes: int = 100, seed: int = 0) -> Evaluation:
    """Play `agent.policy()` in `env`, compiled where it can be. An interrupted episode is played again."""
    handle = EnvHandle(env, agent.adapter_for(env), agent.settings.horizon)
    policy, seeds, draws = Greedy.of(agent.spacat), new_rng(seed, _EVALUATION), policy_rng()
    log = np.zeros((episodes, LOG_WIDTH))
    row = 0
    while row < episodes:
        _play(handle.compiled, policy, seeds, draws.copy(), log, row)
        with suppress(EpisodeInterrupted):
            handle.raise_failure()
            row += 1
    means = log.mean(axis=0).tolist()
    return Evaluation(means[SUCCESS] if handle.reports_success else None, means[REWARD], means[STEPS])


@tight_kernel
def _play(handle: CompiledHandle, policy: Greedy, seeds: Rng, draws: Rng, log: Floats, row: int) -> None:
    status = reset(handle, seeds)
    while status == RUNNING:
        status = step(handle, policy.actions.label[decide(policy, handle.state, draws, handle.parameters)])
    log_episode(log, row, handle, status)
