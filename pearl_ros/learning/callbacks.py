"""What `Pearl.learn` does between episodes: callbacks, curves for TensorBoard, and the test for `until`."""

from __future__ import annotations

import math
import os
import secrets
from collections import deque
from collections.abc import Callable
from statistics import fmean
from typing import Any

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.envs.episodes import Episode
from pearl_ros.errors import PearlError
from pearl_ros.learning.gate import RECORD_LENGTH

Callback = Callable[[Any, Episode], bool | None]

RECENT_EPISODES = 100
_Z_95 = 1.645  # one-sided


class RecentEpisodes(deque[Episode]):
    """The latest training episodes."""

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


def vouches_for(wins: Floats, rate: float) -> bool:
    """Whether a record of 1s and 0s shows that success rate with 95% confidence, by Wilson's bound.

    No record shows a rate of 1, so a full one without a failure counts for any.
    """
    count, won = len(wins), float(wins.sum())
    if not count:
        return False
    lower = (won + _Z_95**2 / 2 - _Z_95 * math.sqrt(won * (count - won) / count + _Z_95**2 / 4)) / (count + _Z_95**2)
    return lower >= rate or won == count >= RECORD_LENGTH


class TensorBoard:
    """A callback that writes learning curves for TensorBoard. It needs the package tensorboardX.

    It writes `tree/leaves`, and means over the latest 100 episodes under Stable-Baselines3's tags:
    `rollout/ep_rew_mean`, `rollout/ep_len_mean` and `rollout/success_rate`.

    Args:
        folder: Where the event files go. Show them with `tensorboard --logdir FOLDER`.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        try:
            from tensorboardX import SummaryWriter
        except ImportError:
            raise PearlError("Curves for TensorBoard need tensorboardX; run `pip install tensorboardX`.") from None
        self._folder, self._new_writer = os.path.abspath(os.path.expanduser(folder)), SummaryWriter
        self._writer: Any = None
        self._recent = RecentEpisodes()

    def __call__(self, agent: Any, episode: Episode) -> None:
        if self._writer is None:
            # After a crash, the earlier file may go on beyond the checkpoint. Its name tells only the second.
            options = {"purge_step": episode.total_steps, "filename_suffix": f".{secrets.token_hex(4)}"}
            self._writer = self._new_writer(self._folder, **options)
        self._recent.append(episode)
        curves = {
            "rollout/ep_rew_mean": self._recent.reward,
            "rollout/ep_len_mean": fmean(each.steps for each in self._recent),
            "rollout/success_rate": self._recent.success,
            "tree/leaves": episode.n_abstract_states,
        }
        for tag, value in curves.items():
            if not math.isnan(value):
                self._writer.add_scalar(tag, value, episode.total_steps)

    def close(self) -> None:
        """Write out what is left. A later episode opens a new file."""
        if self._writer is not None:
            self._writer.close()
            self._writer = None
