"""The training loop, which `pearl train` and the learner node share."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

import gymnasium as gym

from pearl_ros import Pearl
from pearl_ros.envs.episodes import Episode
from pearl_ros.errors import EpisodeInterrupted
from pearl_ros.learning.evaluation import evaluate
from pearl_ros.runs.diagnosing import diagnose_task
from pearl_ros.runs.folder.journal import Journaled
from pearl_ros.runs.folder.run_folder import JOURNAL, Agent, RunFolder, WriteError
from pearl_ros.runs.folder.summary import Scores, Summary

Observer = Callable[[Agent, list[Episode]], bool | None]


class Abandoned(SystemExit):
    """Ends training wherever it is. No checkpoint is written, since the agent may be in the middle of a change."""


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
    env = for_training(env, folder, stop)
    agent, scores = folder.agent_to_train(env), None
    assert isinstance(agent, Pearl)
    with checkpointing(agent, env, folder, on_episodes, stop) as between:
        while agent.steps < folder.config.steps and not stop.is_set():
            with suppress(EpisodeInterrupted):
                agent.learn(folder.config.steps - agent.steps, on_episodes=between)
                break
    if not stop.is_set():
        with _unless_stopped(stop):
            scores = score(agent, env, folder.config.evaluation_episodes, folder.config.seed)
    if stop.is_set():  # the last greedy episode may have been cut short
        scores = None
    summary = Summary(
        finished=scores is not None,
        steps=agent.steps,
        episodes=agent.episodes,
        n_abstract_states=agent.n_abstract_states,
        **dict(scores or Scores()),
    )
    if scores is not None:
        summary.diagnoses = diagnose_task(folder, agent, scores)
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


@contextmanager
def checkpointing(
    agent: Agent,
    env: gym.Env[Any, Any],
    folder: RunFolder,
    on_episodes: Observer | None,
    stop: threading.Event,
    task: str = "",
) -> Iterator[Callable[[list[Episode]], bool]]:
    """Gives what the agent is to call between episodes. However the block ends, what was learnt is on the disk.

    `env` is from `for_training`. `task` tells one of CHiRP's tasks from any other.
    """
    saved_at = time.monotonic()

    def between(episodes: list[Episode]) -> bool:
        nonlocal saved_at
        if journal:
            journal.end_episode()
        folder.record(episodes)
        if journal and journal.playing:
            return False
        if time.monotonic() - saved_at >= folder.config.checkpoint_seconds:
            if journal and task:
                journal.sync()  # CHiRP can be played back only from the start of a task, so that checkpoint stays
            else:
                folder.checkpoint(agent)
                if journal:
                    journal.restart(agent.steps)
            saved_at = time.monotonic()
        if on_episodes and on_episodes(agent, episodes):
            stop.set()
        return stop.is_set()

    def save(cut_short: bool) -> None:
        if journal and journal.playing and cut_short:
            return  # the last checkpoint and its journal hold more than the agent does
        folder.checkpoint(agent)
        if journal:
            journal.remove()

    with env.keeping(folder.open_journal(agent, env, task)) if isinstance(env, Journaled) else nullcontext() as journal:
        try:
            if on_episodes and on_episodes(agent, []):
                stop.set()
            with _unless_stopped(stop):
                yield between
        except (WriteError, Abandoned):
            raise  # a checkpoint now could be ahead of the metrics
        except BaseException:
            save(cut_short=True)
            raise
        save(cut_short=stop.is_set())


def for_training(env: gym.Env[Any, Any], folder: RunFolder, stop: threading.Event) -> gym.Env[Any, Any]:
    """Compiled episodes are short and cheap, and wrappers would slow them; unless there is a journal to play back."""
    if hasattr(env.unwrapped, "compiled") and not (folder.path / JOURNAL).exists():
        return env
    return Journaled(_Stoppable(env, stop))


@contextmanager
def _unless_stopped(stop: threading.Event) -> Iterator[None]:
    """An environment that is asked to stop does so by raising KeyboardInterrupt."""
    try:
        yield
    except KeyboardInterrupt:
        if not stop.is_set():
            raise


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
