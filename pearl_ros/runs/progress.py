"""How training has been going lately."""

import math
from collections import deque
from statistics import fmean

from pearl_ros.envs.episodes import Episode
from pearl_ros.runs.folder.run_folder import Agent

RECENT_EPISODES = 100


class RecentEpisodes(deque[Episode]):
    def __init__(self) -> None:
        super().__init__(maxlen=RECENT_EPISODES)

    @property
    def success(self) -> float:
        """NaN where the environment does not say."""
        judged = any(episode.success is not None for episode in self)
        return fmean(bool(episode.success) for episode in self) if judged else math.nan

    @property
    def reward(self) -> float:
        return fmean(episode.reward for episode in self) if self else math.nan

    def in_words(self, agent: Agent, total_steps: int) -> str:
        line = f"{agent.steps:,}/{total_steps:,} steps, {agent.n_abstract_states:,} abstract states"
        if not math.isnan(self.success):
            return f"{line}, success {self.success:.0%}"
        return f"{line}, reward {self.reward:.1f}" if self else line
