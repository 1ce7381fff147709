"""Greedy episodes of a chain of options, which teach the agent nothing and leave it unchanged."""

from __future__ import annotations

import copy
import sys
from statistics import fmean
from typing import Any

import gymnasium as gym

from pearl_ros.abstraction.arrays import new_rng
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.envs.handle import WON, EnvHandle
from pearl_ros.learning.evaluation import Evaluation
from pearl_ros.options.chirp import Chirp
from pearl_ros.options.execution.task import Task
from pearl_ros.options.goals import read_goal

# Keeps these episodes apart from those that an agent with the same seed trained on.
_EVALUATION = (0, 3)


def evaluate_chain(
    agent: Chirp, env: gym.Env[Any, Any], goal: gym.spaces.Box | StateSet, episodes: int = 100, seed: int = 0
) -> Evaluation:
    """Play `agent.policy()` to the end of each episode, compiled where it can be. An interrupted one is redone."""
    handle, chain = EnvHandle(env, agent.adapter_for(env), agent.settings.horizon), agent.greedy_chain()
    library = copy.copy(agent.library)
    library.universal = library.universal.copy()  # a task widens its ranges
    task = Task(handle, library, read_goal(goal, agent.signature), sys.maxsize, new_rng(seed, *_EVALUATION))
    task.fix_goal_test(agent.entry_suffices)
    log: list[tuple[float, float, float]] = []
    for _ in range(episodes):
        log.append((task.play(chain)[0] == WON, handle.compiled.reward[1], handle.compiled.clock[0]))
    return Evaluation(*map(fmean, zip(*log, strict=True)))
