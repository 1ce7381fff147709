"""Writing a run's report: the page, and its figures as files.

A PEARL run gets `play.gif`, `abstraction.png` and `learning.png`. A CHiRP run gets `tasks.png`, `plan-N.png` for its
first 100 plans and `option-N.png` for its 100 most used options in place of the abstraction.

Rules are counted over 50 greedy episodes or, in a slow environment, as many as take three seconds, and at least five. A
replay shows up to 90 evenly spaced states. Where a page would list more than 40,000 Q-values, each leaf lists only its
best.
"""

import warnings
from contextlib import closing, suppress
from pathlib import Path

from pydantic import ValidationError

from pearl_ros import Chirp
from pearl_ros.errors import PearlError
from pearl_ros.files import replacing
from pearl_ros.runs.folder.run_folder import METRICS, SUMMARY, TASKS, Agent, RunFolder
from pearl_ros.runs.folder.summary import Summary
from pearl_ros.runs.folder.task_records import TaskRecords
from pearl_ros.runs.report.charts import chart_style
from pearl_ros.runs.report.curves import learning_curves
from pearl_ros.runs.report.page import Page
from pearl_ros.runs.report.rollouts import Stage
from pearl_ros.runs.report.stream_page import describe_stream
from pearl_ros.runs.report.task_page import describe_task

REPORT, FIGURES = "report.html", "figures"


def write_report(folder: RunFolder, module: str | None = None) -> tuple[Path, list[str]]:
    """Report on the last checkpoint, even while the run trains. Returns the page's path, and what the page lacks.

    `module` allows importing the run's own environment, which is then played.
    """
    agent, config = folder.load_agent(), folder.config
    kind = "CHiRP" if isinstance(agent, Chirp) else "PEARL"
    subtitle = f"{kind} on {config.env.id} · {agent.settings.learner} learner, {agent.settings.refinement} splits"
    summary = None
    with suppress(OSError, ValidationError):  # there is none while the run trains
        summary = Summary.model_validate_json((folder.path / SUMMARY).read_bytes())
    page = Page(
        "stream.html" if isinstance(agent, Chirp) else "task.html",
        title=folder.path.resolve().name,
        subtitle=f"{subtitle} · seed {agent.seed}",
        tiles=_tiles(folder, agent, summary),
        diagnoses=summary.diagnoses if summary else [],
        configuration=config.env.source.read_text(encoding="utf-8-sig") if config.env.source else "",
    )
    with chart_style(), warnings.catch_warnings(), closing(Stage(folder, agent, module)) as stage:
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the page's own text shows such names
        if curves := learning_curves(folder.path / METRICS):
            page.add_figure("learning.png", curves)
        if isinstance(agent, Chirp):
            describe_stream(page, agent, stage, TaskRecords.read(folder.path / TASKS, agent.steps).tasks)
        else:
            describe_task(page, agent, stage)
    try:
        _write(page, folder.path)
    except OSError as error:
        raise PearlError(f"{folder.path}: cannot write the report: {error.strerror}; check the folder") from None
    return folder.path / REPORT, page.notes


def _tiles(folder: RunFolder, agent: Agent, summary: Summary | None) -> dict[str, str]:
    tiles = {}
    if isinstance(agent, Chirp):
        tasks = TaskRecords.read(folder.path / TASKS, agent.steps).tasks
        count = sum(not task.number for task in tasks) + (folder.config.stream.length if folder.config.stream else 0)
        tiles["tasks solved"] = f"{sum(task.solved for task in tasks)} of {count}"
        tiles["options"] = f"{len(agent.options):,}"
    if summary:
        if summary.success_rate is not None:
            tiles["greedy success"] = f"{summary.success_rate:.0%}"
        if summary.mean_reward is not None and summary.mean_steps is not None:
            tiles["greedy return"] = f"{summary.mean_reward:,.{0 if abs(summary.mean_reward) >= 100 else 2}f}"
            tiles["steps per greedy episode"] = f"{summary.mean_steps:,.0f}"
    counts = {"training steps": agent.steps, "episodes": agent.episodes, "abstract states": agent.n_abstract_states}
    return tiles | {name: f"{count:,}" for name, count in counts.items()}


def _write(page: Page, run: Path) -> None:
    (run / FIGURES).mkdir(exist_ok=True)
    for path in (run / FIGURES).glob("option-[0-9]*.png"):
        if path.name not in page.pictures:  # of an option that has since been dropped
            path.unlink()
    contents = {run / FIGURES / name: picture for name, picture in page.pictures.items()}
    for path, content in (contents | {run / REPORT: page.html().encode(errors="replace")}).items():
        with replacing(path) as stream:
            stream.write(content)
