"""What a log tells the default learner about its task, before any step of its own."""

from __future__ import annotations

import numpy as np

from pearl_ros.data.buffer import ends
from pearl_ros.data.demonstrations.log import Log
from pearl_ros.data.noise import tame_rewards
from pearl_ros.envs.handle import WON
from pearl_ros.learning.progress import Progress

# The teachers that propose only once there has been a demonstration.
AFTER_DEMONSTRATIONS = ("imitation",)


def note_log(progress: Progress, log: Log, gamma: float) -> None:
    """Take in what a win is and how long one takes. Endings that look like wins are marked so in `log`.

    The log's returns set no baseline, since nobody knows how skilled its author was.
    """
    buffer = log.buffer.used()
    status, reward = buffer.status, tame_rewards(buffer.reward, buffer.terminal())
    going_on = np.setdiff1d(buffer.steps(), np.flatnonzero(ends(status)))
    if not progress.steps and len(going_on):
        progress.usual_reward = float(np.median(reward[going_on]))

    # The environment may yet turn out to report success, and endings that are not marked would then count as losses.
    if len(unjudged := np.array(log.unjudged, np.int64)):
        best = reward[ends(status)].max(initial=-np.inf if progress.best_ending is None else progress.best_ending)
        guess = Progress(usual_reward=progress.usual_reward, best_ending=float(best))
        looks_won = guess.wins(status[unjudged], reward[unjudged], gamma) & (reward[unjudged] >= guess.usual_reward)
        status[unjudged[looks_won]] = WON
        if looks_won.any():
            progress.best_ending = guess.best_ending

    # A win is dated by the learner's own steps, and 0 would mean never.
    steps, reports_success = progress.steps, progress.reports_success
    progress.steps, progress.reports_success = max(steps, 1), True
    for rows in log.episodes():
        progress.note(reward[rows], int(status[rows][-1]), True, gamma)
    progress.steps, progress.reports_success = steps, reports_success
