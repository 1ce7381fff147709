"""Greedy episodes, kept step by step so that they can be drawn."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

import gymnasium as gym
import numpy as np

from pearl_ros import Chirp
from pearl_ros.abstraction.arrays import Floats, Ints
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.errors import PearlError
from pearl_ros.options.goals import Condition
from pearl_ros.runs.config.stream_tasks import LocalTasks, TaskChoice
from pearl_ros.runs.folder.run_folder import Agent, RunFolder
from pearl_ros.runs.folder.task_records import TaskRecord
from pearl_ros.runs.video import rendering
from pearl_sim.backdrop import Backdrop

MAX_STEPS, NO_OPTION = 2000, -1
# Rules are counted over the most of these episodes that a slow environment plays in so many seconds.
MIN_EPISODES, MAX_EPISODES, SAMPLE_SECONDS = 5, 50, 3.0
_NO_WINDOW: dict[str, Any] = {"gui": False, "render_mode": None}


class Rollout(NamedTuple):
    """Step i led from `states[i]` to `states[i + 1]`, by the rule of `leaves[i]` in the option numbered `options[i]`.

    An episode that `ended` came to an end by itself, where the environment reports no success.
    """

    seed: int
    states: Floats
    options: Ints
    leaves: Ints
    reward: float
    outcome: Literal["succeeded", "failed", "ended", "timed out"]


def play(
    agent: Agent,
    env: gym.Env[Any, Any],
    seed: int,
    goal: StateSet | Condition | None = None,
    on_state: Callable[[int], None] = lambda _: None,
) -> Rollout:
    """One episode, which also ends in `goal`. `on_state` gets each state's index while `env` is in it."""
    adapter, policy = agent.adapter_for(env), agent.policy()
    observation, _ = env.reset(seed=seed)
    states, options, leaves = [adapter.state(observation)], list[int](), list[int]()
    reward, over, limit = 0.0, False, min(MAX_STEPS, agent.settings.horizon or MAX_STEPS)
    on_state(0)
    while not over:
        result = env.step(policy(observation))
        observation, step = result[0], adapter.after_step(result)
        actor: Any = getattr(policy, "option", agent)
        options.append(getattr(actor, "number", NO_OPTION))
        leaves.append(actor.spacat.leaf(states[-1]))
        states.append(step.state)
        reward += step.reward
        on_state(len(options))
        arrived = goal is not None and bool(goal.holds(states[-1]))
        over = step.terminated or step.truncated or arrived or len(options) >= limit
    ending: Any = ("ended" if step.success is None else "failed") if step.terminated else "timed out"
    outcome: Any = "succeeded" if step.success or arrived else ending
    return Rollout(seed, np.array(states), np.array(options), np.array(leaves), reward, outcome)


def sample(agent: Agent, env: gym.Env[Any, Any], goal: StateSet | Condition | None = None) -> list[Rollout]:
    rollouts, deadline = list[Rollout](), time.monotonic() + SAMPLE_SECONDS
    while len(rollouts) < (MAX_EPISODES if time.monotonic() < deadline else MIN_EPISODES):
        rollouts.append(play(agent, env, len(rollouts), goal))
    return rollouts


class Stage:
    """The run's environment, set up for one task at a time, since it may hold a device that only one can have."""

    def __init__(self, folder: RunFolder, agent: Agent, module: str | None) -> None:
        self._config, self._agent, self._module = folder.config, agent, module
        self._source: LocalTasks | None = None
        self._task: TaskRecord | None = None
        self._renders = False

    def env(self, task: TaskRecord | None = None, renders: bool = False) -> gym.Env[Any, Any]:
        """Closes the one that it gave before. For a task, the agent gets its chain, of the options as they are now."""
        if self._config.env.is_robot:
            raise PearlError(f"{self._config.env.id} is a real robot, which a report does not move.")
        if self._source is None or self._renders != renders:
            self.close()
            no_window = {key: off for key, off in _NO_WINDOW.items() if key in self._config.env.keywords}
            make = partial(LocalTasks, self._config, self._module, **no_window)
            self._source = rendering(make) if renders else make()
            self._task, self._renders = None, renders
            if stream := self._config.stream:  # drawing a stream's tasks is slow, so they are listed from now on
                listed = stream.model_copy(update={"tasks": self._source.tasks})
                self._config = self._config.model_copy(update={"stream": listed})
        if task is not self._task:
            self._source.choose(TaskChoice(task.number, task.keywords) if task else TaskChoice())
            self._task = task
        if task is not None and isinstance(self._agent, Chirp):
            self._agent.recall(task.chain, task.goal)
        return self._source.env

    def backdrop(self, task: TaskRecord | None = None) -> Callable[..., Backdrop] | None:
        """The task's `backdrop` hook, if it has one. It may be called after other tasks have been set up."""
        if not hasattr(self.env(task).unwrapped, "backdrop"):
            return None
        return lambda *state: self.env(task).unwrapped.backdrop(*state)  # type: ignore[attr-defined]

    def close(self) -> None:
        if self._source is not None:
            self._source.close()
        self._source = None
