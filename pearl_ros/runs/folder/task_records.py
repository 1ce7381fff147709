"""`tasks.json`: how each finished task of a stream ended."""

from __future__ import annotations

from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.errors import PearlError
from pearl_ros.plurals import counted
from pearl_ros.runs.folder.summary import Scores, Summary


class TaskRecord(Scores):
    """One task. `number` is its place in the stream, from 1, or 0 if it came from elsewhere with its own `keywords`."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    number: int
    keywords: dict[str, Any]
    goal: tuple[list[float], list[float]] | str
    entry_suffices: bool
    solved: bool
    steps: int
    total_steps: int
    chain: list[int]
    reused: int
    n_options: int
    plan: list[str] = []  # the chain in words, if its options are bound to things

    @property
    def given_goal(self) -> StateSet | str:
        return self.goal if isinstance(self.goal, str) else StateSet.box(*self.goal)

    def sentence(self) -> str:
        name = f"Task {self.number}" if self.number else "The task"
        chain = f"a chain of {counted(len(self.chain), 'option')}, {self.reused} of them known"
        chain = ", ".join(self.plan) or chain
        outcome = (
            f"solved in {counted(self.steps, 'step')} by {chain}"
            if self.solved
            else f"unsolved after {counted(self.steps, 'step')}"
        )
        return f"{name}: {outcome}. {super().sentence()}"


class TaskRecords(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="constants")

    format_version: Literal[1] = 1
    tasks: list[TaskRecord] = []

    @classmethod
    def read(cls, path: Path, steps: int) -> TaskRecords:
        """The tasks that a checkpoint of `steps` steps has finished. A crash may leave one more."""
        try:
            stored = cls.model_validate_json(path.read_text(encoding="utf-8-sig")) if path.exists() else cls()
        except (ValidationError, UnicodeDecodeError):
            raise PearlError(f"{path} is damaged; restore it from a copy of the run") from None
        return cls(tasks=[task for task in stored.tasks if task.total_steps <= steps])


class StreamSummary(Summary):
    """The scores are means over the tasks; the abstract states are those of the universal CAT."""

    tasks: int
    tasks_solved: int
    n_options: int

    def sentence(self) -> str:
        return (
            f"{'Solved' if self.finished else 'Stopped, having solved'} {self.tasks_solved} of "
            f"{counted(self.tasks, 'task')} in {counted(self.steps, 'step')}, "
            f"with {counted(self.n_options, 'option')}. {Scores.sentence(self)}"
        )


def mean_scores(scores: list[Scores] | list[TaskRecord]) -> Scores:
    played = [each for each in scores if each.evaluation_episodes]
    names = ("success_rate", "mean_reward", "mean_steps") if played else ()
    means = {name: fmean(getattr(each, name) for each in played) for name in names}
    return Scores(evaluation_episodes=sum(each.evaluation_episodes for each in played), **means)
