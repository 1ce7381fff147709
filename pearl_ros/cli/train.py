"""`pearl train`: learn in this process, with no ROS."""

import shlex
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from pearl_ros.cli.terminal import StopOnSignal
from pearl_ros.errors import PearlError


def train(
    config: Annotated[str, typer.Argument(help="A shipped name, a YAML file, or an id such as CartPole-v1.")],
    seed: Annotated[str | None, typer.Option(metavar="N", help="Overrides the configuration's seed.")] = None,
    steps: Annotated[str | None, typer.Option(metavar="N", help="Overrides its steps: the run's total.")] = None,
    out: Annotated[Path | None, typer.Option(help="The run folder. By default a new one under runs/.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the last checkpoint in --out.")] = False,
    tensorboard: Annotated[bool, typer.Option("--tensorboard", help="Write curves to RUN/tensorboard.")] = False,
    demonstrations: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="Overrides its demonstrations. It may be repeated.")
    ] = None,
) -> None:
    """Train an agent in this process, and write a run folder."""
    from pearl_ros.cli.progress import training_progress
    from pearl_ros.runs import training
    from pearl_ros.runs.config.schema import load_config
    from pearl_ros.runs.folder.run_folder import TENSORBOARD, RunFolder, default_path
    from pearl_ros.runs.stream_training import StreamRun

    if resume and out is None:
        raise PearlError("--resume needs the run to go on with; add --out RUN")
    shown = [path.expanduser().absolute() for path in demonstrations or ()]
    loaded = load_config(config).override(demonstrations=shown or None)
    with (
        RunFolder.begin(out or default_path(config), loaded, resume=resume, seed=seed, steps=steps) as folder,
        training_progress(folder.config.steps, folder.path / TENSORBOARD if tensorboard else None) as show,
        closing(folder.open_tasks()) as tasks,
    ):
        stop = StopOnSignal()
        if folder.config.stream:
            run = StreamRun(folder, tasks, show, stop, lambda record: print(record.sentence(), flush=True))
        summary = run.train() if folder.config.stream else training.train(folder, tasks.env, show, stop)
    print(summary.in_full())
    print(f"The run is in {folder.path}")
    if not summary.finished:
        options = ["--out", str(folder.path), "--resume", *["--tensorboard"] * tensorboard]
        print("To go on:", shlex.join(["pearl", "train", config, *options]))
        raise typer.Exit(128 + stop.signal_number)
