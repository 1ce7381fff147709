"""Greedy episodes of a chain of options, which teach the agent nothing and leave it unchanged."""

from __future__ import annotations

import copy
import sys
from statistics import fmean
from typing import Any

import gymnasium as gym

from pearl_ros.abstraction.arrays import new_rng
from pearl_ros.envs.handle import WON, EnvHandle
from pearl_ros.learning.evaluation import Evaluation
from pearl_ros.options.chirp import Chirp
from pearl_ros.options.execution.playing import play_to
from pearl_ros.options.execution.task import Task
from pearl_ros.options.goals import Condition, GoalLike, judging, read_goal

# Keeps these episodes apart from those that an agent with the same seed trained on.
_EVALUATION = (0, 3)
MIN_STEPS = 100


def evaluate_chain(
    agent: Chirp, env: gym.Env[Any, Any], goal: GoalLike, episodes: int = 100, seed: int = 0
) -> Evaluation:
    """Play `agent.policy()` to the end of each episode, compiled where it can be. An interrupted one is redone."""
    target, chain = read_goal(goal, agent.signature, env.observation_space), agent.greedy_chain()
    judged, box = judging(env, target, agent.signature)
    handle = EnvHandle(judged, agent.adapter_for(env), agent.settings.horizon)
    library = copy.copy(agent.library)
    library.universal = library.universal.copy()  # a task widens its ranges
    task = Task(handle, library, box, sys.maxsize, new_rng(seed, *_EVALUATION))
    task.fix_goal_test(agent.entry_suffices)
    log: list[tuple[float, float, float]] = []
    for _ in range(episodes):
        if isinstance(target, Condition):  # the environment may never end an episode that fails
            won = play_to(target, task, library.start(chain), max(2 * library.horizon, MIN_STEPS)).won
        else:
            won = task.play(chain)[0] == WON
        log.append((won, handle.compiled.reward[1], handle.compiled.clock[0]))
    return Evaluation(*map(fmean, zip(*log, strict=True)))
