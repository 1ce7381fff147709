"""The loop over a stream's tasks, which `pearl train` and the learner node share."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable
from typing import Any

import gymnasium as gym

from pearl_ros import Chirp
from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.errors import PearlError
from pearl_ros.options.evaluation import evaluate_chain
from pearl_ros.options.goals import read_expression
from pearl_ros.runs.config.schema import GOAL_BOX
from pearl_ros.runs.config.stream_tasks import TaskChoice, TaskGoal, TaskSource, stated_goal
from pearl_ros.runs.diagnosing import diagnose_stream
from pearl_ros.runs.folder.run_folder import TASKS, RunFolder
from pearl_ros.runs.folder.summary import Scores
from pearl_ros.runs.folder.task_records import StreamSummary, TaskRecord, TaskRecords, mean_scores
from pearl_ros.runs.training import Observer, checkpointing, for_training


class StreamRun:
    """A run folder's CHiRP agent at work. `on_episodes` and `stop` are as for `train`; `on_task` gets each record."""

    def __init__(
        self,
        folder: RunFolder,
        source: TaskSource,
        on_episodes: Observer | None = None,
        stop: threading.Event | None = None,
        on_task: Callable[[TaskRecord], None] = lambda _: None,
    ) -> None:
        agent, stream = folder.agent_to_train(source.env), folder.config.stream
        assert isinstance(agent, Chirp) and stream is not None
        self.agent, self._stream = agent, stream
        self._folder, self._source, self._on_episodes, self._on_task = folder, source, on_episodes, on_task
        for number, task in enumerate(stream.tasks, start=1):  # so that a slip in the last goal shows at once
            try:
                if text := stated_goal(task, source.env):
                    read_expression(text, agent.adapter_for(source.env).signature)
            except PearlError as error:
                raise PearlError(f"task {number}: {error}") from None
        self._stop = stop or threading.Event()
        self._records = TaskRecords.read(folder.path / TASKS, agent.steps)

    def train(self) -> StreamSummary:
        """Solve the tasks that are left, within the run's steps. One that was cut has the rest of its budget."""
        done = {record.number for record in self._records.tasks}
        for number in (number for number in range(1, self._stream.length + 1) if number not in done):
            spent = self.agent.steps - max((record.total_steps for record in self._records.tasks), default=0)
            budget, steps_left = max(self._stream.budget - spent, 1), self._folder.config.steps - self.agent.steps
            if steps_left <= 0 or self._stop.is_set():
                break
            goal = self._choose(TaskChoice(number))
            if not self._attempt(TaskChoice(number), goal, min(budget, steps_left), spent, steps_left >= budget):
                break
        return self._summarise()

    def solve(self, choice: TaskChoice | None, goal: TaskGoal, budget: int | None) -> TaskRecord | None:
        """Solve one task: `choice`, or else the environment as it is. Returns None if it was stopped."""
        own_goal = None if choice is None else self._choose(choice)
        record = self._attempt(choice or TaskChoice(), goal or own_goal, budget or self._stream.budget, 0, True)
        self._summarise()
        return record

    def _choose(self, choice: TaskChoice) -> TaskGoal:
        """A robot cannot be set to a task. All that changes is the goal."""
        if not self._folder.config.env.is_robot:
            return self._source.choose(choice)
        if choice.keywords or not 0 < choice.number <= len(self._stream.tasks):
            raise PearlError(f"give a robot a goal, or the number of one of its {len(self._stream.tasks)} tasks")
        return stated_goal(self._stream.tasks[choice.number - 1], self._source.env)

    def _attempt(
        self, choice: TaskChoice, goal: TaskGoal, budget: int, spent: int, is_last_chance: bool
    ) -> TaskRecord | None:
        if goal is None:
            raise PearlError(
                f"the task has no goal: give the environment a Box named `goal`, or the task a {GOAL_BOX} "
                "such as {low: [0, 0], high: [1, 1]} or a goal such as 'x > 0.9'"
            )
        agent, config, env = self.agent, self._folder.config, for_training(self._source.env, self._folder, self._stop)
        ends = [goal] if isinstance(goal, str) else [goal.low.tolist(), goal.high.tolist()]
        record, task = None, json.dumps([*choice, *ends], sort_keys=True, default=str)
        with checkpointing(agent, env, self._folder, self._on_episodes, self._stop, task) as between:
            result = agent.solve(env, goal, budget, between)
            if result.solved or (is_last_chance and result.steps >= budget):
                scores = score_chain(agent, env, goal, config.evaluation_episodes, config.seed)
                record = TaskRecord(
                    **choice._asdict(),
                    **dict(scores),
                    goal=goal if isinstance(goal, str) else (goal.low[0].tolist(), goal.high[0].tolist()),
                    plan=[str(option) for option in result.chain if option.leaves],
                    entry_suffices=agent.entry_suffices,
                    solved=result.solved,
                    steps=spent + result.steps,
                    total_steps=agent.steps,
                    chain=[option.number for option in result.chain],
                    reused=result.reused,
                    n_options=len(agent.options),
                )
                if not self._stop.is_set():  # the last greedy episode may have been cut short
                    self._records.tasks.append(record)
                    self._folder.write_json(TASKS, self._records)
        if record is None or record not in self._records.tasks:
            return None
        self._on_task(record)
        return record

    def _summarise(self) -> StreamSummary:
        agent, records = self.agent, self._records.tasks
        summary = StreamSummary(
            finished=not self._stop.is_set(),
            steps=agent.steps,
            episodes=agent.episodes,
            n_abstract_states=agent.n_abstract_states,
            tasks=self._stream.length + sum(not record.number for record in records),
            tasks_solved=len({record.number or -index for index, record in enumerate(records) if record.solved}),
            n_options=len(agent.options),
            diagnoses=diagnose_stream(self._folder, agent, records),
            **dict(mean_scores(records)),
        )
        self._folder.write_summary(summary)
        return summary


def score_chain(agent: Chirp, env: gym.Env[Any, Any], goal: StateSet | str, episodes: int, seed: int) -> Scores:
    """Run greedy episodes of the agent's chain, from which it learns nothing."""
    if not episodes:
        return Scores()
    return Scores(evaluation_episodes=episodes, **evaluate_chain(agent, env, goal, episodes, seed)._asdict())


def score_stream(agent: Chirp, folder: RunFolder, source: TaskSource, episodes: int, seed: int) -> list[TaskRecord]:
    """The finished tasks, each scored afresh with the options of its chain as they are now."""
    records = TaskRecords.read(folder.path / TASKS, agent.steps).tasks
    if not records:
        raise PearlError(f"{folder.path} has finished no task yet; resume it first")
    scored = []
    for record in records:
        source.choose(TaskChoice(record.number, record.keywords))
        agent.recall(record.chain, record.goal)
        agent.entry_suffices = record.entry_suffices
        scores = score_chain(agent, source.env, record.given_goal, episodes, seed)
        scored.append(record.model_copy(update=dict(scores)))
    return scored
