"""Hindsight: the steps of earlier tasks serve a new goal, since testing it on stored states costs nothing."""

from __future__ import annotations

import numpy as np

from pearl_ros.abstraction.arrays import Ints
from pearl_ros.data.buffer import NO_STEP
from pearl_ros.data.dataset import Dataset
from pearl_ros.envs.handle import TIMED_OUT, TIMED_OUT_WINNING, WON
from pearl_ros.learning.relational.geometry.history import MAX_STEPS
from pearl_ros.options.goals import Condition


def relabelled(data: Dataset, goal: Condition) -> Dataset:
    """The latest steps as if they had been taken for this goal: each episode is won where it first holds."""
    buffer = data.buffer.take(np.arange(data.buffer.n_rows)[-2 * MAX_STEPS :])
    holds, episode = goal.among(buffer.states), buffer.episode_numbers()
    buffer.status[np.isin(buffer.status, (WON, TIMED_OUT_WINNING))] = TIMED_OUT
    buffer.reward[:] = np.minimum(buffer.reward, 0.0)
    wins = np.flatnonzero(holds[1:] & (buffer.label[:-1] != NO_STEP))
    buffer.status[wins], buffer.reward[wins], buffer.label[holds] = WON, 1.0, NO_STEP
    earlier: Ints = np.cumsum(holds) - holds
    buffer.keep(earlier == earlier[np.searchsorted(episode, episode)])
    return data._replace(buffer=buffer.used())
