"""Showing training as it goes: a bar on a terminal, and a line now and then in a log."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from pearl_ros.envs.episodes import Episode
from pearl_ros.learning.callbacks import TensorBoard
from pearl_ros.runs.folder.run_folder import Agent
from pearl_ros.runs.progress import RecentEpisodes
from pearl_ros.runs.training import Observer
from pearl_sim.core import compiling


@contextmanager
def training_progress(total_steps: int, tensorboard: Path | None = None) -> Iterator[Observer]:
    """An observer for `train` that shows the steps so far, and how the latest episodes went.

    With `tensorboard`, it also writes curves to that folder.
    """
    curves = TensorBoard(tensorboard) if tensorboard else None
    console = Console(markup=False, highlight=False)
    interval = 0.1 if console.is_terminal else 5.0
    recent = RecentEpisodes()
    due = 0.0
    columns = BarColumn(bar_width=None), TextColumn("{task.description}", markup=False), TimeRemainingColumn()
    bar = Progress(*columns, console=console, transient=True)
    task = bar.add_task("", total=total_steps)

    def show(agent: Agent, episodes: list[Episode]) -> None:
        nonlocal due
        recent.extend(episodes)
        if curves:
            for episode in episodes:
                curves(agent, episode)
        if time.monotonic() < due:
            return
        due = time.monotonic() + interval
        line = recent.in_words(agent, total_steps)
        if console.is_terminal:
            bar.update(task, completed=agent.steps, description=line)
            bar.start()
        else:
            print(line, flush=True)

    compiling.log.addHandler(notices := logging.StreamHandler(sys.stdout))  # compiling is progress, and no error
    try:
        yield show
    finally:
        compiling.log.removeHandler(notices)
        if curves:
            curves.close()
        if console.is_terminal:
            bar.stop()
