"""What a trial yields: its figures, and its learning curve.

- `steps_to_solve`: training steps until the target is first met. A seed that never meets it counts against the median.
  `episodes_to_solve`, `leaves_when_solved` and `cpu_seconds_to_solve` are taken at the same moment.
- `success`, `reward`, `path_length` and `leaves`: of the final policy, over 100 greedy episodes.
- `weights`: of the networks with which a peer chooses an action.
- `training_return`: the mean return of all training episodes. `steps`: every step that the agent took.
- `tasks_solved`: a stream's tasks that pass the same test. `false_claims`: those that fail it although `solve` called
  them solved.
- `first_task_steps` and `later_steps`: of a stream's first task, and of its later half. `options`: the size of the
  library at the end.
- `cpu_seconds` and `steps_per_cpu_second`: of learning alone, without greedy checks, compiling or loading kernels.
- `peak_megabytes`: the peak memory of the trial's process. Asking for it gives each trial a new process.
- `longest_pause`: the most CPU time between two episodes.
- `action_milliseconds`: the 99th percentile of the wall time from an observation to the next action, within episodes.
  Asking for it makes every step go through Python.
"""

from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

# Both papers' test: a task is solved when 90 of 100 greedy episodes win.
CHECK_EPISODES, CHECK_WINS = 100, 90


class Target(NamedTuple):
    """What solves a task: a mean return, if one is given, or else a share of wins."""

    success: float = CHECK_WINS / CHECK_EPISODES
    mean_return: float | None = None

    def __str__(self) -> str:
        return f"{self.success:.0%}" if self.mean_return is None else f"a return of {self.mean_return:g}"

    def is_met(self, success_rate: float | None, mean_return: float) -> bool:
        return passes(success_rate, self.success) if self.mean_return is None else mean_return >= self.mean_return


class Figure(NamedTuple):
    """A column of the table. One that is `timed` depends on the machine; every other only on the seed."""

    heading: str
    decimals: int = 0
    timed: bool = False


FIGURES = {
    "steps_to_solve": Figure("Steps to 90%"),
    "episodes_to_solve": Figure("Episodes to 90%"),
    "leaves_when_solved": Figure("Leaves at 90%"),
    "cpu_seconds_to_solve": Figure("CPU s to 90%", 1, timed=True),
    "success": Figure("Final success", 2),
    "reward": Figure("Final return", 1),
    "path_length": Figure("Path length", 1),
    "training_return": Figure("Mean training return", 1),
    "leaves": Figure("Leaves"),
    "weights": Figure("Network weights"),
    "steps": Figure("Steps"),
    "tasks_solved": Figure("Tasks solved"),
    "false_claims": Figure("Wrongly called solved"),
    "first_task_steps": Figure("Steps, first task"),
    "later_steps": Figure("Steps, later half"),
    "options": Figure("Options"),
    "cpu_seconds": Figure("CPU s", 1, timed=True),
    "steps_per_cpu_second": Figure("Steps per CPU s", timed=True),
    "peak_megabytes": Figure("Peak MB", timed=True),
    "longest_pause": Figure("Longest pause, CPU s", 2, timed=True),
    "action_milliseconds": Figure("99% of actions within, ms", 3, timed=True),
}
TASK_FIGURES = ["steps_to_solve", "success", "leaves", "cpu_seconds"]
STREAM_FIGURES = ["tasks_solved", "steps", "options", "cpu_seconds"]


class Outcome(BaseModel):
    """A figure is infinite if it was never reached, and absent if it does not apply. `curve` holds equal columns."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    format_version: Literal[1] = 1
    figures: dict[str, float]
    curve: dict[str, list[float]]

    @classmethod
    def of(cls, figures: dict[str, float | None], points: list[dict[str, float | None]]) -> "Outcome":
        """Leaves out what is None."""
        names = [name for name in points[-1] if all(point[name] is not None for point in points)]
        given = {name: value for name, value in figures.items() if value is not None}
        return cls.model_validate(
            {"figures": given, "curve": {name: [each[name] for each in points] for name in names}}
        )


def passes(success_rate: float | None, needed: float = CHECK_WINS / CHECK_EPISODES) -> bool:
    return round((success_rate or 0.0) * CHECK_EPISODES) >= round(needed * CHECK_EPISODES)


def heading(text: str, has_targets: bool) -> str:
    """In a suite with targets of its own, "90%" would be wrong."""
    return text.replace("90%", "target") if has_targets else text
