"""The tasks of a configuration's stream, and the environment of each."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import gymnasium as gym
import numpy as np

from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.envs.names import declared_names
from pearl_ros.errors import PearlError, did_you_mean
from pearl_ros.runs.config.environments import make_env
from pearl_ros.runs.config.schema import GOAL_BOX, Config, map_leaves
from pearl_sim.core.map_files import map_rules

GOAL = "goal"
# A box, an expression, or nothing.
TaskGoal = StateSet | str | None


def stated_goal(task: dict[str, Any], env: gym.Env[Any, Any]) -> str | None:
    """The task's `goal` if that is a condition. Any other, such as a cell or a room's name, is the environment's."""
    text, names = task.get(GOAL), declared_names(env, "variable_names") or ()
    return text if isinstance(text, str) and (re.search(r"[<>=]|\b(and|or|not)\b", text) or text in names) else None


class TaskChoice(NamedTuple):
    """Task `number` of the stream, counted from 1, with `keywords` laid over it. 0 stands for the configured `env`."""

    number: int = 0
    keywords: dict[str, Any] = {}


class TaskSource(Protocol):
    """An environment that can be set to any task, here or behind ROS services."""

    @property
    def env(self) -> gym.Env[Any, Any]: ...

    def choose(self, choice: TaskChoice) -> TaskGoal:
        """Make `env` be of that task. Returns its goal, if it has one. After an error, `env` is of the earlier task."""


class LocalTasks:
    """A `TaskSource` in this process. `keywords` are laid over the configuration's, for every task.

    `input_for` is given each value of a keyword as a task begins, and may answer a path with that of a copy.
    """

    def __init__(
        self,
        config: Config,
        allow_import: str | None = None,
        input_for: Callable[[Any], Any] = lambda value: value,
        **keywords: Any,
    ) -> None:
        self._config, self._allow_import, self._input_for, self._keywords = config, allow_import, input_for, keywords
        self._is_open = False
        self._open({})
        try:
            self.tasks = _tasks(config, self.env)
        except BaseException:
            self.close()
            raise

    def choose(self, choice: TaskChoice) -> TaskGoal:
        if choice.number > len(self.tasks):
            raise PearlError(f"there is no task {choice.number}; the stream has {len(self.tasks)}")
        known = {key for task in self.tasks for key in task} - {GOAL_BOX}
        for key in choice.keywords.keys() - known:
            raise PearlError(f"the stream's tasks have no keyword {key!r}. {did_you_mean(key, known)}")
        keywords = {**(self.tasks[choice.number - 1] if choice.number else {}), **choice.keywords}
        box = keywords.pop(GOAL_BOX, None)
        if expression := stated_goal(keywords, self.env):
            del keywords[GOAL]
            if box is not None:
                raise PearlError(f"task {choice.number} has both a {GOAL} and a {GOAL_BOX}; give one")
            if keywords == self._chosen:  # only the goal is new, so a robot stays connected
                return expression
        self.close()  # first, since it may hold a device that only one can have
        try:
            self._open(keywords)
        except PearlError as error:
            self._open(self._chosen)
            raise PearlError(f"task {choice.number}: {error}" if choice.number else error) from error
        if expression:
            return expression
        if box is not None:
            return StateSet.box(box["low"], box["high"])
        goal = getattr(self.env.unwrapped, "goal", None)
        return StateSet.box(np.ravel(goal.low), np.ravel(goal.high)) if isinstance(goal, gym.spaces.Box) else None

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self.env.close()

    def _open(self, task: dict[str, Any]) -> None:
        keywords = map_leaves(self._input_for, self._config.env.keywords | task | self._keywords)
        with map_rules(self._config.map_rules):
            self.env: gym.Env[Any, Any] = make_env(self._config.env, self._allow_import, **keywords)
        self._chosen, self._is_open = task, True


def _tasks(config: Config, env: gym.Env[Any, Any]) -> list[dict[str, Any]]:
    stream = config.stream
    if stream is None or stream.tasks:
        return stream.tasks if stream else []
    place = f"{config.env.source}: stream" if config.env.source else "stream"
    draw = getattr(env.unwrapped, "tasks", None)
    if not callable(draw):
        raise PearlError(f"{place}: {config.env.id} has no tasks(count, seed) to draw them; list them under 'tasks'")
    try:
        return list(draw(stream.count, stream.seed))
    except ValueError as error:
        raise PearlError(f"{place}: {error}") from error
