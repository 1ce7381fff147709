"""How training has been going lately, in words."""

import math

from pearl_ros.learning import callbacks
from pearl_ros.plurals import counted
from pearl_ros.runs.folder.run_folder import Agent


class RecentEpisodes(callbacks.RecentEpisodes):
    def in_words(self, agent: Agent, total_steps: int) -> str:
        line = f"{agent.steps:,}/{total_steps:,} steps, {counted(agent.n_abstract_states, 'abstract state')}"
        if not math.isnan(self.success):
            return f"{line}, success {self.success:.0%}"
        return f"{line}, return {self.reward:.1f}" if self else line
