"""The training loop, which `pearl train` and the learner node share."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import gymnasium as gym

from pearl_ros import Pearl
from pearl_ros.errors import EpisodeInterrupted
from pearl_ros.learning.episodes import Episode
from pearl_ros.learning.evaluation import evaluate
from pearl_ros.runs.folder import RunFolder, WriteError
from pearl_ros.runs.summary import Scores, Summary

Observer = Callable[[Pearl, list[Episode]], bool | None]


def train(
    folder: RunFolder,
    env: gym.Env[Any, Any],
    on_episodes: Observer | None = None,
    stop: threading.Event | None = None,
) -> Summary:
    """Train from the folder's last checkpoint up to its configured steps, then evaluate and write the summary.

    `on_episodes` is called once before the first step, with no episodes, and then between episodes. Training ends
    early, with a checkpoint and no evaluation, when that returns True or `stop` is set. An interrupted episode is
    dropped; any other exception propagates, after a checkpoint.
    """
    stop = stop or threading.Event()
    if not hasattr(env.unwrapped, "compiled"):  # compiled episodes are short, and a wrapper would slow them
        env = _Stoppable(env, stop)
    agent = folder.agent_to_train(env)
    scores = None
    try:
        if _learn(agent, folder, on_episodes, stop):
            scores = score(agent, env, folder.config.evaluation_episodes, folder.config.seed)
    except KeyboardInterrupt:
        if not stop.is_set():
            raise
    if stop.is_set():  # the last greedy episode may have been cut short
        scores = None
    summary = Summary(
        finished=scores is not None,
        steps=agent.steps,
        episodes=agent.episodes,
        n_abstract_states=agent.n_abstract_states,
        **dict(scores or Scores()),
    )
    folder.write_summary(summary)
    return summary


def score(agent: Pearl, env: gym.Env[Any, Any], episodes: int, seed: int) -> Scores:
    """Run greedy episodes, from which the agent learns nothing."""
    if not episodes:
        return Scores()
    result = evaluate(agent, env, episodes=episodes, seed=seed)
    return Scores(
        evaluation_episodes=episodes,
        success_rate=result.success_rate,
        mean_reward=result.mean_reward,
        mean_steps=result.mean_steps,
    )


def _learn(agent: Pearl, folder: RunFolder, on_episodes: Observer | None, stop: threading.Event) -> bool:
    """Whether learning came to its end, rather than being stopped."""
    saved_at = time.monotonic()
    stopping = False

    def between(episodes: list[Episode]) -> bool:
        nonlocal saved_at, stopping
        folder.record(episodes)
        if time.monotonic() - saved_at >= folder.config.checkpoint_seconds:
            folder.checkpoint(agent)
            saved_at = time.monotonic()
        stopping = bool(on_episodes and on_episodes(agent, episodes)) or stop.is_set()
        return stopping

    try:
        between([])
        while agent.steps < folder.config.steps and not (stopping or stop.is_set()):
            with suppress(EpisodeInterrupted):
                agent.learn(folder.config.steps - agent.steps, on_episodes=between)
                break
    except WriteError:
        raise  # a checkpoint now could be ahead of the metrics
    except BaseException:
        folder.checkpoint(agent)
        raise
    folder.checkpoint(agent)
    return not (stopping or stop.is_set())


class _Stoppable(gym.Wrapper[Any, Any, Any, Any]):
    """Once `stop` is set, truncates the episode, so that what it has taught is kept, and starts no other."""

    def __init__(self, env: gym.Env[Any, Any], stop: threading.Event) -> None:
        super().__init__(env)
        self._stop = stop

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        if self._stop.is_set():
            raise KeyboardInterrupt
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, terminated, truncated or self._stop.is_set(), info
