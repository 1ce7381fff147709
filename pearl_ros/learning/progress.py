"""What the learner has made out about its task, from rewards and endings alone where `info` is empty."""

from __future__ import annotations

import statistics

import numpy as np
from pydantic import BaseModel

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.envs.handle import WON, is_success, is_terminal

# More distinct rewards than this are a slope to climb, rather than a few costs and a prize.
FEW_REWARDS = 12
REMEMBERED = 15


class Progress(BaseModel):
    """`goal_lengths` are the steps of the latest episodes that ended at a goal; `failures` the returns of scouting."""

    reports_success: bool = False
    rewarded: bool = False
    reward_levels: list[float] = []
    usual_reward: float = 0.0
    best_ending: float | None = None
    goal_lengths: list[int] = []
    steps_since_goal: int = 0
    failures: list[float] = []
    guided_length: float = 1.0

    @property
    def sloped(self) -> bool:
        return len(self.reward_levels) > FEW_REWARDS

    @property
    def exploitable(self) -> bool:
        """Whether anything has been seen that a policy could make for."""
        return self.rewarded or self.sloped

    @property
    def failure(self) -> float:
        """What an episode returns when it goes badly."""
        return statistics.fmean(self.failures or [0.0])

    def note(self, rewards: Floats, status: int, guided: bool, gamma: float) -> None:
        """Take in an episode's rewards, and its last step's status."""
        if not self.sloped:
            self.reward_levels = np.union1d(self.reward_levels, rewards)[: FEW_REWARDS + 1].tolist()
        going_on = rewards[:-1] if is_terminal(status) else rewards
        if len(going_on) and not guided:
            self.usual_reward = float(np.median(going_on))
        if (
            self.best_ending is not None
            and not self.reports_success
            and not self._beats_living(self.best_ending, gamma)
        ):
            self.goal_lengths = []
        at_goal = status == WON if self.reports_success else is_terminal(status) and self._is_goal(rewards[-1], gamma)
        self.rewarded |= bool(at_goal or (is_success(status) if self.reports_success else rewards.max() > 0))
        self.steps_since_goal = 0 if at_goal or not self.goal_lengths else self.steps_since_goal + len(rewards)
        if at_goal:
            self.goal_lengths = [*self.goal_lengths[1 - REMEMBERED :], len(rewards)]
        elif not guided:
            self.failures = [*self.failures[1 - REMEMBERED :], float(rewards.sum())]
        if guided:
            self.guided_length += 0.2 * (len(rewards) - self.guided_length)

    def _is_goal(self, reward: float, gamma: float) -> bool:
        """An ending is a goal if it beats living on as usual, and no far better ending is known."""
        if self.best_ending is None or reward > self.best_ending + abs(self.best_ending) / 2:
            self.best_ending, self.goal_lengths = float(reward), []
        return self._beats_living(reward, gamma) and bool(reward >= self.best_ending - abs(self.best_ending) / 2)

    def _beats_living(self, reward: float, gamma: float) -> bool:
        return bool(reward > self.usual_reward / (1 - gamma) + 1e-9 * abs(reward))
