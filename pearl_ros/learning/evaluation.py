"""Greedy episodes, which teach the agent nothing and leave it unchanged."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from pearl_ros.abstraction.action_table import ActionTable, best_row, ground
from pearl_ros.abstraction.arrays import Floats, Stream, new_stream, tight_kernel
from pearl_ros.abstraction.state_tree import StateTree, find_leaf
from pearl_ros.errors import EpisodeInterrupted
from pearl_ros.learning.episodes import LOG_WIDTH, REWARD, STEPS, SUCCESS, log_episode
from pearl_ros.learning.link import RUNNING, Link, Wires, reset, step
from pearl_ros.learning.pearl import Pearl
from pearl_ros.learning.policy import policy_stream

# Keeps evaluation's episodes apart from those that an agent with the same seed trained on.
_EVALUATION = 1


class Evaluation(NamedTuple):
    """Means over greedy episodes. `success_rate` is None where the environment has no `is_success`."""

    success_rate: float | None
    mean_reward: float
    mean_steps: float


def evaluate(agent: Pearl, env: gym.Env[Any, Any], episodes: int = 100, seed: int = 0) -> Evaluation:
    """Play `agent.policy()` in `env`, compiled where it can be. An interrupted episode is played again."""
    link = Link(env, agent.adapter_for(env), agent.settings.horizon)
    spacat, seeds, draws = agent.spacat, new_stream(seed, _EVALUATION), policy_stream()
    log = np.zeros((episodes, LOG_WIDTH))
    row = 0
    while row < episodes:
        _play(link.wires, spacat.tree, spacat.actions, spacat.sampling == "midpoint", seeds, draws.copy(), log, row)
        with suppress(EpisodeInterrupted):
            link.raise_failure()
            row += 1
    means = log.mean(axis=0).tolist()
    return Evaluation(means[SUCCESS] if link.reports_success else None, means[REWARD], means[STEPS])


@tight_kernel
def _play(
    wires: Wires,
    tree: StateTree,
    actions: ActionTable,
    midpoint: bool,
    seeds: Stream,
    draws: Stream,
    log: Floats,
    row: int,
) -> None:
    status = reset(wires, seeds)
    while status == RUNNING:
        action = best_row(actions, find_leaf(tree, wires.state))
        ground(actions, action, midpoint, draws, wires.parameters)
        status = step(wires, actions.label[action])
    log_episode(log, row, wires, status)
