"""Why a run fell short, from its agent and its metrics."""

from pearl_ros import Chirp, Pearl
from pearl_ros.learning.diagnosis import Diagnosis, Evidence, History, diagnose
from pearl_ros.runs.folder.metrics import read_metrics
from pearl_ros.runs.folder.run_folder import METRICS, RunFolder
from pearl_ros.runs.folder.summary import Scores
from pearl_ros.runs.folder.task_records import TaskRecord


def diagnose_task(folder: RunFolder, agent: Pearl, scores: Scores) -> list[Diagnosis]:
    return diagnose(agent.evidence(), lambda: _history(folder, 0, agent.steps), scores.success_rate, scores.mean_reward)


def diagnose_stream(folder: RunFolder, agent: Chirp, records: list[TaskRecord]) -> list[Diagnosis]:
    """Of the last unsolved task. The stored steps are of several tasks, in which equal states may well differ."""
    task = next((each for each in reversed(records) if not each.solved), None)
    if task is None:
        return []
    steps, evidence = (task.total_steps - task.steps, task.total_steps), Evidence(agent.library.universal)
    found = diagnose(evidence, lambda: _history(folder, *steps), task.success_rate, task.mean_reward)
    name = f"Task {task.number}" if task.number else "The task"
    return [each.model_copy(update={"finding": f"{name}: {each.finding}"}) for each in found]


def _history(folder: RunFolder, first_step: int, last_step: int) -> History:
    rows = read_metrics(folder.path / METRICS)
    return History(*rows[(first_step < rows[:, 1]) & (rows[:, 1] <= last_step), 1:5].T)
