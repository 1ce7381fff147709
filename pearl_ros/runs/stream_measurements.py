"""Measurements of CHiRP: each runs one stream for one seed and returns its figures."""

from __future__ import annotations

import resource
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym

import pearl_sim  # noqa: F401  (registers the pearl/ ids)
from pearl_ros import Chirp
from pearl_ros.options.evaluation import evaluate_chain
from pearl_ros.runs.config import load_config
from pearl_ros.runs.stream_tasks import LocalTasks
from pearl_ros.runs.yaml_file import read_yaml

# The paper's test of a task: at least 90 of 100 greedy episodes, outside the steps, reach the goal.
EPISODES, PASS_RATE = 100, 0.9
# For each shipped configuration, its stream's file among the authors' instances.
AUTHORS_STREAMS = {
    "maze": "maze.yaml",
    "four_rooms": "rooms.yaml",
    "taxi": "taxi.yaml",
    "office_grid": "office_grid.yaml",
    "minecraft": "minecraft.yaml",
}


class Stream(NamedTuple):
    """An environment's id, all the keywords of each task, and the steps that each may take."""

    env_id: str
    tasks: Sequence[dict[str, Any]]
    budget: int

    def first(self, count: int) -> Stream:
        return self._replace(tasks=self.tasks[:count])


class TaskFigures(NamedTuple):
    """`claimed` is what `solve` said, and `success_rate` what separate greedy episodes then showed."""

    claimed: bool
    success_rate: float
    steps: int
    chain: int
    reused: int
    n_options: int


class StreamFigures(NamedTuple):
    """The CPU time is that of `solve` alone. The memory is the process's peak, so use a fresh one."""

    tasks: list[TaskFigures]
    cpu_seconds: float
    peak_megabytes: float

    @property
    def solved(self) -> int:
        return sum(task.success_rate >= PASS_RATE for task in self.tasks)

    @property
    def steps(self) -> int:
        return sum(task.steps for task in self.tasks)

    @property
    def later_steps(self) -> int:
        """The steps of the second half of the tasks."""
        return sum(task.steps for task in self.tasks[len(self.tasks) // 2 :])


def shipped_stream(name: str, **keywords: Any) -> Stream:
    """The stream of a configuration such as `taxi` or `office_stream`, with `keywords` for its `env`."""
    config = load_config(name)
    source = LocalTasks(config, **keywords)
    source.close()
    assert config.stream is not None
    tasks = [{**config.env.keywords, **keywords, **task} for task in source.tasks]
    return Stream(config.env.id, tasks, config.stream.budget)


def authors_stream(instances: Path, name: str) -> Stream:
    """The authors' twenty tasks for one of AUTHORS_STREAMS, with the paper's budget."""
    keywords = read_yaml(instances / "streams" / AUTHORS_STREAMS[name])
    tasks, budget = keywords.pop("tasks"), keywords.pop("budget_per_task")
    del keywords["domain"]
    keywords["map"] = str(instances / keywords["map"])
    return Stream(load_config(name).env.id, [{**keywords, **task} for task in tasks], budget)


def paper_settings(name: str) -> dict[str, Any]:
    """The td settings of the paper's table for one of AUTHORS_STREAMS. With transfer="none" they give CAT+RL alone."""
    return load_config(f"{name}_td").agent


def measure_stream(stream: Stream, seed: int, **settings: Any) -> StreamFigures:
    """Solve every task in turn with one `Chirp(seed, **settings)`; `transfer` says what it keeps between them."""
    agent, tasks, cpu_seconds = Chirp(seed, **settings), [], 0.0
    for keywords in stream.tasks:
        with gym.make(stream.env_id, **keywords) as env:
            goal, started = env.unwrapped.goal, time.process_time()  # type: ignore[attr-defined]
            result = agent.solve(env, goal, stream.budget)
            cpu_seconds += time.process_time() - started
            rate = evaluate_chain(agent, env, goal, EPISODES, seed).success_rate or 0.0
        tasks.append(
            TaskFigures(result.solved, rate, result.steps, len(result.chain), result.reused, len(agent.options))
        )
    return StreamFigures(tasks, cpu_seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
